import { platformOf } from '../config/ids.ts';
import type { ConfigHolder } from '../config/load.ts';
import type { Limit } from '../config/rules.ts';
import { within } from '../policy/decide.ts';
import type { Person } from '../session/events.ts';
import type { Adapter, Principal, Where } from './port.ts';

export interface UserAccess {
  person: Person;
  /** Whether they may use Skein here. */
  admitted: boolean;
  /** Those of the asked-for groups that they are in. */
  groups: string[];
  channel: string;
}

/** Who is who. Nothing here is cached, and every look-up rejects when the platform cannot answer. */
export interface Directory {
  /** The ids on one platform that some groups stand for. */
  members(groups: string[], platform: string): Principal[];
  groupsOf(user: Principal, where: Where, groups: string[]): Promise<string[]>;
  /** Where `user` stands under `access`, and in `groups` too. */
  accessOf(user: Principal, where: Where, groups?: string[]): Promise<UserAccess>;
}

export function createDirectory(settings: ConfigHolder, adapters: Adapter[]): Directory {
  const members: Directory['members'] = (groups, platform) =>
    groups
      .flatMap((name) =>
        Object.hasOwn(settings.current.groups, name) ? (settings.current.groups[name] as string[]) : name,
      )
      .filter((id) => platformOf(id) === platform);

  async function identify(user: Principal, where: Where, groups: string[]) {
    const platform = platformOf(user);
    const adapter = adapters.find((one) => one.platform === platform);
    const holds = (ids: Principal[]) => (name: string) => members([name], platform).some((id) => ids.includes(id));
    const unsettled = groups.filter((name) => !holds([user])(name));
    const toAsk = [...new Set(members(unsettled, platform).filter(settings.current.ids.isPlatformGroup))];
    const identity = (await adapter?.identify(user, where, toAsk)) ?? { name: user, trusted: false, groups: [] };
    return { ...identity, groups: groups.filter(holds([user, ...identity.groups])) };
  }

  return {
    members,
    groupsOf: async (user, where, groups) => (groups.length > 0 ? (await identify(user, where, groups)).groups : []),
    async accessOf(user, where, more = []) {
      const { access } = settings.current;
      const platform = platformOf(user);
      const { name, trusted, groups } = await identify(user, where, [...new Set([...(access.allow ?? []), ...more])]);
      const facts = { groups, channel: `${platform}:${where.channel}` };
      // Whoever has the terminal has skein.yaml too.
      const admitted = platform === 'terminal' || ((trusted || access.allow !== undefined) && within(access, facts));
      return { ...facts, admitted, person: { id: user, name } };
    },
  };
}

export const groupsIn = (limits: (Limit | undefined)[]): string[] => limits.flatMap((limit) => limit?.allow ?? []);

export const NO_ACCESS =
  'You do not have access to Skein here. Whoever runs it can add you under "access" in skein.yaml.';
