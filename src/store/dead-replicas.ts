import { sql } from 'kysely';
import type { Db } from './database.ts';

/** A replica that has only lost its connections opens another, and renews its locks, well within this time. */
const RECONNECT_MS = 2000;

/**
 * A replica that is frozen or cut off still seems connected, and only time can tell. One whose process has died is
 * gone from the server at once, so its locks need not run their full length. A replica gives its connections to the
 * queue the same name as its workers.
 */
export async function shortenLocksOfDead(db: Db, now: number): Promise<void> {
  const until = now + RECONNECT_MS;
  await sql`
    update bullmq.job set locked_until_ms = ${until}
    where (queue, id) in (
      select queue, id from bullmq.job
      where state = 'active' and locked_until_ms > ${until} and processed_by is not null
        and not exists (select from pg_stat_activity where application_name = processed_by)
      for update skip locked
    )`.execute(db);
}
