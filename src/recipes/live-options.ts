// The templates of `options_from`, and of an ask's `options`.

import { yieldIfBusy } from '../common/event-loop.ts';
import { isMapping } from '../common/json.ts';
import { WrittenNumber } from '../common/written-numbers.ts';
import { InputError } from '../config/errors.ts';
import type { OptionsFrom } from '../config/parameter.ts';
import type { Args } from '../session/events.ts';
import { runContext, valueContext } from './context.ts';
import { MAX_ITEMS } from './step-schema.ts';
import { renderFields, stringsIn } from './strings.ts';
import { toText } from './template/data.ts';
import { evaluate, evaluateAsWritten, namesIn, render } from './template/render.ts';
import type { AskStep, Parameter, Recipe, ResolvedRecipe, RunVariables } from './types.ts';

const MAX_OPTIONS = 20_000;
const MAX_LABEL_CHARS = 1000;

export type LiveParameter = Parameter & { options_from: OptionsFrom };

export interface Option {
  value: string;
  label: string;
}

/** The parameters of a recipe or of a custom tool, with their values. */
export type Given = Pick<ResolvedRecipe, 'parameters' | 'values' | 'dir'>;

export const isLive = (parameter: Parameter): parameter is LiveParameter => parameter.options_from !== undefined;

/** The names that each of its templates gets besides the parameters. */
export const OWN_NAMES = { args: [], items: ['data', 'text'], value: ['item'], label: ['item'] };

/** The keys of the parameters whose values decide a list. A server that the recipe starts with a value may list something else. */
export function keysReadBy(
  { options_from: from, key }: LiveParameter,
  { parameters, extensions = [] }: Pick<Recipe, 'parameters' | 'extensions'>,
): string[] {
  const namesOf = (data: unknown) => stringsIn(data).flatMap(({ text }) => [...namesIn(text).read]);
  const read = Object.entries(OWN_NAMES).flatMap(([field, own]: [string, string[]]) =>
    namesOf(from[field as keyof OptionsFrom]).filter((name) => !own.includes(name)),
  );
  read.push(...namesOf(extensions.map((one) => (one.type === 'custom' ? { ...one, tools: {} } : one))));
  const keys = parameters.map((one) => one.key);
  return keys.slice(0, keys.indexOf(key)).filter((one) => read.includes(one));
}

export const listArguments = ({ options_from: { args } }: LiveParameter, given: Given): Args =>
  renderFields('options_from', args, (text) => evaluate(text, valueContext(given)), ['args']);

/** Each value once, in the tool's order. Throws an InputError for a result that the templates do not fit. */
export async function optionsIn(
  { options_from: from }: LiveParameter,
  given: Given,
  result: { data: unknown; text: string },
): Promise<Option[]> {
  const context = valueContext(given);
  const items = listOf(evaluateAsWritten(from.items, { ...context, ...result }), MAX_OPTIONS);
  const options = new Map<string, Option>();
  for (const item of items) {
    await yieldIfBusy();
    const value = optionText(evaluateAsWritten(from.value, { ...context, item }));
    const label =
      from.label &&
      render(from.label, { ...context, item })
        .replace(/\s+/g, ' ')
        .trim();
    // A label is not cut here, since that could leave a part of a secret that nothing would recognise.
    if (value && !options.has(value))
      options.set(value, { value, label: label && label.length <= MAX_LABEL_CHARS ? label : value });
  }
  return [...options.values()];
}

/** An ask's parameters, each with a plain list. One that is optional is left out if it has nothing to choose from. */
export function askedParameters(
  resolved: ResolvedRecipe,
  step: AskStep,
  variables: RunVariables,
): Parameter[] | undefined {
  const context = runContext(resolved, variables);
  return step.parameters?.flatMap((parameter, index) => {
    const { options: written, default: preset, requirement } = parameter;
    if (typeof written !== 'string') return { ...parameter, options: written };
    function list(source: string): string[] {
      const texts = listOf(evaluateAsWritten(source, context), MAX_ITEMS).map(optionText).filter(Boolean);
      if (texts.length === 0 && requirement !== 'optional') throw new InputError('there is nothing to choose from.');
      return [...new Set(texts)];
    }
    const path = ['steps', step.id, 'parameters', index, 'options'];
    const options = renderFields(resolved.name, written as unknown, list, path) as string[];
    const isOffered = preset !== undefined && options.includes(preset);
    return options.length > 0 ? { ...parameter, options, default: isOffered ? preset : undefined } : [];
  });
}

function listOf(items: unknown, limit: number): unknown[] {
  if (!Array.isArray(items)) throw new InputError('this is not a list. For text, add | split("\\n") or | fromjson.');
  if (items.length > limit) throw new InputError(`its ${items.length} items are over the limit of ${limit}.`);
  return items;
}

function optionText(value: unknown): string {
  if (Array.isArray(value) || (isMapping(value) && !(value instanceof WrittenNumber)))
    throw new InputError('a choice must be a word or a number. Name one field of each item.');
  const text = toText(value).trim();
  if (/[\r\n\0]/.test(text)) throw new InputError('a choice must be one line.');
  return text;
}
