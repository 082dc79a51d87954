import { ApplicationFlags, ChannelFlags } from 'discord.js';
import { must, refuse } from './errors.ts';
import {
  addThread,
  changeThread,
  ID,
  isThread,
  memberOnWire,
  nextId,
  openDirect,
  requirePermission,
  TYPE,
  userOnWire,
  visibleChannel,
} from './guild.ts';
import { callback, editOriginal, followUp, interactionFor } from './interactions.ts';
import { checkCommands } from './limits.ts';
import { deleteAsBot, editAsBot, findMessage, listMessages, onWire, postAsBot, threadFrom } from './messages.ts';

const checkThreadName = ({ name }) => must(name?.trim() && name.length <= 100, 'a thread name is 1 to 100 characters');

/** From `ChannelFlags.RequireTag`, `APIGuildForumTag.moderated` and error 40067 in discord-api-types. */
function checkTags(state, { flags = 0, available_tags = [] }, applied = []) {
  if (flags & ChannelFlags.RequireTag && applied.length === 0) refuse(40067);
  for (const id of applied) {
    const tag = available_tags.find((one) => one.id === id);
    must(tag, 'the forum has no such tag');
    if (tag.moderated) requirePermission(state, state.channels.get(ID.forum), 'ManageThreads');
  }
}

const inChannel = (handle) => (state, request) =>
  handle(state, visibleChannel(state, request.params.channel_id), request);

const withToken =
  (handle) =>
  (state, { params, body }) =>
    onWire(state, handle(state, interactionFor(state, params.webhook_token), body));

const CHANNEL = '/channels/{channel_id}';
const MESSAGE = `${CHANNEL}/messages/{message_id}`;
const COMMANDS = '/applications/{application_id}/commands';
const WEBHOOK = '/webhooks/{webhook_id}/{webhook_token}';

/** By operation id, as in Discord's OpenAPI description: the method, the path and what it does. */
export const ROUTES = {
  get_bot_gateway: [
    'GET',
    '/gateway/bot',
    (state) => ({
      url: state.gateway.url,
      shards: 1,
      session_start_limit: { total: 1000, remaining: 1000, reset_after: 0, max_concurrency: 1 },
    }),
  ],
  get_my_application: [
    'GET',
    '/applications/@me',
    ({ settings }) => ({
      id: ID.app,
      name: 'Skein',
      flags: settings.messageContent ? ApplicationFlags.GatewayMessageContentLimited : 0,
      interactions_endpoint_url: settings.interactionsUrl ?? null,
    }),
  ],
  list_my_guilds: [
    'GET',
    '/users/@me/guilds',
    (state) => {
      const member = memberOnWire(state, ID.bot);
      if (!member) return [];
      const granted = [ID.guild, ...member.roles].map((id) => BigInt(state.roles.get(id).permissions));
      return [{ id: ID.guild, name: 'Test', permissions: String(granted.reduce((all, flags) => all | flags)) }];
    },
  ],
  list_application_commands: ['GET', COMMANDS, (state) => state.commands],
  bulk_set_application_commands: [
    'PUT',
    COMMANDS,
    (state, { body }) => {
      checkCommands(body);
      // Discord adds fields of its own and leaves out empty ones, which a comparison has to allow for.
      const stored = body.map(({ options, ...command }) => ({
        ...{ id: nextId(state), application_id: ID.app, version: nextId(state), type: 1, nsfw: false, ...command },
        options: options?.length ? options : undefined,
      }));
      state.commands.splice(0, Infinity, ...stored.reverse());
      return stored;
    },
  ],
  get_user: [
    'GET',
    '/users/{user_id}',
    (state, { params }) => (state.users.has(params.user_id) ? userOnWire(state, params.user_id) : refuse(10013)),
  ],
  get_guild_member: [
    'GET',
    '/guilds/{guild_id}/members/{user_id}',
    (state, { params }) =>
      params.guild_id === ID.guild ? (memberOnWire(state, params.user_id) ?? refuse(10007)) : refuse(10004),
  ],
  get_active_guild_threads: [
    'GET',
    '/guilds/{guild_id}/threads/active',
    (state) => {
      const isActive = (room) => isThread(room) && !room.thread_metadata.archived;
      return { threads: [...state.channels.values()].filter(isActive).reverse(), members: [] };
    },
  ],
  create_dm: ['POST', '/users/@me/channels', (state, { body }) => openDirect(state, body.recipient_id)],
  get_channel: ['GET', CHANNEL, inChannel((_, room) => room)],
  update_channel: [
    'PATCH',
    CHANNEL,
    inChannel((state, room, { body }) => {
      if (!isThread(room)) refuse(50013);
      return room.thread_metadata.locked ? refuse(160005) : changeThread(state, room.id, body);
    }),
  ],
  list_messages: [
    'GET',
    `${CHANNEL}/messages`,
    inChannel((state, room, { query }) => listMessages(state, room, query)),
  ],
  create_message: [
    'POST',
    `${CHANNEL}/messages`,
    inChannel((state, room, { body, uploads }) => onWire(state, postAsBot(state, room, body, uploads))),
  ],
  get_message: [
    'GET',
    MESSAGE,
    inChannel((state, room, { params }) => {
      requirePermission(state, room, 'ReadMessageHistory');
      return onWire(state, findMessage(state, room, params.message_id) ?? refuse(10008));
    }),
  ],
  update_message: [
    'PATCH',
    MESSAGE,
    inChannel((state, room, { params, body }) => onWire(state, editAsBot(state, room, params.message_id, body))),
  ],
  delete_message: [
    'DELETE',
    MESSAGE,
    inChannel((state, room, { params }) => deleteAsBot(state, room, params.message_id)),
  ],
  create_thread_from_message: [
    'POST',
    `${MESSAGE}/threads`,
    inChannel((state, room, { params: { message_id: id }, body }) => {
      checkThreadName(body);
      must(room.type === TYPE.text, 'only a message in a text channel can start a thread', 50024);
      requirePermission(state, room, 'CreatePublicThreads');
      if (!findMessage(state, room, id)) refuse(10008);
      return state.channels.has(id) ? refuse(160004) : threadFrom(state, room, id, body.name, ID.bot);
    }),
  ],
  create_thread: [
    'POST',
    `${CHANNEL}/threads`,
    inChannel((state, room, { body }) => {
      checkThreadName(body);
      must(room.type === TYPE.forum && body.message, 'only forum posts are faked, and they need a message');
      requirePermission(state, room, 'SendMessages');
      checkTags(state, room, body.applied_tags);
      const thread = addThread(state, room, { id: nextId(state), name: body.name, owner: ID.bot });
      thread.applied_tags = body.applied_tags;
      return { ...thread, message: onWire(state, postAsBot(state, thread, body.message, [], thread.id)) };
    }),
  ],
  create_interaction_response: [
    'POST',
    '/interactions/{interaction_id}/{interaction_token}/callback',
    (state, { params, body, arrivedAt }) => callback(state, params.interaction_token, body, arrivedAt),
  ],
  execute_webhook: ['POST', WEBHOOK, withToken(followUp)],
  update_original_webhook_message: ['PATCH', `${WEBHOOK}/messages/@original`, withToken(editOriginal)],
};

const PATTERNS = Object.entries(ROUTES).map(([route, [method, template, handle]]) => {
  const pattern = new RegExp(`^/api/v10${template.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`);
  return { route, method, template, handle, pattern };
});

export function findRoute(method, path) {
  const found = PATTERNS.find((entry) => entry.method === method && entry.pattern.test(path));
  return found && { ...found, params: { ...found.pattern.exec(path).groups } };
}
