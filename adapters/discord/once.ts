// Discord keeps a nonce for a few minutes, and none for a forum post. So a doubtful retry first looks for what it holds.
import {
  type APIMessage,
  type APIThreadChannel,
  RESTJSONErrorCodes as Code,
  type RESTGetAPIGuildThreadsResult,
  Routes,
} from 'discord.js';
import type { Api } from './api.ts';
import type { Drawing } from './cards.ts';
import { tolerate } from './errors.ts';
import { latest } from './history.ts';

const LOOK_BACK = 200;
const FORUM_LOOK_BACK = 10;

/** Where Skein may write but not read, a second copy is better than none. */
const unreadable = tolerate(Code.MissingAccess, Code.MissingPermissions, Code.UnknownMessage);

/** Discord trims the ends of a text. */
const textOf = ({ content, embeds }: Pick<APIMessage, 'content' | 'embeds'>): string =>
  [content, ...embeds.map(({ description }) => description)].map((part) => part?.trim()).join('\n');

/** By size and not by name, since Discord rewrites the names of files. */
const holds = (message: APIMessage, { body, files }: Drawing): boolean =>
  textOf(message) === textOf(body) && message.attachments[0]?.size === files?.[0].data.length;

/** The id of what an earlier try put in a channel or thread. */
export async function findPost(api: Api, self: string, channel: string, drawing: Drawing, after?: string) {
  const recent = await latest(api, channel, LOOK_BACK).catch(unreadable);
  const own = recent?.filter(({ author }) => author.id === self) ?? [];
  // Before a session's first post, all but the newest could only be an earlier session's.
  const candidates = after ? own.filter(({ id }) => BigInt(id) > BigInt(after)) : own.slice(0, 1);
  return candidates.find((message) => holds(message, drawing))?.id;
}

/** The id of the thread that an earlier try put in a forum. */
export async function findForumPost(api: Api, self: string, guild: string, forum: string, drawing: Drawing) {
  const active = await api.get<RESTGetAPIGuildThreadsResult>(Routes.guildActiveThreads(guild));
  // Discord lists the newest first.
  const own = (active.threads as APIThreadChannel[]).filter((one) => one.parent_id === forum && one.owner_id === self);
  for (const { id } of own.slice(0, FORUM_LOOK_BACK)) {
    const starter = await api.get<APIMessage>(Routes.channelMessage(id, id)).catch(unreadable);
    if (starter && holds(starter, drawing)) return id;
  }
}
