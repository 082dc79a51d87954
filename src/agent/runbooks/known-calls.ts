// Which calls a block or a whole recipe will make, and where it will wait, as far as that can be known before it starts.

import { formatDuration, parseDuration } from '../../config/duration.ts';
import { InputError } from '../../config/errors.ts';
import type { Extension } from '../../config/extension.ts';
import {
  calledValues,
  filtersItems,
  isSecretStep,
  itemName,
  itemsOf,
  mapStrings,
  namesIn,
  type ResolvedRecipe,
  type RunVariables,
  resolveCalled,
  SECRET_FIELDS,
  type Step,
  secretToCome,
  stepRuns,
  stepText,
  stringsIn,
  windowOf,
} from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { Args, PlannedCall, PlannedWait, StepAddress, Tries } from '../../session/events.ts';
import { fixedArguments, holdsWrite } from '../../session/execution.ts';
import { itemLabels, stepName, withItems } from '../../session/step-names.ts';
import {
  addressKey,
  blocksAround,
  bodyOf,
  FINALLY,
  idsOf,
  inside,
  isBlock,
  isInFinally,
  isPast,
  PLAN,
  partOf,
  siblingsAt,
  stepAt,
} from '../../session/step-tree.ts';
import { timeOf } from '../../session/windows.ts';
import { itemsIn, shownItem } from './loop-items.ts';
import { calledAround, definitionAt, recipeIn } from './scope.ts';
import type { ReadStep } from './variables.ts';
import { MAX_ITERATIONS, readsOnly, variablesAt } from './variables.ts';

const MAX_PLANNED_CALLS = 5000;

export interface KnownCall extends StepAddress, Pick<Place, 'called' | 'isOptional' | 'at' | 'secrets'> {
  undo?: boolean;
  label: string;
  inLoop?: PlannedCall['inLoop'];
  tool: string;
  templates: Args;
  /** In place of `templates`, for a step that keeps the arguments of an earlier try. */
  fixed?: Args;
  /** The item of each loop around it. */
  locals: RunVariables['locals'];
  tries?: Tries;
  /** It cannot be sent before this time, since a block before it or around it waits for that. */
  earliest?: number;
}

export interface Known {
  calls: KnownCall[];
  waits: (PlannedWait & { isOptional?: boolean })[];
  unknownUndos: number;
}

interface Place {
  /** The recipes that it is in, besides the agent's own, outermost first. */
  called: ResolvedRecipe[];
  variables: RunVariables;
  /** What templates see of the secret steps before it that have not run. It grows as those are visited. */
  secrets: Record<string, unknown>;
  items: unknown[];
  /** The run may pass it by, or go on if it fails. */
  isOptional: boolean;
  /** The time of the block that it is in. */
  at?: number;
}

