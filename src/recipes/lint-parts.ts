// Checks that recipes and custom tools share.

import { messageOf } from '../config/errors.ts';
import type { Path } from '../config/yaml.ts';
import { lintOptionsFrom } from './lint-options.ts';
import { isLive } from './live-options.ts';
import { normalise, wholeMatch } from './parameter.ts';
import { isMapping } from './template/data.ts';
import { isSurelyForeign } from './template/foreign.ts';
import { scan } from './template/scan.ts';
import type { Parameter } from './types.ts';

export type Problem = [Path, string];

export function repeated<Key extends string>(list: string, key: Key, items: Record<Key, string>[]): Problem[] {
  return items.flatMap((item, index): Problem[] =>
    items.findIndex((other) => other[key] === item[key]) === index
      ? []
      : [[[list, index, key], `"${item[key]}" is used twice. Rename one.`]],
  );
}

export function lintParameters(parameters: Parameter[], builtIn: string[]): { errors: Problem[]; warnings: Problem[] } {
  const errors = repeated('parameters', 'key', parameters);
  const warnings: Problem[] = [];
  for (const [index, parameter] of parameters.entries()) {
    const at = (field: string) => ['parameters', index, field];
    const { key, input_type, requirement, options, pattern } = parameter;
    if (builtIn.includes(key)) errors.push([at('key'), `"${key}" is a built-in name. Choose another.`]);
    if (isLive(parameter)) {
      errors.push(...unquotedBraces(parameter.options_from.args, [...at('options_from'), 'args']));
      for (const [path, text] of lintOptionsFrom(parameter, parameters))
        errors.push([['parameters', index, ...path], text]);
    } else if (input_type === 'select' && !options?.length)
      errors.push([at('options'), 'a select needs options. List them.']);
    try {
      if (pattern !== undefined) wholeMatch(pattern);
    } catch (cause) {
      errors.push([at('pattern'), `${messageOf(cause)}. Correct it.`]);
      continue;
    }
    if (parameter.default === undefined) {
      if (requirement === 'optional' && input_type !== 'secret')
        warnings.push([at('key'), `"${key}" is optional with no default, so it may be empty. Add a default.`]);
    } else if (input_type === 'file' || input_type === 'secret') {
      errors.push([at('default'), `a ${input_type} parameter cannot have a default. Remove it.`]);
    } else if (parameter.default !== '') {
      const checked = normalise(parameter, parameter.default);
      // A goose recipe may have a default of the wrong type, and never has a datetime.
      if ('error' in checked) (input_type === 'datetime' ? errors : warnings).push([at('default'), checked.error]);
    }
  }
  return { errors, warnings };
}

/** YAML reads `{{ a }}` as a mapping whose one key is the mapping `{ a }`. */
export function unquotedBraces(data: unknown, path: Path): Problem[] {
  if (Array.isArray(data)) return data.flatMap((item, index) => unquotedBraces(item, [...path, index]));
  if (!isMapping(data)) return [];
  return Object.entries(data).flatMap(([key, value]): Problem[] =>
    value === null && key.startsWith('{')
      ? [[path, 'YAML reads bare {{ }} as a mapping. Put it in quotes.']]
      : unquotedBraces(value, [...path, key]),
  );
}

/** Whether braces open on one of `names`, and yet are read as plain text. */
export const hasBrokenExpression = (template: string, names: string[]): boolean =>
  scan(template).some(
    ({ kind, source }) =>
      kind === 'text' &&
      [...source.matchAll(/\{\{\s*(\w+)/g)].some(
        ({ 1: name = '', index }) => names.includes(name) && !isSurelyForeign(source, index),
      ),
  );
