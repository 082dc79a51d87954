// Where undo and clean-up meet sub-recipes.
import { expect, test } from 'vitest';
import { MINUTE } from '../support/clock.ts';
import { until } from '../support/process.ts';
import { parameter } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';
import { BROKEN, FAIL, get, PREVIEWS, set, startTargets } from '../support/targets.ts';

const WAIT = { wait: '5m' };
const BEFORE = get('before', 'api');
const BACK = set('api', '{{ steps.before.text }}');
const SUB = { sub_recipes: [{ name: 'sub', path: 'sub.yaml' }] };
const delegate = (parameters = {}) => ({ tool: 'summon__delegate', args: { source: 'sub', parameters } });
const undoable = (name) => ({ id: name, ...set(name, 'new'), undo: set(name, 'old') });
const buttonsIn = (thread) => thread.replies().flatMap(({ buttons }) => buttons);

/** `ops__job` makes a new machine each time. */
const CREATE = { id: 'vm', tool: 'ops__job', undo: set('{{ steps.vm.text }}', 'destroyed') };
function numberMachines(t) {
  let count = 0;
  t.ops.tools.job.run = () => say(`vm${++count}`);
}

test("Retry of a sub-recipe that changed nothing goes back to what it found, and not to the first try's value", async () => {
  const steps = [BEFORE, { id: 'deploy', ...delegate(), undo: BACK }, FAIL];
  const { t, world, faults, press } = await startTargets(
    { steps, ...SUB },
    { recipes: { sub: { steps: [set('api', 'v2')] } }, values: { api: 'v1' }, faults: { 'api=v2': BROKEN } },
  );
  await t.idle();
  world.set('api', 'hotfix');
  delete faults['api=v2'];
  await press('Retry');
  expect(world.get('api')).not.toBe('v1');
});

test('Retry gives a sub-recipe the machine that was made anew, and not the one that was undone', async () => {
  const sub = { parameters: [parameter('host')], steps: [set('{{ host }}', 'configured')] };
  const { t, faults, press, writes } = await startTargets(
    { steps: [WAIT, CREATE, delegate({ host: '{{ steps.vm.text }}' })], ...SUB },
    { recipes: { sub }, faults: { 'vm1=configured': BROKEN } },
  );
  numberMachines(t);
  await t.skip(5 * MINUTE);
  delete faults['vm1=configured'];
  await press('Retry');
  expect(writes()).toEqual(['vm1=configured', 'vm1=destroyed', 'vm2=configured']);
});

test('a step that was run again and then undone is filled in afresh by Retry', async () => {
  const configure = { ...set('{{ steps.vm.text }}', 'configured'), undo: set('{{ steps.vm.text }}', 'blank') };
  const { t, faults, press, pressWithReason, writes } = await startTargets(
    { steps: [WAIT, CREATE, configure, FAIL] },
    { faults: { 'vm1=configured': 'hangs' } },
  );
  numberMachines(t);
  await t.idle();
  t.clock.advance(5 * MINUTE);
  await until(() => t.ops.held[0]);
  delete faults['vm1=configured'];
  await t.restart();
  await pressWithReason('Run again…');
  expect(writes().slice(2)).toEqual(['vm1=blank', 'vm1=destroyed']);
  await press('Retry');
  expect(writes().slice(4)).toEqual(['vm2=configured', 'vm2=blank', 'vm2=destroyed']);
});

test("after a sub-recipe's undo has failed, its parent's undos are not run", async () => {
  const { t, writes } = await startTargets(
    { steps: [undoable('traffic'), delegate()], ...SUB },
    { recipes: { sub: { steps: [undoable('api'), FAIL] } }, faults: { 'api=old': BROKEN } },
  );
  await t.idle();
  expect(writes()).toEqual(['traffic=new', 'api=new', 'api=old']);
});

test("after an edit of a sub-recipe's step, its parent's undo and finally ask", async () => {
  const rules = [{ tool: 'ops__set', when: { value: 'silent' }, approve: true }];
  const { t, thread, press, writes } = await startTargets(
    { steps: [{ ...delegate(), undo: set('api', 'undone') }, FAIL], finally: [set('api', 'loud')], ...SUB },
    { recipes: { sub: { steps: [set('api', 'silent')] } }, rules },
  );
  await thread.click('Edit');
  await t.fill({ json: JSON.stringify({ name: 'web', value: 'silent' }) }).then(t.idle);
  await press('Approve');
  expect(writes()).toEqual(['web=silent']);
});

