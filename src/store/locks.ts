// A lock is a claim. Those that wait for it are claims too, whose keys add a place in the queue to its own.

import { randomUUID } from 'node:crypto';
import { sha256 } from '../session/session.ts';
import { dropClaims, takeClaim } from './claims.ts';
import type { Db } from './database.ts';
import type { Tables } from './tables.ts';

export interface LockRequest {
  key: string;
  note: string;
  queues: boolean;
  expires: boolean;
}

const queueFor = (db: Db, key: string) =>
  db.selectFrom('claims').selectAll().where('key', 'like', `${key} %`).orderBy('key').execute();

/** Nobody passes those who wait. Returns the note of whoever has the lock or gets it next, unless that is this thread. */
export async function takeInTurn(
  db: Db,
  claim: Tables['claims'],
  queues: boolean,
  now: number,
): Promise<string | undefined> {
  const { key, thread_id } = claim;
  const drop = (one: string) => db.deleteFrom('claims').where('key', '=', one).execute();
  const held = await db.selectFrom('claims').select('thread_id').where('key', '=', key).executeTakeFirst();
  // This holds the lock's row until the transaction ends, so that the queue is changed by one at a time.
  const holder = await takeClaim(db, claim, now);
  const queue = (await queueFor(db, key)).filter(({ expires_at }) => (expires_at ?? now) >= now);
  const own = queue.find((one) => one.thread_id === thread_id);
  const before = holder ?? (queue[0] === own || held?.thread_id === thread_id ? undefined : queue[0]);
  if (before && !holder) await drop(key);
  if (own && !(before && queues)) await drop(own.key);
  if (before && queues && !own) {
    const place = Number(queue.at(-1)?.key.split(' ')[2] ?? 0) + 1;
    await db
      .insertInto('claims')
      .values({ ...claim, key: `${key} ${String(place).padStart(9, '0')} ${thread_id}` })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  return before?.note;
}

export const lockClaim = (key: string): string => `lock ${sha256(key)}`;

/** What the claims for places in queues start with, as a pattern. */
export const QUEUE_PLACES = 'lock % ';

/** Lets go of those of a thread's locks and places in queues whose claims start with `prefix`, and tells those who wait. */
export async function freeLocks(db: Db, thread: string, prefix = 'lock'): Promise<void> {
  const own = await db
    .selectFrom('claims')
    .select('key')
    .where('thread_id', '=', thread)
    .where('key', 'like', `${prefix}%`)
    .execute();
  await dropClaims(db, thread, prefix);
  for (const key of new Set(own.map((claim) => claim.key.split(' ', 2).join(' ')))) {
    for (const { thread_id } of await queueFor(db, key)) {
      const body = JSON.stringify({ kind: 'lock_freed' });
      await db
        .insertInto('inbox')
        .values({ key: `lock freed ${randomUUID()}`, thread_id, body, due_at: 0 })
        .execute();
    }
  }
}
