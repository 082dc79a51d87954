import type { UsersInfoResponse } from '@slack/web-api';
import { createRecent, type Identity, type Principal } from '../../src/chat/port.ts';
import { MINUTE, type Workspace } from './client.ts';
import { tolerate } from './errors.ts';
import { idOf, isGroupId, isUserId } from './ids.ts';

type User = NonNullable<UsersInfoResponse['user']>;

interface Profile {
  name: string;
  team: string;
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

export function createPeople({ client, team, log }: Workspace) {
  // Promises, so that look-ups made at the same time share one call.
  const profiles = createRecent<Promise<Profile>>(5 * MINUTE);

  async function lookUp(id: string): Promise<Profile> {
    const unknown = tolerate('user_not_found', 'user_not_visible');
    const user = isUserId(id) ? (await client.users.info({ user: id }).catch(unknown))?.user : undefined;
    if (!user) return { name: id, team, trusted: false };
    const name = user.profile?.display_name || user.real_name || user.name || id;
    const trusted = isFullMember(user, team);
    return { name, trusted, team: trusted ? team : (user.team_id ?? team) };
  }

  function profile(user: Principal): Promise<Profile> {
    const known = profiles.get(user);
    if (known) return known;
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
    async identify(user: Principal, groups: Principal[]): Promise<Identity> {
      const [{ name, trusted }, ...found] = await Promise.all([profile(user), ...groups.map((one) => isIn(user, one))]);
      return { name, trusted, groups: groups.filter((_, index) => found[index]) };
    },
  };
}
