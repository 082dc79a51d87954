// A run's clean-up is its undos and its `finally`. This says which calls belong to it, and what is left of it.

import type { Agent, Closing, Execution, Frame, StepState } from './agents.ts';
import type { Call } from './calls.ts';
import { canGoOn, hasDoubtfulUndo, toleratedIn, undoableSteps } from './changes.ts';
import type { Person, StepAddress } from './events.ts';
import { isSuccess } from './events.ts';
import {
  advanceBlock,
  callersWithFinally,
  callsFinally,
  doubtfulWrites,
  effectOf,
  holdsWrite,
  positionAt,
} from './execution.ts';
import type { Iteration } from './iterations.ts';
import type { State } from './state.ts';
import {
  addressKey,
  allStepsWithCalled,
  begunSteps,
  everyBegunStep,
  FINALLY,
  isInFinally,
  isPast,
  isWithin,
  labelOf,
  nextIn,
  outlineAt,
  partOf,
  stepAt,
} from './step-tree.ts';

/** The undo or the `finally` step that a call is, or whose subagent made it. */
export function cleanUpOf({ calls }: State, call: Call | undefined): Call | undefined {
  const isCleanUp = (one: Call | undefined) =>
    one && 'address' in one && (one.kind === 'undo' || isInFinally(one.address));
  return [call, call && calls[call.agent]].find(isCleanUp);
}

/** Whether an undo or a `finally` step started this subagent. */
export const servesCleanUp = (state: State, { id }: Agent): boolean => Boolean(cleanUpOf(state, state.calls[id]));

export const hasCleanUp = ({ recipe }: Execution): boolean =>
  Boolean(
    recipe && (recipe.finally?.length || callsFinally(recipe) || allStepsWithCalled(recipe).some(({ undo }) => undo)),
  );

/** Whether steps stand that were to be undone, or that nobody has said to leave. */
export function hasUndosLeft(execution: Execution): boolean {
  const { closing } = execution;
  if (!closing || isSuccess(closing.ending)) return false;
  if (closing.failedUndo) return true;
  if (closing.offer === 'declined') return false;
  return undoableSteps(execution).length > 0 || (closing.offer !== 'accepted' && hasDoubtfulUndo(execution));
}

export const nextUndo = ({ closing }: Execution): StepAddress | undefined =>
  closing?.phase === 'undo' && !closing.failedUndo ? closing.undos.at(-1) : undefined;

const failedIn = (last: StepState | undefined, within?: StepAddress['within']) =>
  [...begunSteps(last ? [last] : [], within)].filter(({ step }) => step.problem !== undefined);

/** The steps of any `finally`, at any depth, that were tried and did not succeed. */
export const failedInFinally = (execution: Execution) => [
  ...callersWithFinally(execution).flatMap(({ step, address }) =>
    failedIn(step.finally, partOf(address, FINALLY).within),
  ),
  ...failedIn(execution.finally),
];

/** Whether the `finally` of this frame has yet to run, or to succeed. */
export const isFinallyLeft = ({ finally: last }: Frame): boolean => !isPast(last) || failedIn(last).length > 0;

export const hasOwnFinallyLeft = (execution: Execution): boolean =>
  Boolean(execution.closing && execution.recipe?.finally?.length) && isFinallyLeft(execution);

const hasFinallyLeft = (execution: Execution): boolean =>
  hasOwnFinallyLeft(execution) ||
  (Boolean(execution.closing) && callersWithFinally(execution).some(({ step }) => isFinallyLeft(step)));

/** The `finally` of a called recipe that has ended early, once none of its steps is among the `undos` to come. */
export function dueFinally(execution: Execution, undos: StepAddress[], iteration?: Iteration): StepAddress | undefined {
  const caller = callersWithFinally(execution).find(
    ({ step, address }) =>
      !step.finally &&
      (!iteration || isWithin(address, iteration, iteration.index)) &&
      !undos.some((undo) => isWithin(undo, address)),
  );
  return caller && partOf(caller.address, FINALLY);
}

export const undosOf = (execution: Execution, iteration: Iteration): StepAddress[] =>
  undoableSteps(execution).filter((address) => isWithin(address, iteration, iteration.index));

