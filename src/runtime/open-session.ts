import { learnSecrets } from '../agent/index.ts';
import type { Clock } from '../common/clock.ts';
import { createQueue } from '../common/queue.ts';
import type { ConfigHolder } from '../config/load.ts';
import type { Log } from '../config/log.ts';
import { type AuditRecord, auditRecord } from '../session/audit.ts';
import { type Draft, EVENT_VERSION, type Event } from '../session/events.ts';
import { fold } from '../session/fold.ts';
import type { Change } from '../session/session.ts';
import type { State } from '../session/state.ts';
import { getBlob as getStoredBlob, putBlob, putSharedBlob } from '../store/blobs.ts';
import { UnstorableError } from '../store/database.ts';
import * as threads from '../store/threads.ts';
import type { ChatBridge, OpenSession, Presenter } from './bridge.ts';
import type { ChangeSignal } from './change-signal.ts';
import type { LeaseWatch } from './lease.ts';
import { type EventOrigin, logEvent } from './log-event.ts';
import { createPersist } from './persist.ts';
import { createRunList, type RunListDeps } from './run-list.ts';
import { eraseUnwantedSecrets, openVault, type VaultDeps } from './vault.ts';

const CHECKPOINT_EVERY = 50;

/** Sees each event once, when it is stored. */
export type OnStored = (event: Event, state: State, audit: AuditRecord | undefined, origin: EventOrigin) => void;

export interface RuntimeDeps<Input> extends VaultDeps, RunListDeps {
  /** Those that `frontend` can draw on. */
  platforms: string[];
  settings: ConfigHolder;
  clock: Clock;
  bridge: ChatBridge<Input>;
  log: Log;
  onStored: OnStored;
}

export interface ClaimedSession {
  session: OpenSession;
  presenter: Presenter;
  /** Appends, and consumes inbox rows in the same transaction. `change` may add to `rows`. */
  consumeRows(rows: number[], change: Change): Promise<boolean>;
  /** Saves the drawing. Unless `finished`, the thread stays marked for the next sweep. */
  release(finished: boolean): Promise<void>;
}

