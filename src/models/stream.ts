import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { untilAborted } from '../common/abort.ts';
import { yieldIfBusy } from '../common/event-loop.ts';
import type { Corrector, StreamingModel } from './providers/types.ts';
import { createReplyBuilder } from './reply.ts';
import { ModelError, type ModelRequest, type StreamedReply } from './types.ts';

type Listener = Required<Pick<ModelRequest, 'signal' | 'onText'>>;

const SILENCE_CHECKS = 10;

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
  let quietChecks = 0;
  const watchdog = setInterval(() => {
    if (++quietChecks <= SILENCE_CHECKS) return;
    const reason = `The model sent nothing for ${silenceMs / 1000} s, so I stopped waiting.`;
    connection.abort(new ModelError('unavailable', reason, 'Ask again.'));
  }, silenceMs / SILENCE_CHECKS);

  try {
    // A cloud's credential chain takes no signal, and can be slow.
    const opening = model.doStream({ ...options, abortSignal: connection.signal });
    const { stream, correct = asItIs } = await untilAborted(Promise.resolve(opening), connection.signal);
    const reply = createReplyBuilder(onText);
    const reader = stream.getReader();
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      quietChecks = 0;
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
