import type { ErrorObject } from 'ajv';
import { plural } from '../cards/text.ts';

const TYPES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  integer: 'a whole number',
  boolean: 'yes or no',
  array: 'a list',
  object: 'a JSON object',
  null: 'empty',
};
const BOUNDS: Record<string, string> = { '>=': 'at least', '<=': 'at most', '>': 'more than', '<': 'less than' };
const FORMATS: Record<string, string> = {
  email: 'an e-mail address',
  uri: 'a URL',
  date: 'a date, such as 2026-01-31',
  'date-time': 'a date and a time, such as 2026-01-31T09:00:00Z',
};

/** The property that a validator's finding is about, and the path inside it. */
export function pathOf({ instancePath, params }: ErrorObject): string[] {
  const path = instancePath
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  return [...path, params.missingProperty ?? params.additionalProperty ?? []].flat();
}

/** A parameter's pattern must match the whole value, so its schema has it in anchors that its author never wrote. */
function asWritten(pattern: string): string {
  const [, inner = pattern] = /^\^\(\?:(.*)\)\$$/s.exec(pattern) ?? [];
  try {
    RegExp(inner);
    return inner.replace(/\\(.)/gs, (whole, char) => (char === '/' ? char : whole));
  } catch {
    // The two brackets were no pair.
    return pattern;
  }
}

/** What follows the field's label, such as `must be at most 100`. */
export function inWords({ keyword, params, message }: ErrorObject): string {
  const most = keyword.startsWith('max') ? 'at most' : 'at least';
  switch (keyword) {
    case 'required':
      return 'is required';
    case 'additionalProperties':
      return 'is not a known field';
    case 'type':
      return `must be ${String(params.type)
        .split(',')
        .map((type) => TYPES[type])
        .join(' or ')}`;
    case 'minLength':
    case 'maxLength':
      return `must have ${most} ${plural(params.limit, 'character')}`;
    case 'minItems':
    case 'maxItems':
      return `must have ${most} ${plural(params.limit, 'item')}`;
    case 'format':
      return `must be ${FORMATS[params.format] ?? `a valid ${params.format}`}`;
    case 'pattern':
      return `must match the pattern ${asWritten(params.pattern)}`;
    case 'enum':
    case 'const':
      return 'must be one of its choices';
    default:
      return params.comparison
        ? `must be ${BOUNDS[params.comparison]} ${params.limit}`
        : `${message}`.replace('NOT', 'not');
  }
}
