import type { Directory } from '../approval/context.ts';
import { type Clock, sleep } from '../common/clock.ts';
import { usableTimeZone } from '../common/time-zone.ts';
import { platformOf } from '../config/ids.ts';
import type { ConfigHolder } from '../config/load.ts';
import { isWithinLimit } from '../policy/decide.ts';
import { type Adapter, ChatError, type Principal, type Where } from './port.ts';

const MAX_TRIES = 4;
const MAX_WAIT_MS = 90_000;
const NO_EMAIL = { missing: "only Slack tells Skein a person's address." };

export function createDirectory(settings: ConfigHolder, adapters: Adapter[], clock: Clock): Directory {
  const members: Directory['members'] = (groups, platform) =>
    groups
      .flatMap((name) =>
        Object.hasOwn(settings.current.groups, name) ? (settings.current.groups[name] as string[]) : name,
      )
      .filter((id) => platformOf(id) === platform);

  async function identify(user: Principal, where: Where, groups: string[], fresh = false) {
    const platform = platformOf(user);
    const adapter = adapters.find((one) => one.platform === platform);
    const holds = (ids: Principal[]) => (name: string) => members([name], platform).some((id) => ids.includes(id));
    const unsettled = groups.filter((name) => !holds([user])(name));
    const toAsk = [...new Set(members(unsettled, platform).filter(settings.current.ids.isPlatformGroup))];
    const identity = (await adapter?.identify(user, where, toAsk, fresh)) ?? {
      name: user,
      active: true,
      trusted: false,
      groups: [],
    };
    return { ...identity, groups: groups.filter(holds([user, ...identity.groups])) };
  }

  /** For what cannot simply be asked again: a vote, or a call at the gate. */
  async function waitingOutLimits<T>(lookUp: () => Promise<T>, ...hurry: AbortSignal[]): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await lookUp();
      } catch (error) {
        const isBusy = error instanceof ChatError && error.kind === 'busy' && error.retryAfterMs <= MAX_WAIT_MS;
        if (!isBusy || tries === MAX_TRIES) throw error;
        await sleep(clock, error.retryAfterMs, ...hurry);
        if (hurry.some(({ aborted }) => aborted)) throw error;
      }
    }
  }

  return {
    members,
    groupsOf: async (user, where, groups, { fresh } = { fresh: false }) =>
      groups.length > 0 ? (await waitingOutLimits(() => identify(user, where, groups, fresh))).groups : [],
    async accessOf(user, where, more = [], { fresh, hurry } = { fresh: false }) {
      const { access } = settings.current;
      const platform = platformOf(user);
      const lookUp = () => identify(user, where, [...new Set([...(access.allow ?? []), ...more])], fresh);
      const {
        name,
        active,
        trusted,
        groups,
        timeZone,
        email = NO_EMAIL,
      } = await (fresh ? waitingOutLimits(lookUp, ...(hurry ? [hurry] : [])) : lookUp());
      const facts = { groups, channel: `${platform}:${where.channel}` };
      // Whoever has the terminal has skein.yaml too.
      const admitted =
        platform === 'terminal' || ((trusted || access.allow !== undefined) && isWithinLimit(access, facts));
      return { ...facts, active, admitted, person: { id: user, name }, email, timeZone: usableTimeZone(timeZone) };
    },
  };
}
