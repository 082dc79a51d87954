// Finding a step in a recipe and in its execution. The states of a list of steps stand in the order of that list.

import type { Execution, Frame, StepState } from './agents.ts';
import type { RecipeRef, StepAddress, StepKind, StepOutline } from './events.ts';
import { itemLabels, stepName, withItems } from './step-names.ts';

/** The ids of the block that holds a recipe's `finally`, and of what stands for the card of a whole recipe. No step can have them. */
export const FINALLY = '(finally)';
export const PLAN = '(plan)';

type Outlined<Step> = { steps: Step[]; finally?: Step[] };

/** From the keys that a step is written with. */
export function kindOf(
  step: { [Key in 'tool' | 'recipe' | 'for_each' | 'steps' | 'wait' | 'ask' | 'notify']?: unknown },
): StepKind {
  if (step.steps) return 'block';
  if (step.tool) return step.for_each === undefined ? 'call' : 'callLoop';
  if (step.recipe) return step.for_each === undefined ? 'recipe' : 'recipeLoop';
  if (step.wait) return 'wait';
  if (step.notify) return 'notify';
  return step.ask ? 'ask' : 'check';
}

const BLOCKS: StepKind[] = ['block', 'callLoop', 'recipe', 'recipeLoop'];

export const isBlock = ({ kind }: StepOutline): boolean => BLOCKS.includes(kind);

const loopBodies = new WeakMap<StepOutline, StepOutline[]>();

/** The steps of each iteration. A call or a `recipe` step with `for_each` is a block of just that step. */
export function bodyOf<Step extends StepOutline>(block: Step): Step[] {
  const steps = block.kind === 'recipe' ? block.called?.steps : (block.steps ?? loopBodies.get(block));
  if (steps) return steps as Step[];
  const ofLoop = { for_each: undefined, if: undefined, title: undefined, approve: undefined, max_failures: undefined };
  const body = [{ ...block, ...ofLoop, kind: block.tool ? 'call' : 'recipe' }];
  loopBodies.set(block, body as StepOutline[]);
  return body as Step[];
}

export const finallyBlock = <Step extends StepOutline>(recipe: Outlined<Step>): Step =>
  ({ kind: 'block', id: FINALLY, steps: recipe.finally ?? [] }) as StepOutline as Step;

/** Every step as it is written, at any depth, with those of `finally`. */
export function allSteps<Step extends StepOutline>({ steps, finally: last = [] }: Outlined<Step>): Step[] {
  return [...steps, ...last].flatMap((step) => [step, ...allSteps({ steps: (step.steps ?? []) as Step[] })]);
}

/** The same, with the steps of the recipes that those call. */
export const allStepsWithCalled = (recipe: Outlined<StepOutline>): StepOutline[] =>
  allSteps(recipe).flatMap((step) => [step, ...(step.called ? allStepsWithCalled(step.called) : [])]);

/** A list of calls would show neither its blocks nor the titles that its author wrote. */
export const isChecklist = (recipe: RecipeRef | undefined): boolean =>
  Boolean(recipe?.steps.some((step) => isBlock(step) || step.title));

export const idsOf = ({ step, within = [] }: StepAddress): string[] => [...within.map(([id]) => id), step];

export const isInFinally = (address: StepAddress): boolean => idsOf(address).includes(FINALLY);

export const inside = ({ step, within = [] }: StepAddress, index: number, inner: string): StepAddress => ({
  step: inner,
  within: [...within, [step, index]],
});

/** Whether `address` is that of `block`, or lies within it. With an `index`, it must lie within that iteration. */
export function isWithin(address: StepAddress, { step, within = [] }: StepAddress, index?: number): boolean {
  const path = [...(address.within ?? []), [address.step]];
  const [id, itsIndex] = path[within.length] ?? [];
  const hasSameStart = within.every(([block, at], depth) => path[depth]?.[0] === block && path[depth][1] === at);
  return hasSameStart && id === step && (index === undefined || itsIndex === index);
}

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
  let outline: Step | undefined;
  for (const id of idsOf(address)) {
    const own = (outline ? outline.called : recipe) as Outlined<Step> | undefined;
    if (id === FINALLY) outline = own && finallyBlock(own);
    else if (id === PLAN) outline = { kind: 'block', id, approve: 'together' } as StepOutline as Step;
    else outline = (outline ? bodyOf(outline) : recipe?.steps)?.find((step) => step.id === id);
    if (!outline) return undefined;
  }
  return outline;
}

