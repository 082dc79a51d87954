import { setMaxListeners } from 'node:events';
import { createMoveContext, isSparedByStop, type Move, nextMoves, perform, type Services } from '../agent/index.ts';
import { untilAborted } from '../common/abort.ts';
import type { State } from '../session/state.ts';
import { dueRows } from '../store/inbox.ts';
import { claim, Fenced, type StoredThread } from '../store/threads.ts';
import { createChangeSignal } from './change-signal.ts';
import { createInboxReader } from './inbox-reader.ts';
import { type LeaseWatch, watchLease } from './lease.ts';
import { type ClaimedSession, openSession, type RuntimeDeps } from './open-session.ts';
import { watchProgress } from './progress.ts';

const MAX_CRASHES = 5;

export interface Worker {
  /** Tells it to look at its inbox. False when it is past looking, and another worker is needed. */
  checkInbox(): boolean;
  /** Lets running tools finish and starts nothing else. */
  drain(): void;
  /** Cancels whatever still runs. */
  abort(): void;
  done: Promise<void>;
}

/** Advances one thread until nothing is left to do, or only a person can do it. */
export function startWorker<Input>(deps: RuntimeDeps<Input>, services: Services, id: string): Worker {
  const { database, bridge, log, clock } = deps;
  const changes = createChangeSignal();
  const draining = new AbortController();
  // Each call at the gate listens to it.
  setMaxListeners(0, draining.signal);
  const lifetime = new AbortController();
  const moves = new Map<string, { move: Move; cancel: AbortController }>();
  const rows = new Set<number>();
  const progress = watchProgress();
  let stuckOn: Move['kind'] | undefined;
  let tasks = 0;
  let inboxChanged = true;
  let leaving = false;
  let failure: unknown;

  function cancelMoves() {
    for (const { cancel } of moves.values()) cancel.abort();
  }

  function abort() {
    draining.abort();
    lifetime.abort();
    cancelMoves();
    changes.notify();
  }

  function fail(error: unknown) {
    if (!lifetime.signal.aborted) failure = error;
    abort();
  }

  function drain() {
    draining.abort();
    for (const { move, cancel } of moves.values()) if (move.kind !== 'call' && move.kind !== 'escalate') cancel.abort();
    changes.notify();
  }

  function track(task: Promise<unknown>, onEnd = () => {}) {
    tasks++;
    void task.catch(fail).finally(() => {
      tasks--;
      onEnd();
      changes.notify();
    });
  }

  /** Cancels what a halt must wait for, and says whether there is any. */
  function cancelForHalt(state: State): boolean {
    const running = [...moves.values()].filter(({ move }) => stuckOn || !isSparedByStop(state, move));
    for (const { cancel } of running) cancel.abort();
    return running.length > 0;
  }

  function startMoves({ session }: ClaimedSession, hasUnreadVeto: () => boolean) {
    const { state } = session;
    const crash = stuckOn && `Skein got stuck: its move "${stuckOn}" changed nothing.`;
    const next: Move[] = crash
      ? [{ kind: 'halt', key: 'halt', crash }]
      : nextMoves(state, services.settings.current.limits, clock.now());
    for (const move of next) {
      if (moves.has(move.key) || (hasUnreadVeto() && move.kind !== 'halt')) continue;
      if (move.kind === 'halt' && cancelForHalt(state)) return;
      if (move.kind === 'halt') stuckOn = undefined;
      else if (progress.isStuck(move)) return giveUp(move);
      const cancel = new AbortController();
      moves.set(move.key, { move, cancel });
      const context = createMoveContext(services, session, cancel.signal, hasUnreadVeto, draining.signal);
      track(perform(move, context), () => moves.delete(move.key));
    }
  }

  function giveUp({ kind }: Move) {
    log.error({ session: id, move: kind }, 'a move changed nothing, so its run is ended');
    stuckOn = kind;
    progress.reset();
    track(Promise.resolve());
  }

  async function advance(claimed: ClaimedSession) {
    const reader = createInboxReader(deps, claimed, draining.signal, lifetime.signal);
    let checkedAt = 0;
    for (;;) {
      if (inboxChanged && !lifetime.signal.aborted) {
        inboxChanged = false;
        // An outage must not cut running tools short. The rows stay due, so a later sweep points to them again.
        for (const row of await dueRows(database, id, bridge.upgrade).catch(() => [])) {
          // While draining, inputs are still read: a Stop must reach the tool that is being waited for.
          if (draining.signal.aborted && !row.input) continue;
          // A timer's row may be set again, and nothing follows from consuming it twice.
          if (!rows.has(row.id)) track(reader.read(row), () => row.input === undefined && rows.delete(row.id));
          if (!rows.has(row.id)) progress.reset();
          rows.add(row.id);
        }
        continue;
      }
      // A Stop that another replica stored while a request was being read has told this worker nothing.
      const { run, queue, seq } = claimed.session.state;
      if (database.shared && !run && queue.length > 0 && checkedAt < seq && !lifetime.signal.aborted) {
        [inboxChanged, checkedAt] = [true, seq];
        continue;
      }
      if (!draining.signal.aborted) startMoves(claimed, reader.hasVeto);
      else if (claimed.session.state.run?.stoppedBy) cancelForHalt(claimed.session.state);
      if (tasks === 0 && (claimed.presenter.idle() || lifetime.signal.aborted)) return;
      await changes.next();
    }
  }

  /** Workers keep dying here, so whatever they were at is given up. */
  async function setAside({ session, consumeRows }: ClaimedSession) {
    const reason = 'Skein stopped each time that it worked on this';
    const { aside } = session.state;
    // It goes first, since the run that waits beside it may have had no part in that.
    if (aside) return void (await session.append([{ type: 'aside_ended', of: aside.of, problem: `${reason}.` }]));
    if (nextMoves(session.state, services.settings.current.limits, clock.now()).length > 0) {
      return perform(
        { kind: 'halt', key: 'halt', crash: `${reason}.` },
        createMoveContext(services, session, lifetime.signal),
      );
    }
    const [row] = (await dueRows(database, id, bridge.upgrade)).filter(({ input }) => input);
    if (!row?.input) return;
    await consumeRows([row.id], await untilAborted(bridge.abandon(row.input, session, reason), lifetime.signal));
  }

  async function work() {
    const row = await claim(database, id);
    if (!row) return;
    const lease = watchLease(database, row, fail);
    await runClaimed(row, lease).finally(lease.stop);
  }

  async function runClaimed(row: StoredThread, lease: LeaseWatch) {
    const claimed = await openSession(deps, row, changes, lifetime.signal, lease);
    lifetime.signal.addEventListener('abort', () => failure instanceof Fenced && void claimed.presenter.stop());
    try {
      claimed.presenter.start(claimed.session.state);
      if (row.crashes >= MAX_CRASHES) await setAside(claimed);
      await advance(claimed);
    } finally {
      leaving = true;
      // A post that is given up here is looked for by the next worker.
      await untilAborted(claimed.presenter.stop(), lifetime.signal).catch(() => {});
    }
    if (failure) throw failure;
    await claimed.release(!draining.signal.aborted);
  }

  const done = work().catch((error) => {
    leaving = true;
    abort();
    if (error instanceof Fenced) log.warn({ session: id }, 'another worker took the thread');
    else log.error({ session: id, err: error }, 'the worker failed, and the next sweep starts another');
  });

  function checkInbox() {
    inboxChanged = true;
    changes.notify();
    return !leaving;
  }

  return { checkInbox, drain, abort, done };
}
