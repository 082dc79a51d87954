// What an execution has changed, and what of that can be undone.
import type { StepAddress } from './events.ts';
import { effectOf, stoppedSteps } from './execution.ts';
import type { Execution, StepState } from './state.ts';
import { allSteps, isInFinally, labelOf, outlineAt, stepAt } from './step-tree.ts';

const changedSteps = (execution: Execution) =>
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
const innerExecutions = (execution: Execution): Execution[] =>
  stoppedSteps(execution).flatMap(({ subagent }) => subagent?.execution ?? []);

/** Not once `finally` has written, or while nobody knows whether a step was undone. */
export const canGoOn = (execution: Execution): boolean =>
  ![execution, ...innerExecutions(execution)]
    .flatMap(changedSteps)
    .some(({ address, step }) => step.undo === 'unknown' || (isInFinally(address) && effectOf(step) !== 'error'));

/** What became of the runbooks of the subagents that it stopped in. */
export const describeInnerChanges = (execution: Execution): string[] =>
  innerExecutions(execution)
    .filter(isRunbook)
    .map((inner) => `In ${inner.recipe?.name}: ${describeChanges(inner).join(' ')}`);

/** Whether its recipe has more than plain steps in a row, so that its ending must say what became of them. */
export const isRunbook = ({ recipe }: Execution): boolean =>
  Boolean(recipe && (recipe.finally || allSteps(recipe).some(({ kind, undo }) => kind !== 'call' || undo)));

/** In sentences, for people and for the model. */
export function describeChanges(execution: Execution, succeeded = false, maxNamed = 12): string[] {
  const all = changedSteps(execution);
  function sentence(start: string, test: (step: StepState, address: StepAddress) => boolean): string[] {
    const found = all.filter(({ step, address }) => test(step, address));
    const names = found.slice(0, maxNamed).map(({ address }) => labelOf(execution, address));
    const more = found.length > maxNamed ? ` and ${found.length - maxNamed} more` : '';
    return names.length > 0 ? [`${start}: ${names.join(', ')}${more}.`] : [];
  }
  const isUnknown = (step: StepState) =>
    step.undo === 'unknown' || (step.undo !== 'ok' && effectOf(step) === 'unknown');
  const stands = (step: StepState) => effectOf(step) === 'ok' && step.undo !== 'ok' && !isUnknown(step);
  const lines = [
    ...sentence('Undone', ({ undo }) => undo === 'ok'),
    ...sentence(
      succeeded ? 'Changed' : 'Changed, and left in place',
      (step, address) => stands(step) && !isInFinally(address),
    ),
    ...sentence('Outcome unknown', isUnknown),
    ...sentence(
      'Failed, and not undone',
      (step, address) => effectOf(step) === 'error' && step.undo !== 'ok' && !isInFinally(address),
    ),
  ];
  const { closing, finally: last } = execution;
  const failedLast = last?.block?.turns[0]?.filter(({ problem }) => problem !== undefined) ?? [];
  return [
    ...(closing?.problem ? [closing.problem] : []),
    ...(lines.length > 0 ? lines : ['Its steps changed nothing.']),
    ...sentence('Finally', (step, address) => stands(step) && isInFinally(address)),
    ...failedLast.map(({ id, title = id, problem }) => `Finally, ${title} did not succeed. ${problem}`),
  ];
}
