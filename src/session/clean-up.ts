// A run's clean-up is its undos and its `finally`. This says which calls belong to it, and what is left of it.

import type { Call } from './calls.ts';
import { changedSteps, hasDoubtfulUndo, undoableSteps } from './changes.ts';
import type { StepAddress } from './events.ts';
import { isSuccess } from './events.ts';
import { advanceTurns, effectOf } from './execution.ts';
import type { Agent, Closing, Execution, State } from './state.ts';
import { allSteps, begunSteps, isInFinally, isPast, labelOf, outlineAt } from './step-tree.ts';

/** The undo or the `finally` step that a call is, or whose subagent made it. */
export function cleanUpOf({ calls }: State, call: Call | undefined): Call | undefined {
  const isCleanUp = (one: Call | undefined) =>
    one && 'address' in one && (one.kind === 'undo' || isInFinally(one.address));
  return [call, call && calls[call.agent]].find(isCleanUp);
}

/** Whether an undo or a `finally` step started this subagent. */
export const servesCleanUp = (state: State, { id }: Agent): boolean => Boolean(cleanUpOf(state, state.calls[id]));

export const hasCleanUp = ({ recipe }: Execution): boolean =>
  Boolean(recipe && (recipe.finally?.length || allSteps(recipe).some(({ undo }) => undo)));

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

/** The steps of `finally`, at any depth, that were tried and did not succeed. */
export const failedInFinally = ({ finally: last }: Execution) =>
  [...begunSteps(last ? [last] : [])].filter(({ step }) => step.problem !== undefined);

export const hasFinallyLeft = (execution: Execution): boolean =>
  Boolean(execution.closing && execution.recipe?.finally?.length) &&
  (!isPast(execution.finally) || failedInFinally(execution).length > 0);

export const hasCleanUpLeft = (execution: Execution): boolean => hasUndosLeft(execution) || hasFinallyLeft(execution);

/** The undos and the writes of `finally` that were sent, and of which no result came. */
export const unknownCleanUp = (execution: Execution): string[] =>
  changedSteps(execution).flatMap(({ address, step }) => {
    if (step.undo === 'unknown') return `the undo of ${labelOf(execution, address)}`;
    return isInFinally(address) && effectOf(step) === 'unknown' ? labelOf(execution, address) : [];
  });

/** An execution, ready to try again what is left of its clean-up. No vote of its plans counts any more. */
export function reopenedForCleanUp(left: Execution, { ending, reason }: Pick<Closing, 'ending' | 'reason'>): Execution {
  const execution = structuredClone(left);
  const closing = execution.closing ?? { ending, reason, offer: undefined };
  const offer = closing.offer === 'accepted' || closing.offer === 'declined' ? closing.offer : undefined;
  for (const { step } of begunSteps(execution.steps)) if (step.plan) step.plan.votes = [];
  return {
    ...execution,
    queued: undefined,
    closing: { ...closing, phase: 'settle', offer, undos: [], failedUndo: undefined },
  };
}

/** Opens `finally` again from its first step that did not succeed. A write that did succeed is not made again. */
export function reopenFinally(execution: Execution): void {
  const all = [...begunSteps([execution.finally ?? []].flat())];
  const from = all.findIndex(({ step }) => !step.block && (!isPast(step) || step.problem !== undefined));
  for (const { step } of from < 0 ? [] : all.slice(from)) {
    const hasWritten = step.status === 'done' && step.isChange && step.problem === undefined;
    if (!step.block && !hasWritten) Object.assign(step, { status: 'pending', problem: undefined, polling: undefined });
  }
  // Inner blocks first, since a block is open if any of its steps is.
  for (const { step, address } of all.toReversed()) {
    const outline = outlineAt(execution.recipe, address);
    if (!step.block || !outline) continue;
    Object.assign(step.block, { open: [], next: 0 });
    Object.assign(step, { status: advanceTurns(outline, step.block) ? 'done' : 'running', plan: undefined });
  }
}
