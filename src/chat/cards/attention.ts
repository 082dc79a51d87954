// The cards about a run's clean-up: while it goes on, and when some of it is left.

import { unknownCleanUpOf } from '../../approval/run-presses.ts';
import type { Call } from '../../session/calls.ts';
import { nameOf } from '../../session/calls.ts';
import { cleanUpOf, hasCleanUp } from '../../session/clean-up.ts';
import type { EventOf } from '../../session/events.ts';
import type { Wording } from '../../session/report.ts';
import { describeInner, describeLeft } from '../../session/report.ts';
import type { Run, State, UncleanRun } from '../../session/state.ts';
import { mainAgent } from '../../session/state.ts';
import { button, encodeTarget } from '../buttons.ts';
import type { Button, Card, Line } from '../port.ts';
import type { CardContext } from './context.ts';
import { mentions, responsiblePeople } from './people.ts';
import { factLine, say } from './text.ts';

export const skipButton = (session: string, { id: subject }: Run): Button =>
  button('Skip clean-up…', { verb: 'skipCleanUp', session, subject }, 'danger');

export const whenNobodyIsThere = (state: State, call: Call, { session }: CardContext): Pick<Card, 'expire'> =>
  call.kind === 'offer' || cleanUpOf(state, call)
    ? { expire: encodeTarget({ verb: 'expire', session, subject: call.id }) }
    : {};

/** What is left, whom it concerns, and what they can do. */
export function attentionParts(left: UncleanRun, { session, members, mask }: CardContext, wording: Wording): Card {
  const { run: subject, execution, subagents, requester, unattended } = left;
  const facts = [...describeLeft(execution), ...subagents.map((one) => describeInner(one.execution, wording))];
  const asked = unattended ? members(execution.approvers ?? []) : [requester.id];
  const people = [...asked, ...(execution.approved?.voters ?? [])];
  const verb = unknownCleanUpOf(left).length > 0 ? 'confirmCleanUp' : 'cleanUpAgain';
  const lines: Line[] = facts.map((fact) => factLine(mask(fact)));
  if (execution.approved?.needs.some(({ by }) => by)) lines.push(['The buttons are for its approvers, or an admin.']);
  return {
    lines: people.length > 0 ? [...lines, ['Please see to it,', ...mentions(people)]] : lines,
    buttons: [
      button('Try clean-up again', { verb, session, subject }),
      button('Mark as handled…', { verb: 'markHandled', session, subject }),
    ],
  };
}

/** What a Stop did, where that is not simply the end of the run, and word of it to a requester who did not press it. */
export function stopCard(
  { by }: EventOf<'stop_requested'>,
  state: State,
  run: Run,
  { session }: CardContext,
): Card | undefined {
  const { closing } = mainAgent(state).execution;
  if (state.restored && hasCleanUp(mainAgent(state).execution))
    return { ...say('Its clean-up waits until someone presses Go on.'), buttons: [skipButton(session, run)] };
  if (closing?.phase === 'finally' || run.cleansUp)
    return { ...say('Only its clean-up is left, and that goes on.'), buttons: [skipButton(session, run)] };
  const isNews = !closing?.stopped && run.stoppedBy?.id === by.id;
  return isNews && !run.unattended && by.id !== run.requester.id
    ? say({ mention: run.requester.id }, ` ${by.name} stopped your run.`)
    : undefined;
}

export function restoredCard({ copiedAt }: EventOf<'database_restored'>, state: State, context: CardContext): Card {
  const { session } = context;
  const people = [...responsiblePeople(state, context), ...(mainAgent(state).execution.approved?.voters ?? [])];
  const stop = state.run ? [button('Stop', { verb: 'stop', session, subject: state.run.id }, 'danger')] : [];
  return {
    lines: [
      [{ strong: 'Restored from a backup' }, ...(copiedAt ? [' of ', { time: copiedAt }] : [])],
      [
        'This thread may have gone on since, and its next writes may have been made already. Nothing moves until someone has checked.',
      ],
      ...(people.length > 0 ? [['Waiting for', ...mentions(people)]] : []),
    ],
    blocking: true,
    buttons: [button('Go on', { verb: 'goOn', session }), ...stop],
  };
}

/** A call that the gate could not decide. */
export function stalledCard(call: Call, state: State, context: CardContext): Card {
  const name = { code: nameOf(call) };
  if (!call.stalled) return say(name, ' waited, because people could not be looked up.');
  return {
    lines: [
      [{ strong: 'Not sent yet' }, ': ', name, `. ${call.stalled.reason}`],
      ['Waiting for', ...mentions(responsiblePeople(state, context))],
      ['Expires ', { time: call.stalled.expiresAt }],
    ],
    blocking: true,
    ...whenNobodyIsThere(state, call, context),
    buttons: [button('Try again', { verb: 'tryAgain', session: context.session, subject: call.id })],
  };
}
