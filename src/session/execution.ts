// Pure functions of an execution: which steps are at hand, and how it goes on after a failure.

import type { BlockState, Execution, Position, StepState } from './agents.ts';
import type { Args, Outcome, Person, RecipeRef, StepAddress, StepOutline, StoredResult } from './events.ts';
import { failedIteration, type Iteration } from './iterations.ts';
import {
  addressKey,
  allStepsWithCalled,
  begunSteps,
  bodyOf,
  FINALLY,
  inside,
  isPast,
  isWithin,
  labelOf,
  nextIn,
  outlineAt,
  PLAN,
  partOf,
  stepAt,
} from './step-tree.ts';

export type StepAction =
  | { kind: 'startStep' | 'judgeStep' | 'planBlock' | 'enterBlock'; address: StepAddress }
  | { kind: 'closeIteration'; address: Iteration };

/** A step that is at hand. It has no `state` until it has begun. */
export interface CurrentStep {
  address: StepAddress;
  state?: StepState;
}

/** One for each iteration that is under way. A plan that is open, or a block that waits for its time, stands for its steps, unless `pastPlans`. */
export function currentSteps(execution: Execution, pastPlans = false): CurrentStep[] {
  const { position, wholePlan } = execution;
  if (wholePlan && !isPast(wholePlan) && !pastPlans) return [{ address: { step: PLAN }, state: wholePlan }];
  return position.at === 'step' ? currentStepsIn(execution, { step: position.step }, pastPlans) : [];
}

function currentStepsIn(execution: Execution, root: StepAddress, pastPlans = false): CurrentStep[] {
  const [outline, state] = [outlineAt(execution.recipe, root), stepAt(execution, root)];
  if (!outline || !state?.block || state.status !== 'running') return [{ address: root, state }];
  if (!pastPlans && (needsPlan(outline, state) || state.polling)) return [{ address: root, state }];
  if (!pastPlans && state.wholePlan && !isPast(state.wholePlan))
    return [{ address: partOf(root, PLAN), state: state.wholePlan }];
  const { open, iterations } = state.block;
  // A called recipe whose steps are done.
  if (open.length === 0 && outline.called?.finally) return currentStepsIn(execution, partOf(root, FINALLY), pastPlans);
  return open.flatMap((index) => {
    const next = nextIn(bodyOf(outline), iterations[index]);
    return next ? currentStepsIn(execution, inside(root, index, next.id), pastPlans) : [];
  });
}

const needsPlan = (outline: StepOutline | undefined, state: StepState) => Boolean(outline?.approve && !state.plan);

/** The `recipe` steps that have begun and have a `finally`, inner ones first. */
export function callersWithFinally(execution: Execution): { step: StepState; address: StepAddress }[] {
  const { recipe } = execution;
  if (!recipe || !callsFinally(recipe)) return [];
  const hasFinally = ({ step, address }: { step: StepState; address: StepAddress }) =>
    step.values && step.block?.iterations[0]?.length && outlineAt(recipe, address)?.called?.finally?.length;
  return [...begunSteps(execution.steps)].filter(hasFinally).reverse();
}

export const callsFinally = (recipe: RecipeRef): boolean =>
  allStepsWithCalled(recipe).some(({ called }) => called?.finally?.length);

/** The steps at hand in each called recipe's `finally` that is under way. */
const inCalledFinally = (execution: Execution, isWanted: (address: StepAddress) => boolean): CurrentStep[] =>
  callersWithFinally(execution).flatMap(({ step, address }) =>
    step.finally && !isPast(step.finally) && isWanted(address)
      ? currentStepsIn(execution, partOf(address, FINALLY))
      : [],
  );

/** In the recipe's steps until it closes, and then in each `finally` that has begun. An iteration that has failed stands for its steps. */
export function stepsAtHand(execution: Execution): (CurrentStep | { failed: Iteration })[] {
  if (execution.closing?.phase === 'finally' && !isPast(execution.finally))
    return currentStepsIn(execution, { step: FINALLY });
  if (execution.closing) return inCalledFinally(execution, () => true);
  const failed = new Map<string, Iteration>();
  const going = currentSteps(execution).filter(({ address }) => {
    const iteration = failedIteration(execution, address);
    if (iteration) failed.set(`${addressKey(iteration)}/${iteration.index}`, iteration);
    return !iteration;
  });
  const closing = [...failed.values()].flatMap((iteration): ReturnType<typeof stepsAtHand> => {
    const cleaning = inCalledFinally(execution, (address) => isWithin(address, iteration, iteration.index));
    return cleaning.length > 0 ? cleaning : [{ failed: iteration }];
  });
  return [...going, ...closing];
}

/** What can be done now. */
export function stepActions(execution: Execution, now: number): StepAction[] {
  return stepsAtHand(execution).flatMap((one): StepAction[] => {
    if ('failed' in one) return [{ kind: 'closeIteration', address: one.failed }];
    const { address, state } = one;
    const { status, polling } = state ?? {};
    if (status === 'returned') return [{ kind: 'judgeStep', address }];
    if (state && status === 'running') {
      if (needsPlan(outlineAt(execution.recipe, address), state)) return [{ kind: 'planBlock', address }];
      return now < (polling?.until ?? 0) ? [] : [{ kind: 'enterBlock', address }];
    }
    // A pause that seems to begin in the future began while the clock was wrong.
    const isPausing = polling && now < polling.until && now > polling.since - 60_000;
    return status === 'calling' || isPausing || isPast(state) ? [] : [{ kind: 'startStep', address }];
  });
}

