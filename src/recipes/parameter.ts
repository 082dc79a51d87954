import { TimeLimitError } from '../common/event-loop.ts';
import { boundedMatcher } from '../common/patterns.ts';
import { didYouMean } from '../config/errors.ts';
import { formatMoment, parseMoment, readMoment } from './moment.ts';
import type { Parameter } from './types.ts';

// Bounds the time that a careless pattern can take on text from chat.
const MAX_MATCHED_LENGTH = 1000;

export type Normalised = { value: string } | { error: string };

export const wholeMatch = (pattern: string): RegExp => new RegExp(`^(?:${new RegExp(pattern).source})$`);

export const isRequired = (parameter: Parameter): boolean =>
  parameter.requirement !== 'optional' && parameter.default === undefined;

/** Finds a parameter whatever the letter case, and with `-` for `_`. */
export function parameterNamed(parameters: Parameter[], typed: string): Parameter | undefined {
  const fold = (key: string) => key.toLowerCase().replaceAll('-', '_');
  return parameters.find(({ key }) => key === typed) ?? parameters.find(({ key }) => fold(key) === fold(typed));
}

export function toBoolean(text: string): boolean | undefined {
  if (/^(true|yes|y|on|1)$/i.test(text)) return true;
  return /^(false|no|n|off|0)$/i.test(text) ? false : undefined;
}

export const isNumber = (text: string): boolean =>
  /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text));

/** Checks text against a parameter's type and pattern, and gives the spelling that templates see. `timeZone` is that of whoever typed it. */
export function normalise(parameter: Parameter, text: string, timeZone?: string): Normalised {
  if (text.includes('\0')) return { error: 'must be text, with no NUL character.' };
  const typed = ofType(parameter, text, timeZone);
  const { pattern } = parameter;
  if ('error' in typed || pattern === undefined) return typed;
  if (typed.value.length > MAX_MATCHED_LENGTH) return { error: `must be at most ${MAX_MATCHED_LENGTH} characters.` };
  try {
    return boundedMatcher(wholeMatch(pattern)).test(typed.value)
      ? typed
      : { error: `must match the pattern ${pattern}` };
  } catch (error) {
    if (error instanceof TimeLimitError) return { error: error.message };
    throw error;
  }
}

function ofType({ input_type, options = [], options_from }: Parameter, text: string, timeZone?: string): Normalised {
  const word = text.trim();
  switch (input_type) {
    case 'number':
      return isNumber(word) ? { value: word } : { error: 'must be a number, such as 3 or 0.5.' };
    case 'boolean': {
      const flag = toBoolean(word);
      return flag === undefined ? { error: 'must be true or false.' } : { value: String(flag) };
    }
    case 'date': {
      const time = /^\d{4}-\d\d-\d\d$/.test(word) ? Date.parse(word) : Number.NaN;
      // Date.parse rolls 30 February over into March.
      const exists = !Number.isNaN(time) && new Date(time).toISOString().startsWith(word);
      return exists ? { value: word } : { error: 'must be a date as YYYY-MM-DD, such as 2026-01-31.' };
    }
    case 'datetime':
      return normaliseMoment(word, timeZone);
    case 'select': {
      // Its list is fetched as the run starts.
      if (options_from) return /^.+$/.test(word) ? { value: word } : { error: 'must be one of its choices.' };
      const fold = (option: string) => option.trim().normalize().toLowerCase();
      const value = options.find((option) => option === word) ?? options.find((option) => fold(option) === fold(word));
      return value === undefined
        ? { error: `must be one of ${options.join(', ')}.${didYouMean(word, options)}` }
        : { value };
    }
    default:
      return { value: text };
  }
}

export function normaliseMoment(text: string, timeZone?: string): Normalised {
  const read = readMoment(text, timeZone);
  return 'at' in read ? { value: formatMoment(read.at) } : read;
}

/** A default is used as it is written, but a time is always in UTC. */
export function defaultText({ input_type, default: text }: Parameter): string | undefined {
  const at = input_type === 'datetime' ? parseMoment(text ?? '') : undefined;
  return at === undefined ? text : formatMoment(at);
}

/** Whether the recipe's author could foresee this value: the default, a written option, a number or a boolean. */
export const isConstrained = (parameter: Parameter, value: string): boolean =>
  value === defaultText(parameter) ||
  (['select', 'number', 'boolean'].includes(parameter.input_type) && !parameter.options_from);
