// A thread's encrypted rows: its secret values, and its private notes, which alone expire.

import type { Database, Db } from './database.ts';
import { type Lease, whileHeld } from './threads.ts';

export const readSecretRows = (db: Db, thread: string) =>
  db
    .selectFrom('sealed')
    .select(['id', 'body'])
    .where('thread_id', '=', thread)
    .where('expires_at', 'is', null)
    .execute();

export async function readNoteRow(db: Db, thread_id: string, id: string): Promise<string | undefined> {
  const query = db.selectFrom('sealed').select('body');
  return (await query.where((where) => where.and({ thread_id, id })).executeTakeFirst())?.body;
}

export function putSealedRow(database: Database, lease: Lease, id: string, body: string, expires_at: number | null) {
  return whileHeld(database, lease, async (db) => {
    await db
      .insertInto('sealed')
      .values({ thread_id: lease.id, id, body, expires_at })
      .onConflict((conflict) => conflict.columns(['thread_id', 'id']).doUpdateSet({ body }))
      .execute();
  });
}

export function eraseSealedRows(database: Database, lease: Lease, ids: string[]): Promise<void> {
  return whileHeld(database, lease, async (db) => {
    for (const id of ids)
      await db.deleteFrom('sealed').where('thread_id', '=', lease.id).where('id', '=', id).execute();
  });
}