/** `root` is a block, or the plan of a whole recipe. Throws an InputError when there are too many. */
export function knownCalls(agent: Agent, root: StepAddress, read: ReadStep, configured: Extension[]): Known {
  const { execution } = agent;
  const known: Known = { calls: [], waits: [], unknownUndos: 0 };
  let iterations = 0;
  let earliest: number | undefined;

  const recipeOf = ({ called }: Place) => called.at(-1) ?? recipeIn(agent);

  function isKnown(templates: unknown, address: StepAddress, place: Place): boolean {
    const recipe = recipeOf(place);
    const waitsForEnding =
      isInFinally(address) && !place.variables.locals?.ending && !Object.hasOwn(recipe.values, 'ending');
    const readsEnding = () => stringsIn(templates).some(({ text }) => namesIn(text).read.has('ending'));
    return readsOnly(recipe, templates, place.variables.steps) && !(waitsForEnding && readsEnding());
  }

  /** A template that fails is left for its turn, unless its step is sure to come. */
  function ifKnown<T>(
    templates: unknown,
    address: StepAddress,
    place: Place,
    fill: () => T,
    mustHold = false,
  ): T | undefined {
    try {
      return isKnown(templates, address, place) ? fill() : undefined;
    } catch (error) {
      if (error instanceof InputError && !mustHold) return undefined;
      throw error;
    }
  }

  function visit(step: Step, address: StepAddress, outer: Place) {
    const { variables } = outer;
    const recipe = recipeOf(outer);
    const begun = stepAt(execution, address);
    const runs =
      begun?.block || filtersItems(step) || ifKnown(step.if, address, outer, () => stepRuns(recipe, step, variables));
    if (runs === false || begun?.status === 'skipped') return;
    const place = { ...outer, isOptional: outer.isOptional || !runs };
    const name = stepName(step, {
      siblings: siblingsAt(execution.recipe, address),
      outerIds: idsOf(address).slice(0, -1),
      values: { ...recipe.values, ...variables.locals },
    });
    const items = itemLabels(outer.items);
    const label = withItems(name, items);
    const inLoop = items.length > 0 ? { name, item: items.join(', ') } : undefined;
    if (step.kind === 'recipe') return visitCalled(step, address, place);
    if (isBlock(step)) return visitBlock(step, address, place, label);
    const hasRun = isPast(begun) || begun?.status === 'returned';
    if (step.wait && !hasRun)
      noteWait(
        name,
        ifKnown(step.wait, address, place, () => stepText(recipe, step, 'wait', variables)),
      );

    const { called, at, secrets } = place;
    const isOptional = place.isOptional || step.continue_on_error;
    const about = { ...address, label, inLoop, called, secrets, locals: variables.locals, isOptional, earliest };
    const fixed = begun && fixedArguments(begun);
    if (step.tool && !hasRun && (fixed || isKnown(butSecrets(step.args, place), address, place)))
      known.calls.push({ ...about, at, tool: step.tool, templates: step.args, fixed, tries: step.tries });
    if (!hasRun && isSecretStep(step, [...(recipe.extensions ?? []), ...configured]))
      place.secrets[step.id] = secretToCome({ from: step.id, step: addressKey(address) });
    if (!step.undo || isInFinally(address)) return;
    if (isKnown(butSecrets(step.undo.args, place), address, place))
      known.calls.push({ ...about, undo: true, tool: step.undo.tool, templates: step.undo.args });
    else known.unknownUndos++;
  }

  function visitBlock(step: Step, address: StepAddress, outer: Place, label: string) {
    const { variables } = outer;
    const recipe = recipeOf(outer);
    const begun = stepAt(execution, address);
    const window =
      step.at &&
      (begun?.window ?? ifKnown(step.at, address, outer, () => windowOf(recipe, step, variables), !outer.isOptional));
    // Votes bind to a time, so there can be none while that is not known.
    if (step.at && !window) return;
    if (window && !(begun && (isPast(begun) || holdsWrite(begun)))) {
      known.waits.push({ label, window, isOptional: outer.isOptional });
      earliest = Math.max(earliest ?? 0, window.from);
    }
    const place = window ? { ...outer, at: window.from } : outer;
    const all =
      (begun?.block && itemsIn(begun.block)) ??
      ifKnown([step.for_each, filtersItems(step) && step.if], address, place, () => itemsOf(recipe, step, variables));
    for (const [index, item] of (all ?? []).entries()) {
      // The iterations of outer loops are counted here too.
      if (++iterations > 2 * MAX_ITERATIONS)
        throw new InputError(`Its loops are over the limit of ${MAX_ITERATIONS} iterations together.`);
      const isLoop = step.for_each !== undefined;
      const { steps } = begun?.block?.iterations[index]
        ? variablesAt(agent, read, inside(address, index, ''))
        : variables;
      const locals = { ...variables.locals, ...(isLoop && { [itemName(step)]: item }) };
      const own = {
        ...place,
        variables: { ...variables, steps, locals },
        secrets: isLoop ? { ...place.secrets } : place.secrets,
        items: isLoop ? [...place.items, shownItem(item)] : place.items,
      };
      for (const inner of bodyOf(step)) visit(inner, inside(address, index, inner.id), own);
      if (known.calls.length > MAX_PLANNED_CALLS)
        throw new InputError(`Its plan is over the limit of ${MAX_PLANNED_CALLS} calls.`);
    }
  }

  function visitCalled(step: Step, address: StepAddress, place: Place) {
    const begun = stepAt(execution, address);
    const given = () =>
      begun?.values ?? calledValues(recipeOf(place), step, withSecrets(place.variables, place.secrets));
    const resolved = ifKnown(
      begun?.values ? [] : butSecrets(step.values, place),
      address,
      place,
      () => resolveCalled(step, given()),
      !place.isOptional,
    );
    if (!resolved) return;
    const variables = begun?.block
      ? variablesAt(agent, read, inside(address, 0, ''))
      : { ...place.variables, steps: {}, locals: {} };
    visitRecipe(address, { ...place, called: [...place.called, resolved], variables, secrets: {} });
  }

  function visitRecipe(caller: StepAddress | undefined, place: Place) {
    const { steps, finally: last = [] } = recipeOf(place);
    for (const step of steps) visit(step, caller ? inside(caller, 0, step.id) : { step: step.id }, place);
    for (const step of last) visit(step, inside(partOf(caller, FINALLY), 0, step.id), { ...place, at: undefined });
  }

  function noteWait(label: string, written: string | undefined) {
    const ms = parseDuration(written ?? '');
    const wait = { label, length: ms ? formatDuration(ms) : 'a time that is not known yet' };
    const same = known.waits.findLast(
      (one) => 'length' in one && one.label === wait.label && one.length === wait.length,
    );
    if (same && 'times' in same) same.times++;
    else known.waits.push({ ...wait, times: 1 });
  }

  const start: Place = {
    called: calledAround(agent, root),
    variables: variablesAt(agent, read, root),
    secrets: {},
    items: [],
    isOptional: false,
    at: timeOf(execution, root),
  };
  if (root.step === PLAN) visitRecipe(blocksAround(root).at(-1), start);
  else visit(definitionAt(agent, root), root, start);
  return known;
}

export const withSecrets = (variables: RunVariables, secrets: Place['secrets']): RunVariables => ({
  ...variables,
  steps: { ...(secrets as RunVariables['steps']), ...variables.steps },
});

const SECRET_READ = new RegExp(`\\bsteps\\.(\\w+)\\.(?:${SECRET_FIELDS.join('|')})\\b`, 'g');

/** Templates without what they read of secrets to come, since a card would show no more of those if it waited. */
const butSecrets = (templates: unknown, { secrets }: Place): unknown =>
  mapStrings(templates, (text) =>
    text.replace(SECRET_READ, (read, id) => (Object.hasOwn(secrets, id) ? 'None' : read)),
  );
