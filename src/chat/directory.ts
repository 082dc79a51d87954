import { type Directory, GroupUnknown, type LookUpOptions, type People } from '../approval/context.ts';
import { sourceHashOf } from '../approval/shifts.ts';
import { untilAborted, withDeadline } from '../common/abort.ts';
import { type Clock, sleep } from '../common/clock.ts';
import { usableTimeZone } from '../common/time-zone.ts';
import { messageOf } from '../config/errors.ts';
import { listedIds, type ToolGroup, toolGroupNamed } from '../config/groups.ts';
import { platformOf } from '../config/ids.ts';
import type { Config, ConfigHolder } from '../config/load.ts';
import type { Log } from '../config/log.ts';
import { isWithinLimit } from '../policy/decide.ts';
import { type Adapter, ChatError, type Identity, type Principal, type Where } from './port.ts';
import { isAddress, rosterOf, unknownName } from './rosters.ts';

const MAX_TRIES = 4;
const MAX_WAIT_MS = 90_000;
const LIST_KEPT_MS = 30_000;
/** A form must open, and a completion come, within three seconds. */
const FORM_WAIT_MS = 1500;
/** Each address takes a request to the platform. */
const MAX_ADDRESSES = 50;
const NO_EMAIL = { missing: "only Slack tells Skein a person's address." };

interface DirectoryParts {
  settings: ConfigHolder;
  adapters: Adapter[];
  clock: Clock;
  log: Log;
  askGroupTool(config: Config, group: ToolGroup): Promise<string[]>;
}

