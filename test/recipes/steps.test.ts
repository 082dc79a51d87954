import { expect, test } from 'vitest';
import { checkStep, renderText, resolveRecipe, stepArguments, stepRuns } from '../../src/recipes/index.ts';
import { parameter, recipeOf, UNTRUSTED } from './support.ts';

const parameters = [
  parameter('count', { input_type: 'number', default: '2.0' }),
  parameter('force', { input_type: 'boolean', default: false }),
  parameter('version', { default: '1.10' }),
  parameter('note', { requirement: 'optional' }),
];

const scope = {
  steps: { state: { ok: true, text: '{{ 7*7 }}', data: { live: null, hosts: ['a', 'b'], errors: [] } } },
  requester: { id: 'slack:U1', name: 'Ada' },
  now: '2026-01-31T09:00:00Z',
};

const withStep = (step: object, prompt?: string) => {
  const steps = [
    { id: 'state', tool: 'ops__state' },
    { id: 'gone', tool: 'ops__go', if: 'force' },
    { id: 'go', tool: 'ops__go', ...step },
  ];
  return resolveRecipe(recipeOf({ parameters, prompt, steps }), {}, UNTRUSTED);
};

/** As the agent plans the last step. */
const planStep = (resolved, scope) =>
  stepRuns(resolved, resolved.steps[2], scope)
    ? { skip: false, args: stepArguments(resolved, resolved.steps[2], scope) }
    : { skip: true };

test('an argument that is one expression keeps its type', () => {
  const args = {
    typed: [
      '{{ count }}',
      '{{ force }}',
      '{{ version }}',
      '{{ steps.state.data.hosts }}',
      '{{ steps.state.data.live }}',
      3,
    ],
    nested: { text: '{{ count }} by {{ requester.name }} at {{ now }}', result: '{{ steps.state.text }}' },
    fallback: '{{ steps.skipped.text | default("none") }}',
    note: '{{ note }}',
  };
  expect(planStep(withStep({ args }), scope)).toStrictEqual({
    skip: false,
    args: {
      typed: [2, false, '1.10', ['a', 'b'], null, 3],
      nested: { text: '2.0 by Ada at 2026-01-31T09:00:00Z', result: '{{ 7*7 }}' },
      fallback: 'none',
    },
  });
});

test.each([
  ['steps.state.ok', false],
  ['{{ not force and count > 1 }}', false],
  ['force', true],
  [false, true],
  ['"false"', true],
  ['note', true],
  ['steps.state.data.errors', true],
  ['steps.other is defined and steps.other.ok', true],
  ['{% if force %}true{% endif %}', true],
])('if: %s', (condition, skip) => {
  expect(planStep(withStep({ if: condition }), scope).skip).toBe(skip);
});

test.each([
  [{ if: 'steps.state.ok and not froce' }, 'demo: steps.go.if: "froce" is undefined. Did you mean "force"?'],
  [{ if: 'steps.state.data.hots == 1' }, '"steps.state.data.hots" is undefined. Did you mean "hosts"?'],
  [{ args: { a: ['x {{ steps.gone.text }}'] } }, 'steps.go.args.a[0]: "steps.gone" is undefined'],
  [{ args: { a: '{{ steps.state.ok and constructor }}' } }, '"constructor" is undefined'],
])('%j fails the step', (step, message) => {
  const resolved = withStep(step);
  expect(() => planStep(resolved, scope)).toThrow(message);
});

test('until is judged before assert', () => {
  const resolved = withStep({
    until: 'steps.go.data.done',
    every: '5s',
    assert: 'steps.go.data.errors == 0',
    message: '{{ steps.go.data.errors }} errors',
  });
  const judge = (data: unknown) =>
    checkStep(resolved, resolved.steps[2], { steps: { go: { ok: true, text: '', data } } });
  expect(resolved.steps[2]?.poll).toEqual({ everyMs: 5000, timeoutMs: 600_000 });
  expect(judge(null)).toMatchObject({ kind: 'until', message: expect.stringContaining('is undefined') });
  expect(judge({ done: false })).toEqual({
    pass: false,
    kind: 'until',
    message: 'This does not hold: steps.go.data.done',
  });
  expect(judge({ done: true, errors: 2 })).toEqual({ pass: false, kind: 'assert', message: '2 errors' });
  expect(judge({ done: true, errors: 0 })).toEqual({ pass: true });
});

test('without an assert, the message is for until', () => {
  const resolved = withStep({ until: 'steps.go.data.left == 0', message: '{{ steps.go.data.left }} to go' });
  const verdict = checkStep(resolved, resolved.steps[2], { steps: { go: { ok: true, text: '', data: { left: 2 } } } });
  expect(verdict).toEqual({ pass: false, kind: 'until', message: '2 to go' });
});

test('the prompt sees results, as JSON where they are data', () => {
  expect(renderText(withStep({}, '{{ steps.state.data }}'), scope)).toEqual({
    prompt: '{"live":null,"hosts":["a","b"],"errors":[]}',
  });
  expect(renderText(withStep({}), scope)).toEqual({});
});
