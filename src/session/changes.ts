// What an execution has changed, and what of that can be undone.

import type { Agent, Execution, InnerFacts, StepState, Tolerated } from './agents.ts';
import type { ModelsCall } from './calls.ts';
import type { StepAddress } from './events.ts';
import { callersWithFinally, effectOf, effectOnTarget, holdsWrite, stoppedSteps } from './execution.ts';
import { failedIteration, staysFailed } from './iterations.ts';
import { isReopened } from './retry.ts';
import type { State } from './state.ts';
import {
  allSteps,
  begunSteps,
  blocksAround,
  FINALLY,
  idsOf,
  isInFinally,
  isPast,
  labelOf,
  outlineAt,
  stepAt,
} from './step-tree.ts';

export const changedSteps = (execution: Execution) =>
  execution.changes.map((address) => ({ address, step: stepAt(execution, address) as StepState }));

/** Oldest first. */
export function undoableSteps(execution: Execution): StepAddress[] {
  return changedSteps(execution).flatMap(({ address, step }) => {
    const { undo } = outlineAt(execution.recipe, address) ?? {};
    const effect = effectOnTarget(step);
    const applies = effect === 'ok' || (undo?.on_error && (effect === 'error' || effect === 'unknown'));
    return undo && applies && step.undo !== 'ok' && !isInFinally(address) ? [address] : [];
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
  ![execution, ...innerExecutions(execution)].some((one) =>
    changedSteps(one).some(
      ({ address, step }) =>
        step.undo === 'unknown' || (effectOnTarget(step) !== 'error' && wouldCleanUpAgain(one, address)),
    ),
  );

/** Whether a step is of a `finally` whose recipe a Retry would go on with. */
function wouldCleanUpAgain(execution: Execution, address: StepAddress): boolean {
  const depth = idsOf(address).indexOf(FINALLY);
  const caller = blocksAround(address)[depth - 1];
  if (!caller) return depth === 0;
  return isReopened(stepAt(execution, caller) as StepState) && !staysFailed(execution, caller);
}

/** Whether its recipe has more than plain steps in a row, so that its ending must say what became of them. */
export const isRunbook = ({ recipe }: Execution): boolean =>
  Boolean(
    recipe && (recipe.finally || recipe.approve || allSteps(recipe).some(({ kind, undo }) => kind !== 'call' || undo)),
  );

function hasCheck({ recipe }: Execution, address: StepAddress): boolean {
  const { until, assert } = outlineAt(recipe, address) ?? {};
  return Boolean(until ?? assert);
}

/** The steps that failed while it went on, with those of its subagents. Nothing in `finally` is tolerated. */
export const toleratedIn = (execution: Execution): Tolerated[] =>
  [...begunSteps(execution.steps)].flatMap(({ step: { status, problem, checked, inner: facts }, address }) => {
    const { tolerated = [], failedCheck } = facts ?? {};
    if ((problem === undefined && tolerated.length === 0) || isInFinally(address)) return [];
    const isGivenUp = status === 'failed' && Boolean(failedIteration(execution, address));
    if (status !== 'done' && !isGivenUp) return [];
    const label = labelOf(execution, address);
    const inner = tolerated.map((one) => ({ ...one, label: `${one.label}, in ${label}` }));
    return problem === undefined
      ? inner
      : [
          ...inner,
          { label, problem, isCheck: Boolean(isGivenUp || failedCheck || (hasCheck(execution, address) && !checked)) },
        ];
  });

/** Whether a word on its unknown writes lets a closing run go on: nobody stopped it, and nothing else has failed. */
export const goesOnOnceResolved = (execution: Execution): boolean =>
  !execution.closing?.stopped &&
  !execution.finally &&
  !callersWithFinally(execution).some(
    ({ step, address }) => step.finally && !isPast(step) && !failedIteration(execution, address),
  ) &&
  canGoOn(execution) &&
  !stoppedSteps(execution).some(
    (step) =>
      !step.subagent &&
      step.result?.outcome !== 'unknown' &&
      (step.status === 'failed' || ['error', 'denied'].includes(effectOf(step) ?? '')),
  );

/** The arguments of a step that someone edited, or of such a call in its subagent. */
export const editedInput = ({ call, inner }: StepState): string | undefined =>
  call?.edits.length ? call.input : inner?.edited;

export function innerFactsOf({ calls }: State, { id, execution }: Agent): InnerFacts {
  const steps = [...begunSteps(execution.steps)].map(({ step }) => step);
  const byModel = Object.values(calls).filter((call): call is ModelsCall => call.kind === 'model' && call.agent === id);
  const { recipe } = execution;
  const hasStepWrite = changedSteps(execution).some(({ step }) => holdsWrite(step));
  return {
    holdsWrite: hasStepWrite || byModel.some(({ write }) => write),
    lock: recipe?.lock,
    edited: steps.map(editedInput).find(Boolean) ?? byModel.find(({ edits }) => edits.length > 0)?.input,
    failedCheck: [...begunSteps(execution.steps)].some(
      ({ step, address }) => step.status === 'failed' && hasCheck(execution, address),
    ),
    tolerated: toleratedIn(execution),
  };
}
