import type { Directory } from '../approval/context.ts';
import { platformOf } from '../config/ids.ts';
import type { ConfigHolder } from '../config/load.ts';
import { isWithinLimit } from '../policy/decide.ts';
import type { Adapter, Principal, Where } from './port.ts';

export function createDirectory(settings: ConfigHolder, adapters: Adapter[]): Directory {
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

  return {
    members,
    groupsOf: async (user, where, groups) => (groups.length > 0 ? (await identify(user, where, groups)).groups : []),
    async accessOf(user, where, more = [], { fresh } = { fresh: false }) {
      const { access } = settings.current;
      const platform = platformOf(user);
      const { name, active, trusted, groups } = await identify(
        user,
        where,
        [...new Set([...(access.allow ?? []), ...more])],
        fresh,
      );
      const facts = { groups, channel: `${platform}:${where.channel}` };
      // Whoever has the terminal has skein.yaml too.
      const admitted =
        platform === 'terminal' || ((trusted || access.allow !== undefined) && isWithinLimit(access, facts));
      return { ...facts, active, admitted, person: { id: user, name } };
    },
  };
}
