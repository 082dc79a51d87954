import type { UsersInfoResponse } from '@slack/web-api';
import { createRecent, type Email, type Identity, type Principal, type Recent } from '../../src/chat/port.ts';
import { MINUTE, type Workspace } from './client.ts';
import { refusalOf, tolerate } from './errors.ts';
import { idOf, isGroupId, isSystemUser, isUserId, principal } from './ids.ts';
import { EMAIL_SCOPE } from './manifest.ts';

type User = NonNullable<UsersInfoResponse['user']>;

interface Profile {
  name: string;
  team: string;
  active: boolean;
  trusted: boolean;
  timeZone?: string;
  email: Email;
}

export type People = ReturnType<typeof createPeople>;

function isFullMember(user: User, team: string): boolean {
  // In an Enterprise organization, `team_id` is just one of the person's workspaces.
  const belongs = user.team_id === team || Boolean(user.enterprise_user?.teams?.includes(team));
  const isGuest = user.is_restricted || user.is_ultra_restricted || user.is_stranger;
  return belongs && !isGuest && !user.deleted && !user.is_bot && !isSystemUser(user.id);
}

const NO_EMAIL = { missing: 'Slack has no confirmed address for this person.' };

function emailOf({ profile, is_email_confirmed }: User, scopes: string[]): Email {
  // Anyone can type an address. It is theirs only once they have confirmed it.
  if (profile?.email) return is_email_confirmed === false ? NO_EMAIL : { address: profile.email };
  if (scopes.includes(EMAIL_SCOPE)) return NO_EMAIL;
  return {
    missing: `the Slack app lacks the scope ${EMAIL_SCOPE}. Whoever runs Skein can add it, and reinstall the app.`,
  };
}

function whyUnknown(error: unknown): string | undefined {
  tolerate('user_not_found', 'user_not_visible')(error);
  return refusalOf(error);
}

/** Keeps promises, so that look-ups made at the same time share one call. A fresh one that fails leaves the last in place. */
async function remembered<T>(recent: Recent<Promise<T>>, key: string, fresh: boolean, lookUp: () => Promise<T>) {
  const known = recent.get(key);
  if (known && !fresh) return known;
  const pending = lookUp();
  if (known) await pending;
  recent.set(key, pending);
  pending.catch(() => recent.delete(key));
  return pending;
}

export function createPeople({ client, team, scopes, log }: Workspace) {
  const profiles = createRecent<Promise<Profile>>(5 * MINUTE);
  const channelNames = createRecent<Promise<string | undefined>>(5 * MINUTE);
  const owners = createRecent<Promise<Principal | undefined>>(5 * MINUTE);
  // Slack lists a group only about 20 times a minute.
  const members = createRecent<Promise<string[]>>(MINUTE / 2);

  async function lookUp(id: string): Promise<Profile> {
    const user = isUserId(id) ? await client.users.info({ user: id }).then(({ user }) => user, whyUnknown) : undefined;
    // A bot, or someone of another organization, may be hidden from us and still be there.
    if (typeof user !== 'object')
      return { name: id, team, active: user !== 'user_not_found', trusted: false, email: NO_EMAIL };
    const name = user.profile?.display_name || user.real_name || user.name || id;
    const trusted = isFullMember(user, team);
    return {
      name,
      trusted,
      timeZone: user.tz,
      email: emailOf(user, scopes),
      active: !user.deleted,
      team: trusted ? team : (user.team_id ?? team),
    };
  }

  const profile = (user: Principal, fresh = false) => remembered(profiles, user, fresh, () => lookUp(idOf(user)));

  async function listMembers(usergroup: string): Promise<string[]> {
    const list = await client.usergroups.users.list({ usergroup }).catch(tolerate('no_such_subteam'));
    if (!list) log.warn({ usergroup }, 'Slack has no such user group.');
    return list?.users ?? [];
  }

  async function membersOf(group: Principal, fresh = false): Promise<Principal[]> {
    const id = idOf(group);
    return isGroupId(id) ? (await remembered(members, id, fresh, () => listMembers(id))).map(principal) : [];
  }

  async function ownerOf(email: string): Promise<Principal | undefined> {
    const { user } = (await client.users.lookupByEmail({ email }).catch(tolerate('users_not_found'))) ?? {};
    return user?.id && 'address' in emailOf(user as User, scopes) ? principal(user.id) : undefined;
  }

  /** A private channel's name is not for everyone in the thread. */
  async function channelName(channel: string): Promise<string | undefined> {
    const info = (await client.conversations.info({ channel })).channel;
    return info?.is_private ? undefined : info?.name;
  }

  return {
    profile,
    membersOf,
    findByEmail: (address: string) => remembered(owners, address, false, () => ownerOf(address)),
    async nameOf(mention: string): Promise<string | undefined> {
      const id = mention.slice(1);
      if (mention.startsWith('#')) return remembered(channelNames, id, false, () => channelName(id));
      const { name } = await profile(principal(id));
      return name === id ? undefined : name;
    },
    async identify(user: Principal, groups: Principal[], fresh?: boolean): Promise<Identity> {
      const [{ name, active, trusted, timeZone, email }, ...found] = await Promise.all([
        profile(user, fresh),
        ...groups.map((one) => membersOf(one, fresh)),
      ]);
      const isEmailHidden = ('missing' in email && !scopes.includes(EMAIL_SCOPE)) || undefined;
      const held = groups.filter((_, index) => found[index]?.includes(user));
      return { name, active, trusted, timeZone, email, isEmailHidden, groups: held };
    },
  };
}
