import type { AskParameter } from '../config/parameter.ts';
import type { Path } from '../config/yaml.ts';
import { RUN_NAMES } from './context.ts';
import { hasBrokenExpression, lintParameters, type Problem, unquotedBraces } from './lint-parts.ts';
import { itemName } from './run.ts';
import { MAX_STEPS } from './step-schema.ts';
import { stringsIn } from './strings.ts';
import { isOneExpression } from './template/render.ts';
import type { Parameter, Recipe, Step } from './types.ts';

const MAX_DEPTH = 5;

export interface PlacedStep {
  step: Step;
  path: Path;
  /** The names that only this step and those beside it can read. */
  locals: string[];
}

/** Every step, at any depth, in the order that they are written. */
export function placeSteps(recipe: Pick<Recipe, 'steps' | 'finally'>): PlacedStep[] {
  const walk = (steps: Step[] = [], root: Path, outer: string[]): PlacedStep[] =>
    steps.flatMap((step, index) => {
      const locals = step.for_each === undefined ? outer : [...outer, itemName(step)];
      return [{ step, path: [...root, index], locals }, ...walk(step.steps, [...root, index, 'steps'], locals)];
    });
  return [...walk(recipe.steps, ['steps'], []), ...walk(recipe.finally, ['finally'], ['ending'])];
}

export function lintSteps(placed: PlacedStep[], parameters: string[]): { errors: Problem[]; warnings: Problem[] } {
  const errors: Problem[] = [];
  const warnings: Problem[] = [];
  const ids = placed.map(({ step }) => step.id);
  const inSteps = placed.filter(({ path }) => path[0] === 'steps');
  if (inSteps.length > MAX_STEPS) errors.push([['steps'], `over the limit of ${MAX_STEPS} at all depths. Use fewer.`]);
  for (const [index, { step, path, locals }] of placed.entries()) {
    const error = (field: string, message: string) => errors.push([[...path, field], message]);
    const { steps: _inner, ...own } = step;
    if (ids.indexOf(step.id) < index) error('id', `"${step.id}" is used twice. Rename one.`);
    if (step.steps && path.length > 2 * MAX_DEPTH)
      error('steps', `blocks are nested over the limit of ${MAX_DEPTH} deep.`);
    if (step.undo && path[0] === 'finally') error('undo', 'nothing in finally is undone. Remove it.');
    if (step.max_failures !== undefined && path[0] === 'finally')
      error('max_failures', 'finally goes on after every failure. Remove it.');
    const taken = [...RUN_NAMES, 'recipe_dir', ...parameters, ...locals.slice(0, -1)];
    if (step.for_each !== undefined && taken.includes(itemName(step)))
      error('as', `"${itemName(step)}" names something else here. Give the item another name with "as".`);
    for (const field of ['if', 'until', 'assert', 'for_each'] as const) {
      const source = step[field];
      if (typeof source !== 'string' || isOneExpression(source) || (source.startsWith('{%') && field !== 'for_each'))
        continue;
      error(
        field,
        `must be one expression, such as: ${field === 'for_each' ? 'steps.list.data.hosts' : 'steps.check.ok and env == "staging"'}.`,
      );
    }
    errors.push(...unquotedBraces(own, path));
    errors.push(...lintAsked(step.parameters ?? []).map(([at, text]): Problem => [[...path, ...at], text]));
    for (const { text, path: at } of stringsIn(own, path)) {
      if (hasBrokenExpression(text, [...RUN_NAMES, ...parameters, ...locals]))
        warnings.push([at, 'the braces hold no valid expression, so they are sent as text. Correct the expression.']);
    }
  }
  return { errors, warnings };
}

function lintAsked(parameters: AskParameter[]): Problem[] {
  const ofExpressions = parameters.flatMap(({ options, input_type }, index): Problem[] => {
    const at = ['parameters', index, 'options'];
    if (typeof options !== 'string') return [];
    if (input_type !== 'select') return [[at, 'works only with "input_type: select". Set that.']];
    return isOneExpression(options) ? [] : [[at, 'must be a list, or one expression such as: steps.list.data.hosts.']];
  });
  const withLists = parameters.map((one) => ({ ...one, options: one.options && [one.options].flat() }));
  return [...ofExpressions, ...lintParameters(withLists as Parameter[], []).errors];
}
