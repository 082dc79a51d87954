import { NoResultError } from 'kysely';
import { backoff } from '../common/backoff.ts';
import { type Clock, sleep } from '../common/clock.ts';
import type { Log } from '../config/log.ts';
import { Fenced } from '../store/threads.ts';

/** `again` says that an earlier try failed, or seemed to. */
export type Persist = <T>(attempt: (again: boolean) => Promise<T>) => Promise<T>;

/** Keeps trying the database until `signal`: a tool's result that is only in memory would otherwise be lost. */
export function createPersist(log: Log, clock: Clock, session: string, signal: AbortSignal): Persist {
  return async (attempt) => {
    for (let failures = 0; ; failures++) {
      try {
        return await attempt(failures > 0);
      } catch (error) {
        if (error instanceof Fenced || error instanceof NoResultError || signal.aborted) throw error;
        log.error({ session, err: error }, 'the database failed, and will be tried again');
        await sleep(clock, backoff(failures + 1, 5000), signal);
        signal.throwIfAborted();
      }
    }
  };
}
