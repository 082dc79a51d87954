import { isCleaningUp } from '../../approval/run-presses.ts';
import type { Clock } from '../../common/clock.ts';
import { awaitsPerson, isToolCall } from '../../session/calls.ts';
import { type Event, MAIN, type RunEnding } from '../../session/events.ts';
import { isPaused } from '../../session/pauses.ts';
import type { LiveUpdate } from '../../session/session.ts';
import { mainAgent, openCalls, type Run, type State } from '../../session/state.ts';
import { isChecklist, outlineAt } from '../../session/step-tree.ts';
import type { CardContext } from '../cards/context.ts';
import { type CallProgress, finalStatusCard, isWaiting, statusCard } from '../cards/status.ts';
import type { CardWriter } from './card-writer.ts';
import type { Outbox } from './outbox.ts';
import type { Reservation } from './post-reserve.ts';

/** A run with no tools gets a status, and with it a Stop button, once it has taken this long. */
export const TICK_MS = 4000;

export const STATUS = 'status';

/** Whether the run goes on with this event, after a card or a pause. */
export function endsAWait(event: Event, state: State): boolean {
  if (event.type === 'call_permitted') return Boolean(state.calls[event.call]?.approval);
  if (event.type === 'step_ended')
    return outlineAt(state.agents[event.agent ?? MAIN]?.execution.recipe, event)?.kind === 'wait';
  return ['question_answered', 'block_entered', 'undo_started'].includes(event.type);
}

export interface Status {
  refresh(state: State): void;
  /** Makes the card that `refresh` put off. */
  catchUp(): void;
  /** Posts a checklist anew if other messages have pushed it up the thread. `seq` names the new message. */
  moveDown(state: State, seq: number): void;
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
  reservation: Reservation,
): Status {
  const activity = new Map<string, CallProgress>();
  const keyOf = ({ id }: Run) =>
    outbox.items.find(({ key, open }) => open && key.startsWith(`${STATUS} ${id} `))?.key ?? `${STATUS} ${id}`;
  const hasChecklist = (state: State) => isChecklist(mainAgent(state).execution.recipe);
  const hasWorked = (state: State) =>
    hasChecklist(state) ||
    isPaused(state) ||
    Object.values(state.calls).some((call) => call.phase === 'started' || call.result || state.agents[call.id]);
  let cancelTick: (() => void) | undefined;
  let putOff: (() => void) | undefined;

  function catchUp() {
    const update = putOff;
    putOff = undefined;
    update?.();
  }

  function stop() {
    putOff = undefined;
    reservation.leave();
    cancelTick?.();
    cancelTick = undefined;
  }

  function refresh(state: State, slow = false) {
    const { run } = state;
    if (!run) return;
    const waiting = isWaiting(state);
    reservation.hold(clock.now(), waiting);
    const isDue = () =>
      (hasWorked(state) || (slow && !waiting)) &&
      (hasChecklist(state) || isCleaningUp(state) || reservation.takeStatus(clock.now()));
    const item = outbox.get(keyOf(run));
    putOff = () => {
      const card = statusCard(state, run, context, activity, clock.now());
      outbox.set('activity', { activity: waiting ? 'waiting' : 'working' }, { open: true });
      show(keyOf(run), card, { open: true, pace: waiting ? 'spare' : 'progress' });
    };
    // A long checklist costs much to make, so one that waits for its turn anyway is made when that comes.
    const canWait = item?.dirty && item.message && item.pace === 'progress' && !waiting && !isPaused(state);
    if (!item && !isDue()) putOff = undefined;
    else if (!canWait) catchUp();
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
    catchUp,
    moveDown(state, seq) {
      const { run } = state;
      const item = run && outbox.get(keyOf(run));
      // A card that still waits must stay in sight.
      if (!item || !hasChecklist(state) || context.listsCalls || openCalls(state).some(awaitsPerson)) return;
      if (!outbox.isBuried(item)) return;
      const { view } = item;
      outbox.set(item.key, null);
      outbox.set(`${STATUS} ${run.id} ${seq}`, view, { open: true, pace: 'progress' });
    },
    onLive(live, state) {
      const before = activity.get(live.call ?? '');
      const now = live.type === 'log' ? { line: live.line } : { ...live, line: live.message ?? before?.line };
      activity.set(live.call ?? '', { ...before, ...now });
      refresh(state);
    },
    end(state, run, ending, at) {
      stop();
      reservation.release();
      activity.clear();
      if (!outbox.get(keyOf(run))) return;
      outbox.set('activity', { activity: 'idle' });
      if (!Object.values(state.calls).some(isToolCall) && !hasChecklist(state)) outbox.set(keyOf(run), null);
      else show(keyOf(run), finalStatusCard(state, run, context, ending, at), { pace: 'spare' });
    },
    stop,
  };
}
