// The threads that each alert has had. A row has its channel, so that no query can reach into another.

import type { Db } from './database.ts';
import type { IncidentRow } from './tables.ts';

export async function insertIncident(db: Db, row: Omit<IncidentRow, 'id'>): Promise<void> {
  await db
    .insertInto('incidents')
    .values(row)
    .onConflict((conflict) => conflict.column('thread_id').doNothing())
    .execute();
}

/** The threads that this thread's alert had before it in the same channel, newest first. */
export async function earlierIncidents(db: Db, thread: string, limit: number) {
  const own = await db.selectFrom('incidents').selectAll().where('thread_id', '=', thread).executeTakeFirst();
  if (!own) return [];
  return (
    db
      .selectFrom('incidents')
      // A cross join keeps SQLite from starting at the channel's threads.
      .crossJoin('threads')
      .selectAll('threads')
      .whereRef('threads.id', '=', 'incidents.thread_id')
      .where('incidents.alert', '=', own.alert)
      .where('incidents.platform', '=', own.platform)
      .where('incidents.channel', '=', own.channel)
      .where('incidents.at', '<=', own.at)
      .where('incidents.id', '!=', own.id)
      .where('threads.thread', 'is not', null)
      .orderBy('incidents.at', 'desc')
      .orderBy('incidents.id', 'desc')
      .limit(limit)
      .execute()
  );
}
