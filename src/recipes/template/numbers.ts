// A number that JavaScript would round stays in a template as its text. These functions keep its digits.
import { isInexactNumber } from '../../common/json.ts';

/** A number that prints as it was written, so that `1.50` does not become `1.5`. */
export function writtenNumber(text: string): unknown {
  if (isInexactNumber(text)) return text;
  const number = Number(text);
  return String(number) === text ? number : Object.assign(Object(number), { toString: () => text });
}

export const isNumeric = (value: unknown): boolean =>
  typeof value === 'number' || value instanceof Number || (typeof value === 'string' && isInexactNumber(value));

/** The value of a whole number, or of its text. The limit keeps the conversion quick. */
export const wholeNumber = (value: unknown): bigint | undefined =>
  typeof value !== 'boolean' && /^[+-]?\d{1,100}$/.test(String(value)) ? BigInt(String(value)) : undefined;

const OPERATORS = {
  Add: (a: number, b: number) => a + b,
  Sub: (a: number, b: number) => a - b,
  Mul: (a: number, b: number) => a * b,
  Mod: (a: number, b: number) => a % b,
};

/** Exact for whole numbers of any length. */
export function calculate(operator: keyof typeof OPERATORS, a: unknown, b: unknown): unknown {
  const [left, right] = [wholeNumber(a), wholeNumber(b)];
  const apply = OPERATORS[operator] as <T extends number | bigint>(a: T, b: T) => T;
  const isWhole = left !== undefined && right !== undefined && (operator !== 'Mod' || right !== 0n);
  return isWhole ? writtenNumber(String(apply(left, right))) : apply(Number(a), Number(b));
}
