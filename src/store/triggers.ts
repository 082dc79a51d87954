import { type Selectable, sql, type Updateable } from 'kysely';
import { MAX_TRIGGER_FAILURES } from '../session/events.ts';
import type { Thread } from '../session/session.ts';
import { dropClaims, takeClaim } from './claims.ts';
import type { Database, Db } from './database.ts';
import { insertInput, isSeen, newThreadId } from './inbox.ts';
import { insertIncident } from './incidents.ts';
import { overRate } from './meters.ts';
import { insertQueuedRun } from './runs.ts';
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
  closes?: boolean;
  /** It opens no thread. Nor does one that closes. */
  onlyJoins?: boolean;
  /** `first` cannot start its run, and will only say why. */
  fails?: boolean;
  /** What marks a repeat: the sender's id for the delivery, for good, or else the body of the post before. */
  id?: string;
  body: string;
  /** Only new threads count. An update is never refused, since it may be the last word on an alert. */
  rate: { subject: string; perMinute: number };
  /** For an alert whose posts each open a thread. `resolved` is the update that all those threads get. */
  alert?: { key: string; idleMs: number; resolved?: unknown };
  first: unknown;
  /** The run that `first` asks for. */
  run?: { recipe: string; requester: string; requester_name: string; owner: string };
  later?: unknown;
}

export type Receipt =
  | { status: 'started' | 'failed' | 'updated' | 'repeated' | 'ignored'; session?: string }
  | { status: 'limited'; resetsAt: number };

/** Stores one post to a webhook, in the thread that it belongs to. */
export function deliver(database: Database, delivery: Delivery): Promise<Receipt> {
  const { group, idleMs, closes, id, body, alert, later } = delivery;
  return database.write(async (db): Promise<Receipt> => {
    if (id && (await isSeen(db, id))) return { status: 'repeated' };
    const fresh = newThreadId();
    const now = database.clock.now();
    const expires_at = now + idleMs;
    const hasClosed = alert?.resolved && (await closeThreadsOf(db, alert.key, alert.resolved, now));
    const onlyJoins = closes || delivery.onlyJoins;
    // An alert may be silent for longer than `idleMs` before it resolves, and its thread must still hear of that.
    const holder = await takeClaim(db, { key: group, thread_id: fresh, note: body, expires_at }, onlyJoins ? 0 : now);
    const session = holder?.thread_id ?? fresh;
    if (closes || (onlyJoins && !holder)) await dropClaims(db, session, 'hook');
    if (onlyJoins && !holder) return { status: hasClosed ? 'updated' : 'ignored' };

    if (!holder) {
      const receipt = await storeFirst(database, db, delivery, fresh);
      if (!('session' in receipt)) await dropClaims(db, fresh, '');
      else if (alert && !alert.resolved)
        await takeClaim(
          db,
          { key: `${alert.key} ${fresh}`, thread_id: fresh, note: '', expires_at: now + alert.idleMs },
          now,
        );
      return receipt;
    }
    if (!later) return { status: 'repeated', session };
    await db.updateTable('claims').set({ expires_at, note: body }).where('key', '=', group).execute();
    // Only the last body marks a repeat: an outage can well return to a state that it was in before.
    const key = id ?? `hook ${session} ${fresh}`;
    const isNew = (id || holder.note !== body) && (await insertInput(db, session, key, later, now));
    return { status: isNew ? 'updated' : 'repeated', session };
  });
}

/** Resolves with whether it had any. */
async function closeThreadsOf(db: Db, alert: string, update: unknown, now: number): Promise<boolean> {
  const claims = await db.selectFrom('claims').selectAll().where('key', 'like', `${alert} %`).execute();
  for (const { key, thread_id } of claims) {
    await insertInput(db, thread_id, key, update, now);
    await dropClaims(db, thread_id, 'hook');
  }
  return claims.length > 0;
}

async function storeFirst(database: Database, db: Db, delivery: Delivery, session: string): Promise<Receipt> {
  const { to, group, fails, id, body, rate, first } = delivery;
  const now = database.clock.now();
  if (fails) {
    // It gives up its group and its id, so that the next good post runs, and so does this one once the hook is mended.
    await dropClaims(db, session, 'hook');
    const claim = { key: `${group} fails`, thread_id: session, note: body, expires_at: now + delivery.idleMs };
    if (await takeClaim(db, claim, now)) return { status: 'failed' };
  }
  const resetsAt = await overRate({ ...database, write: (work) => work(db) }, rate.subject, rate.perMinute);
  if (resetsAt) return { status: 'limited', resetsAt };
  const stored = await insertInput(db, to, (!fails && id) || `hook ${session}`, first, now, session);
  if (stored && delivery.run) await insertQueuedRun(db, { ...delivery.run, thread_id: session, started: now });
  // Only a post with a `thread_by` value can have later ones, and only that value says which alert it is.
  if (stored && delivery.later)
    await insertIncident(db, { thread_id: session, alert: group, platform: to.platform, channel: to.channel, at: now });
  return stored ? { status: fails ? 'failed' : 'started', session } : { status: 'repeated' };
}