/** What holds a step: the block around it or the execution, and the list of the step's iteration. */
function holderOf(execution: Execution, { within = [] }: StepAddress): { frame?: Frame; list?: StepState[] } {
  let holder: ReturnType<typeof holderOf> = { frame: execution, list: execution.steps };
  for (const [id, index] of within) {
    const block = stepIn(holder, id);
    holder = { frame: block, list: block?.block?.iterations[index] };
  }
  return holder;
}

const stepIn = ({ frame, list }: ReturnType<typeof holderOf>, id: string): StepState | undefined =>
  id === FINALLY ? frame?.finally : id === PLAN ? frame?.wholePlan : list?.find((step) => step.id === id);

export const stepAt = (execution: Execution, address: StepAddress): StepState | undefined =>
  stepIn(holderOf(execution, address), address.step);

export function addStep(execution: Execution, address: StepAddress, step: StepState): void {
  const { frame = {}, list } = holderOf(execution, address);
  if (step.id === FINALLY) frame.finally = step;
  else if (step.id === PLAN) frame.wholePlan = step;
  else list?.push(step);
}

/** The `recipe` steps around a step, outermost first. */
export const callersAround = ({ recipe }: Execution, address: StepAddress): StepAddress[] =>
  blocksAround(address).filter((block) => outlineAt(recipe, block)?.kind === 'recipe');

/** The `finally` or the plan of the recipe that `caller` runs, or without one, of the execution's own. */
export const partOf = (caller: StepAddress | undefined, part: typeof FINALLY | typeof PLAN): StepAddress =>
  caller ? inside(caller, 0, part) : { step: part };

/** Every step that has begun, at any depth, each block before its steps. A called recipe's `finally` is among them. */
export function* begunSteps(
  steps: StepState[],
  within: StepAddress['within'] = [],
): Generator<{ step: StepState; address: StepAddress }> {
  for (const step of steps) {
    yield { step, address: { step: step.id, within } };
    for (const [index, inner] of step.block?.iterations.entries() ?? [])
      yield* begunSteps(inner, [...within, [step.id, index]]);
    if (step.finally) yield* begunSteps([step.finally], [...within, [step.id, 0]]);
  }
}

/** The same, with those of the execution's own `finally`. */
export const everyBegunStep = ({ steps, finally: last }: Execution) => begunSteps(last ? [...steps, last] : steps);

export const isPast = (step: StepState | undefined): boolean => step?.status === 'done' || step?.status === 'skipped';

/** The first step of a list that the run has not got past. */
export const nextIn = <Step extends StepOutline>(steps: Step[], states: StepState[] = []): Step | undefined =>
  steps.find((_, index) => !isPast(states[index]));

/** The list of steps that `address` is in. */
export function siblingsAt(recipe: Outlined<StepOutline> | undefined, address: StepAddress): StepOutline[] {
  const parent = blocksAround(address).at(-1);
  const block = parent && outlineAt(recipe, parent);
  return block ? bodyOf(block) : (recipe?.steps ?? []);
}

/** The items of the loops around a step, outermost first, and the values that its templates can name. */
export function scopeAt(execution: Execution, address: StepAddress) {
  const items: unknown[] = [];
  let values: Record<string, unknown> = { ...execution.recipe?.values };
  for (const [depth, block] of blocksAround(address).entries()) {
    const [outline, step] = [outlineAt(execution.recipe, block), stepAt(execution, block)];
    if (outline?.kind === 'recipe') values = { ...step?.values };
    if (outline?.for_each === undefined) continue;
    items.push(step?.block?.items[address.within?.[depth]?.[1] ?? 0]);
    values = { ...values, [outline.as ?? 'item']: items.at(-1) };
  }
  return { items, values };
}

/** For people: what a step is called, and the items that it is for. */
export function labelParts(execution: Execution, address: StepAddress): { name: string; items: string[] } {
  const { recipe } = execution;
  const { items, values } = scopeAt(execution, address);
  const outline = outlineAt(recipe, address);
  const around = { siblings: siblingsAt(recipe, address), outerIds: idsOf(address).slice(0, -1), values };
  const name =
    address.step === PLAN
      ? 'the plan'
      : address.step === FINALLY
        ? 'finally'
        : (stepAt(execution, address)?.title ?? (outline ? stepName(outline, around) : address.step));
  return { name, items: itemLabels(items) };
}

export function labelOf(execution: Execution, address: StepAddress): string {
  const { name, items } = labelParts(execution, address);
  return withItems(name, items);
}