/** What keeps track of a note on its way: its step or, for a run that has ended before that, the record of what it left. */
export const noteHolderAt = (execution: Execution, address: StepAddress) =>
  stepAt(execution, address) ??
  (execution.closing && execution.unposted?.find((one) => addressKey(one.address) === addressKey(address)));

/** Nobody has the secret of such a note, which may be in force. */
export const undeliveredSecrets = ({ unposted = [] }: Execution) => unposted.filter(({ hasSecret }) => hasSecret);

export const hasCleanUpLeft = (execution: Execution): boolean =>
  hasUndosLeft(execution) || hasFinallyLeft(execution) || undeliveredSecrets(execution).length > 0;

/** The writes that another try of the clean-up would send again, though they may have taken effect. */
export const repeatedByCleanUp = (execution: Execution): string[] =>
  [...everyBegunStep(execution)].flatMap(({ address, step }) => {
    const label = labelOf(execution, address);
    const inner = (agent: Agent | undefined, name: string) => {
      if (!agent) return [];
      return canGoOn(agent.execution)
        ? doubtfulWrites(agent.execution).map((one) => `${one.label}, in ${name}`)
        : [name];
    };
    if (!isInFinally(address))
      return step.undo === 'unknown' ? `the undo of ${label}` : inner(step.undoSubagent, `the undo of ${label}`);
    if (step.subagent) return inner(step.subagent, label);
    const hasFailed = step.problem !== undefined || effectOf(step) === 'unknown';
    return !step.block && hasFailed && holdsWrite(step) && effectOf(step) !== 'not_run' ? label : [];
  });

/** An execution, ready to try again what is left of its clean-up. No vote of its plans counts any more. */
export function reopenedForCleanUp(left: Execution, { ending, reason }: Pick<Closing, 'ending' | 'reason'>): Execution {
  const execution = structuredClone(left);
  const closing = execution.closing ?? { ending, reason, offer: undefined };
  const offer = closing.offer === 'accepted' || closing.offer === 'declined' ? closing.offer : undefined;
  const steps = [...begunSteps(execution.steps)].map(({ step }) => step);
  for (const { plan } of [...steps, ...[execution, ...steps].flatMap(({ wholePlan }) => wholePlan ?? [])])
    if (plan) plan.votes = [];
  for (const { step, address } of callersWithFinally(execution))
    if (step.finally && isFinallyLeft(step)) reopenFailed(execution, [step.finally], partOf(address, FINALLY).within);
  return {
    ...execution,
    queues: undefined,
    closing: { ...closing, phase: 'settle', offer, undos: [], failedUndo: undefined },
  };
}

/** Opens steps again from the first that did not succeed. A write that did succeed is not made again. */
export function reopenFailed({ recipe }: Execution, steps: StepState[], within?: StepAddress['within']): void {
  const all = [...begunSteps(steps, within)];
  const from = all.findIndex(({ step }) => step.problem !== undefined || (!step.block && !isPast(step)));
  for (const { step } of from < 0 ? [] : all.slice(from)) {
    const hasWritten = holdsWrite(step) && (step.block || (step.problem === undefined && effectOf(step) === 'ok'));
    // A block's items may have come from the step that failed.
    if (!hasWritten)
      Object.assign(step, { status: 'pending', block: undefined, finally: undefined, polling: undefined });
    Object.assign(step, { problem: undefined, tried: undefined, triesPlan: undefined });
  }
  // Inner blocks first, since a block is open if any of its steps is.
  for (const { step, address } of all.toReversed()) {
    const outline = outlineAt(recipe, address);
    if (!step.block || !outline) continue;
    Object.assign(step.block, { open: [], next: 0 });
    Object.assign(step, { status: advanceBlock(outline, step) ? 'done' : 'running', plan: undefined });
  }
}

/**
 * The subagent of an undo or of `finally`, ready for what it left. `by` has confirmed its unknown writes. Nothing, if it
 * must begin anew.
 */
export function forAnotherTry(left: Agent, by: Person | undefined): Agent | undefined {
  if (!canGoOn(left.execution)) return undefined;
  const agent = structuredClone(left);
  const { execution } = agent;
  if (by) for (const { step } of doubtfulWrites(execution)) step.resolved = { by, resolution: 'run_again' };
  if (toleratedIn(execution).length === 0) return agent;
  reopenFailed(execution, execution.steps);
  execution.position = positionAt(nextIn(execution.recipe?.steps ?? [], execution.steps));
  return agent;
}
