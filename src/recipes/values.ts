import { asReference } from '../common/secret-references.ts';
import { didYouMean, messageOf } from '../config/errors.ts';
import { expandHome, readText } from '../config/files.ts';
import { defaultText, isRequired, type Normalised, normalise, parameterNamed } from './parameter.ts';
import type { CheckedValues, Giver, Parameter, Recipe, Values } from './types.ts';
import { untrustedValueProblem } from './untrusted-values.ts';

/** Checks given values, and fills in defaults. Each error reads on from its key: `count: must be a number`. */
export function checkValues(recipe: Recipe, given: Values, { trusted, timeZone }: Giver): CheckedValues {
  return checkEach(recipe, given, () => trusted, timeZone);
}

export function checkEach(
  recipe: Recipe,
  given: Values,
  trusts: (key: string) => boolean,
  timeZone?: string,
): CheckedValues {
  const result: CheckedValues = { values: {}, missing: [], errors: {} };
  const texts = new Map<string, string>();
  const unknown: string[] = [];
  for (const [typed, text] of Object.entries(given)) {
    const parameter = parameterNamed(recipe.parameters, typed);
    if (parameter) texts.set(parameter.key, text);
    else unknown.push(typed);
  }

  // A spare key is harmless, as in goose. A misspelt one would let a default run in place of what was meant.
  const absent = recipe.parameters.map(({ key }) => key).filter((key) => !texts.has(key));
  for (const typed of unknown) {
    const hint = didYouMean(typed, absent);
    if (hint) result.errors[typed] = `no such parameter.${hint}`;
  }

  for (const parameter of recipe.parameters) {
    const { key } = parameter;
    const text = texts.get(key);
    if (text === undefined || text === parameter.default || isLeftBlank(parameter, text, trusts(key))) {
      const preset = defaultText(parameter);
      if (preset !== undefined) result.values[key] = preset;
      else if (isRequired(parameter)) result.missing.push(parameter);
      continue;
    }
    const checked =
      parameter.input_type === 'secret'
        ? checkSecret(text)
        : trusts(key)
          ? checkTrusted(parameter, text, timeZone)
          : checkUntrusted(recipe, parameter, text, timeZone);
    if ('error' in checked) result.errors[key] = checked.error;
    else result.values[key] = checked.value;
  }
  return result;
}

/** Blank means "not given", except where empty text may be meant: over a default, or from the operator. */
function isLeftBlank(parameter: Parameter, text: string, trusted: boolean): boolean {
  const mayBeEmpty = parameter.input_type === 'string' && (trusted || parameter.default !== undefined);
  return text.trim() === '' && !mayBeEmpty;
}

/** By now it has been stored, or is about to be. Typed words stay in a chat's history, and a file's in a repository. */
const checkSecret = (text: string): Normalised =>
  asReference(text)
    ? { value: text }
    : { error: 'is a secret, so it is taken only from a form or a secret step. Leave it out here.' };

function checkTrusted(parameter: Parameter, text: string, timeZone?: string): Normalised {
  try {
    return normalise(parameter, parameter.input_type === 'file' ? readText(expandHome(text)) : text, timeZone);
  } catch (error) {
    return { error: messageOf(error) };
  }
}

function checkUntrusted(recipe: Recipe, parameter: Parameter, text: string, timeZone?: string): Normalised {
  const checked = normalise(parameter, text, timeZone);
  const error = 'value' in checked && untrustedValueProblem(recipe, parameter, checked.value);
  return error ? { error } : checked;
}
