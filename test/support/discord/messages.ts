import { must, refuse } from './errors.ts';
import {
  addThread,
  botMay,
  changeThread,
  ID,
  isThread,
  memberOnWire,
  nextId,
  requirePermission,
  TYPE,
  userOnWire,
} from './guild.ts';
import { checkAllowedMentions, checkMessage } from './limits.ts';
import { buttonsOf, mentionsIn, recordPings, shownOf } from './reading.ts';

const SUPPRESS_EMBEDS = 4;

export function hostFile(state, { name, mimetype = 'application/octet-stream', content, onDownload }) {
  const id = nextId(state);
  const bytes = Buffer.from(content);
  const url = `${state.origin}/attachments/${id}/${encodeURIComponent(name)}`;
  state.hosted.set(id, { bytes, mimetype, onDownload });
  return { id, filename: name, content_type: mimetype, size: bytes.length, url, proxy_url: url };
}

/** Sets what a message holds, and with it `shown` and `buttons`. */
export function fill(message, fields) {
  for (const part of ['content', 'embeds', 'components', 'flags']) message[part] = fields[part] ?? message[part];
  const visible = message.flags & SUPPRESS_EMBEDS ? { ...message, embeds: [] } : message;
  return Object.assign(message, { shown: shownOf(visible), buttons: buttonsOf(message).map(({ label }) => label) });
}

/** `channel` and `thread` say where it is as Skein would; `channel_id` as Discord does. */
export function compose(state, room, user, { id = nextId(state), attachments = [], extra = {}, ...fields }) {
  const thread = isThread(room) || room.type === TYPE.dm ? room.id : undefined;
  const place = { channel: isThread(room) ? room.parent_id : room.id, thread, channel_id: room.id };
  const blank = { content: '', embeds: [], components: [], flags: 0 };
  return fill({ id, user, ...place, ...blank, attachments, extra, deleted: false }, fields);
}

export function onWire(state, { id, user, channel_id, content, embeds, components, flags, attachments, extra }) {
  const { users, roles } = mentionsIn(content);
  return {
    ...{ id, channel_id, content, embeds, components, flags, attachments, type: 0 },
    author: userOnWire(state, user),
    mentions: users.filter((id) => state.users.has(id)).map((id) => userOnWire(state, id)),
    mention_roles: roles,
    mention_everyone: false,
    timestamp: new Date().toISOString(),
    edited_timestamp: null,
    ...extra,
  };
}

export function announce(state, name, message) {
  const room = state.channels.get(message.channel_id);
  const inGuild = room.guild_id && { guild_id: room.guild_id, member: memberOnWire(state, message.user) };
  const data = { ...onWire(state, message), ...inGuild, channel_type: room.type };
  if (botMay(state, room, 'ViewChannel')) state.gateway.dispatch(name, data);
  return { name, data };
}

export const messagesIn = (state, id) =>
  state.messages.filter(({ channel_id, deleted }) => channel_id === id && !deleted);

export const findMessage = (state, room, id) => messagesIn(state, room.id).find((message) => message.id === id);

/** The thread takes the message's id, and opens with a notice that points back at it. */
export function threadFrom(state, room, id, name, owner) {
  const thread = addThread(state, room, { id, name, owner });
  state.messages.push(compose(state, thread, owner, { extra: { type: 21 } }));
  return thread;
}

function accept(state, room, body, attachments = []) {
  checkMessage({ ...body, attachments });
  checkAllowedMentions(body.allowed_mentions);
  if (body.embeds?.length) requirePermission(state, room, 'EmbedLinks');
}

export function postAsBot(state, room, body, uploads = [], id = undefined) {
  accept(state, room, body, uploads);
  if (room.type === TYPE.forum) refuse(50008, 'a forum takes posts, not messages');
  requirePermission(state, room, isThread(room) ? 'SendMessagesInThreads' : 'SendMessages');
  if (uploads.length > 0) requirePermission(state, room, 'AttachFiles');
  for (const { content } of uploads) must(content.length <= state.limits.uploadBytes, 'the file is too large', 40005);
  if (state.users.get(room.recipients?.[0].id)?.closedDms) refuse(50007);
  if (room.thread_metadata?.locked) refuse(160005);
  if (room.thread_metadata?.archived) changeThread(state, room.id, { archived: false });

  const earlier = body.enforce_nonce && state.nonces.get(body.nonce);
  if (earlier && Date.now() - earlier.at < state.limits.nonceMs) return earlier.message;

  const message = compose(state, room, ID.bot, {
    ...body,
    content: body.content?.trim(),
    id,
    attachments: uploads.map((file) => hostFile(state, file)),
  });
  state.messages.push(message);
  state.files.push(...uploads.map((file) => ({ ...file, channel: message.channel, thread: message.thread })));
  if (body.nonce) state.nonces.set(body.nonce, { message, at: Date.now() });
  recordPings(state, message, body.allowed_mentions);
  announce(state, 'MESSAGE_CREATE', message);
  return message;
}

function ownMessage(state, room, id) {
  const message = findMessage(state, room, id) ?? refuse(10008);
  must(message.user === ID.bot, "the message is not the bot's", 50005);
  return room.thread_metadata?.archived ? refuse(50083) : message;
}

export function editAsBot(state, room, id, body) {
  const message = ownMessage(state, room, id);
  accept(state, room, { ...message, ...body }, message.attachments);
  recordPings(state, fill(message, body), body.allowed_mentions);
  announce(state, 'MESSAGE_UPDATE', message);
  return message;
}

export function remove(state, message) {
  const { id, channel_id } = Object.assign(message, { deleted: true });
  state.gateway.dispatch('MESSAGE_DELETE', { id, channel_id, guild_id: state.channels.get(channel_id).guild_id });
}

export const deleteAsBot = (state, room, id) => remove(state, ownMessage(state, room, id));

/** Newest first, whichever end the page is taken from. */
export function listMessages(state, room, { before, after, limit = 50 }) {
  must(limit >= 1 && limit <= 100, 'limit must be 1 to 100');
  if (!botMay(state, room, 'ReadMessageHistory')) return [];
  const inRange = ({ id }) => (!before || BigInt(id) < BigInt(before)) && (!after || BigInt(id) > BigInt(after));
  const all = messagesIn(state, room.id).filter(inRange);
  return (after ? all.slice(0, limit) : all.slice(-limit)).reverse().map((message) => onWire(state, message));
}
