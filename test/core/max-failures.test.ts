import { expect, test } from 'vitest';
import { MINUTE } from '../support/clock.ts';
import { until } from '../support/process.ts';
import { parameter } from '../support/scenario.ts';
import { ASKS_TWO, BROKEN, set, startTargets } from '../support/targets.ts';

const BODY = [
  { id: 'drain', ...set('{{ item }}', 'drained'), undo: set('{{ item }}', 'up') },
  { id: 'boot', ...set('{{ item }}', 'booted') },
];
const loop = (more) => ({ id: 'all', for_each: ['a', 'b', 'c', 'd'], max_failures: 2, steps: BODY, ...more });
const broken = (...keys) => Object.fromEntries(keys.map((key) => [key, BROKEN]));
const standing = (world) => Object.fromEntries(world);

test.each([1, 3])(
  'with %i at once, failed iterations are undone by themselves, and named with their errors',
  async (at_once) => {
    const recipe = {
      approve: 'together',
      steps: [loop({ at_once }), { assert: 'true' }],
      outputs: { failed: '{{ steps.all.failed | join(" ") }}' },
    };
    const { t, thread, press, world } = await startTargets(recipe, {
      rules: ASKS_TWO,
      faults: broken('a=booted', 'c=booted'),
    });
    await press('Approve', 'sre1', 'sre2');
    expect((await t.ending()).ending).toBe('finished');
    expect(standing(world)).toEqual({ a: 'up', b: 'booted', c: 'up', d: 'booted' });
    expect(thread.texts().at(-1)).toMatch(
      /boot \(a\): It broke.\nboot \(c\): It broke.\nUndone: drain \(a\), drain \(c\).*failed: a c/s,
    );
  },
);

test('one failure more fails the run and undoes the rest, and a Retry tries them all again', async () => {
  const { t, press, faults, world } = await startTargets(
    { steps: [loop({ max_failures: 1 })] },
    { faults: broken('a=booted', 'c=booted') },
  );
  expect([(await t.ending()).ending, standing(world)]).toEqual(['failed', { a: 'up', b: 'up', c: 'up' }]);
  for (const key of Object.keys(faults)) delete faults[key];
  await press('Retry');
  expect(standing(world)).toMatchObject({ a: 'booted', c: 'booted', d: 'booted' });
});

test('a Retry of a later step leaves the loop as it ended', async () => {
  const body = [{ ...BODY[0], if: 'item == "a"' }, BODY[1]];
  const { t, press, faults, writes } = await startTargets(
    { steps: [loop({ steps: body }), set('z', '1')] },
    { faults: broken('a=booted', 'z=1') },
  );
  await t.idle();
  const before = writes().length;
  delete faults['z=1'];
  await press('Retry');
  expect([(await t.ending()).ending, writes().slice(before)]).toEqual(['finished', ['z=1']]);
});

test('a failed check and a template that cannot be filled are tolerated', async () => {
  const steps = [
    BODY[0],
    { id: 'look', tool: 'ops__get', args: { name: '{{ item }}' } },
    { assert: 'item != "a" or steps.look.text == "x"' },
    { if: 'item == "b"', ...set('b', '{{ steps.look.data.no }}') },
  ];
  const { t, world } = await startTargets({ steps: [loop({ steps })] });
  expect([(await t.ending()).ending, standing(world)]).toEqual([
    'finished',
    { a: 'up', b: 'up', c: 'drained', d: 'drained' },
  ]);
});

test('a denial stops the loop', async () => {
  const rules = [{ tool: 'ops__set', when: { name: 'b', value: 'booted' }, deny: true }];
  const { t, world } = await startTargets({ steps: [loop()] }, { rules });
  expect([(await t.ending()).ending, standing(world)]).toEqual(['denied', { a: 'up', b: 'up' }]);
});

test('an unknown outcome stops the loop, and nothing is undone unasked', async () => {
  const { t, thread, world } = await startTargets({ steps: [loop()] }, { faults: { 'b=booted': 'hangs' } });
  await expect.poll(() => t.ops.held).toHaveLength(1);
  await t.restart();
  await thread.card('Leave as is');
  expect(standing(world)).toEqual({ a: 'booted', b: 'drained' });
});

