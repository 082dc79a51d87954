// Models write "5" for 5, and null for an argument that they mean to leave out. Where that has one reading, it is taken.
import type { ErrorObject } from 'ajv';
import { findInexactNumber, isMapping, isTooDeep } from '../../common/json.ts';
import type { JsonSchema } from '../../common/json-schema.ts';
import type { Arguments } from '../types.ts';
import { checkValue } from './check.ts';

const MAX_CHANGES = 200;
/** JSON text may itself hold values that need reading. */
const MAX_ROUNDS = 3;

/** With no `value`, the key is left out. */
interface Change {
  path: string[];
  value?: unknown;
}

/**
 * Arguments that do not fit, changed as little as will make them, or nothing if no change does. `numbersAsText` says that
 * each number was written just as it prints, so that 1.0 does not become "1".
 */
export async function coerceArguments(
  schema: JsonSchema,
  args: Arguments,
  numbersAsText: boolean,
): Promise<Arguments | undefined> {
  const checkWith = (changes: Change[]) => checkValue(schema, applied(args, changes));
  let changes: Change[] = [];
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const more = changesFor(applied(args, changes), (await checkWith(changes)).errors, numbersAsText && round === 0);
    changes = [...changes, ...more];
    if (more.length === 0 || changes.length > MAX_CHANGES) break;
  }
  if (changes.length === 0 || changes.length > MAX_CHANGES || (await checkWith(changes)).problem) return undefined;

  // A branch of an `anyOf` may have asked for a change that another branch can do without.
  for (const change of changes.toReversed()) {
    const others = changes.filter((other) => other !== change);
    if (!(await checkWith(others)).problem) changes = others;
  }
  return applied(args, changes);
}

function changesFor(args: Arguments, errors: ErrorObject[], numbersAsText: boolean): Change[] {
  const wanted = new Map<string, string[]>();
  for (const { instancePath, keyword, params } of errors) {
    const allowed: unknown[] = params.allowedValues ?? (keyword === 'const' ? [params.allowedValue] : []);
    const types = keyword === 'type' ? String(params.type).split(',') : allowed.map(typeOf);
    if (instancePath) wanted.set(instancePath, [...new Set([...(wanted.get(instancePath) ?? []), ...types])]);
  }
  return [...wanted].flatMap(([pointer, types]): Change[] => {
    const path = pointer
      .split('/')
      .slice(1)
      .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
    const given = valueAt(args, path);
    if (given === null) return isMapping(valueAt(args, path.slice(0, -1))) ? [{ path }] : [];
    const value = otherReading(given, numbersAsText);
    const type = typeOf(value);
    const fits = types.includes(type) || (type === 'integer' && types.includes('number'));
    return value !== undefined && value !== null && fits ? [{ path, value }] : [];
  });
}

function otherReading(given: unknown, numbersAsText: boolean): unknown {
  if (typeof given !== 'string')
    return numbersAsText && (Number.isSafeInteger(given) || typeof given === 'boolean') ? String(given) : undefined;
  try {
    const value = findInexactNumber(given) ? undefined : JSON.parse(given);
    return typeof value === 'string' || isTooDeep(value) ? undefined : value;
  } catch {
    return undefined;
  }
}

const typeOf = (value: unknown) =>
  Array.isArray(value) ? 'array' : Number.isInteger(value) ? 'integer' : typeof value;

const valueAt = (root: unknown, path: string[]) =>
  path.reduce((at, key) => (Object.hasOwn(Object(at), key) ? (at as Arguments)[key] : undefined), root);

function applied(args: Arguments, changes: Change[]): Arguments {
  const copy = structuredClone(args);
  for (const { path, value } of changes) {
    const [holder, key] = [valueAt(copy, path.slice(0, -1)) as Arguments, path.at(-1) as string];
    if (typeof holder !== 'object' || !holder || !Object.hasOwn(holder, key)) continue;
    if (value === undefined) delete holder[key];
    else holder[key] = structuredClone(value);
  }
  return copy;
}