/** Reads a claimed thread, and gives the only means of writing to it. `signal` ends retries of a failing write. */
export async function openSession<Input>(
  deps: RuntimeDeps<Input>,
  row: threads.StoredThread,
  changes: ChangeSignal,
  signal: AbortSignal,
  { confirm, confirmBy }: LeaseWatch,
): Promise<ClaimedSession> {
  const { database, bridge, secrets, log, clock, onStored } = deps;
  const thread = threads.toThread(row);
  const recovered = row.crashes > 0;
  const persist = createPersist({ database, log, clock }, row.id, signal);
  const getBlob = (id: string) => persist(() => getStoredBlob(database.db, row.id, id));
  const save = () => confirmBy(() => threads.updateThread(database, row, { drawing: presenter.snapshot() }));
  const presenter = bridge.present({
    thread,
    recovered,
    drawing: row.drawing,
    getBlob,
    confirm,
    save,
    changed: changes.notify,
  });

  const runs = createRunList(deps, row, persist);

  function observe(event: Event, state: State) {
    runs.observe(event, state);
    learnSecrets(secrets, state);
    presenter.onEvent(event, state);
  }

  const { state, checkpointSeq } = await threads.readState(database.db, row, observe);
  learnSecrets(secrets, state);
  if (recovered) await runs.flush(state);
  else runs.assume(state);
  // A worker may have died between storing a secret and the event that refers to it.
  const vault = await openVault(deps, row, persist, Boolean(state.hasSecrets) || recovered);
  const commits = createQueue();

  const store = (batch: threads.AppendBatch) =>
    persist(async (again) => {
      // A commit that seemed to fail may have been made.
      const stored = again ? await threads.readEvents(database.db, row.id, state.seq) : [];
      if (stored.length > 0 && JSON.stringify(stored) === JSON.stringify(batch.events)) return;
      await threads.append(database, row, batch);
    });

  async function commit(change: Change, consume: number[]): Promise<boolean> {
    const events = stampEvents(typeof change === 'function' ? change(state) : change, state, clock.now());
    if (events.length === 0 && consume.length === 0) return false;
    const records = events.map((event) => secrets.maskData(auditRecord(event, state, thread)));
    const audit = records.flatMap((record) => record ?? []);
    const canBeRedone = consume.length === 0 && events.every((event) => comesAgain(event, state));
    await store({ events, audit, consume, run: state.run, requester: requesterAfter(events, state), canBeRedone });
    // The call is sent next, which a replica that froze during the commit must no longer do.
    if (events.some(({ type }) => type === 'call_started')) await persist(confirm);
    for (const [index, event] of events.entries()) {
      const origin = { thread, run: state.run };
      fold(state, event);
      observe(event, state);
      logEvent(log, event, origin);
      onStored(event, state, records[index], origin);
    }
    // Nothing waits for this but the worker's end, which fails if it did.
    runs.flush(state).catch(() => {});
    changes.notify();
    return events.length > 0;
  }

  const append = (change: Change, consume: number[] = []) => commits.run(row.id, () => commit(change, consume));

  const session: OpenSession = {
    thread,
    state,
    openedSeq: state.seq,
    recovered,
    append: (change) => append(change),
    async until(pick, abort) {
      abort.addEventListener('abort', changes.notify, { once: true });
      for (;;) {
        abort.throwIfAborted();
        const value = pick(state);
        if (value !== undefined) return value;
        await changes.next();
      }
    },
    show: presenter.onLive,
    isReadable: presenter.isReadable,
    deliveryOf: presenter.deliveryOf,
    vault,
    // Nothing takes up a terminal's thread after its process has died.
    lock: (key, note, queues) =>
      persist(() => threads.takeLock(database, row, { key, note, queues, expires: thread.platform === 'terminal' })),
    putBlob: (bytes, shared) =>
      persist(() => (shared ? putSharedBlob(database, bytes) : putBlob(database, row.id, bytes))),
    getBlob,
    events: () => threads.readEvents(database.db, row.id),
    async bind(place) {
      await threads.bind(database, row, { ...thread, ...place });
      Object.assign(thread, place);
    },
  };

  async function release(finished: boolean) {
    await commits.drained();
    await runs.flush(state);
    if (!vault.isEmpty()) await persist(() => eraseUnwantedSecrets(database, row, state));
    // Saved together, so that the drawing is never behind the checkpoint, from which it could not catch up.
    const checkpoint = state.seq - checkpointSeq >= CHECKPOINT_EVERY && tryCheckpoint();
    // A handover at shutdown is no crash.
    const freed = { active: Number(!finished), crashes: 0 };
    const update = (more?: { checkpoint: string }) =>
      persist(() => threads.updateThread(database, row, { drawing: presenter.snapshot(), ...more, ...freed }));
    if (!checkpoint) return update();
    await update({ checkpoint }).catch((error) =>
      error instanceof UnstorableError ? update() : Promise.reject(error),
    );
  }

  /** A checkpoint only saves time, so a thread goes on without one that cannot be made. */
  function tryCheckpoint(): string | undefined {
    try {
      return threads.toCheckpoint(state);
    } catch (error) {
      log.warn({ session: thread.id, err: error }, 'skipped a checkpoint');
      return undefined;
    }
  }

  return { session, presenter, release, consumeRows: (rows, change) => append(change, rows) };
}

export function stampEvents(drafts: Draft[], state: State, at: number): Event[] {
  let run = state.run?.id;
  return drafts.map((draft, index) => {
    const seq = state.seq + 1 + index;
    if (draft.type === 'run_started') run = `r${seq}`;
    const person = ('by' in draft && draft.by) || ('from' in draft && draft.from);
    // Through JSON, so that the state folded now is the state that any later worker will fold.
    return JSON.parse(
      JSON.stringify({ v: EVENT_VERSION, seq, at, run, actor: person ? person.id : 'skein', ...draft }),
    );
  });
}

/** Whether a worker that did not find this event would come to it again by itself, and send no write on the way. */
function comesAgain(event: Event, { calls }: State): boolean {
  if (event.type !== 'call_finished') return event.type === 'step_called' || event.type === 'step_ended';
  const call = calls[event.call];
  return call?.kind === 'step' && Boolean(call.repeatable) && !call.approval;
}

function requesterAfter(events: Event[], state: State): string | null {
  const last = events.findLast(({ type }) => type === 'run_started' || type === 'run_ended');
  if (!last) return state.run?.requester.id ?? null;
  return last.type === 'run_started' ? last.requester.id : null;
}
