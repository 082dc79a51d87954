import { NoResultError } from 'kysely';
import { backoff } from '../common/backoff.ts';
import { type Clock, sleep } from '../common/clock.ts';
import { isProgramFault, messageOf } from '../config/errors.ts';
import type { Log } from '../config/log.ts';
import { type Database, UnstorableError } from '../store/database.ts';
import { probe } from '../store/health.ts';
import { Fenced } from '../store/threads.ts';

/** So many failures in a row, each while the database took another write, show that the write itself is the cause. */
const MAX_OWN_FAILURES = 4;
/** More than an ordinary event needs, so that a disk that is nearly full counts as full. */
const PROBE_BYTES = 200_000;

/** The codes of Postgres and SQLite that may be about what is written. A lock or a lost connection never is. */
const ABOUT_THE_DATA = /^(22|23|53100|54|SQLITE_(?!BUSY|LOCKED))/;

/** `again` says that an earlier try failed, or seemed to. */
export type Persist = <T>(attempt: (again: boolean) => Promise<T>) => Promise<T>;

const cannotPass = (error: unknown) =>
  isProgramFault(error) || [Fenced, NoResultError, UnstorableError].some((kind) => error instanceof kind);

/** Outlasts an outage of the database, until `signal`: a tool's result that is only in memory would otherwise be lost. */
export function createPersist(
  { database, log, clock }: { database: Database; log: Log; clock: Clock },
  session: string,
  signal: AbortSignal,
): Persist {
  const takesWrites = () =>
    probe(database, PROBE_BYTES).then(
      () => true,
      () => false,
    );

  return async (attempt) => {
    for (let failures = 0, ownFailures = 0; ; failures++) {
      try {
        return await attempt(failures > 0);
      } catch (error) {
        if (cannotPass(error) || signal.aborted) throw error;
        ownFailures =
          ABOUT_THE_DATA.test(`${(error as { code?: string }).code}`) && (await takesWrites()) ? ownFailures + 1 : 0;
        if (ownFailures === MAX_OWN_FAILURES) throw new UnstorableError(`the database refused it: ${messageOf(error)}`);
        if (ownFailures > 0) continue;
        log.error({ session, err: error }, 'the database failed, and will be tried again');
        await sleep(clock, backoff(failures + 1, 5000), signal);
        signal.throwIfAborted();
      }
    }
  };
}
