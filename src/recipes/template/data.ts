import { asReference, holdsSecret, referenceTo, splitAtReferences } from '../../common/secret-references.ts';
import { JsonNumber, stringifyAsWritten, WrittenNumber } from '../../common/written-numbers.ts';
import { InputError } from '../../config/errors.ts';
import { calculate, isNumeric, wholeNumber } from './numbers.ts';

/** The value of a name that exists but was given nothing: empty, false, and replaced by `default`. */
export const UNSET = Symbol('unset');

export const plain = (value: unknown): unknown => (value instanceof WrittenNumber ? value.toJSON() : value);

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof plain(value) === 'object' && value !== null && !Array.isArray(value);

/** A template sees only a reference to a secret, so whatever it worked out from that would be wrong. */
const refusedSecret = () =>
  new InputError(
    'it works on a secret, or on a result that holds one. A secret can only be passed on as it is, or put in a longer text.',
  );

/** For working on. Every filter and comparison that reads text takes it from here, and so refuses a secret. */
export function toText(value: unknown): string {
  if (value === undefined || value === null) return '';
  const text = Array.isArray(value) || isMapping(value) ? stringifyAsWritten(value) : String(value);
  if (holdsSecret(text)) throw refusedSecret();
  return text;
}

/** For passing on. A secret may stand in a text, but not in JSON, where its value would need escapes. */
export const printed = (value: unknown): string => (typeof value === 'string' ? value : toText(value));

/** For asking whether a value is there. That a secret parameter was given is no secret, and what a secret result has is one. */
export function testable<T>(value: T): T {
  if (asReference(value)?.path.length) throw refusedSecret();
  return value;
}

/** A result that repeats a secret among other words can still be checked for those. */
const wordsAround = (value: unknown): string[] | undefined =>
  typeof value === 'string' && holdsSecret(value) && !asReference(value)
    ? splitAtReferences(value).filter((part) => typeof part === 'string')
    : undefined;

export function toList(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return isMapping(value) ? Object.keys(value) : [...toText(value)];
}

/** As in Jinja, and unlike JavaScript, an empty list or mapping is false. */
export function isTrue(value: unknown): boolean {
  return Array.isArray(value) || isMapping(value) ? toList(value).length > 0 : Boolean(plain(testable(value)));
}

/** goose holds every value as text, so its recipes write `flag == "false"` and `count == "3"`. */
export function equals(a: unknown, b: unknown): boolean {
  // Python writes the count 3 as 3.0.
  const isCount = (one: unknown, text: unknown) =>
    one instanceof JsonNumber && Number.isSafeInteger(plain(one)) && text === String(plain(one));
  if (isCount(a, b) || isCount(b, a)) return true;
  const isText = typeof plain(a) === 'string' || typeof plain(b) === 'string';
  const textOf = (value: unknown) => toText(isText ? value : JSON.stringify(value ?? null));
  return wordsAround(a) ? a === textOf(b) : wordsAround(b) ? b === textOf(a) : textOf(a) === textOf(b);
}

/** What `<` is applied to. Text stays text, whatever the type says. */
export const comparable = (value: unknown) =>
  (isNumeric(value)
    ? (wholeNumber(value) ?? Number(value))
    : typeof value === 'string'
      ? toText(value)
      : value) as number;

export function compare(a: unknown, operator: string, b: unknown): boolean {
  if (operator.startsWith('=')) return equals(a, b);
  if (operator.startsWith('!')) return !equals(a, b);
  const [left, right] = [comparable(a), comparable(b)];
  if (operator.startsWith('<')) return operator === '<' ? left < right : left <= right;
  return operator === '>' ? left > right : left >= right;
}

export function contains(whole: unknown, part: unknown): boolean {
  if (Array.isArray(whole) || isMapping(whole)) return toList(whole).some((item) => equals(item, part));
  return (wordsAround(whole) ?? [toText(whole)]).some((text) => text.includes(toText(part)));
}

export function add(a: unknown, b: unknown): unknown {
  if (isNumeric(a) && isNumeric(b)) return calculate('Add', a, b);
  if (Array.isArray(a) && Array.isArray(b)) return [...a, ...b];
  // With a secret that is a number, it would be a sum.
  const mayBeSum = [a, b].every((one) => isNumeric(one) || asReference(one));
  return mayBeSum ? toText(a) + toText(b) : printed(a) + printed(b);
}

/** Only a value's own data is in reach, never a method or a prototype. */
export function member(holder: unknown, key: unknown): unknown {
  const [value, index] = [plain(holder), plain(key)];
  const secret = asReference(value);
  if (secret && !Array.isArray(index)) return referenceTo(secret, typeof index === 'number' ? index : toText(index));
  if (typeof value === 'string' && holdsSecret(value)) throw refusedSecret();
  if (Array.isArray(value) || typeof value === 'string') {
    if (typeof index === 'number') return value.at(index);
    if (Array.isArray(index)) return value.slice(index[0], index[1] ?? undefined);
  }
  const fields = Object(value ?? {}) as Record<string, unknown>;
  return Object.hasOwn(fields, toText(key)) ? fields[toText(key)] : undefined;
}
