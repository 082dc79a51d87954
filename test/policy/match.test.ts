import { expect, test } from 'vitest';
import { match } from '../../src/policy/match.ts';

test.each([
  ['namespace', 'nameſpace'],
  ['kind', '\u212aind'],
  ['id', 'İd'],
  ['id', 'ıd'],
  ['class', 'claẞ'],
  ['file', 'ﬁle'],
])('%s beside %s is doubt, at any depth', (key, other) => {
  const args = { [key]: 'staging', [other]: 'production' };
  expect(match({ [key]: 'staging' }, args)).toBe('unsure');
  expect(match({ [key]: { present: false } }, { [other]: 'production' })).toBe('unsure');
  expect(match({ [`spec.${key}`]: 'staging' }, { spec: args })).toBe('unsure');
});

test.each([
  [{ 'spec.env': 'staging', spec: { env: 'production' } }, 'unsure'],
  [{ 'ſpec.env': 'production', spec: { env: 'staging' } }, 'unsure'],
  [{ 'spec.env': 'staging', spec: { other: 1 } }, 'yes'],
  [{ spec: { env: 'staging' }, note: 1, Note: 2 }, 'yes'],
])('a dotted key in %j: %s', (args, fit) => expect(match({ 'spec.env': 'staging' }, args)).toBe(fit));

test.each(['ſtaging', 'stagıng', '"staging"', 'sta\\ging'])('the value %s may be staging', (env) => {
  expect(match({ env: 'staging' }, { env })).toBe('unsure');
});
