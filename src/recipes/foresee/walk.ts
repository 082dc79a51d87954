// Walks a recipe's steps as a run would, and finds the templates that are bound to fail, so that no run dies of one
// between two writes. The same walk serves when a recipe is read and, knowing more, when it gets its values.
import { sharingOneLimit } from '../../common/event-loop.ts';
import type { Path } from '../../config/yaml.ts';
import { allSteps } from '../../session/step-tree.ts';
import type { Problem } from '../lint-parts.ts';
import { isRequired } from '../parameter.ts';
import { filtersItems, holds, itemName } from '../run.ts';
import { isSecretParameter, isSecretStep, secretStandIn } from '../secrets.ts';
import { stringsIn } from '../strings.ts';
import { readsIn } from '../template/reads.ts';
import { namesIn, type TemplateContext } from '../template/render.ts';
import type { Recipe, Step } from '../types.ts';
import { failingReads, type Scope, tryAhead, valueAhead, withSteps } from './scope.ts';
import {
  ANYTHING,
  mapping,
  resultsOf,
  type Shape,
  shapeOfParameter,
  shapeOfResult,
  TEXT,
  unreadable,
} from './shapes.ts';
import { faultIn } from './templates.ts';

/** Past this many steps in all, a loop is tried with its first item only, so that a start stays quick. */
const MAX_STEPS_TRIED = 200;

type Runbook = Pick<Recipe, 'parameters' | 'steps' | 'finally' | 'outputs' | 'prompt' | 'instructions' | 'extensions'>;

/** `mayBeSkipped`: an `if` around this place may keep a run away from it, whatever the steps return. */
type Place = Scope & { mayBeSkipped: boolean };

export interface Foreseen {
  errors: Problem[];
  warnings: Problem[];
  /** The calls that a run can come to, each with what it can read. */
  calls: { step: Step; path: Path; scope: Scope }[];
}

/** `known` holds the parameters whose values are known. Every template of the recipe must be valid. */
export const foresee = (recipe: Runbook, known: TemplateContext): Foreseen =>
  sharingOneLimit(() => walkRunbook(recipe, known));

