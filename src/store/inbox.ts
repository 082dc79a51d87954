import { randomUUID } from 'node:crypto';
import type { Thread } from '../session/session.ts';
import type { Database, Db } from './database.ts';

export interface InboxRow<Input> {
  id: number;
  /** Absent for a timer, which only wakes its thread. */
  input?: Input;
}

/** Which threads a process works: all on some platforms, and some more by id. */
export interface ThreadSelection {
  platforms: string[];
  ids: Set<string>;
}

/** A thread by its id, or by a place, where it is created if there is none. */
export type ThreadAddress = string | Omit<Thread, 'id'>;

/** The end of a UUID is all random, and Node draws those in batches. */
export const newThreadId = (): string => randomUUID().slice(-12);

/** Stores an input. Returns its thread's id, or nothing when `key` was seen before or the thread is gone. */
export const enqueue = ({ write, clock }: Database, to: ThreadAddress, key: string, input: unknown) =>
  write((db) => insertInput(db, to, key, input, clock.now()));

export async function insertInput(
  db: Db,
  to: ThreadAddress,
  key: string,
  input: unknown,
  now: number,
  newId = newThreadId(),
) {
  if (await isSeen(db, key)) return undefined;
  const id = await touchThread(db, to, newId, now);
  if (!id) return undefined;
  const { numInsertedOrUpdatedRows } = await db
    .insertInto('inbox')
    .values({ key, thread_id: id, body: JSON.stringify(input), due_at: 0 })
    .onConflict((conflict) => conflict.column('key').doNothing())
    .executeTakeFirstOrThrow();
  if (numInsertedOrUpdatedRows) return id;
  // Another replica stored it in the meantime.
  if (id === newId) await db.deleteFrom('threads').where('id', '=', id).execute();
  return undefined;
}

export const isSeen = async (db: Db, key: string): Promise<boolean> =>
  Boolean(await db.selectFrom('inbox').select('id').where('key', '=', key).executeTakeFirst());

/**
 * Finds or creates the thread, and locks its row. So its inputs commit in the order of their ids, and it cannot be
 * pruned, or give way to another, with an input on its way in.
 */
async function touchThread(db: Db, to: ThreadAddress, newId: string, now: number): Promise<string | undefined> {
  const touch =
    typeof to === 'string'
      ? db.updateTable('threads').set({ updated_at: now }).where('id', '=', to).returning('id')
      : db
          .insertInto('threads')
          .values({ ...to, id: newId, thread: to.thread || null, private: Number(to.private), updated_at: now })
          .onConflict((conflict) =>
            conflict.columns(['platform', 'channel', 'thread']).doUpdateSet({ updated_at: now }),
          )
          .returning('id');
  return (await touch.executeTakeFirst())?.id;
}

export async function findThread(db: Db, { platform, channel, thread }: Omit<Thread, 'id' | 'private'>) {
  if (!thread) return undefined;
  const row = await db
    .selectFrom('threads')
    .select('id')
    .where((where) => where.and({ platform, channel, thread }))
    .executeTakeFirst();
  return row?.id;
}

export async function dueRows<Input>(
  { db, clock }: Database,
  thread: string,
  upgrade: (stored: Input) => Input,
): Promise<InboxRow<Input>[]> {
  const rows = await db
    .selectFrom('inbox')
    .select(['id', 'body'])
    .where('thread_id', '=', thread)
    .where('due_at', '<=', clock.now())
    .orderBy('id')
    .execute();
  return rows.map(({ id, body }) => ({ id, input: body ? upgrade(JSON.parse(body)) : undefined }));
}

/** When the thread's next timer falls due, if it has one. */
export async function nextTimer({ db, clock }: Database, thread: string): Promise<number | undefined> {
  const row = await db
    .selectFrom('inbox')
    .select('due_at')
    .where('thread_id', '=', thread)
    .where('due_at', '>', clock.now())
    .orderBy('due_at')
    .executeTakeFirst();
  return row?.due_at ?? undefined;
}

/** The threads in scope that have a row `due`, and those that have a worker, which may have died. One can be both. */
export async function threadsToWake({ db, clock }: Database, { platforms, ids }: ThreadSelection) {
  const rows = await db
    .selectFrom('inbox')
    // A cross join keeps SQLite from starting at the far bigger table.
    .crossJoin('threads')
    .select((select) => ['threads.id', 'platform', select.lit<number>(1).as('due')])
    .whereRef('threads.id', '=', 'thread_id')
    .where('due_at', '<=', clock.now())
    .union(
      db
        .selectFrom('threads')
        .select((select) => ['threads.id', 'platform', select.lit<number>(0).as('due')])
        .where((where) => where('active', '=', where.lit(1))),
    )
    .execute();
  return rows.filter(({ id, platform }) => platforms.includes(platform) || ids.has(id));
}
