// Sums that keep every digit of a number that JavaScript would round.

import { isInexactNumber } from '../../common/json.ts';
import { WrittenNumber, wouldBeRespelt } from '../../common/written-numbers.ts';

/** A number that prints as it was written, so that `1.50` does not become `1.5`. */
export const writtenNumber = (text: string): unknown => (wouldBeRespelt(text) ? new WrittenNumber(text) : Number(text));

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
  Div: (a: number, b: number) => a / b,
  FloorDiv: (a: number, b: number) => Math.floor(a / b),
  Pow: (a: number, b: number) => a ** b,
};

type Operator = keyof typeof OPERATORS;

const MAX_EXPONENT = 1000n;

/** Exact for whole numbers of any length. Throws where a long number would have to be rounded first. */
export function calculate(operator: Operator, a: unknown, b: unknown): unknown {
  const [left, right] = [wholeNumber(a), wholeNumber(b)];
  const whole = left !== undefined && right !== undefined ? calculateWhole(operator, left, right) : undefined;
  if (whole !== undefined) return writtenNumber(String(whole));
  return OPERATORS[operator](exactNumber(a), exactNumber(b));
}

function calculateWhole(operator: Operator, a: bigint, b: bigint): bigint | undefined {
  switch (operator) {
    case 'Add':
      return a + b;
    case 'Sub':
      return a - b;
    case 'Mul':
      return a * b;
    case 'Pow':
      return b >= 0n && b <= MAX_EXPONENT ? a ** b : undefined;
    case 'Mod':
      return b ? a % b : undefined;
    case 'Div':
      return b && a % b === 0n ? a / b : undefined;
    case 'FloorDiv':
      return b ? a / b - BigInt(a % b !== 0n && a < 0n !== b < 0n) : undefined;
  }
}

function exactNumber(value: unknown): number {
  const text = String(value).trim();
  const isLong = Math.abs(Number(text)) > Number.MAX_SAFE_INTEGER && isInexactNumber(text);
  if (isLong) throw new Error(`${text.slice(0, 40)} is too long for that calculation to be exact.`);
  return Number(value);
}
