import type { Database, Db } from './database.ts';

/** A claim of a thread that no other process would take up lapses this soon after its own process has died. */
export const CLAIM_TTL_MS = 15_000;

/** Gives a key to a thread, unless another holds it. Returns the holder's note, or nothing when it is this thread's. */
export async function takeClaim(
  db: Db,
  claim: { key: string; thread_id: string; note: string; expires_at: number | null },
  now: number,
) {
  await db.deleteFrom('claims').where('key', '=', claim.key).where('expires_at', '<', now).execute();
  const holder = await db
    .insertInto('claims')
    .values(claim)
    // An update that changes nothing returns the holder, and keeps it the holder until the transaction ends.
    .onConflict((conflict) => conflict.column('key').doUpdateSet({ key: claim.key }))
    .returning(['thread_id', 'note'])
    .executeTakeFirstOrThrow();
  return holder.thread_id === claim.thread_id ? undefined : holder;
}

/** `prefix` is `lock` for the locks of a run, and empty for all that the thread holds. */
export async function dropClaims(db: Db, thread: string, prefix: string): Promise<void> {
  await db.deleteFrom('claims').where('thread_id', '=', thread).where('key', 'like', `${prefix}%`).execute();
}

/** Says that the one process that works this thread is still there, which keeps its run and its locks from lapsing. */
export function renewHeartbeat({ write, clock }: Database, thread: string): Promise<void> {
  return write(async (db) => {
    const now = clock.now();
    await db
      .updateTable('threads')
      .set({ updated_at: now })
      .where('id', '=', thread)
      .where('requester', 'is not', null)
      .execute();
    await db
      .updateTable('claims')
      .set({ expires_at: now + CLAIM_TTL_MS })
      .where('thread_id', '=', thread)
      .where('key', 'like', 'lock%')
      .where('expires_at', 'is not', null)
      .execute();
  });
}
