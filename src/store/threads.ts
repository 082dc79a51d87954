import type { Selectable, Updateable } from 'kysely';
import { yieldIfBusy } from '../common/event-loop.ts';
import type { AuditRecord } from '../session/audit.ts';
import type { Event } from '../session/events.ts';
import { fold } from '../session/fold.ts';
import type { Thread } from '../session/session.ts';
import { newState, type Run, STATE_VERSION, type State } from '../session/state.ts';
import { createUpgrade } from '../session/upgrade.ts';
import { insertAudit } from './audit.ts';
import { CLAIM_TTL_MS } from './claims.ts';
import type { Database, Db, WriteOptions } from './database.ts';
import { applyEffects } from './effects.ts';
import { type LockRequest, lockClaim, takeInTurn } from './locks.ts';
import type { ThreadRow } from './tables.ts';

/** A statement is kept for each count. */
const ROWS_AT_ONCE = 32;

/** Another worker has taken the thread. This one may do nothing more. */
export class Fenced extends Error {
  override name = 'Fenced';
}

export type StoredThread = Selectable<ThreadRow>;
export type Lease = Pick<StoredThread, 'id' | 'epoch'>;

export interface AppendBatch extends WriteOptions {
  events: Event[];
  audit: AuditRecord[];
  /** The run that was open before them. */
  run?: Run;
  /** The inbox rows that these events answer. */
  consume?: number[];
  requester: string | null;
}

export const toThread = (row: StoredThread): Thread => ({
  id: row.id,
  platform: row.platform,
  channel: row.channel,
  thread: row.thread ?? undefined,
  private: row.private === 1,
});

export const readThread = (db: Db, id: string): Promise<StoredThread | undefined> =>
  db.selectFrom('threads').selectAll().where('id', '=', id).executeTakeFirst();

/** The most recently changed threads whose id starts with `prefix`. */
export const latestThreads = (db: Db, prefix: string, limit: number) =>
  db
    .selectFrom('threads')
    .select(['id', 'platform', 'channel'])
    .where((where) => where(where.fn('substr', ['id', where.lit(1), where.lit(prefix.length)]), '=', prefix))
    .orderBy('updated_at', 'desc')
    .limit(limit)
    .execute();

/** The threads of a platform that have a run open. */
export const runningThreads = (db: Db, platform: string) =>
  db
    .selectFrom('threads')
    .select(['id', 'channel', 'requester'])
    .where('platform', '=', platform)
    .where('requester', 'is not', null)
    .execute();

/** The threads of a channel that have a run, a worker or an unread input. */
export const busyThreads = (db: Db, platform: string, channel: string) =>
  db
    .selectFrom('threads')
    .selectAll()
    .where((where) => where.and({ platform, channel }))
    .where((where) =>
      where.or([
        where('requester', 'is not', null),
        where('active', '=', 1),
        where('id', 'in', where.selectFrom('inbox').select('thread_id').where('due_at', '=', 0)),
      ]),
    )
    .orderBy('id')
    .execute();

export const threadsNeedingAttention = (db: Db, platform: string) =>
  db
    .selectFrom('threads')
    .selectAll()
    .where('platform', '=', platform)
    .where('id', 'in', db.selectFrom('attention').select('thread_id'))
    .orderBy('updated_at')
    .execute();

export const staleRuns = (db: Db, platform: string, since: number) =>
  db
    .selectFrom('threads')
    .select('id')
    .where('platform', '=', platform)
    .where('requester', 'is not', null)
    .where('updated_at', '<', since)
    .execute();

/** Takes the thread from whoever had it. `crashes` counts the workers before that died without progress. */
export const claim = ({ write }: Database, id: string): Promise<StoredThread | undefined> =>
  write((db) =>
    db
      .updateTable('threads')
      .set((old) => ({ epoch: old('epoch', '+', 1), crashes: old('crashes', '+', old.ref('active')), active: 1 }))
      .where('id', '=', id)
      .returningAll()
      .executeTakeFirst(),
  );

async function fence(db: Db, { id, epoch }: Lease, changes: Updateable<ThreadRow>) {
  const { numUpdatedRows } = await db
    .updateTable('threads')
    .set(changes)
    .where('id', '=', id)
    .where('epoch', '=', epoch)
    .executeTakeFirstOrThrow();
  if (!numUpdatedRows) throw new Fenced(`thread ${id} has a newer worker`);
}

export async function assertHeld(db: Db, { id, epoch }: Lease): Promise<void> {
  const row = await db.selectFrom('threads').select('epoch').where('id', '=', id).executeTakeFirst();
  if (row?.epoch !== epoch) throw new Fenced(`thread ${id} has a newer worker`);
}

