import {
  type APIChannel,
  type APIMessage,
  type Client,
  RESTJSONErrorCodes as Code,
  Routes,
  ThreadAutoArchiveDuration,
} from 'discord.js';
import { type Card, ChatError, type Content, type Idempotency, type Place } from '../../src/chat/port.ts';
import type { Api } from './api.ts';
import { type Body, type Drawing, drawCard, drawMarkdown } from './cards.ts';
import { type ChannelInfo, findChannel } from './channels.ts';
import { hasCode, needs, tolerate } from './errors.ts';
import { chooseTag, NO_TAG } from './forums.ts';
import { findOpening, findPost, withRef } from './once.ts';
import type { Permission } from './permissions.ts';
import { label } from './text.ts';

function draw(content: Content): Drawing {
  if ('card' in content) return { body: drawCard(content.card) };
  if ('markdown' in content) return { body: drawMarkdown(content.markdown) };
  const { name, bytes } = content.file;
  const body = { ...drawMarkdown(''), content: '', attachments: [{ id: '0', filename: name }] };
  return { body, files: [{ name, data: bytes }] };
}

function needsFor({ body, files }: Drawing, basic: Permission) {
  if (files) return needs(basic, 'Attach Files');
  return body.embeds.length > 0 ? needs(basic, 'Embed Links') : needs(basic);
}

const sendingIn = ({ channel, thread }: Place): Permission =>
  channel === thread ? 'Send Messages' : 'Send Messages in Threads';

const threadNamed = (title: string) => ({
  name: label(title, 100) || 'Skein',
  auto_archive_duration: ThreadAutoArchiveDuration.OneDay,
});

/** A post reopens an archived thread by itself; an edit or a deletion does not. */
async function unarchiving(api: Api, thread: string, change: () => Promise<unknown>): Promise<void> {
  try {
    await change();
  } catch (error) {
    if (!hasCode(error, Code.InvalidActionOnArchivedThread)) throw error;
    await api.patch(Routes.channel(thread), { body: { archived: false } });
    await change();
  }
}

/** `found` is the message of an earlier try, which is brought up to date instead. */
async function send(api: Api, channel: string, drawing: Drawing, once: Idempotency, found?: string): Promise<string> {
  const body = { ...drawing.body, nonce: once.key, enforce_nonce: true };
  const id = found ?? (await api.post<APIMessage>(Routes.channelMessages(channel), { ...drawing, body })).id;
  // For a repeated nonce Discord returns the first message as it was.
  if (once.unsure && !drawing.files) {
    const update = () => api.patch(Routes.channelMessage(channel, id), drawing);
    await unarchiving(api, channel, update).catch(tolerate(Code.UnknownMessage));
  }
  return id;
}

async function startThread(api: Api, { channel, thread }: Place, title: string): Promise<void> {
  await api
    .post(Routes.threads(channel, thread), { body: threadNamed(title) })
    .catch(tolerate(Code.ThreadAlreadyCreatedForMessage))
    .catch(needs('Create Public Threads'));
}

async function titleOfStarter(api: Api, { channel, thread }: Place): Promise<string> {
  const starter = await api
    .get<APIMessage>(Routes.channelMessage(channel, thread))
    .catch(tolerate(Code.UnknownMessage))
    .catch(needs('Read Message History'));
  if (!starter) throw new ChatError('refused', 'The message that this conversation started from was deleted.');
  return starter.content.replace(/<(@[!&]?|#)\d+>/g, '').trim() || (starter.embeds[0]?.title ?? '');
}

/** The thread is made when Discord says there is none, so nothing has to be remembered across a restart. */
export async function post(api: Api, self: string, place: Place, content: Content, once: Idempotency): Promise<string> {
  const drawing = draw(content);
  const found = once.unsure ? await findPost(api, self, place.thread, drawing, once) : undefined;
  const attempt = () => send(api, place.thread, drawing, once, found).catch(needsFor(drawing, sendingIn(place)));
  try {
    return await attempt();
  } catch (error) {
    if (!hasCode(error, Code.UnknownChannel)) throw error;
    await startThread(api, place, await titleOfStarter(api, place));
    return attempt();
  }
}

export async function edit(api: Api, client: Client, place: Place, message: string, content: Content | null) {
  // The card that a thread hangs from has the thread's id, and is in the parent channel unless that is a forum.
  const inParent = message === place.thread && !(await findChannel(client, place.channel)).forum;
  const route = Routes.channelMessage(inParent ? place.channel : place.thread, message);
  const drawing = content && draw(content);
  try {
    await unarchiving(api, place.thread, () => (drawing ? api.patch(route, drawing) : api.delete(route)));
  } catch (error) {
    const gone = hasCode(error, Code.UnknownMessage, Code.UnknownChannel);
    if (!gone) (drawing ? needsFor(drawing, sendingIn(place)) : needs(sendingIn(place)))(error);
    if (drawing) throw new ChatError('gone', 'The message was deleted.');
  }
}

export async function open(
  api: Api,
  self: string,
  info: ChannelInfo,
  title: string,
  card: Card,
  once: Idempotency,
): Promise<Place> {
  const { channel, thread } = info.where;
  const drawing = draw({ card: withRef(card, once) });
  const explain = needsFor(drawing, thread ? sendingIn({ channel, thread }) : 'Send Messages');
  const found = once.unsure ? await findOpening(api, self, info, once) : undefined;
  // In a forum, a card is the first message of a thread that has its id.
  const existing = thread ?? (info.forum ? found : undefined);
  if (existing) {
    await send(api, existing, drawing, once, found).catch(explain);
    return { channel, thread: existing };
  }
  if (info.forum) {
    const tag = info.tags && chooseTag(info.tags);
    if (info.tags && !tag) throw new ChatError('refused', `Skein cannot post there: ${NO_TAG}`);
    const body = { ...threadNamed(title), message: drawing.body, ...(tag && { applied_tags: [tag] }) };
    const { id } = await api.post<APIChannel>(Routes.threads(channel), { body }).catch(explain);
    return { channel, thread: id };
  }
  const place = { channel, thread: await send(api, channel, drawing, once, found).catch(explain) };
  await startThread(api, place, title);
  return place;
}

export async function sendDirect(api: Api, userId: string, body: Body): Promise<Place> {
  const { id } = await api.post<APIChannel>(Routes.userChannels(), { body: { recipient_id: userId } });
  await api.post(Routes.channelMessages(id), { body });
  return { channel: id, thread: id };
}
