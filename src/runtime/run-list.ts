// Keeps the table of runs in step with the logs.

import type { Secrets } from '../config/secrets/index.ts';
import type { Event } from '../session/events.ts';
import type { State } from '../session/state.ts';
import type { Database, Db } from '../store/database.ts';
import { applyRunChanges, type RunChange } from '../store/runs.ts';
import { type Lease, readState, readThread, whileHeld } from '../store/threads.ts';
import type { Persist } from './persist.ts';
import { openRows, runChangesOf } from './run-rows.ts';

export interface RunListDeps {
  database: Database;
  secrets: Secrets;
  /** Told once the table says so. */
  onRunsEnded?(thread: string): void;
}

export interface RunList {
  /** Sees an event, with the state just after it. */
  observe(event: Event, state: State): void;
  /** Writes what has changed. It resolves when all that came before is written too. */
  flush(state: State): Promise<void>;
  /** Takes the table to be up to date with this state. */
  assume(state: State): void;
}

/** A worker that dies with rows unwritten leaves its thread marked, and the next one reads those events again. */
export function createRunList(
  { database, secrets, onRunsEnded }: RunListDeps,
  lease: Lease,
  persist: Persist,
): RunList {
  let changes: RunChange[] = [];
  let written = new Map<string, string>();
  let writing = Promise.resolve();

  function takeChanges(state: State): RunChange[] {
    const rows = openRows(lease.id, state);
    const changed = rows.filter((row) => written.get(row.id) !== JSON.stringify(row));
    written = new Map(rows.map((row) => [row.id, JSON.stringify(row)]));
    const all = [...changes, ...changed.map((row) => ({ kind: 'row', row }) as const)];
    changes = [];
    return all;
  }

  return {
    observe: (event, state) => void changes.push(...runChangesOf(lease.id, event, state)),
    assume: (state) => void takeChanges(state),
    flush(state) {
      const due = masked(secrets, takeChanges(state));
      if (due.length === 0) return writing;
      writing = writing.then(async () => {
        await persist(() => whileHeld(database, lease, (db) => applyRunChanges(db, lease.id, due)));
        if (due.some((one) => one.kind === 'ended' || (one.kind === 'row' && one.row.ended))) onRunsEnded?.(lease.id);
      });
      return writing;
    },
  };
}

/** Only what may hold a value. The ids must stay as they are. */
const masked = ({ maskData }: Secrets, changes: RunChange[]): RunChange[] =>
  changes.map((one) => {
    if (one.kind === 'ended') return { ...one, reason: maskData(one.reason) };
    if (one.kind !== 'row') return one;
    return { ...one, row: { ...one.row, lock: maskData(one.row.lock), waiting_for: maskData(one.row.waiting_for) } };
  });

const CURSOR = 'runs listed up to';
const THREADS_AT_ONCE = 100;

const cursorIn = (db: Db) => db.selectFrom('kv').select('value').where('key', '=', CURSOR).executeTakeFirst();

export const hasUnlistedRuns = async (db: Db): Promise<boolean> => Boolean(await cursorIn(db));

/** Lists the runs of threads that were stored before there was a table of them. It goes on where it was cut short. */
export async function listEarlierRuns({ database, secrets }: RunListDeps, signal?: AbortSignal): Promise<void> {
  const { db, write } = database;
  while (!signal?.aborted) {
    const cursor = await cursorIn(db);
    if (!cursor) return;
    const query = db.selectFrom('threads').select('id').where('id', '>', cursor.value);
    const batch = await query.orderBy('id').limit(THREADS_AT_ONCE).execute();
    const found: { id: string; epoch: number; changes: RunChange[]; open: RunChange[] }[] = [];
    for (const { id } of batch) {
      const row = await readThread(db, id);
      if (!row) continue;
      const changes: RunChange[] = [];
      const { state } = await readState(db, { ...row, checkpoint: null }, (event, after) =>
        changes.push(
          ...runChangesOf(id, event, after).filter(
            (one) => one.kind === 'retried' || (one.kind === 'row' && one.row.ended),
          ),
        ),
      );
      found.push({
        id,
        epoch: row.epoch,
        changes,
        open: openRows(id, state).map((one) => ({ kind: 'row', row: one })),
      });
    }
    await write(async (tx) => {
      for (const { id, epoch, changes, open } of found) {
        const now = await readThread(tx, id);
        // A worker that has had the thread since knows better what is open.
        const known = await tx.selectFrom('runs').select('id').where('thread_id', '=', id).execute();
        const unknown = open.filter((one) => one.kind === 'row' && !known.some((row) => row.id === one.row.id));
        const isStill = now && (now.epoch === epoch || now.requester);
        if (now) await applyRunChanges(tx, id, masked(secrets, [...changes, ...(isStill ? unknown : [])]));
      }
      const last = batch.at(-1)?.id;
      if (last) await tx.updateTable('kv').set({ value: last }).where('key', '=', CURSOR).execute();
      else await tx.deleteFrom('kv').where('key', '=', CURSOR).execute();
    });
  }
}
