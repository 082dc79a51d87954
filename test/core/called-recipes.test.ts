import { expect, test } from 'vitest';
import { MINUTE } from '../support/clock.ts';
import { parameter } from '../support/scenario.ts';
import { ASKS_TWO, BROKEN, FAIL, set, startTargets } from '../support/targets.ts';

const undoable = (name) => ({ ...set(name, 'new'), undo: set(name, 'old') });
const HOST = {
  parameters: [parameter('name')],
  steps: [
    { id: 'drain', ...undoable('{{ name }}') },
    { id: 'boot', ...set('{{ name }}', 'booted') },
  ],
  finally: [set('{{ name }}-alerts', 'on')],
  outputs: { id: '{{ steps.boot.data.id }}' },
};
const host = (name, more) => ({ recipe: 'host', values: { name }, ...more });
const start = (recipe, { recipes, ...options } = {}) =>
  startTargets(recipe, { recipes: { host: HOST, ...recipes }, ...options });

test("one card lists its calls, its finally runs when it ends, and its outputs are the step's data", async () => {
  const steps = [host('a', { id: 'one' }), set('id', '{{ steps.one.data.id }}')];
  const { t, thread, press, writes } = await start(
    { approve: 'together', steps },
    { rules: [{ ...ASKS_TWO[0], when: { name: 'a*' } }] },
  );
  expect((await thread.card('Approve')).shown).toContain('3 calls and 1 undo, together');
  await press('Approve', 'sre1', 'sre2');
  expect([(await t.ending()).ending, writes()]).toEqual(['finished', ['a=new', 'a=booted', 'a-alerts=on', 'id=a-1']]);
});

test("its undos join its caller's, and a Retry is not offered once its finally has written", async () => {
  const { t, thread, writes } = await start({ steps: [undoable('x'), host('a'), undoable('y'), FAIL] });
  await t.idle();
  expect(writes().slice(5)).toEqual(['y=old', 'a=old', 'x=old']);
  expect(thread.replies().at(-1).buttons).toEqual([]);
});

test('when it fails, it is undone and cleaned up before the steps that came before it', async () => {
  const last = { ...HOST, finally: [set('{{ name }}-alerts', '{{ ending }}')] };
  const recipe = { steps: [undoable('x'), host('a')], finally: [set('z', 'done')] };
  const { t, writes } = await start(recipe, { recipes: { host: last }, faults: { 'a=booted': BROKEN } });
  expect((await t.ending()).ending).toBe('failed');
  expect(writes()).toEqual(['x=new', 'a=new', 'a=booted', 'a=old', 'a-alerts=failed', 'x=old', 'z=done']);
});

test('a Retry of a later step leaves it alone', async () => {
  const plain = { ...HOST, steps: [HOST.steps[1]] };
  const { t, press, faults, writes } = await start(
    { steps: [host('a'), set('b', '1')] },
    { recipes: { host: plain }, faults: { 'b=1': BROKEN } },
  );
  await t.idle();
  delete faults['b=1'];
  await press('Retry');
  expect(writes()).toEqual(['a=booted', 'a-alerts=on', 'b=1', 'b=1']);
});

test('after a Stop inside it, its finally runs once the offer is answered', async () => {
  const slow = { ...HOST, steps: [HOST.steps[0], { wait: '5m' }, HOST.steps[1]] };
  const { t, press, writes } = await start({ steps: [host('a')] }, { recipes: { host: slow } });
  await t.idle();
  await press('Stop');
  await t.restart();
  await press('Leave as is');
  expect([(await t.ending()).ending, writes()]).toEqual(['stopped', ['a=new', 'a-alerts=on']]);
});

test('a finally of its own that fails needs attention, and only that is tried again', async () => {
  const { t, thread, press, faults, writes } = await start(
    { steps: [host('a'), set('b', '1')] },
    { faults: { 'a-alerts=on': BROKEN } },
  );
  expect((await t.ending()).ending).toBe('needs_attention');
  expect(thread.text()).toContain('Still to do in finally: ops__set.');
  delete faults['a-alerts=on'];
  await press('Try clean-up again');
  expect([(await t.ending()).ending, writes().slice(2)]).toEqual(['finished', ['a-alerts=on', 'b=1', 'a-alerts=on']]);
});

test('it sees nothing of its caller, and may call another', async () => {
  const middle = {
    parameters: [parameter('name')],
    steps: [
      { id: 'drain', tool: 'ops__get', args: { name: 'm' } },
      host('{{ name }}{{ steps.drain.text }}', { id: 'inner' }),
    ],
    outputs: { id: '{{ steps.inner.data.id }}', saw: '{{ steps | list }}' },
  };
  const steps = [
    { id: 'drain', ...set('x', '1') },
    { id: 'all', for_each: ['a'], recipe: 'middle', values: { name: '{{ item }}' } },
  ];
  const { thread } = await start(
    { steps, outputs: { got: '{{ steps.all.items[0].data | tojson }}' } },
    { recipes: { middle } },
  );
  await thread.shown('{"id":"anone-1","saw":["drain","inner"]}');
});

