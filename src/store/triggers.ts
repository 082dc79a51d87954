import { type Selectable, sql, type Updateable } from 'kysely';
import { MAX_TRIGGER_FAILURES } from '../session/events.ts';
import type { Thread } from '../session/session.ts';
import { dropClaims, takeClaim } from './claims.ts';
import type { Database, Db } from './database.ts';
import { insertInput, isSeen, newThreadId } from './inbox.ts';
import type { TriggerRow } from './tables.ts';

export type StoredTrigger = Selectable<TriggerRow>;
type NewThread = Omit<Thread, 'id'>;

export const readTriggers = (db: Db): Promise<StoredTrigger[]> =>
  db.selectFrom('triggers').selectAll().orderBy('id').execute();

export const dueTriggers = (db: Db, now: number): Promise<StoredTrigger[]> =>
  db.selectFrom('triggers').selectAll().where('next_at', '<=', now).execute();

/** Adds a trigger. A known one starts afresh only if its definition has changed, and a person's pause stays. */
export function putTrigger(
  { write }: Database,
  row: Pick<StoredTrigger, 'id' | 'definition' | 'next_at'>,
): Promise<unknown> {
  return write((db) =>
    db
      .insertInto('triggers')
      .values(row)
      .onConflict((conflict) =>
        conflict
          .column('id')
          .doUpdateSet({
            ...row,
            failures: 0,
            paused: sql`case when triggers.failures >= ${sql.lit(MAX_TRIGGER_FAILURES)} then 0 else triggers.paused end`,
          })
          .where('triggers.definition', '!=', row.definition),
      )
      .execute(),
  );
}

export const updateTrigger = (db: Db, id: string, changes: Updateable<TriggerRow>): Promise<unknown> =>
  db.updateTable('triggers').set(changes).where('id', '=', id).execute();

export const deleteTrigger = ({ write }: Database, id: string): Promise<unknown> =>
  write((db) => db.deleteFrom('triggers').where('id', '=', id).execute());

/**
 * Moves a schedule from one slot to the next and, with `run`, stores the input that runs it. Of all the processes
 * that try this for one slot, one does it.
 */
export function passSlot(
  { write, clock }: Database,
  { id, next_at }: StoredTrigger,
  changes: Updateable<TriggerRow>,
  run?: { to: NewThread; key: string; input: unknown },
) {
  return write(async (db) => {
    const { numUpdatedRows } = await db
      .updateTable('triggers')
      .set(changes)
      .where('id', '=', id)
      .where('next_at', '=', next_at)
      // A run by hand does not move the slot, so the slot alone cannot show that one has begun.
      .$if(run !== undefined, (query) => query.where('running', 'is', null))
      .executeTakeFirstOrThrow();
    const running = numUpdatedRows > 0 && run && (await insertInput(db, run.to, run.key, run.input, clock.now()));
    if (running) await updateTrigger(db, id, { running });
  });
}

export interface Delivery {
  to: NewThread;
  /** Posts with the same group share a thread, until it is closed or has been idle for `idleMs`. */
  group: string;
  idleMs: number;
  closes: boolean;
  /** What marks a repeat: the sender's id for the delivery, for good, or else the body of the post before. */
  id?: string;
  body: string;
  first: unknown;
  later: unknown;
}

export type Receipt = { status: 'started' | 'updated' | 'repeated' | 'ignored'; session?: string };

/** Stores one post to a webhook, in the thread that it belongs to. */
export function deliver({ write, clock }: Database, { to, group, idleMs, closes, id, body, first, later }: Delivery) {
  return write(async (db): Promise<Receipt> => {
    if (id && (await isSeen(db, id))) return { status: 'repeated' };
    const fresh = newThreadId();
    const now = clock.now();
    const expires_at = now + idleMs;
    const holder = await takeClaim(db, { key: group, thread_id: fresh, note: body, expires_at }, now);
    const session = holder?.thread_id ?? fresh;
    if (closes) await dropClaims(db, session, 'hook');
    if (closes && !holder) return { status: 'ignored' };

    const key = id ?? `hook ${session} ${fresh}`;
    if (!holder) {
      const started = await insertInput(db, to, key, first, now, fresh);
      if (!started) await dropClaims(db, fresh, '');
      return started ? { status: 'started', session } : { status: 'repeated' };
    }
    if (!later) return { status: 'repeated', session };
    await db.updateTable('claims').set({ expires_at, note: body }).where('key', '=', group).execute();
    // Only the last body marks a repeat: an outage can well return to a state that it was in before.
    const isNew = (id || holder.note !== body) && (await insertInput(db, session, key, later, now));
    return { status: isNew ? 'updated' : 'repeated', session };
  });
}
