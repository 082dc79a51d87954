// The iterations that a loop with `max_failures` has given up.

import type { Execution, StepState } from './agents.ts';
import type { StepAddress } from './events.ts';
import { blocksAround, isInFinally, outlineAt, stepAt } from './step-tree.ts';

export interface Iteration extends StepAddress {
  index: number;
}

const iterationsAround = (address: StepAddress): Iteration[] =>
  blocksAround(address).map((loop, depth) => ({ ...loop, index: address.within?.[depth]?.[1] ?? 0 }));

const failureOf = (execution: Execution, iteration: Iteration) =>
  stepAt(execution, iteration)?.block?.failed?.find(({ index }) => index === iteration.index);

/** The outermost iteration around a step that has failed. */
export const failedIteration = (execution: Execution, address: StepAddress): Iteration | undefined =>
  iterationsAround(address).find((iteration) => failureOf(execution, iteration));

/** The same, if it is still being cleaned up. */
export function closingIteration(execution: Execution, address: StepAddress): Iteration | undefined {
  const iteration = failedIteration(execution, address);
  return iteration && !failureOf(execution, iteration)?.isClosed ? iteration : undefined;
}

/** The iteration that would be given up if this step failed: that of the nearest loop that can take one more failure. */
export const iterationToGiveUp = (execution: Execution, address: StepAddress): Iteration | undefined =>
  iterationsAround(address).findLast(
    (loop) =>
      (stepAt(execution, loop)?.block?.failed?.length ?? 0) < (outlineAt(execution.recipe, loop)?.max_failures ?? 0),
  );

/** Whether a step may still begin or be judged. Once its run or its iteration has failed, only clean-up goes on. */
export const mayGoOn = (execution: Execution, address: StepAddress): boolean =>
  isInFinally(address) || (!execution.closing && !failedIteration(execution, address));

export const hasUndoneStep = ({ undo, block }: StepState): boolean =>
  undo === 'ok' ||
  Boolean(
    block?.iterations.some((iteration, index) => !isFailedIteration(block, index) && iteration.some(hasUndoneStep)),
  );

export const isFailedIteration = ({ failed }: NonNullable<StepState['block']>, index: number): boolean =>
  Boolean(failed?.some((one) => one.index === index));

/** A Retry leaves the failed iterations of a loop alone, if the loop came to its end and the rest of it stands. */
export const keepsItsFailures = (loop: StepState): boolean => loop.status === 'done' && !hasUndoneStep(loop);

export function staysFailed(execution: Execution, address: StepAddress): boolean {
  const iteration = failedIteration(execution, address);
  return Boolean(iteration && keepsItsFailures(stepAt(execution, iteration) as StepState));
}
