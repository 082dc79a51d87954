import { setImmediate as nextTurn } from 'node:timers/promises';
import { createContext, Script } from 'node:vm';

// One thread serves everybody, so long work must give way, and work of unknown length must have an end.

const MAX_BUSY_MS = 20;

let busySince: number | undefined;

function startCounting() {
  if (busySince !== undefined) return;
  busySince = performance.now();
  setImmediate(() => {
    busySince = undefined;
  });
}

/** Await it between the parts of long work. It waits only when timers and sockets have been kept waiting. */
export function yieldIfBusy(): Promise<void> | undefined {
  startCounting();
  // The first turn may come before any timer or socket has had its own.
  return performance.now() - (busySince ?? 0) > MAX_BUSY_MS ? nextTurn().then(nextTurn).then(startCounting) : undefined;
}

export class TimeLimitError extends Error {}

const MAX_TRIES = 3;
const RUN = new Script('work()');
let context: { work?: () => unknown } | undefined;

/** Runs synchronous `work`, or throws a TimeLimitError with `refusal`. It may be cut off anywhere, and run again. */
export function withTimeLimit<T>(ms: number, refusal: string, work: () => T): T {
  context ??= createContext();
  // Setting a limit costs more than most work, so within another one, that one holds.
  if (context.work) return work();
  const usage = process.cpuUsage();
  for (let tries = 1; ; tries++) {
    try {
      context.work = work;
      return RUN.runInContext(context, { timeout: ms });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      // On a busy machine, the time may have gone to other processes.
      const { user, system } = process.cpuUsage(usage);
      if (tries === MAX_TRIES || (user + system) / 1000 > ms / 2) throw new TimeLimitError(refusal);
    } finally {
      context.work = undefined;
    }
  }
}

const SHARED_MS = 100;

/**
 * For `work` that sets many time limits, each of which starts a thread. It is first tried under one short limit for
 * all of it. If that is too little, it runs again with its own limits, so it must change nothing.
 */
export function sharingOneLimit<T>(work: () => T): T {
  try {
    return withTimeLimit(SHARED_MS, 'It needs its own limits.', work);
  } catch (error) {
    if (error instanceof TimeLimitError) return work();
    throw error;
  }
}
