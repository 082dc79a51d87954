import { refuse } from './errors.ts';

export const APP_ID = 'ASKEIN';
export const BOT_ID = 'BBOT';
export const BOT_TOKEN = 'xoxb-fake';
export const APP_TOKEN = 'xapp-fake';
export const SIGNING_SECRET = 'fake-signing-secret';

const SCOPES = [
  ...['app_mentions:read', 'chat:write', 'commands', 'im:write', 'files:read', 'files:write', 'reactions:write'],
  ...['users:read', 'usergroups:read'],
  ...['channels', 'groups', 'im', 'mpim'].flatMap((kind) => [`${kind}:history`, `${kind}:read`]),
];

const byId = (items) => new Map(items.map((item) => [item.id, item]));

function member(id, team, overrides = {}) {
  const name = id.slice(1).toLowerCase();
  return {
    id,
    team_id: team,
    name,
    real_name: name,
    tz: 'Etc/UTC',
    deleted: false,
    is_bot: false,
    is_admin: false,
    is_restricted: false,
    is_ultra_restricted: false,
    is_email_confirmed: true,
    profile: { display_name: name, real_name: name, email: `${name}@example.com` },
    ...overrides,
  };
}

function room(id, overrides = {}) {
  const name = id.slice(1).toLowerCase();
  return { id, name, is_channel: true, is_im: false, is_private: false, is_member: true, ...overrides };
}

const direct = (id, user) => ({ id, user, is_im: true });

export function createState({ botUser, team, agent }) {
  return {
    botUser,
    team,
    origin: '',
    sequence: 0,
    scopes: [...SCOPES, ...(agent ? ['assistant:write'] : [])],
    limits: { streamChars: 11_000, streamMs: 300_000, triggerMs: 3000, ackMs: 3000, repliesPerPage: 1000 },
    users: byId([
      ...['UDEV', 'UOPS', 'USRE1', 'USRE2', 'USRE3'].map((id) => member(id, team)),
      member('UGUEST', team, { is_restricted: true }),
      member('UEXTERNAL', 'TOTHER'),
      member(botUser, team, { is_bot: true }),
    ]),
    groups: new Map([['SSRE', ['USRE1', 'USRE2', 'USRE3']]]),
    channels: byId([
      room('CGENERAL'),
      room('COUTSIDE', { is_member: false }),
      room('GSECRET', { is_member: false, is_private: true }),
      direct('DDEV', 'UDEV'),
    ]),
    messages: [],
    ephemerals: [],
    views: [],
    files: [],
    calls: [],
    pings: [],
    violations: [],
    faults: [],
    statuses: new Map(),
    streams: new Map(),
    triggers: new Map(),
    responseUrls: new Map(),
    hosted: new Map(),
    uploads: new Map(),
  };
}

export const nextId = (state, prefix) => `${prefix}${String(++state.sequence).padStart(6, '0')}`;

export const nextTs = (state) => nextId(state, `${Math.floor(Date.now() / 1000)}.`);

export const findUser = (state, id) => state.users.get(id) ?? refuse('user_not_found');

export const botIsIn = (channel) => channel !== undefined && channel.is_member !== false;

/** Slack denies that a private channel exists to those outside it. */
export function visibleChannel(state, id) {
  const channel = state.channels.get(id);
  return !channel || (channel.is_private && !botIsIn(channel)) ? refuse('channel_not_found') : channel;
}

export function joinedChannel(state, id) {
  const channel = visibleChannel(state, id);
  return botIsIn(channel) ? channel : refuse('not_in_channel');
}

export function openDirect(state, user) {
  findUser(state, user);
  const existing = [...state.channels.values()].find((channel) => channel.is_im && channel.user === user);
  if (existing) return existing;
  const channel = direct(`D${user.slice(1)}`, user);
  state.channels.set(channel.id, channel);
  return channel;
}

/** An event from a channel proves that the bot is in it, so a replayed event can be answered. */
export function adoptChannel(state, { channel, channel_type, user }) {
  if (state.channels.has(channel)) return;
  const adopted =
    channel_type === 'im' ? direct(channel, user) : room(channel, { is_private: channel_type === 'group' });
  state.channels.set(channel, adopted);
}

export function channelType(channel) {
  if (channel?.is_im) return 'im';
  if (channel?.is_mpim) return 'mpim';
  return channel?.is_private ? 'group' : 'channel';
}
