import type { Timeouts } from './timeouts.ts';

/** The SDK always sets a timer. Ours is the one that counts. */
export const NEVER_MS = 2 ** 31 - 1;

export interface CallTimer {
  /** Aborts when the call must be given up, with the reason in plain words. */
  signal: AbortSignal;
  /** Aborts when the call is over, however it ended. */
  ended: AbortSignal;
  renew(): void;
  /** A server that waits for a person is not silent by its own fault. The ceiling still holds. */
  paused<T>(wait: () => Promise<T>): Promise<T>;
  end(): void;
}

/** The two clocks of a call: one for silence, which progress renews, and a ceiling that nothing does. */
export function startCallTimer({ timeout, max_timeout }: Timeouts, cancel: AbortSignal): CallTimer {
  const givenUp = new AbortController();
  const ended = new AbortController();
  let pauses = 0;

  function giveUp(reason: string): void {
    givenUp.abort(new Error(reason));
    ended.abort();
  }

  const silence = setTimeout(() => {
    if (pauses === 0) giveUp(`Timed out after ${timeout} s with no result or progress (timeout).`);
  }, timeout * 1000);
  const ceiling = setTimeout(giveUp, max_timeout * 1000, `Timed out at the limit of ${max_timeout} s (max_timeout).`);
  const onCancel = () => giveUp('Cancelled.');
  cancel.addEventListener('abort', onCancel);

  function renew(): void {
    if (!ended.signal.aborted) silence.refresh();
  }

  return {
    signal: givenUp.signal,
    ended: ended.signal,
    renew,
    async paused(wait) {
      pauses += 1;
      try {
        return await wait();
      } finally {
        pauses -= 1;
        renew();
      }
    },
    end() {
      clearTimeout(silence);
      clearTimeout(ceiling);
      cancel.removeEventListener('abort', onCancel);
      ended.abort();
    },
  };
}
