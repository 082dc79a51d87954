import { type Move, nextMoves, perform, type Services } from '../agent/index.ts';
import { untilAborted } from '../extensions/abort.ts';
import { dueRows } from '../store/inbox.ts';
import { claim, Fenced, type StoredThread } from '../store/threads.ts';
import { createBell } from './bell.ts';
import { watchLease } from './lease.ts';
import { createMailReader } from './mail.ts';
import { type Held, openSession, type Workplace } from './open-session.ts';

const MAX_CRASHES = 5;

export interface Worker {
  /** Tells it to look at its inbox. False when it is past looking, and another worker is needed. */
  poke(): boolean;
  /** Lets running tools finish and starts nothing else. */
  drain(): void;
  /** Cancels whatever still runs. */
  abort(): void;
  done: Promise<void>;
}

/** Advances one thread until nothing is left to do, or only a person can do it. */
export function startWorker<Input>(workplace: Workplace<Input>, services: Services, id: string): Worker {
  const { database, frontend, log } = workplace;
  const bell = createBell();
  const draining = new AbortController();
  const lifetime = new AbortController();
  const moves = new Map<string, { move: Move; cancel: AbortController }>();
  const rows = new Set<number>();
  let tasks = 0;
  let hasMail = true;
  let leaving = false;
  let failure: unknown;

  function cancelMoves() {
    for (const { cancel } of moves.values()) cancel.abort();
  }

  function abort() {
    draining.abort();
    lifetime.abort();
    cancelMoves();
    bell.ring();
  }

  function fail(error: unknown) {
    if (!lifetime.signal.aborted) failure = error;
    abort();
  }

  function drain() {
    draining.abort();
    for (const { move, cancel } of moves.values()) if (move.kind !== 'call') cancel.abort();
    bell.ring();
  }

  function track(task: Promise<unknown>, onEnd = () => {}) {
    tasks++;
    void task.catch(fail).finally(() => {
      tasks--;
      onEnd();
      bell.ring();
    });
  }

  function startMoves({ session }: Held) {
    for (const move of nextMoves(session.state, services.config.limits, Date.now())) {
      if (moves.has(move.key)) continue;
      if (move.kind === 'halt' && moves.size > 0) return cancelMoves();
      const cancel = new AbortController();
      moves.set(move.key, { move, cancel });
      track(perform(move, { ...services, session, signal: cancel.signal }), () => moves.delete(move.key));
    }
  }

  async function advance(held: Held) {
    const read = createMailReader(workplace, held, draining.signal, lifetime.signal);
    for (;;) {
      if (hasMail && !lifetime.signal.aborted) {
        hasMail = false;
        // An outage must not cut running tools short. The rows stay due, so a later sweep points to them again.
        for (const row of await dueRows<Input>(database.db, id).catch(() => [])) {
          // While draining, a Stop must still reach the tool that is being waited for.
          if (draining.signal.aborted && !(row.input && frontend.isUrgent(row.input))) continue;
          // A timer's row may be set again, and nothing follows from consuming it twice.
          if (!rows.has(row.id)) track(read(row), () => row.input === undefined && rows.delete(row.id));
          rows.add(row.id);
        }
        continue;
      }
      if (!draining.signal.aborted) startMoves(held);
      else if (held.session.state.run?.stoppedBy) cancelMoves();
      if (tasks === 0 && (held.presenter.idle() || lifetime.signal.aborted)) return;
      await bell.next();
    }
  }

  /** Workers keep dying here, so whatever they were at is given up. */
  async function setAside({ session, answer }: Held) {
    const reason = 'Skein stopped each time that it worked on this';
    if (nextMoves(session.state, services.config.limits, Date.now()).length > 0) {
      return perform(
        { kind: 'halt', key: 'halt', crash: `${reason}.` },
        { ...services, session, signal: lifetime.signal },
      );
    }
    const [row] = (await dueRows<Input>(database.db, id)).filter(({ input }) => input);
    if (!row?.input) return;
    await answer(row.id, await untilAborted(frontend.abandon(row.input, session, reason), lifetime.signal));
  }

  async function work() {
    const row = await claim(database, id);
    if (!row) return;
    const { confirm, stop } = watchLease(database, row, fail);
    await hold(row, confirm).finally(stop);
  }

  async function hold(row: StoredThread, confirm: () => Promise<void>) {
    const held = await openSession(workplace, row, bell, lifetime.signal, confirm);
    lifetime.signal.addEventListener('abort', () => failure instanceof Fenced && void held.presenter.stop());
    try {
      held.presenter.start(held.session.state);
      if (row.crashes >= MAX_CRASHES) await setAside(held);
      await advance(held);
    } finally {
      leaving = true;
      // A post that is given up here is looked for by the next worker.
      await untilAborted(held.presenter.stop(), lifetime.signal).catch(() => {});
    }
    if (failure) throw failure;
    await held.release(!draining.signal.aborted);
  }

  const done = work().catch((error) => {
    leaving = true;
    abort();
    if (error instanceof Fenced) log.warn({ session: id }, 'another worker took the thread');
    else log.error({ session: id, err: error }, 'the worker failed, and the next sweep starts another');
  });

  function poke() {
    hasMail = true;
    bell.ring();
    return !leaving;
  }

  return { poke, drain, abort, done };
}
