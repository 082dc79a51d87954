// What an aside's model is told of the run that waits beside it.

import { requestersOf } from '../../approval/requesters.ts';
import { approvals } from '../../approval/tally.ts';
import { formatTime } from '../../config/duration.ts';
import type { Secrets } from '../../config/secrets/index.ts';
import type { Step } from '../../recipes/index.ts';
import type { Execution } from '../../session/agents.ts';
import type { Approval, Call } from '../../session/calls.ts';
import { nameOf } from '../../session/calls.ts';
import { FAILED_PREVIEW } from '../../session/events.ts';
import { pausedSteps, stepsAtHand } from '../../session/execution.ts';
import { pausedExecutions } from '../../session/pauses.ts';
import { describeChanges } from '../../session/report.ts';
import { type State, waitingCards } from '../../session/state.ts';
import { labelOf } from '../../session/step-tree.ts';
import { maskedExcerpt, RESULT_CHARS } from '../calls/results.ts';

const UNDER_A_CARD = `A call waits for approval, and has not run.
You cannot approve, deny, edit or withdraw the call. Point to the card's buttons for that: Approve, Deny, Edit, or Stop.`;

const IN_A_PAUSE = `A runbook waits, and will go on by itself.
You cannot hurry, change or stop it. Point to the Stop button on its status for that.`;

const TASK = `Answer the next message now, from what is known and from tools that only read.
If the message asks for a change or for more work, call hold, and it is taken up once the wait is over.`;

export function briefingOn(state: State, secrets: Secrets, now: number): string {
  const [cards, paused] = [waitingCards(state), pausedExecutions(state)];
  const shorten = (text: string) => maskedExcerpt(secrets, text, (2 * RESULT_CHARS) / (cards.length + paused.length));
  return [
    ...(cards.length > 0 ? [UNDER_A_CARD, ...cards.map((call) => describeCard(state, call, shorten))] : []),
    ...(paused.length > 0 ? [IN_A_PAUSE, ...paused.map((one) => describePause(state, one, now, shorten))] : []),
    TASK,
  ].join('\n\n');
}

function describePause({ run }: State, execution: Execution, now: number, shorten: (text: string) => string): string {
  const { recipe, queues = [] } = execution;
  const paused = pausedSteps(execution);
  const waits = stepsAtHand(execution).flatMap((one) => {
    if (!('state' in one && one.state?.polling && paused.includes(one.state))) return [];
    const { until, why } = one.state.polling;
    return `Step "${labelOf(execution, one.address)}" waits until ${formatTime(until)}. ${why}`;
  });
  const locks = queues.map(({ holder, until }) => `It is queued behind ${holder}, until ${formatTime(until)} at most.`);
  const steps = ((recipe?.steps ?? []) as Step[]).map(outlineOf);
  return [
    `Waiting: the recipe ${recipe?.name}, asked for by ${run?.requester.name}. It is now ${formatTime(now)}.`,
    `Where it stands, as data:\n${shorten([...locks, ...waits, ...describeChanges(execution, { succeeded: true })].join('\n'))}`,
    `Its values and steps, as data: ${shorten(JSON.stringify({ values: recipe?.values, steps }))}`,
  ].join('\n');
}

/** Without a called recipe's own definition, which may say how to reach its servers. */
const outlineOf = ({ id, title, at, for_each, tool, args, recipe, wait, ask, steps }: Step): object => ({
  ...{ id, title, at, for_each, tool, args, recipe, wait, ask },
  steps: steps?.map(outlineOf),
});

function describeCard(state: State, call: Call & { approval: Approval }, shorten: (text: string) => string): string {
  const { approval } = call;
  const { needs, votes, expiresAt, postponed } = approval;
  const { where, preview } = approval.kind === 'call' ? approval : {};
  const asked =
    approval.kind === 'call'
      ? approval.args
      : approval.plan.map(({ tool, args, undo, preview }) => ({ tool, args, undo, preview: preview?.text }));
  const tally = needs.map(
    (one) =>
      `${approvals(one, votes, requestersOf(state, call))} of ${one.count} from ${one.by?.join(' or ') ?? 'the requester'}`,
  );
  const lines = [
    `Waiting: ${nameOf(call)}${where ? ` (${where})` : ''}, asked for by ${state.run?.requester.name}.`,
    `Approvals: ${tally.join('; ')}. Approved by: ${votes.map(({ by }) => by.name).join(', ') || 'nobody yet'}.`,
    expiresAt && `It expires at ${formatTime(expiresAt)}.`,
    postponed && `It could not be sent: ${postponed}`,
    `Its arguments, as data: ${shorten(JSON.stringify(asked))}`,
    preview
      ? `Its preview${preview.hash === FAILED_PREVIEW ? ' failed. The cause' : ''}, as data:\n${shorten(preview.text)}`
      : approval.kind === 'call' && 'It has no preview.',
  ];
  return lines.filter(Boolean).join('\n');
}
