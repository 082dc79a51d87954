import type { UsersInfoResponse } from '@slack/web-api';
import { createRecent, type Identity, type Principal } from '../../src/chat/port.ts';
import { MINUTE, type Workspace } from './client.ts';
import { refusalOf, tolerate } from './errors.ts';
import { idOf, isGroupId, isUserId } from './ids.ts';

type User = NonNullable<UsersInfoResponse['user']>;

interface Profile {
  name: string;
  team: string;
  active: boolean;
  trusted: boolean;
}

export type People = ReturnType<typeof createPeople>;

function isFullMember(user: User, team: string): boolean {
  // In an Enterprise organization, `team_id` is just one of the person's workspaces.
  const belongs = user.team_id === team || Boolean(user.enterprise_user?.teams?.includes(team));
  const isGuest = user.is_restricted || user.is_ultra_restricted || user.is_stranger;
  // Slack does not mark Slackbot as a bot.
  return belongs && !isGuest && !user.deleted && !user.is_bot && user.id !== 'USLACKBOT';
}

function whyUnknown(error: unknown): string | undefined {
  tolerate('user_not_found', 'user_not_visible')(error);
  return refusalOf(error);
}

export function createPeople({ client, team, log }: Workspace) {
  // Promises, so that look-ups made at the same time share one call.
  const profiles = createRecent<Promise<Profile>>(5 * MINUTE);

  async function lookUp(id: string): Promise<Profile> {
    const user = isUserId(id) ? await client.users.info({ user: id }).then(({ user }) => user, whyUnknown) : undefined;
    // A bot, or someone of another organization, may be hidden from us and still be there.
    if (typeof user !== 'object') return { name: id, team, active: user !== 'user_not_found', trusted: false };
    const name = user.profile?.display_name || user.real_name || user.name || id;
    const trusted = isFullMember(user, team);
    return { name, trusted, active: !user.deleted, team: trusted ? team : (user.team_id ?? team) };
  }

  function profile(user: Principal, fresh = false): Promise<Profile> {
    const known = profiles.get(user);
    if (known && !fresh) return known;
    const pending = lookUp(idOf(user));
    profiles.set(user, pending);
    pending.catch(() => profiles.delete(user));
    return pending;
  }

  async function isIn(user: Principal, group: Principal): Promise<boolean> {
    const usergroup = idOf(group);
    if (!isGroupId(usergroup)) return false;
    const members = await client.usergroups.users.list({ usergroup }).catch(tolerate('no_such_subteam'));
    if (!members) log.warn({ group }, 'Slack has no such user group.');
    return members?.users?.includes(idOf(user)) ?? false;
  }

  return {
    profile,
    async identify(user: Principal, groups: Principal[], fresh?: boolean): Promise<Identity> {
      const [{ name, active, trusted }, ...found] = await Promise.all([
        profile(user, fresh),
        ...groups.map((one) => isIn(user, one)),
      ]);
      return { name, active, trusted, groups: groups.filter((_, index) => found[index]) };
    },
  };
}
