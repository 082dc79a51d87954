import { describe, expect, test } from 'vitest';
import { SECOND } from '../support/clock.ts';
import { ASKS_TWO, BROKEN, get, set, startTargets } from '../support/targets.ts';

const FLAKY = { id: 'go', ...set('a', 'new'), tries: 3, every: '30s' };
const PREVIEW = { ops__set: { tool: 'ops__diff' } };

test.each([
  ['its own card', { steps: [FLAKY] }],
  ['a plan', { approve: 'together', steps: [FLAKY] }],
])('%s says how many tries there are, and covers them, also across a restart', async (_name, recipe) => {
  const { t, thread, faults, writes, press, world } = await startTargets(recipe, {
    rules: ASKS_TWO,
    faults: { 'a=new': BROKEN },
  });
  expect((await thread.card('Approve')).shown).toContain('up to 3 tries, 30 seconds apart');
  await press('Approve', 'sre1', 'sre2');
  await t.skip(29 * SECOND);
  expect(writes()).toHaveLength(1);
  await t.restart();
  await t.skip(SECOND);
  delete faults['a=new'];
  await t.skip(30 * SECOND);
  expect([(await t.ending()).ending, writes().length, world.get('a')]).toEqual(['finished', 3, 'new']);
});

test('the last error ends the run, and a Retry needs new votes for new tries', async () => {
  const { t, thread, writes, press } = await startTargets(
    { steps: [FLAKY] },
    { rules: ASKS_TWO, faults: { 'a=new': BROKEN } },
  );
  await press('Approve', 'sre1', 'sre2');
  for (let waits = 0; waits < 4; waits++) await t.skip(30 * SECOND);
  expect((await t.ending()).reason).toMatch(/failed, on try 3 of 3/);
  await press('Retry');
  expect((await thread.card('Approve')).shown).toContain('0 of 2');
  expect(writes()).toHaveLength(3);
});

test('each try takes the preview again, and one that has moved asks anew', async () => {
  const options = { rules: ASKS_TWO, previews: PREVIEW, faults: { 'a=new': BROKEN } };
  const { t, thread, writes, press, world } = await startTargets({ steps: [FLAKY] }, options);
  await press('Approve', 'sre1', 'sre2');
  world.set('a', 'hotfix');
  await t.skip(30 * SECOND);
  expect((await thread.card('Approve')).shown).toContain('hotfix becomes new');
  expect(writes()).toHaveLength(1);
});

test('each try passes the rules, and a denial is not tried again', async () => {
  const { t, writes } = await startTargets({ steps: [FLAKY] }, { faults: { 'a=new': BROKEN } });
  await t.idle();
  t.configure({ rules: [{ tool: 'ops__set', deny: 'Not now.' }] });
  await t.reload();
  await t.skip(30 * SECOND);
  expect([(await t.ending()).ending, writes().length]).toEqual(['denied', 1]);
});

test('an unknown outcome is not tried again', async () => {
  const { t, thread, writes } = await startTargets({ steps: [FLAKY] }, { faults: { 'a=new': 'hangs' } });
  await expect.poll(() => t.ops.held).toHaveLength(1);
  await t.restart();
  await t.skip(60 * SECOND);
  expect((await thread.card('Run again…')).shown).toContain('Outcome unknown');
  expect(writes()).toHaveLength(1);
});

describe('the undo of a step that took two tries', () => {
  const steps = [get('before', 'a'), { ...FLAKY, undo: set('a', '{{ steps.before.text }}') }, { assert: 'false' }];
  async function tryTwice(between) {
    const run = await startTargets({ steps }, { values: { a: 'old' }, faults: { 'a=new': BROKEN } });
    await run.t.idle();
    run.world.set('a', between);
    delete run.faults['a=new'];
    await run.t.skip(30 * SECOND);
    return run;
  }

  test('runs unasked if its target did not change between them', async () => {
    const { writes } = await tryTwice('old');
    expect(writes()).toEqual(['a=new', 'a=new', 'a=old']);
  });

  test.each([
    ['hotfix', ['Approve'], 'hotfix'],
    ['half written', ['Use the other values', 'Approve'], 'old'],
  ])('asks which value to go back to if its target became "%s"', async (between, labels, restored) => {
    const { world, press } = await tryTwice(between);
    expect(world.get('a')).toBe('new');
    for (const label of labels) await press(label);
    expect(world.get('a')).toBe(restored);
  });
});

test('a call of finally outlasts a server that is away', async () => {
  const recipe = { steps: [set('a', 'granted'), { wait: '1m' }], finally: [{ ...set('a', 'revoked'), tries: 5 }] };
  const { t, world } = await startTargets(recipe);
  await t.idle();
  await t.ops.stop();
  await t.skip(60 * SECOND);
  await t.skip(10 * SECOND);
  await t.ops.start();
  for (let waits = 0; waits < 3; waits++) await t.skip(10 * SECOND);
  expect([(await t.ending()).ending, world.get('a')]).toEqual(['finished', 'revoked']);
});

test('a try that failed is still undone on error when the next is denied', async () => {
  const steps = [{ ...FLAKY, undo: { ...set('a', 'old'), on_error: true } }];
  const { t, writes } = await startTargets({ steps }, { faults: { 'a=new': BROKEN } });
  await t.idle();
  t.configure({ rules: [{ tool: 'ops__set', when: { value: 'new' }, deny: true }] });
  await t.reload();
  await t.skip(30 * SECOND);
  expect(writes()).toEqual(['a=new', 'a=old']);
});
