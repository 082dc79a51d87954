import { calculate, isNumeric, wholeNumber } from './numbers.ts';

/** The value of a name that exists but was given nothing: empty, false, and replaced by `default`. */
export const UNSET = Symbol('unset');

export const plain = (value: unknown): unknown => (value instanceof Number ? value.valueOf() : value);

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof plain(value) === 'object' && value !== null && !Array.isArray(value);

export function toText(value: unknown): string {
  if (value === undefined || value === null) return '';
  return Array.isArray(value) || isMapping(value) ? JSON.stringify(value) : String(value);
}

export function toList(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return isMapping(value) ? Object.keys(value) : [...toText(value)];
}

/** As in Jinja, and unlike JavaScript, an empty list or mapping is false. */
export function isTrue(value: unknown): boolean {
  return Array.isArray(value) || isMapping(value) ? toList(value).length > 0 : Boolean(plain(value));
}

/** goose holds every value as text, so its recipes write `flag == "false"` and `count == "3"`. */
export function equals(a: unknown, b: unknown): boolean {
  if (typeof a === 'string' || typeof b === 'string') return toText(a) === toText(b);
  return JSON.stringify(a ?? null) === JSON.stringify(b ?? null);
}

/** What `<` is applied to. Text stays text, whatever the type says. */
export const comparable = (value: unknown) =>
  (isNumeric(value) ? (wholeNumber(value) ?? Number(value)) : value) as number;

export function compare(a: unknown, operator: string, b: unknown): boolean {
  if (operator.startsWith('=')) return equals(a, b);
  if (operator.startsWith('!')) return !equals(a, b);
  const [left, right] = [comparable(a), comparable(b)];
  if (operator.startsWith('<')) return operator === '<' ? left < right : left <= right;
  return operator === '>' ? left > right : left >= right;
}

export function contains(whole: unknown, part: unknown): boolean {
  if (Array.isArray(whole) || isMapping(whole)) return toList(whole).some((item) => equals(item, part));
  return toText(whole).includes(toText(part));
}

export function add(a: unknown, b: unknown): unknown {
  if (isNumeric(a) && isNumeric(b)) return calculate('Add', a, b);
  return Array.isArray(a) && Array.isArray(b) ? [...a, ...b] : toText(a) + toText(b);
}

/** Only a value's own data is in reach, never a method or a prototype. */
export function member(value: unknown, key: unknown): unknown {
  const index = plain(key);
  if (Array.isArray(value) || typeof value === 'string') {
    if (typeof index === 'number') return value.at(index);
    if (Array.isArray(index)) return value.slice(index[0], index[1] ?? undefined);
  }
  const fields = Object(plain(value) ?? {}) as Record<string, unknown>;
  return Object.hasOwn(fields, toText(key)) ? fields[toText(key)] : undefined;
}