test.each([
  ['an unknown outcome', { faults: { 'a=booted': 'hangs' } }],
  ['a denial', { rules: [{ tool: 'ops__set', when: { name: 'a', value: 'booted' }, deny: true }] }],
  ['an undo that fails', { faults: broken('a=booted', 'a=up') }],
])('after %s in a subagent, no other item goes on while that one cleans up', async (cause, options) => {
  const host = {
    parameters: [parameter('item')],
    steps: [{ if: 'item == "b"', wait: '5m' }, ...BODY],
    finally: [{ wait: '30m' }],
  };
  const args = { source: 'host', parameters: { item: '{{ item }}' } };
  const all = loop({ steps: undefined, for_each: ['a', 'b'], at_once: 2, tool: 'delegate', args });
  const recipe = { sub_recipes: [{ name: 'host', path: 'host.yaml' }], steps: [all] };
  const { t, writes } = await startTargets(recipe, { recipes: { host }, ...options });
  if (cause === 'an unknown outcome') await until(() => t.ops.held[0]).then(t.restart);
  await t.skip(5 * MINUTE);
  await t.skip(MINUTE);
  expect([writes()[0], writes().filter((write) => write.startsWith('b'))]).toEqual(['a=drained', []]);
});

test('an undo that fails stops the loop, is not sent again unasked, and needs attention', async () => {
  const { t, press, faults, world, writes } = await startTargets(
    { steps: [loop()] },
    { faults: broken('b=booted', 'b=up') },
  );
  expect(await t.ending()).toMatchObject({
    ending: 'needs_attention',
    reason: expect.stringContaining('an undo did not succeed'),
  });
  expect(writes().slice(2)).toEqual(['b=drained', 'b=booted', 'b=up']);
  delete faults['b=up'];
  await press('Try clean-up again');
  expect(standing(world)).toEqual({ a: 'up', b: 'up' });
});

test("an undo that must ask stops the loop, and does not overwrite someone else's change", async () => {
  const steps = [BODY[0], { wait: '5m' }, { assert: 'item != "a"' }];
  const { t, thread, world } = await startTargets(
    { steps: [loop({ steps })] },
    { previews: { ops__set: { tool: 'ops__diff' } } },
  );
  await t.idle();
  world.set('a', 'hotfix');
  await t.skip(5 * MINUTE);
  expect((await thread.card('Approve')).shown).toContain('another person has changed its target');
  expect(standing(world)).toEqual({ a: 'hotfix' });
});

test('a loop that has stopped at its first failure does not say that the run went on', async () => {
  const { t, thread } = await startTargets({ steps: [loop()] }, { faults: broken('a=booted', 'a=up') });
  await t.idle();
  expect(thread.texts().at(-1)).toMatch(/The loop stopped.*\n1 step failed\.\n/s);
});

test('a called recipe that fails is undone and runs its finally, under its lock, while the others go on', async () => {
  const body = JSON.parse(JSON.stringify(BODY).replaceAll('item', 'name'));
  const host = {
    parameters: [parameter('name')],
    lock: 'host-{{ name }}',
    steps: body,
    finally: [set('{{ name }}-end', '{{ ending }}')],
  };
  const steps = [
    loop({ steps: undefined, for_each: ['a', 'b'], at_once: 2, recipe: 'host', values: { name: '{{ item }}' } }),
  ];
  const { t, world, writes } = await startTargets({ steps }, { recipes: { host }, faults: broken('a=booted') });
  expect((await t.ending()).ending).toBe('finished');
  expect(standing(world)).toEqual({ a: 'up', 'a-end': 'failed', b: 'booted', 'b-end': 'finished' });
  expect(writes().filter((one) => one.startsWith('a'))).toEqual(['a=drained', 'a=booted', 'a=up', 'a-end=failed']);
});

test('the nearest loop with room takes the failure', async () => {
  const inner = {
    for_each: ['1', '2'],
    as: 'n',
    max_failures: 1,
    steps: [
      { ...set('{{ item }}{{ n }}', 'new'), undo: set('{{ item }}{{ n }}', 'old') },
      set('{{ item }}{{ n }}', 'ok'),
    ],
  };
  const recipe = { steps: [loop({ for_each: ['a', 'b'], steps: [BODY[0], inner] })] };
  const { t, world } = await startTargets(recipe, { faults: broken('a1=ok', 'a2=ok', 'b1=ok') });
  expect((await t.ending()).ending).toBe('finished');
  expect(standing(world)).toEqual({ a: 'up', a1: 'old', a2: 'old', b: 'drained', b1: 'old', b2: 'ok' });
});
