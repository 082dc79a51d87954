// Discord keeps a nonce for a few minutes, and none for a forum post. So a doubtful retry first looks for what it holds.
import {
  type APIMessage,
  type APIThreadChannel,
  RESTJSONErrorCodes as Code,
  type RESTGetAPIGuildThreadsResult,
  Routes,
} from 'discord.js';
import type { Card, Idempotency } from '../../src/chat/port.ts';
import type { Api } from './api.ts';
import type { Drawing } from './cards.ts';
import type { ChannelInfo } from './channels.ts';
import { tolerate } from './errors.ts';
import { latest } from './history.ts';

const LOOK_BACK = 200;
const FORUM_LOOK_BACK = 10;

/** Where Skein may write but not read, a second copy is better than none. */
const unreadable = tolerate(Code.MissingAccess, Code.MissingPermissions, Code.UnknownMessage);

/** Discord trims the ends of a text. */
const textOf = ({ content, embeds }: Pick<APIMessage, 'content' | 'embeds'>): string =>
  [content, ...embeds.map(({ description }) => description)].map((part) => part?.trim()).join('\n');

const refOf = ({ key }: Idempotency) => key.slice(0, 12);

/** Other sessions open their threads with cards like this one, and the reference tells them apart. */
export const withRef = (card: Card, once: Idempotency): Card => ({
  ...card,
  lines: [...card.lines, ['Ref ', { code: refOf(once) }]],
});

/** Newest first. */
async function ownMessages(api: Api, self: string, channel: string): Promise<APIMessage[]> {
  const recent = await latest(api, channel, LOOK_BACK).catch(unreadable);
  return recent?.filter(({ author }) => author.id === self) ?? [];
}

/** The id of what an earlier try put in the thread. */
export async function findPost(
  api: Api,
  self: string,
  thread: string,
  { body, files }: Drawing,
  { after }: Idempotency,
) {
  const own = await ownMessages(api, self, thread);
  // Before a session's first post, all but the newest could only be an earlier session's.
  const candidates = after ? own.filter(({ id }) => BigInt(id) > BigInt(after)) : own.slice(0, 1);
  // A file is known by its size, since Discord rewrites names.
  const size = files?.[0].data.length;
  return candidates.find((message) => textOf(message) === textOf(body) && message.attachments[0]?.size === size)?.id;
}

/** The id of the card that an earlier try put in the channel. */
export async function findOpening(api: Api, self: string, { where, forum, guild }: ChannelInfo, once: Idempotency) {
  const hasRef = (message?: APIMessage) => message && textOf(message).includes(refOf(once));
  if (!forum || !guild) return (await ownMessages(api, self, where.thread ?? where.channel)).find(hasRef)?.id;

  // Discord lists the newest first.
  const { threads } = await api.get<RESTGetAPIGuildThreadsResult>(Routes.guildActiveThreads(guild.id));
  const own = (threads as APIThreadChannel[]).filter((one) => one.parent_id === where.channel && one.owner_id === self);
  for (const { id } of own.slice(0, FORUM_LOOK_BACK)) {
    if (hasRef(await api.get<APIMessage>(Routes.channelMessage(id, id)).catch(unreadable))) return id;
  }
}