export const updateThread = ({ write }: Database, lease: Lease, changes: Updateable<ThreadRow>): Promise<void> =>
  write((db) => fence(db, lease, changes));

/** Writes in a transaction that only the thread's present worker can commit. */
export const whileHeld = ({ write }: Database, lease: Lease, work: (db: Db) => Promise<void>): Promise<void> =>
  write((db) => fence(db, lease, { active: 1 }).then(() => work(db)));

/** Gives a thread its place. An event from there may have come first and made a second thread, which gives way. */
export function bind({ write }: Database, lease: Lease, { platform, channel, thread, private: isPrivate }: Thread) {
  return write(async (db) => {
    const duplicate = await db
      .updateTable('threads')
      // Its worker is fenced, or both would act on the inputs that move.
      .set((old) => ({ thread: null, epoch: old('epoch', '+', 1) }))
      .where((where) => where.and({ platform, channel }))
      .where('thread', '=', thread ?? null)
      .where('id', '!=', lease.id)
      .returning('id')
      .executeTakeFirst();
    if (duplicate)
      await db.updateTable('inbox').set({ thread_id: lease.id }).where('thread_id', '=', duplicate.id).execute();
    await fence(db, lease, { thread, private: Number(isPrivate) });
  });
}

/** A new worker records its extensions afresh, however little else it lives to do. */
const isProgress = (event: Event) =>
  !/^(extension_(configured|connected|failed)|tools_visible)$/.test(
    (event.type === 'aside' ? event.event : event).type,
  );

export function append(
  { write, clock }: Database,
  lease: Lease,
  { events, audit, run, consume = [], requester, canBeRedone }: AppendBatch,
) {
  const thread_id = lease.id;
  return write(
    async (db) => {
      const progressed = consume.length > 0 || events.some(isProgress);
      await fence(db, lease, { ...(progressed && { crashes: 0 }), requester, updated_at: clock.now() });
      const rows = events.map((event) => ({ thread_id, seq: event.seq, body: JSON.stringify(event) }));
      for (let start = 0; start < rows.length; start += ROWS_AT_ONCE)
        await db
          .insertInto('events')
          .values(rows.slice(start, start + ROWS_AT_ONCE))
          .execute();
      for (const event of events) await applyEffects(db, thread_id, event, run);
      for (const record of audit) await insertAudit(db, record);
      for (const id of consume)
        await db.updateTable('inbox').set({ body: null, due_at: null }).where('id', '=', id).execute();
    },
    { canBeRedone },
  );
}

/** See `Session.lock`. With `expires`, the claim lapses unless its process keeps renewing it. */
export function takeLock({ write, clock }: Database, lease: Lease, { key, note, queues, expires }: LockRequest) {
  const claim = {
    key: lockClaim(key),
    thread_id: lease.id,
    note,
    expires_at: expires ? clock.now() + CLAIM_TTL_MS : null,
  };
  return write(async (db) => {
    await fence(db, lease, { active: 1 });
    return takeInTurn(db, claim, queues, clock.now());
  });
}

export async function readEvents(db: Db, thread: string, after = 0): Promise<Event[]> {
  const rows = await db
    .selectFrom('events')
    .select('body')
    .where('thread_id', '=', thread)
    .where('seq', '>', after)
    .orderBy('seq')
    .execute();
  const upgrade = createUpgrade();
  return rows.map(({ body }) => upgrade(JSON.parse(body)));
}

export const toCheckpoint = (state: State): string => JSON.stringify({ version: STATE_VERSION, state });

/** Folds the log from its checkpoint. `onEvent` sees each event that is folded, with the state just after it. */
export async function readState(db: Db, row: StoredThread, onEvent?: (event: Event, state: State) => void) {
  const saved = row.checkpoint ? JSON.parse(row.checkpoint) : undefined;
  const state: State = saved?.version === STATE_VERSION ? saved.state : newState();
  const checkpointSeq = state.seq;
  for (const event of await readEvents(db, row.id, state.seq)) {
    await yieldIfBusy();
    fold(state, event);
    onEvent?.(event, state);
  }
  return { state, checkpointSeq };
}

/** Closes the books on a platform whose threads end with their process: no run stays open, and no lock held. */
export function abandonThreads({ write, clock }: Database, platform: string): Promise<void> {
  return write(async (db) => {
    const threads = db.selectFrom('threads').select('id').where('platform', '=', platform);
    await db.deleteFrom('claims').where('thread_id', 'in', threads).execute();
    await db
      .updateTable('runs')
      .set({ state: 'ended', ending: 'stopped', ended: clock.now(), waiting_for: null, lock: null })
      .where('ended', 'is', null)
      .where('thread_id', 'in', threads)
      .execute();
    await db.updateTable('threads').set({ requester: null, active: 0 }).where('platform', '=', platform).execute();
  });
}