test.each([
  ['a rule on it', { rules: [{ tool: 'ops__set', recipes: 'host', deny: 'Not by host.' }] }, 'Not by host.'],
  ['a rule on its caller', { rules: [{ tool: 'ops__set', recipes: 'go', deny: 'Not by go.' }] }, 'Not by go.'],
  ['its access', { access: { recipes: { host: { allow: ['sre'] } } } }, 'The recipe host is not open'],
])('%s holds', async (_name, config, reason) => {
  const { t, writes } = await start(
    { steps: [host('a')] },
    { ...config, recipes: { host: { ...HOST, finally: undefined } } },
  );
  expect([(await t.ending()).reason, writes()]).toEqual([expect.stringContaining(reason), []]);
});

test('it has its own extensions and previews', async () => {
  const tools = {
    say: { parameters: [{ key: 'word' }], run: ['/bin/echo', 'said {{ word }}'] },
    look: { read_only: true, parameters: [{ key: 'word' }], run: ['/bin/echo', 'would say {{ word }}'] },
  };
  const own = {
    extensions: [{ type: 'custom', name: 'own', tools }],
    previews: { own__say: { tool: 'own__look' } },
    steps: [{ id: 'say', tool: 'own__say', args: { word: 'hi' } }],
    outputs: { text: '{{ steps.say.text }}' },
  };
  const steps = [{ id: 'one', recipe: 'own' }, set('a', '{{ steps.one.data.text }}')];
  const { thread, press, writes } = await start(
    { approve: 'together', steps },
    { recipes: { own }, rules: [{ tool: 'own__say', approve: {} }] },
  );
  expect((await thread.card('Approve')).shown).toContain('would say hi');
  await press('Approve');
  expect(writes()).toEqual(['a=said hi']);
});

test('its own one card comes after its own reads', async () => {
  const steps = [
    { id: 'before', tool: 'ops__get', args: { name: 'a' } },
    set('a', 'after {{ steps.before.text }}'),
    set('b', '1'),
  ];
  const { thread, press, writes } = await start(
    { steps: [{ recipe: 'own' }] },
    { recipes: { own: { approve: 'together', steps } }, rules: ASKS_TWO },
  );
  expect((await thread.card('Approve')).shown).toContain('2 calls, together\nAll of the recipe own');
  await press('Approve', 'sre1', 'sre2');
  expect(writes()).toEqual(['a=after none', 'b=1']);
});

test('an undo asks if a value that its recipe was given has gone stale', async () => {
  const put = { parameters: [parameter('old')], steps: [{ ...set('a', 'new'), undo: set('a', '{{ old }}') }] };
  const steps = [
    { id: 'before', tool: 'ops__get', args: { name: 'a' } },
    { wait: '5m' },
    { recipe: 'put', values: { old: '{{ steps.before.text }}' } },
    FAIL,
  ];
  const { t, thread, world } = await start({ steps }, { recipes: { put }, values: { a: 'old' } });
  await t.idle();
  world.set('a', 'hotfix');
  await t.skip(5 * MINUTE);
  expect((await thread.card('Approve')).shown).toContain('may have changed before its step was sent');
});

test('in finally, it stops at its first failure', async () => {
  const guarded = { steps: [FAIL, set('a', '1')] };
  const { t, writes } = await start(
    { steps: [set('x', '1')], finally: [{ recipe: 'guarded' }, set('z', '1')] },
    { recipes: { guarded } },
  );
  expect([(await t.ending()).ending, writes()]).toEqual(['needs_attention', ['x=1', 'z=1']]);
});

test.each([
  [{ steps: [{ recipe: 'bad' }] }, 'form a cycle: bad.yaml → bad.yaml'],
  [{ steps: [{ recipe: 'hots' }] }, 'there is no recipe "hots". Did you mean "host"?'],
  [{ steps: [{ recipe: 'host' }] }, "name: is missing. Give it under the step's values."],
  [{ steps: [{ recipe: 'host', values: { name: 'a', force: true } }] }, 'host has no parameter "force"'],
  [{ steps: [host('a', { id: 'one' }), set('a', '{{ steps.one.data.idd }}')] }, 'Did you mean "id"?'],
  [{ steps: [{ recipe: 'talk' }] }, 'talk is not a recipe of steps alone'],
])('%j is refused when it is read', async (bad, problem) => {
  const { t } = await start({ steps: [set('a', '1')] }, { recipes: { bad, talk: { prompt: 'Hello.' } } });
  expect(t.app.library.problems().join()).toContain(problem);
});

test('a recipe loads once the one that it calls is there', async () => {
  const { t } = await start({ steps: [set('a', '1')] }, { recipes: { early: { steps: [{ recipe: 'late' }] } } });
  expect(t.app.library.problems()).toHaveLength(1);
  t.write('recipes/late.yaml', { title: 'Late', description: '', steps: [set('a', '1')] });
  expect(t.app.library.problems()).toEqual([]);
});
