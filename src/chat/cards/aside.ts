// What the thread is told of a message that came while a run waited.

import { formatDuration } from '../../config/duration.ts';
import { awaitsPerson } from '../../session/calls.ts';
import type { EventOf } from '../../session/events.ts';
import { isPaused } from '../../session/pauses.ts';
import { openCalls, type QueuedRequest, type Run, type State } from '../../session/state.ts';
import { button } from '../buttons.ts';
import type { Card } from '../port.ts';
import type { CardContext } from './context.ts';
import { progressOf } from './status.ts';
import { plural, say } from './text.ts';

export const HELD_BY_CARD =
  'I am holding this message until the card above is answered. To withdraw the card, mention me with "stop".';
const HELD_BY_PAUSE =
  'I am holding this message until the runbook has done its steps. To end the runbook, mention me with "stop".';

/** Why a message gets no answer yet, where that may take long. */
export function heldNote(state: State): string | undefined {
  if (state.run?.signIn || openCalls(state).some(awaitsPerson)) return HELD_BY_CARD;
  return isPaused(state) ? HELD_BY_PAUSE : undefined;
}

export function asideEndCard({ answer, problem, by }: EventOf<'aside_ended'>, state: State): Card | undefined {
  if (by) return say(`${by.name} stopped that answer.${state.run ? ' The run is not affected.' : ''}`);
  const held = !answer && heldNote(state);
  return held ? say(problem ? `I could not answer now. ${problem} ` : '', held) : undefined;
}

/** The requests that cannot begin before the aside has ended. While a run goes on, the others wait for that. */
export const heldUpByAside = ({ aside, queue, run }: State): QueuedRequest[] =>
  queue.filter((one) => aside && one.seq > aside.of && (one.aside || !run));

export function asideStatusCard(
  state: State,
  { of, state: own }: NonNullable<State['aside']>,
  { session, mask, listsCalls }: CardContext,
  now: number,
): Card {
  const { requester, startedAt } = own.run as Run;
  const { lines, calls } = progressOf(own, new Map(), mask);
  const behind = heldUpByAside(state).length;
  return {
    lines: [
      [{ strong: `Answering ${requester.name} · ${formatDuration(now - startedAt)}` }],
      ...lines,
      ...(behind > 0
        ? [[`${plural(behind, 'later request')} ${behind > 1 ? 'come' : 'comes'} after this answer.`]]
        : []),
    ],
    ...(listsCalls && { calls: calls() }),
    buttons: [button('Stop this answer', { verb: 'stopAnswer', session, subject: `${of}` }, 'danger')],
  };
}