/** The steps that wait for a time: that of their block, of their next poll or try, or the end of their `wait`. */
export const pausedSteps = (execution: Execution): StepState[] =>
  stepsAtHand(execution).flatMap((one) =>
    'state' in one && one.state?.polling && !(one.state.block && one.state.status !== 'running') ? one.state : [],
  );

export function newExecution(seq: number, requesters: Person[], recipe?: RecipeRef): Execution {
  const position: Position = recipe ? positionAt(recipe.steps[0]) : { at: 'think' };
  return { seq, recipe, requesters, attempt: 1, position, steps: [], changes: [] };
}

export const positionAt = (step: StepOutline | undefined): Position =>
  step ? { at: 'step', step: step.id } : { at: 'prompt' };

/** Ends the iterations that are done, and begins as many as may run. Returns whether the whole block is done. */
function advanceIterations(outline: StepOutline, block: BlockState): boolean {
  function isOpen(index: number) {
    const failure = block.failed?.find((one) => one.index === index);
    return failure ? !failure.isClosed : nextIn(bodyOf(outline), block.iterations[index]) !== undefined;
  }
  block.open = block.open.filter(isOpen);
  for (; block.open.length < (outline.at_once ?? 1) && block.next < block.items.length; block.next++) {
    block.iterations[block.next] ??= [];
    if (isOpen(block.next)) block.open.push(block.next);
  }
  return block.open.length === 0;
}

/** The same for a block's step, which for a called recipe is done only after its `finally`. */
export const advanceBlock = (outline: StepOutline, step: StepState): boolean =>
  advanceIterations(outline, step.block as BlockState) &&
  (outline.kind !== 'recipe' || !outline.called?.finally?.length || isPast(step.finally));

/** Whether it has yet to get past its recipe's steps. */
export const isInSteps = ({ position }: Execution): boolean => position.at === 'step' || position.at === 'prompt';

/** Whether the last step that ran had a check, and passed it. */
export const endedOnCheck = ({ steps }: Pick<Execution, 'steps'>): boolean =>
  Boolean(steps.findLast(({ status }) => status !== 'skipped')?.checked);

/** The steps that it stopped at, with those that their subagents stopped at after them. */
export const stoppedSteps = (execution: Execution): StepState[] =>
  currentSteps(execution).flatMap(({ state }) =>
    state ? [state, ...(state.subagent ? stoppedSteps(state.subagent.execution) : [])] : [],
  );

/** What became of a step's call, also by a person's word. */
export const effectOf = ({ result, resolved }: StepState): Outcome | undefined =>
  resolved?.resolution === 'took_effect' ? 'ok' : result?.outcome;

/** The same for its target, which a later try that was never sent has left as the error before it did. */
export function effectOnTarget(step: StepState): Outcome | undefined {
  const effect = effectOf(step);
  return step.hasErred && (effect === 'not_run' || effect === 'denied') ? 'error' : effect;
}

/** Its outcome was unknown, and the repeat that someone asked for was never sent. So it may still have taken effect. */
export const isUnsettled = (step: StepState): boolean =>
  Boolean(step.repeated) && step.undo !== 'ok' && ['not_run', 'denied'].includes(effectOnTarget(step) ?? '');

export const isUnknownWrite = ({ call, result, resolved }: StepState) =>
  result?.outcome === 'unknown' && !call?.readOnly && !resolved;

/** The writes that it stopped at, while nobody has said whether they took effect, each with its name for people. */
export const doubtfulWrites = (execution: Execution): { step: StepState; label: string }[] =>
  currentSteps(execution).flatMap(({ address, state: step }) => {
    if (!step) return [];
    const inner = step.subagent ? doubtfulWrites(step.subagent.execution) : [];
    const label = () => labelOf(execution, address);
    const own = isUnknownWrite(step) ? [{ step, label: label() }] : [];
    return [...own, ...inner.map((one) => ({ ...one, label: `${one.label}, in ${label()}` }))];
  });

/** The one of those whose call has this id, or else the first. */
export const unknownWrite = (execution: Execution, call?: string): StepState | undefined =>
  doubtfulWrites(execution).find(({ step }) => !call || step.call?.id === call)?.step;

/** The arguments that a step must be called with again, where rendering them afresh would make it another call. */
export function fixedArguments({ call, resolved, repeated }: StepState): Args | undefined {
  return call && (call.edits.length > 0 || resolved || repeated) ? JSON.parse(call.input) : undefined;
}

/** Whether a write of the step stands, or may. */
export function holdsWrite(step: StepState): boolean {
  if (step.block)
    return (
      step.block.iterations.some((iteration) => iteration.some(holdsWrite)) ||
      Boolean(step.finally && holdsWrite(step.finally))
    );
  if (!step.isChange || step.undo === 'ok') return false;
  return step.inner ? step.inner.holdsWrite : effectOnTarget(step) !== 'error';
}

export const distinctPeople = (people: Person[]): Person[] => [
  ...new Map(people.map((person) => [person.id, person])).values(),
];

/** What a step returned. Where that never came, it is what a person has said of the step. */
export function resultOf({ result, resolved }: StepState): StoredResult {
  if (resolved?.resolution !== 'took_effect') return result ?? { text: '', data: null };
  return { text: `Its result never came. ${resolved.by.name} confirmed that it took effect.` };
}
