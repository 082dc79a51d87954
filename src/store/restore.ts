// A restored database is behind the world: its runs may have gone on after the copy was made.
import { randomUUID } from 'node:crypto';
import type { Database } from './database.ts';
import { forgetHeardUntil } from './listening.ts';

/** The key under which a copy from `skein backup` has the time that it was made. */
export const COPIED_AT = 'copied at';

/** Tells each thread that has work, if the database is a copy or is said to be. Returns how many those are. */
export function holdRestoredThreads({ write }: Database, isRestored: boolean): Promise<number> {
  return write(async (db) => {
    const mark = await db.deleteFrom('kv').where('key', '=', COPIED_AT).returning('value').executeTakeFirst();
    if (!mark && !isRestored) return 0;
    // What was said after the copy was made has been acted on, and the copy does not know it.
    await forgetHeardUntil(db);
    // Nor does it know which tokens were revoked.
    await db.deleteFrom('tokens').execute();
    const threads = await db
      .selectFrom('threads')
      .select('id')
      .where('platform', '!=', 'terminal')
      .where((where) =>
        where.or([
          where('requester', 'is not', null),
          where('active', '=', 1),
          where('id', 'in', where.selectFrom('inbox').select('thread_id').where('due_at', '=', 0)),
        ]),
      )
      .execute();
    const body = JSON.stringify({ kind: 'restored', copiedAt: mark && Number(mark.value) });
    for (const { id } of threads)
      await db
        .insertInto('inbox')
        .values({ key: `restored ${randomUUID()}`, thread_id: id, body, due_at: 0 })
        .execute();
    return threads.length;
  });
}