function walkRunbook(recipe: Runbook, known: TemplateContext): Foreseen {
  const found: Foreseen = { errors: [], warnings: [], calls: [] };
  const seen = new Set<string>();
  let stepsTried = 0;

  function check(data: unknown, root: Path, field: string, place: Place) {
    for (const { text, path } of stringsIn(data, root).filter(({ text }) => field === 'at' || /\{[{%]/.test(text))) {
      const fault = faultIn(text, field, place);
      if (!fault) continue;
      // When `show` or `message` fails, its error is shown in its place and the run ends no differently.
      const isFatal = fault.isCertain && !place.mayBeSkipped && field !== 'show' && field !== 'message';
      const key = JSON.stringify([path, isFatal]);
      if (!seen.has(key)) (isFatal ? found.errors : found.warnings).push([path, fault.why]);
      seen.add(key);
    }
  }

  function checkFields(step: Step, path: Path, place: Place, ...fields: (keyof Step)[]) {
    for (const field of fields) check(step[field], [...path, field], field, place);
  }

  /** The place behind a step's `if`, or nothing when that is known to be false. */
  function passIf(step: Step, path: Path, place: Place): Place | undefined {
    if (step.if === undefined) return place;
    checkFields(step, path, place, 'if');
    const tried = tryAhead(step.if, place, holds);
    if (tried && 'value' in tried) return tried.value ? place : undefined;
    const readsParameter = recipe.parameters.some(({ key }) => namesIn(step.if as string).read.has(key));
    const asksWhatExists =
      failingReads(step.if, place).length > 0 ||
      readsIn(step.if).some(({ name, keys }) => name === 'steps' && !keys[0]);
    return { ...place, mayBeSkipped: place.mayBeSkipped || readsParameter || asksWhatExists };
  }

  function walk(steps: Step[], root: Path, start: Place) {
    let place = start;
    for (const [index, step] of steps.entries()) {
      const notYet = unreadable(`the step "${step.id}" has not ended at this point, so it has no result to read.`);
      walkStep(step, [...root, index], withSteps(place, [[step.id, notYet]]));
      place = withSteps(place, resultsOf([step]));
    }
  }

  function walkStep(step: Step, path: Path, before: Place) {
    const place = filtersItems(step) ? before : passIf(step, path, before);
    if (!place) return;
    checkFields(step, path, place, 'title', 'at', 'lock');
    if (step.for_each === undefined) return walkBody(step, path, place);
    check(step.for_each, [...path, 'for_each'], Array.isArray(step.for_each) ? 'item' : 'for_each', place);
    for (const [index, iteration] of iterationsOf(step, place).entries()) {
      if (index > 0 && stepsTried > MAX_STEPS_TRIED) break;
      stepsTried++;
      const inner = filtersItems(step) ? passIf(step, path, iteration) : iteration;
      if (inner) walkBody(step, path, inner);
    }
  }

  function walkBody(step: Step, path: Path, place: Place) {
    stepsTried++;
    if (step.steps) return walk(step.steps, [...path, 'steps'], place);
    checkFields(step, path, place, 'args', 'values', 'wait', 'ask');
    for (const [index, { options }] of (step.parameters ?? []).entries())
      if (typeof options === 'string') check(options, [...path, 'parameters', index, 'options'], 'for_each', place);
    check(step.notify, [...path, 'notify'], step.private ? 'private' : 'notify', place);
    if ((step.tool || step.recipe) && !place.mayBeSkipped) found.calls.push({ step, path, scope: place });
    const hasResult = step.tool || step.ask;
    const after = hasResult ? withSteps(place, [[step.id, shapeOfResult(step)]]) : place;
    checkFields(step, path, after, 'until', 'assert', 'message', 'show');
    check(step.undo?.args, [...path, 'undo', 'args'], 'undo', after);
  }

  const start: Place = { ...scopeAtStart(recipe, known), mayBeSkipped: false };
  const end = withSteps(start, resultsOf(recipe.steps));
  walk(recipe.steps, ['steps'], start);
  check(recipe.outputs, ['outputs'], 'outputs', end);
  // Without steps nothing has run when the prompt fails.
  if (recipe.steps.length > 0) check({ prompt: recipe.prompt, instructions: recipe.instructions }, [], 'prompt', end);
  walk(recipe.finally ?? [], ['finally'], { ...end, names: new Map([['ending', TEXT], ...end.names]) });
  return found;
}

function scopeAtStart(recipe: Runbook, known: TemplateContext): Scope {
  const names = new Map<string, Shape>([
    ['recipe_dir', TEXT],
    ['now', { kind: 'a time' }],
    ['requester', mapping(Object.entries({ id: TEXT, name: TEXT, email: TEXT }))],
    ...recipe.parameters.map((parameter) => [parameter.key, shapeOfParameter(parameter)] as const),
  ]);
  const notRun = (id: string) => unreadable(`the step "${id}" has not run yet at this point. Move it before this one.`);
  // One that is optional may be absent, which a condition can ask.
  const given = recipe.parameters.filter((one) => isSecretParameter(one) && isRequired(one));
  const standIns = Object.fromEntries(given.map(({ key }) => [key, secretStandIn(key)]));
  const secrets = allSteps(recipe).filter((step) => step.kind === 'call' && isSecretStep(step, recipe.extensions));
  return {
    names,
    known: { ...standIns, ...known },
    secrets: secrets.map(({ id }) => id),
    steps: new Map(allSteps(recipe).map(({ id }) => [id, notRun(id)])),
  };
}

/** One place for each item of a loop or, while those are not known, one for all. */
function iterationsOf(loop: Step, place: Place): Place[] {
  const name = itemName(loop);
  const inside = { ...place, names: new Map([...place.names, [name, ANYTHING]]) };
  const items = valueAhead(loop.for_each, place)?.value;
  return Array.isArray(items)
    ? items.map((item) => ({ ...inside, known: { ...place.known, [name]: item } }))
    : [inside];
}
