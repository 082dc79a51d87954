import { WebAPIRateLimitedError } from '@slack/web-api';
import { ChatError, createRecent, type Place, type Principal } from '../../src/chat/port.ts';
import { MINUTE, type Workspace } from './client.ts';
import { refusalOf, tolerate } from './errors.ts';
import { idOf } from './ids.ts';
import { stamp } from './once.ts';
import type { People } from './people.ts';
import type { ThreadStatus } from './status.ts';

/** Slack ends a stream after about five minutes, even a busy one. */
const LIFETIME_MS = 4 * MINUTE;

/** Refusals that an ordinary message would meet as well. */
const NOT_ABOUT_STREAMS = new Set(['not_in_channel', 'channel_not_found', 'is_archived', 'message_not_found']);

export interface Ref {
  channel: string;
  thread?: string;
  ts: string;
}

export const idOfMessage = ({ channel, ts }: Ref) => ({ channel, ts });

interface Stream {
  key: string;
  confirmed: string;
  startedAt: number;
}

// A stream that began with chunks must go on with them, so `markdown_text` is never sent.
const chunksOf = (text: string) => (text ? [{ type: 'markdown_text' as const, text }] : undefined);

const sealed = (reason: string) => new ChatError('sealed', `Slack takes no more of this stream (${reason}).`);

function streamRefusalOf(error: unknown): string | undefined {
  const code = refusalOf(error);
  return code && !NOT_ABOUT_STREAMS.has(code) ? code : undefined;
}

export function createStreams({ client, team }: Workspace, people: People, status: ThreadStatus) {
  // A message that is not here may be a stream that holds anything.
  const states = createRecent<Stream | 'still'>(30 * MINUTE);
  const keyOf = ({ channel, ts }: Ref) => `${channel}/${ts}`;
  const markStill = (ref: Ref) => states.set(keyOf(ref), 'still');

  // Stopping a stream sets the thread's status too, and by default to one that has no stop control.
  const stopStream = (ref: Ref, key: string, chunks?: ReturnType<typeof chunksOf>) =>
    client.chat.stopStream({ ...idOfMessage(ref), chunks, session_status: status.of(ref), ...stamp(key) });

  /** Makes sure that a message is not streaming, as Slack demands before an edit. */
  async function stop(ref: Ref, key = ''): Promise<void> {
    const state = states.get(keyOf(ref));
    if (state === 'still') return;
    await stopStream(ref, state?.key ?? key).catch((error) => {
      if (!streamRefusalOf(error)) throw error;
    });
    markStill(ref);
  }

  async function start({ channel, thread }: Place, text: string, to: Principal, key: string): Promise<string> {
    const recipient = await people.profile(to).catch(() => ({ team }));
    const { ts } = await client.chat
      .startStream({
        channel,
        thread_ts: thread,
        recipient_user_id: idOf(to),
        recipient_team_id: recipient.team,
        chunks: chunksOf(text),
      })
      .catch((error) => {
        const code = streamRefusalOf(error);
        throw code ? sealed(code) : error;
      });
    if (!ts) throw new Error('Slack did not say which message it started.');
    states.set(keyOf({ channel, ts }), { key, confirmed: text, startedAt: Date.now() });
    return ts;
  }

  async function send(ref: Ref, stream: Stream, text: string, isFinal: boolean): Promise<void> {
    const chunks = chunksOf(text.slice(stream.confirmed.length));
    if (isFinal) {
      const stopping = stopStream(ref, stream.key, chunks);
      // With nothing left to add, a stream that ended by itself is already as it should be.
      await (chunks ? stopping : stopping.catch(tolerate('message_not_in_streaming_state', 'stopped_by_user')));
      markStill(ref);
    } else if (chunks) {
      await client.chat.appendStream({ ...idOfMessage(ref), chunks });
      stream.confirmed = text;
    }
  }

  async function seal(ref: Ref, reason: string): Promise<never> {
    await stop(ref);
    throw sealed(reason);
  }

  /** Brings a stream up to `text` by appending. False when that cannot be done, and the message must be rewritten. */
  async function extend(ref: Ref, text: string, isFinal: boolean): Promise<boolean> {
    const stream = states.get(keyOf(ref));
    if (typeof stream !== 'object' || !text.startsWith(stream.confirmed)) return false;
    if (!isFinal && Date.now() - stream.startedAt > LIFETIME_MS) return seal(ref, 'too old');
    try {
      await send(ref, stream, text, isFinal);
      return true;
    } catch (error) {
      const code = streamRefusalOf(error);
      if (code) return seal(ref, code);
      // The text may have arrived, and appending it again would show it twice.
      if (!(error instanceof WebAPIRateLimitedError)) states.delete(keyOf(ref));
      throw error;
    }
  }

  return { start, extend, stop, markStill, knows: (ref: Ref) => states.get(keyOf(ref)) !== undefined };
}
