// Pure functions of an execution: which steps are at hand, and how it goes on after a failure.

import type { Execution, Position, StepState } from './agents.ts';
import type { Args, Outcome, Person, RecipeRef, StepAddress, StepOutline, StoredResult } from './events.ts';
import { bodyOf, FINALLY, inside, isPast, labelOf, nextIn, outlineAt, stepAt } from './step-tree.ts';

export interface StepAction {
  kind: 'startStep' | 'judgeStep' | 'planBlock';
  address: StepAddress;
}

/** A step that is at hand. It has no `state` until it has begun. */
export interface CurrentStep {
  address: StepAddress;
  state?: StepState;
}

/** One for each turn that is under way. A block that has no plan yet stands for its steps, unless `pastPlans`. */
export function currentSteps(execution: Execution, root = rootOf(execution), pastPlans = false): CurrentStep[] {
  if (!root) return [];
  const [outline, state] = [outlineAt(execution.recipe, root), stepAt(execution, root)];
  if (!outline || !state?.block || state.status !== 'running' || (outline.approve && !state.plan && !pastPlans))
    return [{ address: root, state }];
  const { open, turns } = state.block;
  return open.flatMap((turn) => {
    const next = nextIn(bodyOf(outline), turns[turn]);
    return next ? currentSteps(execution, inside(root, turn, next.id), pastPlans) : [];
  });
}

const rootOf = ({ position }: Execution): StepAddress | undefined =>
  position.at === 'step' ? { step: position.step } : undefined;

/** In the recipe's steps until it closes, and then in its `finally`, once that has begun. */
function stepsAtHand(execution: Execution): CurrentStep[] {
  if (!execution.closing) return currentSteps(execution);
  return execution.closing.phase === 'finally' ? currentSteps(execution, { step: FINALLY }) : [];
}

/** What can be done now, in the recipe's steps or, once that has begun, in its `finally`. */
export function stepActions(execution: Execution, now: number): StepAction[] {
  return stepsAtHand(execution).flatMap(({ address, state }): StepAction[] => {
    const { status, polling } = state ?? {};
    if (status === 'returned' || status === 'running')
      return [{ kind: status === 'running' ? 'planBlock' : 'judgeStep', address }];
    // A pause that seems to begin in the future began while the clock was wrong.
    const isPausing = polling && now < polling.until && now > polling.since - 60_000;
    return status === 'calling' || isPausing || isPast(state) ? [] : [{ kind: 'startStep', address }];
  });
}

/** The steps that wait for the time of their next poll, or for their `wait` to pass. */
export const pausedSteps = (execution: Execution): StepState[] =>
  stepsAtHand(execution).flatMap(({ state }) => (state?.polling ? state : []));

export function newExecution(seq: number, requesters: Person[], recipe?: RecipeRef): Execution {
  const position: Position = recipe ? positionAt(recipe.steps[0]) : { at: 'think' };
  return { seq, recipe, requesters, attempt: 1, position, steps: [], changes: [] };
}

export const positionAt = (step: StepOutline | undefined): Position =>
  step ? { at: 'step', step: step.id } : { at: 'prompt' };

/** Ends the turns that are done, and begins as many as may run. Returns whether the whole block is done. */
export function advanceTurns(outline: StepOutline, block: NonNullable<StepState['block']>): boolean {
  const isOpen = (turn: number) => nextIn(bodyOf(outline), block.turns[turn]) !== undefined;
  block.open = block.open.filter(isOpen);
  for (; block.open.length < (outline.at_once ?? 1) && block.next < block.items.length; block.next++) {
    block.turns[block.next] ??= [];
    if (isOpen(block.next)) block.open.push(block.next);
  }
  return block.open.length === 0;
}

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

const isUnknownWrite = ({ call, result, resolved }: StepState) =>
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
  if (step.block) return step.block.turns.flat().some(holdsWrite);
  if (!step.isChange || step.undo === 'ok') return false;
  return step.inner ? step.inner.holdsWrite : effectOf(step) !== 'error';
}

/**
 * A failed execution, ready to go on: from the first step that was undone, or else from where it stopped. No write is
 * made again that took effect, or may have, unless it was undone. A plan's votes hold only `inSameRun`.
 */
export function resumed(failed: Execution, requesters: Person[], inSameRun = false): Execution {
  const everyone = distinctPeople([...failed.requesters, ...requesters]);
  const cleared = { predatesStop: undefined, closing: undefined, finally: undefined, queued: undefined };
  const execution = structuredClone({ ...failed, ...cleared, requesters: everyone });
  const undone = execution.changes
    .flatMap((address) => stepAt(execution, address) ?? [])
    .filter(({ undo }) => undo === 'ok');
  const from = undone.reduce((first, { seq = 0 }) => Math.min(first, seq), Infinity);

  function reopen(step: StepState, outline: StepOutline | undefined) {
    const wrote = effectOf(step) === 'ok' && step.call && !step.call.readOnly && step.inner?.holdsWrite !== false;
    if (step.block && (step.seq ?? 0) > from && !holdsWrite(step)) {
      // Its items may have come from what was undone.
      Object.assign(step, { status: 'pending', block: undefined, plan: undefined });
    } else if (step.block && outline) {
      for (const turn of step.block.turns)
        for (const [index, inner] of turn.entries()) reopen(inner, bodyOf(outline)[index]);
      Object.assign(step.block, { open: [], next: 0 });
      if (!advanceTurns(outline, step.block))
        Object.assign(step, { status: 'running', plan: inSameRun ? step.plan : undefined });
    } else if (step.undo === 'ok') {
      Object.assign(step, {
        status: 'pending',
        problem: undefined,
        result: undefined,
        resolved: undefined,
        isChange: undefined,
        fixedUndo: undefined,
        repeated: undefined,
        subagent: undefined,
      });
    } else if (!isPast(step) || ((step.seq ?? 0) > from && !wrote)) {
      // What its subagent read may have come from what was undone.
      if ((step.seq ?? 0) > from && !holdsWrite(step)) step.subagent = undefined;
      const isUnsure = isUnknownWrite(step) || (step.subagent && unknownWrite(step.subagent.execution));
      Object.assign(step, {
        status: wrote || isUnsure ? 'returned' : 'pending',
        polling: undefined,
        problem: undefined,
      });
    }
    step.undo = undefined;
  }

  const { recipe, steps, changes } = execution;
  for (const [index, step] of steps.entries()) reopen(step, recipe?.steps[index]);
  execution.changes = changes.filter((address) => stepAt(execution, address)?.isChange);
  if (execution.changes.length === 0) execution.firstWriteAt = undefined;
  if (recipe && undone.length > 0) execution.position = positionAt(nextIn(recipe.steps, steps));
  return execution;
}

export const distinctPeople = (people: Person[]): Person[] => [
  ...new Map(people.map((person) => [person.id, person])).values(),
];

/** What a step returned. Where that never came, it is what a person has said of the step. */
export function resultOf({ result, resolved }: StepState): StoredResult {
  if (resolved?.resolution !== 'took_effect') return result ?? { text: '', data: null };
  return { text: `Its result never came. ${resolved.by.name} confirmed that it took effect.` };
}
