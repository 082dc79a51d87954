import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../support/clock.ts';
import { parameter } from '../support/scenario.ts';
import { BROKEN, FAIL, set, startTargets } from '../support/targets.ts';

const WAIT = { wait: '5m' };
const undoable = (name) => ({ ...set(name, 'new'), undo: set(name, 'old') });
const other = (more = {}) => ({ other: { lock: 'db', steps: [set('other', '1'), WAIT], ...more } });
const tryOther = (t) => t.run('other').then((thread) => t.idle().then(() => thread.text()));

test('a block holds its lock only while it runs', async () => {
  const steps = [WAIT, { lock: 'db', steps: [set('a', '1'), WAIT] }, WAIT];
  const { t } = await startTargets({ steps }, { recipes: other({ steps: [set('other', '1')] }) });
  expect(await tryOther(t)).toContain('Finished');
  await t.skip(5 * MINUTE);
  expect(await tryOther(t)).toContain('The lock "db" is held by dev');
  await t.restart();
  await t.skip(5 * MINUTE);
  expect(await tryOther(t)).toContain('Finished');
});

test.each([
  [undefined, []],
  ['1h', ['a=1']],
])('with lock_wait %s, a block whose lock is held writes %j', async (lock_wait, written) => {
  const steps = [{ wait: '1m' }, { lock: 'db', lock_wait, steps: [set('a', '1')] }];
  const { t, writes } = await startTargets({ steps }, { recipes: other() });
  await tryOther(t);
  await t.skip(MINUTE);
  expect(writes()).toEqual(['other=1']);
  await t.skip(5 * MINUTE);
  await t.sweep();
  expect(writes()).toEqual(['other=1', ...written]);
});

test('its undo queues for the lock again, and finally does not hold it', async () => {
  const recipe = { steps: [{ lock: 'db', steps: [undoable('a')] }, { wait: '1m' }, FAIL], finally: [{ wait: '1h' }] };
  const { t, writes } = await startTargets(recipe, { recipes: other() });
  await t.idle();
  await tryOther(t);
  await t.skip(MINUTE);
  expect(writes()).toEqual(['a=new', 'other=1']);
  await t.skip(5 * MINUTE);
  await t.sweep();
  expect(writes()).toEqual(['a=new', 'other=1', 'a=old']);
  expect(await tryOther(t)).not.toContain('is held');
});

test('a block that fails keeps its lock until it is undone', async () => {
  const { t, press } = await startTargets(
    { steps: [{ lock: 'db', steps: [undoable('a'), WAIT] }] },
    { recipes: other() },
  );
  await t.idle();
  await press('Stop');
  expect(await tryOther(t)).toContain('is held');
});

test('iterations that want one lock take turns, and a block shares the lock of its recipe', async () => {
  const body = [{ lock: 'db', steps: [set('{{ item }}', 'in'), WAIT, set('{{ item }}', 'out')] }];
  const { t, writes } = await startTargets({ steps: [{ for_each: ['a', 'b'], at_once: 2, steps: body }] });
  await t.skip(5 * MINUTE);
  await t.skip(5 * MINUTE);
  expect(writes()).toEqual(['a=in', 'a=out', 'b=in', 'b=out']);
  const shared = await startTargets({ lock: 'db', steps: [{ lock: 'db', steps: [set('a', '1')] }] });
  expect((await shared.t.ending()).ending).toBe('finished');
});

test("a called recipe's lock is its own, with its values", async () => {
  const host = {
    parameters: [parameter('name')],
    lock: 'host-{{ name }}',
    steps: [set('{{ name }}', '1'), { wait: '1h' }],
  };
  const steps = [{ for_each: ['a', 'b'], recipe: 'host', values: { name: '{{ item }}' } }];
  const { t } = await startTargets({ steps }, { recipes: { host } });
  const tryHost = (name) => t.run(`host ${name}`).then((thread) => t.idle().then(() => thread.text()));
  await t.idle();
  expect(await tryHost('a')).toContain('is held');
  await t.skip(HOUR);
  expect(await tryHost('a')).not.toContain('is held');
  expect(await tryHost('b')).toContain('is held');
});

describe.each([undefined, 'db'])('another try of the clean-up of a subagent whose own lock is %s', (lock) => {
  async function tryAgainBehind(wait) {
    const recipe = {
      sub_recipes: [{ name: 'inner', path: 'inner.yaml' }],
      steps: [{ lock: 'db', steps: [{ tool: 'delegate', args: { source: 'inner' } }] }],
    };
    const recipes = { inner: { lock, steps: [undoable('a'), FAIL] }, ...other({ steps: [{ wait }] }) };
    const run = await startTargets(recipe, { recipes, faults: { 'a=old': BROKEN } });
    await run.t.idle();
    await tryOther(run.t);
    delete run.faults['a=old'];
    await run.press('Try clean-up again');
    expect(run.world.get('a')).toBe('new');
    return run;
  }

  test('queues for the lock of the block that it ran in', async () => {
    const { t, thread, world } = await tryAgainBehind('5m');
    await t.skip(5 * MINUTE);
    await t.sweep();
    expect([world.get('a'), thread.texts().at(-1)]).toEqual(['old', expect.stringContaining('The clean-up is done')]);
    expect(thread.texts().at(-1)).not.toMatch(/Still to undo|left in place/);
  });

  test('gives up after an hour, and still needs attention', async () => {
    const { t, thread, world } = await tryAgainBehind('2h');
    await t.skip(HOUR);
    expect([world.get('a'), thread.replies().at(-1).buttons]).toEqual([
      'new',
      expect.arrayContaining(['Try clean-up again']),
    ]);
    expect(thread.text()).toContain('the lock "db" is held by');
  });
});