export function createDirectory({ settings, adapters, clock, log, askGroupTool }: DirectoryParts): Directory {
  const adapterFor = (platform: string) => adapters.find((one) => one.platform === platform);
  const members: Directory['members'] = (groups, platform) =>
    listedIds(settings.current.groups, groups).filter((id) => platformOf(id) === platform);

  // By the group as it was loaded, so that a reload forgets them all.
  const lists = new WeakMap<ToolGroup, { at: number; names: Promise<string[]> }>();

  function namesFrom(name: string, group: ToolGroup, fresh: boolean): Promise<string[]> {
    const kept = lists.get(group);
    if (kept && !fresh && Math.abs(clock.now() - kept.at) <= LIST_KEPT_MS) return kept.names;
    const list = { at: clock.now(), names: askGroupTool(settings.current, group) };
    lists.set(group, list);
    list.names.catch((error) => {
      log.warn({ group: name, reason: messageOf(error) }, "a group's tool failed");
      if (lists.get(group) === list) lists.delete(group);
    });
    return list.names;
  }

  /** Who they are, and which of `groups` have them by what skein.yaml lists. */
  async function identify(user: Principal, where: Where, groups: string[], fresh = false): Promise<Identity> {
    const platform = platformOf(user);
    const holds = (ids: Principal[]) => (name: string) => members([name], platform).some((id) => ids.includes(id));
    const unsettled = groups.filter((name) => !holds([user])(name));
    const toAsk = [...new Set(members(unsettled, platform).filter(settings.current.ids.isPlatformGroup))];
    const identity = (await adapterFor(platform)?.identify(user, where, toAsk, fresh)) ?? {
      name: user,
      active: true,
      trusted: false,
      groups: [],
    };
    return { ...identity, groups: groups.filter(holds([user, ...identity.groups])) };
  }

  /** Throws where the list has a name that Skein cannot place and that may be this person's. */
  async function isAmong(names: string[], user: Principal, where: Where, identity: Identity, fresh: boolean) {
    const config = settings.current;
    const platform = platformOf(user);
    const { ids, addresses, unknown } = rosterOf(config, names, platform);
    const { email, isEmailHidden } = identity;
    if (ids.includes(user) || (email && 'address' in email && addresses.includes(email.address.toLowerCase())))
      return true;
    const inner = ids.filter(config.ids.isPlatformGroup);
    if (inner.length > 0 && (await identify(user, where, inner, fresh)).groups.length > 0) return true;
    const doubt = unknown.find((name) => !isAddress(name) || !email || isEmailHidden);
    // No alias can stand for someone at a terminal or in the playground.
    if (!doubt || !config.ids.hostedPlatforms.includes(platform)) return false;
    throw new Error(isAddress(doubt) && email && 'missing' in email ? email.missing : unknownName(doubt));
  }

  /** Asks the tools of those of `wanted` that have one, and that do not list the person under `also`. */
  async function askTools(user: Principal, where: Where, wanted: string[], identity: Identity, options: LookUpOptions) {
    const { groups, ids } = settings.current;
    const { fresh, hurry, lenient } = options;
    const shifts: Record<string, string> = {};
    const failures: GroupUnknown[] = [];
    async function ask(name: string) {
      const group = toolGroupNamed(groups, name);
      // A trigger or a named caller is never on call.
      if (!group || identity.groups.includes(name) || !ids.person.safeParse(user).success) return;
      try {
        let list = namesFrom(name, group, fresh);
        if (hurry) list = untilAborted(list, hurry);
        const names = await (lenient && !fresh
          ? withDeadline(FORM_WAIT_MS, [], (signal) => untilAborted(list, signal))
          : list);
        if (await isAmong(names, user, where, identity, fresh)) shifts[name] = sourceHashOf(group);
      } catch (error) {
        failures.push(new GroupUnknown(name, messageOf(error)));
      }
    }
    await Promise.all([...new Set(wanted)].map(ask));
    return { shifts, failures };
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

  async function addFromTool({ ids, problems }: People, names: string[], platform: string) {
    const roster = rosterOf(settings.current, names, platform);
    const { findByEmail } = adapterFor(platform) ?? {};
    ids.push(...roster.ids);
    const unplaced = roster.unknown.find((name) => !findByEmail || !isAddress(name));
    if (unplaced && settings.current.ids.hostedPlatforms.includes(platform)) problems.push(unknownName(unplaced));
    for (const address of findByEmail ? roster.addresses.slice(0, MAX_ADDRESSES) : []) {
      const id = await findByEmail?.(address);
      if (id) ids.push(id);
      else if (roster.unknown.some((name) => name.toLowerCase() === address)) problems.push(unknownName(address));
    }
  }

  return {
    members,
    async peopleIn(groups, platform, { fresh, unfold }) {
      const people: People = { ids: members(groups, platform), problems: [] };
      const failed = (name: string) => (error: unknown) => {
        people.problems.push(new GroupUnknown(name, messageOf(error)).message);
        return undefined;
      };
      for (const name of groups) {
        const group = toolGroupNamed(settings.current.groups, name);
        if (!group) continue;
        await namesFrom(name, group, fresh)
          .then((names) => addFromTool(people, names, platform))
          .catch(failed(name));
      }
      const { membersOf } = adapterFor(platform) ?? {};
      const ids: string[] = [];
      for (const id of new Set(people.ids)) {
        const isUnfolded = unfold && membersOf && settings.current.ids.isPlatformGroup(id);
        ids.push(...((isUnfolded && (await membersOf(id).catch(failed(id)))) || [id]));
      }
      return { ...people, ids: [...new Set(ids)] };
    },
    async groupsOf(user, where, groups, { fresh } = { fresh: false }) {
      if (groups.length === 0) return [];
      const identity = await waitingOutLimits(() => identify(user, where, groups, fresh));
      const { shifts, failures } = await askTools(user, where, groups, identity, { fresh });
      if (failures[0]) throw failures[0];
      return [...identity.groups, ...Object.keys(shifts)];
    },
    async accessOf(user, where, more = [], options = { fresh: false }) {
      const { fresh, hurry, lenient } = options;
      const { access } = settings.current;
      const { allow = [] } = access;
      const platform = platformOf(user);
      const lookUp = () => identify(user, where, [...new Set([...allow, ...more])], fresh);
      const identity = await (fresh ? waitingOutLimits(lookUp, ...(hurry ? [hurry] : [])) : lookUp());
      const { name, active, trusted, timeZone, email = NO_EMAIL } = identity;
      const admits = (groups: string[]) => platform === 'terminal' || allow.some((one) => groups.includes(one));
      // Someone whom `access` admits already need not wait for a tool.
      const wanted = admits(identity.groups) ? more : [...allow, ...more];
      const { shifts, failures } = await askTools(user, where, wanted, identity, options);
      const facts = { groups: [...identity.groups, ...Object.keys(shifts)], channel: `${platform}:${where.channel}` };
      const unknown = failures.filter(({ group }) => more.includes(group) || !admits(facts.groups));
      if (unknown[0] && !lenient) throw unknown[0];
      // Whoever has the terminal has skein.yaml too.
      const admitted =
        platform === 'terminal' || ((trusted || access.allow !== undefined) && isWithinLimit(access, facts));
      const person = { id: user, name };
      return { ...facts, shifts, unknown, active, admitted, person, email, timeZone: usableTimeZone(timeZone) };
    },
  };
}
