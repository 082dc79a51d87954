// Pure functions of an execution. Only `positionAfter` knows the order in which a recipe's steps come.
import type { Args, Person, RecipeRef, StepResult } from './events.ts';
import type { Execution, Position, StepState } from './state.ts';

export type Action =
  | { kind: 'callStep' | 'judgeStep'; step: string }
  | { kind: 'prompt' | 'think' | 'conclude' }
  /** For an open call, or for the time of the next poll. */
  | { kind: 'wait' };

/** What comes next. */
export function nextAction(execution: Execution, now: number): Action {
  const { position } = execution;
  if (position.at !== 'step') return { kind: position.at };
  const { status, polling } = currentStep(execution) ?? {};
  if (status === 'returned') return { kind: 'judgeStep', step: position.step };
  // A poll that seems to begin in the future began while the clock was wrong.
  const isPausing = polling && now < polling.until && now > polling.since - 60_000;
  if (status === 'calling' || isPausing) return { kind: 'wait' };
  return { kind: 'callStep', step: position.step };
}

export function newExecution(seq: number, requesters: Person[], recipe?: RecipeRef): Execution {
  const position: Position = recipe ? positionAt(recipe.steps[0]) : { at: 'think' };
  return { seq, recipe, requesters, attempt: 1, position, steps: [] };
}

export function positionAfter({ recipe, position }: Execution, step: string): Position {
  const index = recipe?.steps.findIndex(({ id }) => id === step) ?? -1;
  return index < 0 ? position : positionAt(recipe?.steps[index + 1]);
}

const positionAt = (step: { id: string } | undefined): Position =>
  step ? { at: 'step', step: step.id } : { at: 'prompt' };

/** The step that it is at, once that has begun. */
export const currentStep = ({ position, steps }: Execution): StepState | undefined =>
  position.at === 'step' ? steps.find(({ id }) => id === position.step) : undefined;

/** Whether it has yet to get past its recipe's steps. */
export const isInSteps = ({ position }: Execution): boolean => position.at === 'step' || position.at === 'prompt';

/** What templates read under `steps`. */
export const stepResults = ({ steps }: Execution): Record<string, StepResult> =>
  Object.fromEntries(steps.flatMap(({ id, result }) => (result ? [[id, result]] : [])));

/** Whether the last step that ran had a check, and passed it. */
export const endedOnCheck = ({ steps }: Execution): boolean =>
  Boolean(steps.findLast(({ status }) => status !== 'skipped')?.checked);

/** The step that it stopped at or, if that step's subagent stopped at one of its own, that one. */
export function innermostStep(execution: Execution): StepState | undefined {
  const step = currentStep(execution);
  return (step?.subagent && innermostStep(step.subagent.execution)) || step;
}

/** The write that it stopped at, while nobody has said whether that took effect. */
export function unknownWrite(execution: Execution): StepState | undefined {
  const step = innermostStep(execution);
  return step?.call?.result?.outcome === 'unknown' && !step.call.readOnly && !step.resolved ? step : undefined;
}

/** The arguments that a step must be called with again, where rendering them afresh would make it another call. */
export function fixedArguments({ call, resolved, repeated, subagent }: StepState): Args | undefined {
  return call && (call.edits.length > 0 || resolved || repeated || subagent) ? JSON.parse(call.input) : undefined;
}

/** A failed execution, ready to go on. No write is made again that took effect, or may have. */
export function resumed(failed: Execution, requesters: Person[]): Execution {
  const current = currentStep(failed);
  const reopen = (step: StepState): StepState => {
    const { call, resolved } = step;
    const tookEffect = resolved?.resolution === 'took_effect' || (call?.result?.outcome === 'ok' && !call.readOnly);
    return { ...step, polling: undefined, status: tookEffect || unknownWrite(failed) ? 'returned' : 'pending' };
  };
  const steps = failed.steps.map((step) => (step === current ? reopen(step) : step));
  const everyone = distinctPeople([...failed.requesters, ...requesters]);
  return structuredClone({ ...failed, steps, requesters: everyone, predatesStop: undefined });
}

export const distinctPeople = (people: Person[]): Person[] => [
  ...new Map(people.map((person) => [person.id, person])).values(),
];
