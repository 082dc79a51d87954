import { type Clock, sleep } from '../common/clock.ts';
import { diagnose } from './failures.ts';
import type { StreamingModel } from './providers/types.ts';
import { prepareRequest } from './request/index.ts';
import type { ModelTarget } from './setup.ts';
import { streamReply } from './stream.ts';
import { ModelError, type ModelReply, type ModelRequest, type RetryLimits } from './types.ts';

const seconds = (ms: number) => `${Math.ceil(ms / 1000)} s`;

export async function askWithRetries(
  model: StreamingModel,
  target: ModelTarget,
  request: ModelRequest,
  limits: RetryLimits,
  clock: Clock,
): Promise<ModelReply> {
  const { signal, attempts = limits.attempts } = request;
  const { options, prefix, leftOut } = prepareRequest(target.spec, target.dialect, request);
  let hasStreamedText = false;
  const onText = (delta: string) => {
    hasStreamedText = Boolean(request.onText);
    request.onText?.(delta);
  };

  for (let attempt = 1; ; attempt++) {
    try {
      const reply = await streamReply(model, options, { signal, onText }, limits.silenceMs);
      return { ...reply, model: target.spec, prefix, leftOut };
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ModelError) throw error;
      const { kind, cause, fix, retryable, retryAfterMs } = diagnose(error, target, clock.now(), request.mask);
      if (!retryable) throw new ModelError(kind, `${cause}.`, fix);
      // People have read the start of this answer, and a second attempt would write a different one after it.
      if (hasStreamedText) {
        throw new ModelError('cut', `${kind === 'cut' ? '' : 'The model’s answer was cut off. '}${cause}.`, fix);
      }
      if (attempt >= attempts)
        throw new ModelError(kind, `${cause}.${attempt > 1 ? ` I tried ${attempt} times.` : ''}`, fix);
      const wait = retryAfterMs ?? limits.firstWaitMs * 2 ** (attempt - 1);
      if (wait > limits.maxWaitMs) throw new ModelError(kind, `${cause}.`, `Ask again in ${seconds(wait)}.`);

      // Jitter only lengthens the wait, so Retry-After holds while threads that failed together spread out.
      const jittered = Math.min(wait * (1 + Math.random() / 2), limits.maxWaitMs);
      request.onRetry(`${cause}. Trying again in ${seconds(jittered)} (attempt ${attempt + 1} of ${attempts}).`);
      await sleep(clock, jittered, signal);
      signal.throwIfAborted();
    }
  }
}
