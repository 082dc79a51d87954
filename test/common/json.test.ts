import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findInexactNumber, isInexactNumber, parseJsonKeepingDigits } from '../../src/common/json.ts';

test.each([
  '9007199254740993',
  '-1917043659912705297',
  '1e999',
  '-1E+400',
  '1e-400',
  '0.1234567890123456789',
  '1.0000000000000000001',
])('%s would be changed', (text) => expect(isInexactNumber(text)).toBe(true));

test.each([
  '9007199254740992',
  '1700000000123000000',
  '1.50000000000000000000',
  '0.30000000000000004',
  '0e999',
  '1e300',
  '1.2.3.4.5.6.7.8.9',
  '',
])('%j would not', (text) => expect(isInexactNumber(text)).toBe(false));

test('digits in a string are no number', () => {
  const json = String.raw`{"a\\":"\"9007199254740993","b":9007199254740995}`;
  expect(findInexactNumber(json)).toBe('9007199254740995');
  expect(parseJsonKeepingDigits(json)).toEqual({ 'a\\': '"9007199254740993', b: '9007199254740995' });
});

test('what JavaScript wrote is read as it always is, and any whole number keeps its digits', () => {
  fc.assert(
    fc.property(fc.json(), fc.bigInt({ min: -(10n ** 20n), max: 10n ** 20n }), (json, whole) => {
      const [value, number] = parseJsonKeepingDigits(`[${json},${whole}]`);
      expect([value, `${number}`]).toEqual([JSON.parse(json), `${whole}`]);
    }),
  );
});
