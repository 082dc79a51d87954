// What an execution has changed, and what of that can be undone.

import type { StepAddress } from './events.ts';
import { effectOf, stoppedSteps } from './execution.ts';
import type { Execution, StepState, Tolerated } from './state.ts';
import { allSteps, begunSteps, isInFinally, labelOf, outlineAt, stepAt } from './step-tree.ts';

export const changedSteps = (execution: Execution) =>
  execution.changes.map((address) => ({ address, step: stepAt(execution, address) as StepState }));

/** Oldest first. */
export function undoableSteps(execution: Execution): StepAddress[] {
  return changedSteps(execution).flatMap(({ address, step }) => {
    const { undo } = outlineAt(execution.recipe, address) ?? {};
    const effect = effectOf(step);
    const applies = effect === 'ok' || (undo?.on_error && (effect === 'error' || effect === 'unknown'));
    return undo && applies && step.undo !== 'ok' ? [address] : [];
  });
}

/** Whether a write whose outcome is unknown could be undone, should it have taken effect. */
export const hasDoubtfulUndo = (execution: Execution): boolean =>
  changedSteps(execution).some(
    ({ address, step }) => effectOf(step) === 'unknown' && outlineAt(execution.recipe, address)?.undo,
  );

export const hasUndone = (execution: Execution): boolean =>
  changedSteps(execution).some(({ step }) => step.undo === 'ok');

/** The executions of the subagents that it stopped in. */
export const innerExecutions = (execution: Execution): Execution[] =>
  stoppedSteps(execution).flatMap(({ subagent }) => subagent?.execution ?? []);

/** Not once `finally` has written, or while nobody knows whether a step was undone. */
export const canGoOn = (execution: Execution): boolean =>
  ![execution, ...innerExecutions(execution)]
    .flatMap(changedSteps)
    .some(({ address, step }) => step.undo === 'unknown' || (isInFinally(address) && effectOf(step) !== 'error'));

/** Whether its recipe has more than plain steps in a row, so that its ending must say what became of them. */
export const isRunbook = ({ recipe }: Execution): boolean =>
  Boolean(recipe && (recipe.finally || allSteps(recipe).some(({ kind, undo }) => kind !== 'call' || undo)));

/** The steps that failed while it went on, with those of its subagents. Nothing in `finally` is tolerated. */
export const toleratedIn = (execution: Execution): Tolerated[] =>
  [...begunSteps(execution.steps)].flatMap(({ step: { status, problem, checked, tolerated = [] }, address }) => {
    if (status !== 'done' || (problem === undefined && tolerated.length === 0)) return [];
    const label = labelOf(execution, address);
    const { until, assert } = outlineAt(execution.recipe, address) ?? {};
    const inner = tolerated.map((one) => ({ ...one, label: `${one.label}, in ${label}` }));
    return problem === undefined
      ? inner
      : [...inner, { label, problem, isCheck: Boolean(until ?? assert) && !checked }];
  });
