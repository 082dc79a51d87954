import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { untilAborted } from '../common/abort.ts';
import { yieldIfBusy } from '../common/event-loop.ts';
import { onBytes } from './arriving-bytes.ts';
import type { Corrector, StreamingModel } from './providers/types.ts';
import { createReplyBuilder } from './reply.ts';
import { ModelError, type ModelRequest, type StreamedReply } from './types.ts';

type Listener = Required<Pick<ModelRequest, 'signal' | 'onText'>>;

const SILENCE_CHECKS = 10;
/** A server that sends only pings is given this many times as long as one that sends nothing. */
const PINGS_FACTOR = 15;

const asItIs: Corrector = (part) => [part];

/** Makes one attempt. Errors of the provider's package pass through as they are. */
export async function streamReply(
  model: StreamingModel,
  options: LanguageModelV3CallOptions,
  { signal, onText }: Listener,
  silenceMs: number,
): Promise<StreamedReply> {
  signal.throwIfAborted();
  const connection = new AbortController();
  const abort = () => connection.abort(signal.reason);
  signal.addEventListener('abort', abort);

  // A token only resets a counter, which is far cheaper than resetting a timer.
  let checksSinceBytes = 0;
  let checksSincePart = 0;
  onBytes(connection.signal, () => {
    checksSinceBytes = 0;
  });
  const giveUp = (sent: string, ms: number) =>
    connection.abort(
      new ModelError('unavailable', `The model sent ${sent} for ${ms / 1000} s, so I stopped waiting.`, 'Ask again.'),
    );
  const watchdog = setInterval(() => {
    if (++checksSinceBytes > SILENCE_CHECKS) giveUp('nothing', silenceMs);
    if (++checksSincePart > SILENCE_CHECKS * PINGS_FACTOR) giveUp('only pings', silenceMs * PINGS_FACTOR);
  }, silenceMs / SILENCE_CHECKS);

  try {
    // A cloud's credential chain takes no signal, and can be slow.
    const opening = model.doStream({ ...options, abortSignal: connection.signal });
    const { stream, correct = asItIs } = await untilAborted(Promise.resolve(opening), connection.signal);
    const reply = createReplyBuilder(onText);
    const reader = stream.getReader();
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      checksSincePart = 0;
      correct(next.value).forEach(reply.add);
      await yieldIfBusy();
    }
    return reply.finish();
  } catch (error) {
    connection.signal.throwIfAborted();
    // Hang up, or the provider goes on writing and billing.
    connection.abort();
    throw error;
  } finally {
    clearInterval(watchdog);
    signal.removeEventListener('abort', abort);
  }
}
