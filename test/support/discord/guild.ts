import { PermissionFlagsBits as Flag } from 'discord.js';
import { refuse } from './errors.ts';

export const TOKEN = 'fake.discord.token';

const NAMES = [
  ...['guild', 'app', 'bot', 'otherBot'],
  // People. The first six may manage the server.
  ...['owner', 'dev', 'ops', 'sre1', 'sre2', 'sre3', 'guest', 'visitor'],
  // Roles.
  ...['managers', 'sre', 'botRole'],
  // Channels. `dm` is with dev, and the bot cannot see `outside`.
  ...['general', 'private', 'forum', 'outside', 'dm'],
];

/** The id of everything that the server starts with, by name. */
export const ID = Object.fromEntries(NAMES.map((name, index) => [name, `1000000000000000${10 + index}`]));

export const TYPE = { text: 0, dm: 1, thread: 11, privateThread: 12, forum: 15 };

const MEMBER = Flag.ViewChannel;
const BOT = [
  ...['SendMessages', 'SendMessagesInThreads', 'CreatePublicThreads'],
  ...['ReadMessageHistory', 'EmbedLinks', 'AttachFiles'],
].reduce((all, name) => all | Flag[name], 0n);

const byId = (items) => new Map(items.map((item) => [item.id, item]));

const user = (name, roles = [], extra = {}) => ({ id: ID[name], username: name, roles, ...extra });

const role = (id, name, permissions, extra = {}) => ({ id, name, permissions: String(permissions), ...extra });

const overwrite = (id, allow, deny) => ({ id, type: 0, allow: String(allow), deny: String(deny) });

const room = (name, type, ...permission_overwrites) => ({
  id: ID[name],
  guild_id: ID.guild,
  name,
  type,
  permission_overwrites,
});

export function createState({ heartbeatMs, messageContent }) {
  const hidden = overwrite(ID.guild, 0, Flag.ViewChannel);
  return {
    origin: '',
    lastId: 0n,
    settings: { heartbeatMs, messageContent },
    limits: { ackMs: 3000, tokenMs: 900_000, nonceMs: 120_000, uploadBytes: 10 * 1024 * 1024 },
    users: byId([
      user('owner'),
      ...['dev', 'ops'].map((name) => user(name, [ID.managers])),
      ...['sre1', 'sre2', 'sre3'].map((name) => user(name, [ID.managers, ID.sre])),
      ...['guest', 'visitor'].map((name) => user(name)),
      user('bot', [ID.botRole], { bot: true }),
      user('otherBot', [], { bot: true }),
    ]),
    roles: byId([
      role(ID.guild, '@everyone', MEMBER),
      role(ID.managers, 'managers', Flag.ManageGuild),
      role(ID.sre, 'sre', 0, { mentionable: true }),
      role(ID.botRole, 'Skein', BOT, { managed: true, tags: { bot_id: ID.bot } }),
    ]),
    channels: byId([
      room('general', TYPE.text),
      room('private', TYPE.text, hidden, overwrite(ID.botRole, Flag.ViewChannel, 0)),
      room('forum', TYPE.forum),
      room('outside', TYPE.text, hidden),
      { id: ID.dm, type: TYPE.dm, recipients: [{ id: ID.dev, username: 'dev' }] },
    ]),
    messages: [],
    ephemerals: [],
    views: [],
    files: [],
    calls: [],
    pings: [],
    violations: [],
    commands: [],
    faults: [],
    nonces: new Map(),
    interactions: new Map(),
    hosted: new Map(),
  };
}

/** A snowflake: it holds the time, and sorts after every earlier one. */
export function nextId(state) {
  const now = BigInt(Date.now() - 1_420_070_400_000) << 22n;
  state.lastId = now > state.lastId ? now : state.lastId + 1n;
  return String(state.lastId);
}

export function userOnWire(state, id) {
  const { username = 'webhook', bot } = state.users.get(id) ?? { bot: true };
  return { id, username, global_name: null, discriminator: '0', avatar: null, bot };
}

/** Nothing for someone who has `left`. */
export function memberOnWire(state, id) {
  const { roles, nick = null, left } = state.users.get(id) ?? { left: true };
  return left ? undefined : { user: userOnWire(state, id), roles, nick, joined_at: '2020-01-01T00:00:00Z', flags: 0 };
}

export const isThread = (channel) => Boolean(channel.thread_metadata);

export function botMay(state, channel, permission) {
  if (channel.type === TYPE.dm) return true;
  const roles = [ID.guild, ...state.users.get(ID.bot).roles];
  const { permission_overwrites } = isThread(channel) ? state.channels.get(channel.parent_id) : channel;
  const granted = roles.reduce((all, id) => all | BigInt(state.roles.get(id).permissions), 0n);
  const effective = roles
    .flatMap((id) => permission_overwrites.filter((entry) => entry.id === id))
    .reduce((all, { allow, deny }) => (all & ~BigInt(deny)) | BigInt(allow), granted);
  return (effective & Flag[permission]) !== 0n;
}

export function requirePermission(state, channel, permission) {
  if (!botMay(state, channel, permission)) refuse(50013);
}

export function visibleChannel(state, id) {
  const channel = state.channels.get(id) ?? refuse(10003);
  return botMay(state, channel, 'ViewChannel') ? channel : refuse(50001);
}

/** Takes a permission, named as in discord.js, from the bot in one channel. */
export function deny(state, id, permission) {
  const channel = state.channels.get(id);
  channel.permission_overwrites.push(overwrite(ID.botRole, 0, Flag[permission]));
  state.gateway.dispatch('CHANNEL_UPDATE', channel);
}

export function addThread(state, parent, { id, name, owner }) {
  const thread_metadata = {
    archived: false,
    locked: false,
    auto_archive_duration: 1440,
    archive_timestamp: new Date(),
  };
  const thread = { id, guild_id: ID.guild, parent_id: parent.id, type: TYPE.thread, name, owner_id: owner };
  state.channels.set(id, Object.assign(thread, { thread_metadata }));
  if (botMay(state, parent, 'ViewChannel')) state.gateway.dispatch('THREAD_CREATE', { ...thread, newly_created: true });
  return thread;
}

export function changeThread(state, id, change) {
  const thread = state.channels.get(id);
  Object.assign(thread.thread_metadata, change);
  state.gateway.dispatch('THREAD_UPDATE', thread);
  return thread;
}

export function openDirect(state, userId) {
  if (!state.users.has(userId)) refuse(10013);
  const existing = [...state.channels.values()].find(({ recipients }) => recipients?.[0].id === userId);
  const channel = existing ?? { id: nextId(state), type: TYPE.dm, recipients: [userOnWire(state, userId)] };
  state.channels.set(channel.id, channel);
  return channel;
}

export function guildOnWire(state) {
  // A channel names its last message, or null: `APITextBasedChannel` in discord-api-types.
  const lastIn = ({ id }) => state.messages.findLast(({ channel_id }) => channel_id === id)?.id ?? null;
  const channels = [...state.channels.values()]
    .filter(({ guild_id }) => guild_id)
    .map((channel) => ({ ...channel, last_message_id: lastIn(channel) }));
  return {
    id: ID.guild,
    name: 'Test',
    owner_id: ID.owner,
    unavailable: false,
    roles: [...state.roles.values()].map((entry, position) => ({ position, ...entry })),
    members: [memberOnWire(state, ID.bot)],
    channels: channels.filter((channel) => !isThread(channel)),
    threads: channels.filter((channel) => isThread(channel) && !channel.thread_metadata.archived),
  };
}
