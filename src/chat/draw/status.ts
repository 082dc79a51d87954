import { isCleaningUp } from '../../approval/run-presses.ts';
import type { Clock } from '../../common/clock.ts';
import { isToolCall } from '../../session/calls.ts';
import type { RunEnding } from '../../session/events.ts';
import { isPaused } from '../../session/pauses.ts';
import type { LiveUpdate } from '../../session/session.ts';
import { mainAgent, type Run, type State } from '../../session/state.ts';
import { hasBlock } from '../../session/step-tree.ts';
import type { CardContext } from '../cards/context.ts';
import { type CallProgress, finalStatusCard, isWaiting, statusCard } from '../cards/status.ts';
import type { CardWriter } from './card-writer.ts';
import type { Outbox } from './outbox.ts';
import type { PostReserve } from './post-reserve.ts';

/** A run with no tools gets a status, and with it a Stop button, once it has taken this long. */
export const TICK_MS = 4000;

export const STATUS = 'status';

export interface Status {
  refresh(state: State): void;
  onLive(live: Exclude<LiveUpdate, { type: 'text' }>, state: State): void;
  end(state: State, run: Run, ending: RunEnding, at: number): void;
  stop(): void;
}

/** Keeps a run's one status message up to date. */
export function createStatus(
  context: CardContext,
  outbox: Outbox,
  { show }: CardWriter,
  clock: Clock,
  reserve: PostReserve,
  channel: string,
): Status {
  const activity = new Map<string, CallProgress>();
  const keyOf = (run: Run) => `${STATUS} ${run.id}`;
  const hasChecklist = (state: State) => hasBlock(mainAgent(state).execution.recipe);
  const hasWorked = (state: State) =>
    hasChecklist(state) ||
    isPaused(state) ||
    Object.values(state.calls).some((call) => call.phase === 'started' || call.result || state.agents[call.id]);
  let cancelTick: (() => void) | undefined;
  let leave: (() => void) | undefined;

  function stop() {
    leave?.();
    leave = undefined;
    cancelTick?.();
    cancelTick = undefined;
  }

  function refresh(state: State, slow = false) {
    const { run } = state;
    if (!run) return;
    const waiting = isWaiting(state);
    leave ??= reserve.enter(channel, clock.now());
    const isDue = () =>
      (hasWorked(state) || (slow && !waiting)) &&
      (hasChecklist(state) || isCleaningUp(state) || reserve.hasRoomForStatus(channel, clock.now()));
    if (outbox.get(keyOf(run)) || isDue()) {
      const card = statusCard(state, run, context, activity, clock.now());
      outbox.set('activity', { activity: waiting ? 'waiting' : 'working' }, { open: true });
      show(keyOf(run), card, { open: true, pace: waiting ? 'spare' : 'progress' });
    }
    if (waiting) return stop();
    cancelTick ??= clock.after(TICK_MS, () => {
      cancelTick = undefined;
      refresh(state, true);
    });
  }

  return {
    refresh(state) {
      activity.delete('');
      refresh(state);
    },
    onLive(live, state) {
      const before = activity.get(live.call ?? '');
      const now = live.type === 'log' ? { line: live.line } : { ...live, line: live.message ?? before?.line };
      activity.set(live.call ?? '', { ...before, ...now });
      refresh(state);
    },
    end(state, run, ending, at) {
      stop();
      activity.clear();
      if (!outbox.get(keyOf(run))) return;
      outbox.set('activity', { activity: 'idle' });
      if (!Object.values(state.calls).some(isToolCall) && !hasChecklist(state)) outbox.set(keyOf(run), null);
      else show(keyOf(run), finalStatusCard(state, run, context, ending, at), { pace: 'spare' });
    },
    stop,
  };
}
