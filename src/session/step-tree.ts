// Finding a step in a recipe and in its execution. The states of a list of steps stand in the order of that list.

import { clipAtWord } from '../common/text.ts';
import type { Execution, StepState } from './agents.ts';
import type { RecipeRef, StepAddress, StepKind, StepOutline } from './events.ts';

/** The id of the block that holds a recipe's `finally`. No step can have it. */
export const FINALLY = '(finally)';

type Outlined<Step> = { steps: Step[]; finally?: Step[] };

/** From the keys that a step is written with. */
export function kindOf(step: { [Key in 'tool' | 'for_each' | 'steps' | 'wait' | 'ask']?: unknown }): StepKind {
  if (step.steps) return 'block';
  if (step.tool) return step.for_each === undefined ? 'call' : 'callLoop';
  if (step.wait) return 'wait';
  return step.ask ? 'ask' : 'check';
}

export const isBlock = ({ kind }: StepOutline): boolean => kind === 'block' || kind === 'callLoop';

/** The steps of each iteration. A call with `for_each` is a block of just that call. */
export function bodyOf<Step extends StepOutline>(block: Step): Step[] {
  const once = { kind: 'call', for_each: undefined, if: undefined, title: undefined, approve: undefined };
  return (block.steps as Step[] | undefined) ?? [{ ...block, ...once }];
}

export const finallyBlock = <Step extends StepOutline>(recipe: Outlined<Step>): Step =>
  ({ kind: 'block', id: FINALLY, steps: recipe.finally ?? [] }) as StepOutline as Step;

/** Every step as it is written, at any depth, with those of `finally`. */
export function allSteps<Step extends StepOutline>({ steps, finally: last = [] }: Outlined<Step>): Step[] {
  return [...steps, ...last].flatMap((step) => [step, ...allSteps({ steps: (step.steps ?? []) as Step[] })]);
}

/** Whether it is drawn as a checklist. */
export const hasBlock = (recipe: RecipeRef | undefined): boolean => Boolean(recipe?.steps.some(isBlock));

export const idsOf = ({ step, within = [] }: StepAddress): string[] => [...within.map(([id]) => id), step];

export const isInFinally = (address: StepAddress): boolean => idsOf(address)[0] === FINALLY;

export const inside = ({ step, within = [] }: StepAddress, turn: number, inner: string): StepAddress => ({
  step: inner,
  within: [...within, [step, turn]],
});

/** The blocks around a step, outermost first. */
export const blocksAround = ({ within = [] }: StepAddress): StepAddress[] =>
  within.map(([step], depth) => ({ step, within: within.slice(0, depth) }));

export const addressKey = ({ step, within = [] }: StepAddress): string => [...within.flat(), step].join('/');

/** The address alone, of an event or a plan's entry that has one. */
export const addressIn = ({ step, within }: StepAddress): StepAddress => ({ step, within });

export const planKey = (address: StepAddress, isUndo = false): string =>
  `${isUndo ? 'undo' : 'call'} ${addressKey(address)}`;

export function outlineAt<Step extends StepOutline>(
  recipe: Outlined<Step> | undefined,
  address: StepAddress,
): Step | undefined {
  const [first, ...rest] = idsOf(address);
  const root = recipe && (first === FINALLY ? finallyBlock(recipe) : recipe.steps.find(({ id }) => id === first));
  return rest.reduce((block, inner) => block && bodyOf(block).find(({ id }) => id === inner), root);
}

/** The states of the step's own list. */
export function siblingsOf(execution: Execution, { step, within = [] }: StepAddress): StepState[] | undefined {
  const root = (within[0]?.[0] ?? step) === FINALLY ? [execution.finally ?? []].flat() : execution.steps;
  return within.reduce<StepState[] | undefined>(
    (states, [block, turn]) => states?.find(({ id }) => id === block)?.block?.turns[turn],
    root,
  );
}

export const stepAt = (execution: Execution, address: StepAddress): StepState | undefined =>
  siblingsOf(execution, address)?.find(({ id }) => id === address.step);

/** Every step that has begun, at any depth, each block before its steps. */
export function* begunSteps(
  steps: StepState[],
  within: StepAddress['within'] = [],
): Generator<{ step: StepState; address: StepAddress }> {
  for (const step of steps) {
    yield { step, address: { step: step.id, within } };
    for (const [turn, inner] of step.block?.turns.entries() ?? [])
      yield* begunSteps(inner, [...within, [step.id, turn]]);
  }
}

/** The same, with those of `finally`. */
export const everyBegunStep = ({ steps, finally: last }: Execution) => begunSteps(last ? [...steps, last] : steps);

export const isPast = (step: StepState | undefined): boolean => step?.status === 'done' || step?.status === 'skipped';

/** The first step of a list that the run has not got past. */
export const nextIn = <Step extends StepOutline>(steps: Step[], states: StepState[] = []): Step | undefined =>
  steps.find((_, index) => !isPast(states[index]));

/** It is masked only later, so it is cut between words. */
export const itemLabel = (item: unknown): string =>
  clipAtWord(
    typeof item === 'object' && item ? Object.values(item).slice(0, 10).map(itemLabel).join(' ') : `${item}`,
    60,
  );

/** For people: its title or id, and the items that it is for. */
export function labelOf(execution: Execution, address: StepAddress): string {
  const items = blocksAround(address).flatMap((block, depth) => {
    const item = stepAt(execution, block)?.block?.items[address.within?.[depth]?.[1] ?? 0];
    return outlineAt(execution.recipe, block)?.for_each === undefined ? [] : itemLabel(item);
  });
  // A step with no id of its own is numbered, which tells people nothing.
  const tool =
    address.within?.length && /^(finally|.*_)\d+$/.test(address.step) && outlineAt(execution.recipe, address)?.tool;
  return `${stepAt(execution, address)?.title ?? (tool || address.step)}${items.length > 0 ? ` (${items.join(', ')})` : ''}`;
}
