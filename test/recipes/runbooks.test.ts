import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadRecipe } from '../../src/recipes/index.ts';
import { folderWith } from '../support/process.ts';

const load = (more) =>
  loadRecipe(join(folderWith({ 'go.yaml': { title: 'Go', description: 'Go.', ...more } }).dir, 'go.yaml'));
const call = { tool: 'ops__job' };
const nested = (depth) => (depth === 0 ? call : { steps: [nested(depth - 1)] });

test.each([
  [[{ title: 'Nothing' }], 'steps[0].tool: is missing'],
  [[{ ...call, wait: '5m' }], 'steps[0].wait: cannot be in one step with "tool"'],
  [[{ wait: 'soon' }], 'must be a time'],
  [[{ ...call, as: 'region' }], 'works only with "for_each"'],
  [[{ wait: '1m', undo: call }], 'works only with "tool"'],
  [[{ steps: [{ ...call, iff: 'x' }] }], 'steps[0].steps[0].iff: unknown key'],
  [[{ id: 'a', steps: [{ id: 'a', ...call }] }], 'steps[0].steps[0].id: "a" is used twice'],
  [[{ for_each: [1], steps: [{ for_each: [2], ...call }] }], '"item" names something else'],
  [[{ for_each: Array(1001).fill(0), ...call }], 'over the limit of 1000 items'],
  [[nested(6)], 'nested over the limit of 5'],
])('wrong step %# is refused, and named', (steps, message) => {
  expect(() => load({ steps })).toThrow(message);
});

test("a loop's item is known only inside it, and the ending only in finally", () => {
  const reads = (name) => ({ ...call, args: { value: `{{ ${name} }}` } });
  const steps = [{ for_each: [1], as: 'n', steps: [reads('n')] }, reads('n'), reads('ending'), reads('steps.step9.ok')];
  expect(() => load({ steps, finally: [reads('ending')] })).toThrow(/^.*steps\[1\].*\n.*steps\[2\].*\n.*steps\[3\].*$/);
});
