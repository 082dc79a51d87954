// Lets callers wait for the end of a run, with no query for each of them.

import { type Clock, every } from '../common/clock.ts';
import type { Database } from '../store/database.ts';
import { openRunIds } from '../store/runs.ts';

/** How soon a run that another replica ended is noticed. */
const POLL_MS = 200;

export interface RunEndings {
  /** Resolves when a run of this thread may have ended, after `ms`, or when `signal` aborts. */
  next(run: { id: string; thread: string }, ms: number, signal: AbortSignal): Promise<void>;
  /** This process has ended a run of that thread. */
  announce(thread: string): void;
  count(): number;
  /** Wakes everyone, and lets nobody wait again, so that each has an answer before a shutdown. */
  close(): void;
  isClosed(): boolean;
}

export function createRunEndings({ db, shared }: Database, clock: Clock): RunEndings {
  const waiting = new Set<{ id: string; thread: string; wake(): void }>();
  let stopPolling: (() => void) | undefined;
  let [isPolling, isClosed] = [false, false];

  async function poll() {
    if (isPolling) return;
    isPolling = true;
    // Those who come during the query may wait for a run that it did not see begin.
    const before = [...waiting];
    const open = await openRunIds(db).catch(() => undefined);
    for (const { id, wake } of before) if (open && !open.has(id)) wake();
    isPolling = false;
  }

  return {
    next: (run, ms, signal) =>
      new Promise((resolve) => {
        if (isClosed || signal.aborted) return resolve();
        const waiter = { ...run, wake };
        const cancelTimer = clock.after(ms, wake);
        function wake() {
          cancelTimer();
          signal.removeEventListener('abort', wake);
          waiting.delete(waiter);
          if (waiting.size === 0) stopPolling = void stopPolling?.();
          resolve();
        }
        signal.addEventListener('abort', wake);
        waiting.add(waiter);
        if (shared) stopPolling ??= every(clock, POLL_MS, poll);
      }),
    announce(ended) {
      for (const { thread, wake } of waiting) if (thread === ended) wake();
    },
    count: () => waiting.size,
    close() {
      isClosed = true;
      for (const { wake } of waiting) wake();
    },
    isClosed: () => isClosed,
  };
}
