import { isMapping } from '../common/json.ts';
import { didYouMean } from '../config/errors.ts';
import type { Path } from '../config/yaml.ts';
import type { KnownTool } from './catalog.ts';
import { match, OPERATORS } from './match.ts';

export type Problem = [Path, string];

const MAX_NAMED = 3;
const SCALARS: unknown[] = ['string', 'number', 'integer', 'boolean'];
/** A schema with one of these may take arguments that its `properties` do not list. */
const OPEN_ENDED = ['additionalProperties', 'patternProperties', 'allOf', 'anyOf', 'oneOf', '$ref'];

/** Checks a rule's `when` by itself, and then against the schema of each tool that the rule names. */
export function lintWhen(when: Record<string, unknown>, tools: KnownTool[]): Problem[] {
  const malformed = Object.entries(when).flatMap(([key, wanted]): Problem[] =>
    OPERATORS.includes(key) && key !== 'not'
      ? [[[key], `belongs under an argument, as in { NAME: { ${key}: ${JSON.stringify(wanted)} } }.`]]
      : checkForm(wanted, [key]),
  );
  if (malformed.length > 0) return malformed;

  // A glob may name dozens of tools that all lack the same thing.
  const shared = new Map<string, { problem: Problem; names: string[] }>();
  for (const { name, inputSchema } of tools) {
    for (const problem of checkFit(when, inputSchema, [])) {
      const key = JSON.stringify(problem);
      shared.set(key, { problem, names: [...(shared.get(key)?.names ?? []), name] });
    }
  }
  return [...shared.values()].map(({ problem: [path, text], names }) => {
    const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '';
    return [path, `in ${names.slice(0, MAX_NAMED).join(', ')}${more}, ${text}`];
  });
}

function checkForm(wanted: unknown, path: Path): Problem[] {
  const key = String(path.at(-1));
  if (key === 'present') return typeof wanted === 'boolean' ? [] : [[path, 'must be true or false.']];
  if (key !== 'not' && OPERATORS.includes(key)) return typeof wanted === 'number' ? [] : [[path, 'must be a number.']];
  if (typeof wanted !== 'object') return [];
  const parts: [PropertyKey, unknown][] = Array.isArray(wanted) ? [...wanted.entries()] : Object.entries(wanted ?? {});
  if (parts.length === 0) return [[path, 'is empty. Give a value, or { present: false }.']];
  return parts.flatMap(([part, inner]): Problem[] => {
    const operator = String(part).replace(/^\$/, '');
    if (operator !== part && OPERATORS.includes(operator)) return [[[...path, part], `write it as "${operator}".`]];
    return checkForm(inner, [...path, part]);
  });
}

function checkFit(wanted: unknown, schema: unknown, path: Path): Problem[] {
  if (!isMapping(schema)) return [];
  // A list argument is matched item by item.
  if (schema.type === 'array') return checkFit(wanted, schema.items, path);
  if (Array.isArray(wanted)) return wanted.flatMap((one, index) => checkFit(one, schema, [...path, index]));
  if (!isMapping(wanted)) return checkValue(wanted, schema, path);
  return Object.entries(wanted).flatMap(([key, inner]) => {
    if (key === 'not') return checkFit(inner, schema, [...path, key]);
    return OPERATORS.includes(key) ? [] : checkField(key, inner, schema, [...path, key]);
  });
}

function checkField(key: string, wanted: unknown, schema: unknown, path: Path): Problem[] {
  if (!isMapping(schema)) return [];
  if (schema.type === 'array') return checkField(key, wanted, schema.items, path);
  if (schema.enum || SCALARS.includes(schema.type)) {
    return [[path, `this is one value, and "${key}" is not an operator. Use ${OPERATORS.join(', ')}.`]];
  }
  const { properties } = schema;
  if (!isMapping(properties)) return [];
  const [head = '', ...rest] = Object.hasOwn(properties, key) ? [key] : key.split('.');
  if (Object.hasOwn(properties, head)) {
    const inner = properties[head];
    return rest.length > 0 ? checkField(rest.join('.'), wanted, inner, path) : checkFit(wanted, inner, path);
  }
  if (OPEN_ENDED.some((keyword) => schema[keyword])) return [];
  return [[path, `there is no argument "${head}".${didYouMean(head, Object.keys(properties))}`]];
}

function checkValue(wanted: unknown, { enum: choices, type }: Record<string, unknown>, path: Path): Problem[] {
  if (Array.isArray(choices) && choices.every((choice) => match(wanted, choice) === 'no')) {
    return [[path, `this is never ${JSON.stringify(wanted)}. It is one of ${choices.join(', ')}.`]];
  }
  if ((type === 'number' || type === 'integer') && typeof wanted !== 'number') {
    return [[path, `this is a number, and ${JSON.stringify(wanted)} is not. Write a bound as { gt: 10 }.`]];
  }
  return [];
}
