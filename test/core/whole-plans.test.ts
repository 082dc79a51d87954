import { expect, test } from 'vitest';
import { HOUR } from '../support/clock.ts';
import { ASKS_TWO, FAIL, set, startTargets } from '../support/targets.ts';

const read = (id, name) => ({ id, tool: 'ops__get', args: { name } });
const RECIPE = {
  approve: 'together',
  steps: [
    read('before', 'a'),
    { id: 'grant', ...set('a', 'new'), undo: set('a', '{{ steps.before.text }}') },
    { wait: '2h' },
    read('later', 'b'),
  ],
  finally: [read('last', 'c'), set('z', 'done')],
  outputs: { was: '{{ steps.before.text }}' },
};
const OPTIONS = { rules: ASKS_TWO, values: { a: 'old' } };
const reads = (t) => t.ops.callsTo('get').map(({ name }) => name);

test('one card comes after the opening reads, and covers the steps, their undos and finally', async () => {
  const { t, thread, press, writes } = await startTargets(RECIPE, OPTIONS);
  const { shown } = await thread.card('Approve');
  expect(shown).toMatch(
    /2 calls and 1 undo, together\nAll of the recipe go\nIt waits 2 hours\.\n1\. grant.*value: "old"/s,
  );
  expect(shown).toContain('\n2. Finally: ops__set name: "z"');
  expect(shown.match(/0 of 2 from sre/g)).toHaveLength(1);
  expect(reads(t)).toEqual(['a']);
  await press('Approve', 'sre1', 'sre2');
  t.fake.deactivated.add('dev');
  await t.restart();
  await t.skip(2 * HOUR);
  expect(writes()).toEqual(['a=new', 'z=done']);
  expect(thread.texts().at(-1)).toMatch(/Finished.*was: old/s);
});

test('an undo runs on its votes', async () => {
  const { press, writes } = await startTargets({ ...RECIPE, steps: [...RECIPE.steps.slice(0, 2), FAIL] }, OPTIONS);
  await press('Approve', 'sre1', 'sre2');
  expect(writes()).toEqual(['a=new', 'a=old', 'z=done']);
});

test.each([
  ['denied', ({ press }) => press('Deny', 'sre1')],
  ['stopped', ({ press }) => press('Stop')],
])('if it is %s, finally only reads', async (ending, act) => {
  const run = await startTargets(RECIPE, { ...OPTIONS, rules: [{ ...ASKS_TWO[0], when: { name: 'a' } }] });
  await run.thread.card('Approve');
  await act(run);
  expect([(await run.t.ending()).ending, run.writes(), reads(run.t)]).toEqual([ending, [], ['a', 'c']]);
});

test('a read behind an ask does not run early, and one at the start of a block does', async () => {
  const steps = [{ steps: [read('x', 'x'), set('a', '{{ steps.x.text }}')] }, { ask: 'Go on?' }, read('y', 'y')];
  const { t, thread } = await startTargets({ approve: 'together', steps }, OPTIONS);
  expect((await thread.card('Approve')).shown).toContain('value: "none"');
  expect(reads(t)).toEqual(['x']);
});

test('a call of finally that reads the ending asks for itself', async () => {
  const recipe = { approve: 'together', steps: [set('a', '1')], finally: [set('z', '{{ ending }}')] };
  const { thread, press } = await startTargets(recipe, OPTIONS);
  await press('Approve', 'sre1', 'sre2');
  expect((await thread.card('Approve')).shown).toContain('value: "finished"');
});

test('a Retry inside a loop takes one new card for what is left', async () => {
  const steps = [{ for_each: ['a', 'b', 'c', 'd'], at_once: 2, ...set('{{ item }}', '1') }];
  const faults = { 'a=1': { isError: true, content: [] }, 'b=1': { isError: true, content: [] } };
  const { t, thread, press, world } = await startTargets({ approve: 'together', steps }, { ...OPTIONS, faults });
  await press('Approve', 'sre1', 'sre2');
  for (const key of Object.keys(faults)) delete faults[key];
  await press('Retry');
  expect((await thread.card('Approve')).shown).toContain('4 calls, together');
  await press('Approve', 'sre1', 'sre2');
  expect([(await t.ending()).ending, world.size]).toEqual(['finished', 4]);
});
