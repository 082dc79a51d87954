import { untilAborted } from '../common/abort.ts';
import { backoff } from '../common/backoff.ts';
import { sleep } from '../common/clock.ts';
import { createQueue } from '../common/queue.ts';
import { isProgramFault } from '../config/errors.ts';
import type { Change } from '../session/session.ts';
import { UnstorableError } from '../store/database.ts';
import type { InboxRow } from '../store/inbox.ts';
import type { InterpretContext, UnreadInputs } from './bridge.ts';
import type { ClaimedSession, RuntimeDeps } from './open-session.ts';

// With the pauses between them, enough to outlast a platform that is away for a minute.
const MAX_TRIES = 11;

// How long an urgent input lets the ones before it go first, so that "do it" and then "stop" keep their order.
const SLOW_LANE_WAIT_MS = 500;

export interface InboxReader<Input> {
  /** Turns one row into events. */
  read(row: InboxRow<Input>): Promise<unknown>;
  /** Whether a veto has come in that has no events yet. */
  hasVeto(): boolean;
}

/**
 * Takes rows in order, in an urgent lane and a slow one. After `draining`, a row that fails or waits in the slow lane
 * is left for the next worker. `lifetime` gives up all.
 */
export function createInboxReader<Input>(
  { bridge, log, clock }: RuntimeDeps<Input>,
  claimed: ClaimedSession,
  draining: AbortSignal,
  lifetime: AbortSignal,
): InboxReader<Input> {
  const lanes = createQueue();
  const unread = new Map<number, { input: Input; cancel: AbortController; hurry: AbortController }>();
  lifetime.addEventListener('abort', () => unread.forEach(({ cancel }) => void cancel.abort()));

  async function interpret(input: Input, context: InterpretContext<Input>): Promise<Change | undefined> {
    const { signal } = context;
    // Not the error's own words, which may hold an internal address.
    let reason = `Skein failed at it ${MAX_TRIES} times, and its log says why`;
    for (let tries = 1; tries <= MAX_TRIES; tries++) {
      try {
        signal.throwIfAborted();
        return await untilAborted(bridge.interpret(input, claimed.session, context), signal);
      } catch (error) {
        if (signal.aborted) return undefined;
        log.warn({ session: claimed.session.thread.id, err: error, tries }, 'could not act on an input');
        if (isProgramFault(error) || error instanceof UnstorableError) {
          reason = 'Skein cannot take it, and its log says why';
          break;
        }
        await sleep(clock, tries < MAX_TRIES ? backoff(tries, 15_000) : 0, draining, signal);
        if (draining.aborted) return undefined;
      }
    }
    return untilAborted(bridge.abandon(input, claimed.session, reason), lifetime);
  }

  async function take(id: number, input: Input, signal: AbortSignal, hurry: AbortSignal) {
    const consumed = [id];
    const passed = () => [...unread].filter(([other, row]) => other < id && bridge.priorityOf(row.input) === 'slow');
    const earlier: UnreadInputs<Input> = {
      list: () => passed().map(([, row]) => row.input),
      withdraw(test) {
        const chosen = passed().filter(([, row]) => test(row.input));
        for (const [other, { cancel }] of chosen) {
          consumed.push(other);
          unread.delete(other);
          cancel.abort();
        }
        return chosen.map(([, row]) => row.input);
      },
    };
    const change = await interpret(input, { earlier, signal, hurry });
    if (!change) return;
    // A Stop may withdraw the row up to the moment that its events are picked.
    await claimed.consumeRows(consumed, (state) => {
      if (!unread.has(id)) return [];
      // A veto keeps holding back new moves until its events are folded.
      if (bridge.priorityOf(input) !== 'veto') unread.delete(id);
      return typeof change === 'function' ? change(state) : change;
    });
    unread.delete(id);
  }

  return {
    read({ id, input }) {
      if (input === undefined) return claimed.consumeRows([id], []);
      if (bridge.priorityOf(input) === 'veto') for (const row of unread.values()) row.hurry.abort();
      const [cancel, hurry] = [new AbortController(), new AbortController()];
      unread.set(id, { input, cancel, hurry });
      const work = () => take(id, input, cancel.signal, hurry.signal);
      if (bridge.priorityOf(input) !== 'slow') {
        const slowLaneWait = withTimeout(lanes.drained('slow'));
        return lanes.run('urgent', () => slowLaneWait.then(work));
      }
      const urgentBefore = lanes.drained('urgent');
      return lanes.run('slow', () => urgentBefore.then(() => (draining.aborted ? undefined : work())));
    },
    hasVeto: () => [...unread.values()].some(({ input }) => bridge.priorityOf(input) === 'veto'),
  };

  function withTimeout(slowLane: Promise<unknown>): Promise<void> {
    return new Promise((resolve) => {
      const cancel = clock.after(SLOW_LANE_WAIT_MS, resolve);
      void slowLane.then(cancel).then(resolve);
    });
  }
}