test('It took effect does not let a sub-recipe go on once its finally has written', async () => {
  const sub = {
    steps: [set('host', 'drained'), set('a', '1'), set('host', 'rebooted')],
    finally: [set('host', 'open')],
  };
  const { t, thread, press, writes } = await startTargets(
    { steps: [undoable('first'), delegate()], ...SUB },
    { recipes: { sub }, faults: { 'a=1': 'hangs' } },
  );
  await until(() => t.ops.held[0]);
  await t.restart();
  await t.idle();
  expect(writes()).toEqual(['first=new', 'host=drained', 'a=1', 'host=open']);
  if (buttonsIn(thread).includes('It took effect')) await press('It took effect');
  expect(writes().slice(4)).not.toContain('host=rebooted');
});

test.each([
  ['finally', { steps: [set('access', 'granted')], finally: [delegate()] }],
  ['an undo', { steps: [{ ...set('access', 'granted'), undo: delegate() }, FAIL] }],
])('a revoke that fails with continue_on_error in a sub-recipe of %s needs attention', async (_, recipe) => {
  const sub = { steps: [{ ...set('access', 'revoked'), continue_on_error: true }] };
  const { t, thread } = await startTargets(
    { ...recipe, ...SUB },
    { recipes: { sub }, faults: { 'access=revoked': BROKEN } },
  );
  expect((await t.ending()).ending, thread.text()).toBe('needs_attention');
});

test("a run has not passed when a sub-recipe's check failed for one of its items", async () => {
  const sub = {
    parameters: [parameter('host')],
    steps: [{ ...get('up', '{{ host }}'), assert: 'steps.up.text == "up"' }],
  };
  const each = { id: 'each', for_each: ['a', 'b'], ...delegate({ host: '{{ item }}' }), continue_on_error: true };
  const { t, thread } = await startTargets(
    { steps: [each, { ...get('last', 'a'), assert: 'steps.last.text == "up"' }], ...SUB },
    { recipes: { sub }, values: { a: 'up', b: 'down' } },
  );
  expect((await t.ending()).ending, thread.text()).toBe('finished');
});

test('an ending does not say that a sub-recipe which only read has changed something', async () => {
  const { t, thread } = await startTargets(
    { steps: [{ id: 'look', ...delegate() }, { assert: 'false' }], ...SUB },
    { recipes: { sub: { steps: [BEFORE] } } },
  );
  await t.idle();
  expect(thread.text()).not.toContain('Changed');
});

test.each([
  ['finally', { steps: [set('order', 'made')], finally: [delegate()] }],
  ['an undo', { steps: [{ ...set('order', 'made'), undo: delegate() }, FAIL] }],
])('Try clean-up again sends no write of a sub-recipe of %s twice without a form', async (_, recipe) => {
  const { t, faults, press, writes } = await startTargets(
    { ...recipe, ...SUB },
    { recipes: { sub: { steps: [set('refund', 'paid'), set('mail', 'sent')] } }, faults: { 'mail=sent': 'hangs' } },
  );
  await until(() => t.ops.held[0]);
  delete faults['mail=sent'];
  await t.restart();
  await press('Try clean-up again');
  expect(writes()).toEqual(['order=made', 'refund=paid', 'mail=sent']);
});

test('an undo does not remove a hotfix when its value came to its sub-recipe as a parameter', async () => {
  const sub = { parameters: [parameter('old')], steps: [{ ...set('api', 'v2'), undo: set('api', '{{ old }}') }, FAIL] };
  const { t, world } = await startTargets(
    { steps: [BEFORE, WAIT, delegate({ old: '{{ steps.before.text }}' })], ...SUB },
    { recipes: { sub }, values: { api: 'v1' }, previews: PREVIEWS },
  );
  await t.idle();
  world.set('api', 'hotfix');
  await t.skip(5 * MINUTE);
  expect(world.get('api')).not.toBe('v1');
});

test("after Leave as is on a sub-recipe's offer, its parent undoes nothing unasked", async () => {
  const { t, press, writes } = await startTargets(
    { steps: [WAIT, undoable('traffic'), delegate()], ...SUB },
    { recipes: { sub: { steps: [undoable('api')], prompt: 'Sum it up.' } } },
  );
  t.model.script({ status: 401 });
  await t.skip(5 * MINUTE);
  await press('Leave as is');
  expect(writes()).toEqual(['traffic=new', 'api=new']);
});

test('an undo that is a sub-recipe is offered when a freeze covers its writes', async () => {
  const rules = [{ tool: 'ops__set', during: ['incident'], deny: 'Frozen.' }];
  const { t, writes } = await startTargets(
    { steps: [{ ...set('api', 'v2'), undo: delegate() }, WAIT, FAIL], ...SUB },
    { recipes: { sub: { steps: [set('api', 'v1')] } }, freezes: { incident: { by: ['sre'] } }, rules },
  );
  await t.skip(MINUTE);
  await t.slash('freeze incident 1h outage', { user: 'sre1' });
  await t.skip(5 * MINUTE);
  expect(writes()).toEqual(['api=v2']);
});
