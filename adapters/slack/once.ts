// Slack has no idempotency keys. Each message carries its key as metadata, and a doubtful retry looks for it first.
import type { Content, Idempotency, Place } from '../../src/chat/port.ts';
import type { Workspace } from './client.ts';
import { refusalOf } from './errors.ts';
import { readThread } from './history.ts';
import { isOwn, type WireMessage } from './messages.ts';
import { wordsOf } from './text.ts';

const EVENT_TYPE = 'skein_post';

export const stamp = (key: string) => ({ metadata: { event_type: EVENT_TYPE, event_payload: { key } } });

const keyOf = ({ metadata }: WireMessage) =>
  metadata?.event_type === EVENT_TYPE ? metadata.event_payload?.key : undefined;

/** Where Skein may write but not read, a second copy is better than none. */
function unreadable(error: unknown): undefined {
  if (!refusalOf(error)) throw error;
}

/** The id of the card that an earlier try put in the channel. */
export async function findInChannel(workspace: Workspace, channel: string, key: string): Promise<string | undefined> {
  const query = { channel, limit: 200, include_all_metadata: true };
  const recent = await workspace.client.conversations.history(query).catch(unreadable);
  const messages = (recent?.messages ?? []) as WireMessage[];
  return messages.find((message) => isOwn(workspace, message) && keyOf(message) === key)?.ts;
}

/**
 * An upload or an open stream cannot carry metadata, so it is known by what it holds. A stream that ends the thread
 * was left open, and after a crash the answer that takes its place may start with other words.
 */
function resembling(message: WireMessage, content: Content, endsThread: boolean): string | undefined {
  if ('card' in content || keyOf(message) !== undefined) return undefined;
  if ('file' in content) {
    const { name, bytes } = content.file;
    return message.files?.find((file) => file.name === name && file.size === bytes.length)?.id;
  }
  const opening = wordsOf(message.text ?? '').slice(0, 40);
  return !message.files && (endsThread || wordsOf(content.markdown).startsWith(opening)) ? message.ts : undefined;
}

/** Skein's messages since `after`, which is a message's id or a file's. With no such mark, only its latest. */
function since(own: WireMessage[], after = ''): WireMessage[] {
  const mark = after.startsWith('F') ? own.find(({ files }) => files?.some(({ id }) => id === after))?.ts : after;
  // Slack's ids are times of a fixed width.
  return mark ? own.filter(({ ts }) => ts > mark) : own.slice(-1);
}

/** The id of what an earlier try put in the thread. `certain` is false when only its content says so. */
export async function findInThread(workspace: Workspace, place: Place, content: Content, { key, after }: Idempotency) {
  const own: WireMessage[] = [];
  let end: WireMessage | undefined;
  try {
    for await (end of readThread(workspace, place)) {
      if (!isOwn(workspace, end)) continue;
      if (keyOf(end) === key) return { id: end.ts, certain: true };
      own.push(end);
    }
  } catch (error) {
    return unreadable(error);
  }
  const [id] = since(own, after).flatMap((message) => resembling(message, content, message === end) ?? []);
  return id ? { id, certain: false } : undefined;
}
