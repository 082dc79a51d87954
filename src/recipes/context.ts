import { isNumber, toBoolean } from './parameter.ts';
import { UNSET } from './template/data.ts';
import { writtenNumber } from './template/numbers.ts';
import type { TemplateContext } from './template/render.ts';
import type { Parameter, ResolvedRecipe, RunVariables } from './types.ts';

/** The names that have a value only once a run has begun. */
export const RUN_NAMES = ['steps', 'requester', 'now'];

type RecipeWithValues = Pick<ResolvedRecipe, 'parameters' | 'values' | 'dir'>;

export function valueContext({ parameters, values, dir }: RecipeWithValues): TemplateContext {
  const entries = parameters.map((parameter) => {
    const text = Object.hasOwn(values, parameter.key) ? values[parameter.key] : undefined;
    return [parameter.key, text === undefined ? UNSET : typed(parameter, text)];
  });
  return { ...Object.fromEntries(entries), recipe_dir: dir };
}

export function runContext(
  resolved: RecipeWithValues,
  { steps, requester, now, locals }: RunVariables,
): TemplateContext {
  // Parameters come last, as a goose recipe is free to call one `now`.
  return { steps, requester: requester ?? UNSET, now: now ?? UNSET, ...valueContext(resolved), ...locals };
}

/** A default may be of the wrong type, and then stays text. */
function typed({ input_type }: Parameter, text: string): unknown {
  if (input_type === 'boolean') return toBoolean(text) ?? text;
  return input_type === 'number' && isNumber(text) ? writtenNumber(text) : text;
}
