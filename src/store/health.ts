import { randomUUID } from 'node:crypto';
import type { Database, Db } from './database.ts';

/** Rejects unless the database takes a write, which a full disk or a standby would not. It leaves nothing behind. */
export function probe({ write }: Database, bytes = 0): Promise<void> {
  const key = `probe ${randomUUID()}`;
  return write(async (db) => {
    await db
      .insertInto('kv')
      .values({ key, value: ' '.repeat(bytes) })
      .execute();
    await db.deleteFrom('kv').where('key', '=', key).execute();
  });
}

export async function countRows(db: Db, table: 'approvals' | 'attention'): Promise<number> {
  const { count } = await db.selectFrom(table).select(db.fn.countAll<number>().as('count')).executeTakeFirstOrThrow();
  return count;
}

export async function countDueInputs(db: Db, now: number): Promise<number> {
  const { count } = await db
    .selectFrom('inbox')
    .select(db.fn.countAll<number>().as('count'))
    .where('due_at', '<=', now)
    .executeTakeFirstOrThrow();
  return count;
}

export async function countUnknownOutcomes(db: Db, since: number): Promise<number> {
  const rows = await db
    .selectFrom('audit')
    .select('body')
    .where('at', '>=', since)
    .where('body', 'like', '%"outcome":"unknown"%')
    .execute();
  // The same text may stand in a call's arguments.
  return rows.filter(({ body }) => JSON.parse(body).outcome === 'unknown').length;
}

export async function threadsWithCards(db: Db, platforms: string[]): Promise<string[]> {
  const rows = await db
    .selectFrom('approvals')
    .innerJoin('threads', 'threads.id', 'thread_id')
    .select('thread_id')
    .distinct()
    .where('platform', 'in', platforms)
    .execute();
  return rows.map(({ thread_id }) => thread_id);
}
