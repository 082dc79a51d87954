import type { ExpressionBuilder } from 'kysely';
import type { Database } from './database.ts';
import type { Tables } from './tables.ts';

const BATCH = 100;

/** Nobody works on it, waits in it or has written to it since `before`, no run needs attention, and no webhook still gathers posts there. */
const idleSince = (before: number, now: number) => (where: ExpressionBuilder<Tables, 'threads'>) => {
  const unread = where
    .selectFrom('inbox')
    .select('inbox.id')
    .whereRef('thread_id', '=', 'threads.id')
    .where('body', 'is not', null);
  const claimed = where
    .selectFrom('claims')
    .select('key')
    .whereRef('thread_id', '=', 'threads.id')
    .where('expires_at', '>', now);
  const attention = where.selectFrom('attention').select('run').whereRef('thread_id', '=', 'threads.id');
  return where.and([
    where.not(where.exists(attention)),
    where('updated_at', '<', before),
    where('active', '=', 0),
    where('requester', 'is', null),
    where.not(where.exists(unread)),
    where.not(where.exists(claimed)),
  ]);
};

/** Deletes idle sessions, all but their audit, and yields the ids of each batch once it is gone. */
export async function* pruneSessions({ db, write, clock }: Database, before: number): AsyncGenerator<string[]> {
  const idle = idleSince(before, clock.now());
  for (let after = ''; ; ) {
    const batch = await db
      .selectFrom('threads')
      .select('id')
      .where('id', '>', after)
      .where(idle)
      .orderBy('id')
      .limit(BATCH)
      .execute();
    const last = batch.at(-1);
    if (!last) return;
    after = last.id;
    yield write(async (tx) => {
      const pruned: string[] = [];
      for (const { id } of batch) {
        // Asked again under the row's lock: an input or a worker may have come since.
        const { numDeletedRows } = await tx
          .deleteFrom('threads')
          .where('id', '=', id)
          .where(idle)
          .executeTakeFirstOrThrow();
        if (!numDeletedRows) continue;
        for (const table of ['events', 'blobs', 'inbox', 'claims', 'approvals', 'sealed', 'runs', 'incidents'] as const)
          await tx.deleteFrom(table).where('thread_id', '=', id).execute();
        pruned.push(id);
      }
      return pruned;
    });
  }
}

/** Deletes the rows that no reader would believe any longer. */
export function pruneExpired({ write }: Database, now: number): Promise<void> {
  return write(async (db) => {
    await db.deleteFrom('kv').where('expires_at', '<', now).execute();
    await db.deleteFrom('sealed').where('expires_at', '<', now).execute();
    await db.deleteFrom('tokens').where('expires', '<', now).execute();
    // A webhook's stays as long as its thread, for a closing post that comes late.
    await db.deleteFrom('claims').where('expires_at', '<', now).where('key', 'not like', 'hook %').execute();
    await db.deleteFrom('rates').where('resets_at', '<', now).execute();
  });
}
