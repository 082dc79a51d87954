import { type APIMessage, type Client, RESTJSONErrorCodes as Code, Routes, SnowflakeUtil } from 'discord.js';
import type { Place, Post } from '../../src/chat/port.ts';
import type { Api } from './api.ts';
import { findChannel } from './channels.ts';
import { needs, tolerate } from './errors.ts';
import { botIdsIn, isWritten, toPost } from './reading.ts';

const PAGE = 100;

/** An id later than any message's, however our clock differs from Discord's. */
const future = () => SnowflakeUtil.generate({ timestamp: Date.now() + 86_400_000 }).toString();

/** A thread that nobody has posted in does not exist yet, and holds nothing. */
async function list(api: Api, thread: string, query: Record<string, string>): Promise<APIMessage[]> {
  const request = api.get<APIMessage[]>(Routes.channelMessages(thread), { query: new URLSearchParams(query) });
  return (await request.catch(tolerate(Code.UnknownChannel))) ?? [];
}

/** The starter shares the thread's id. It is in the parent channel, except in a forum. */
async function starterOf(api: Api, { channel, thread }: Place, forum: boolean): Promise<APIMessage | undefined> {
  if (channel === thread) return;
  const route = Routes.channelMessage(forum ? thread : channel, thread);
  const starter = await api.get<APIMessage>(route).catch(tolerate(Code.UnknownMessage));
  return starter ?? (await list(api, thread, { after: thread, limit: '10' })).findLast(isWritten);
}

/** Newest first. One page more than `count` needs makes up for system messages, and keeps the search bounded. */
export async function latest(api: Api, thread: string, count: number, before = future()): Promise<APIMessage[]> {
  const found: APIMessage[] = [];
  let cursor: string | undefined = before;
  for (let pages = Math.ceil(count / PAGE) + 1; cursor && pages > 0 && found.length < count; pages--) {
    const page = await list(api, thread, { before: cursor, limit: String(PAGE) });
    found.push(...page.filter(isWritten));
    cursor = page[PAGE - 1]?.id;
  }
  return found;
}

/** Those of the latest `count` messages that are newer than the id `after`, newest first. */
export async function newerThan(api: Api, channel: string, after: bigint, count: number): Promise<APIMessage[]> {
  const found: APIMessage[] = [];
  for (let before: string | undefined = future(); before && found.length < count; ) {
    const page = await list(api, channel, { before, limit: String(PAGE) });
    const newer = page.filter(({ id }) => BigInt(id) > after);
    found.push(...newer);
    before = newer[PAGE - 1]?.id;
  }
  return found.filter(isWritten);
}

async function read(api: Api, place: Place, forum: boolean, before: string, limit: number): Promise<APIMessage[]> {
  const starter = await starterOf(api, place, forum);
  // Replying to a message is Discord's usual way to point at it, so that is what the new thread sits under.
  if (starter?.id === before) return starter.referenced_message ? [starter.referenced_message] : [];
  const first = starter && isWritten(starter) && BigInt(starter.id) < BigInt(before) ? [starter] : [];
  const others = (await latest(api, place.thread, limit, before)).filter(({ id }) => id !== starter?.id);
  return [...first, ...others.slice(0, limit - first.length).reverse()];
}

export async function history(
  api: Api,
  client: Client<true>,
  place: Place,
  until: string | undefined,
  limit: number,
): Promise<Post[]> {
  if (limit < 1) return [];
  const before = until ?? future();
  const { guild, forum } = await findChannel(client, place.channel);
  const messages = await read(api, place, forum, before, limit).catch(needs('Read Message History'));
  const self = botIdsIn(guild, client.user.id);
  return messages.map((message) => toPost(message, self));
}
