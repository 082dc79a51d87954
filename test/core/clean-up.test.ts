import { expect, test } from 'vitest';
import { countRows } from '../../src/store/health.ts';
import { pruneSessions } from '../../src/store/retention.ts';
import { HOUR, MINUTE } from '../support/clock.ts';
import { until } from '../support/process.ts';
import { parameter } from '../support/scenario.ts';
import { ASKS_TWO, BROKEN, FAIL, set, startTargets, TWO } from '../support/targets.ts';

const WAIT = { wait: '5m' };
const ACCESS = { steps: [set('access', 'granted'), WAIT], finally: [{ id: 'revoke', ...set('access', 'revoked') }] };
const GRANT_TAKES_TWO = [{ tool: 'ops__set', when: { value: 'granted' }, approve: TWO }];
const undoable = (name) => ({ id: name, ...set(name, 'new'), undo: set(name, 'old') });

const needingAttention = (t) => countRows(t.app.database.db, 'attention');
const leave = (t, user) => t.fake.deactivated.add(user);

const withSubRecipe = (steps, sub) => ({
  recipe: { steps, sub_recipes: [{ name: 'sub', path: 'sub.yaml' }] },
  recipes: { sub: { parameters: [parameter('host')], ...sub } },
});
const delegate = (more) => ({
  id: 'each',
  tool: 'summon__delegate',
  args: { source: 'sub', parameters: { host: '{{ item }}' } },
  ...more,
});

test('access is revoked though its requester has left, under the groups that they had', async () => {
  const rules = [{ tool: 'ops__set', requesters: ['sre'], allow: true }];
  const { t, world } = await startTargets(ACCESS, { mode: 'approve', rules, user: 'sre1' });
  await t.idle();
  leave(t, 'sre1');
  t.chat.setSre(['sre2']);
  await t.skip(5 * MINUTE);
  expect([world.get('access'), (await t.ending()).ending]).toEqual(['revoked', 'finished']);
});

test('a card for a requester who has left goes to the groups that approved the run', async () => {
  const rules = [...GRANT_TAKES_TWO, { tool: 'ops__set', when: { value: 'revoked' }, approve: true }];
  const { t, world, press } = await startTargets(ACCESS, { rules });
  await press('Approve', 'sre1', 'sre2');
  leave(t, 'dev');
  await t.skip(5 * MINUTE);
  await press('Approve', 'sre3');
  expect(world.get('access')).toBe('revoked');
});

test('a revoke that fails needs attention until someone who answers for the run has it tried again', async () => {
  const config = { rules: GRANT_TAKES_TWO, faults: { 'access=revoked': BROKEN } };
  const { t, thread, world, faults, press } = await startTargets({ ...ACCESS, lock: 'db' }, config);
  await press('Approve', 'sre1', 'sre2');
  await t.skip(5 * MINUTE);
  const card = await thread.card('Try clean-up again');
  expect(card.shown).toMatch(/^Needs attention.*revoke did not succeed. It broke.*Still to do in finally: revoke/s);
  expect(card.shown).toMatch(/Please see to it.*UDEV.*USRE1.*USRE2/);
  expect(await t.app.database.db.selectFrom('claims').selectAll().execute()).toEqual([]);
  for await (const pruned of pruneSessions(t.app.database, t.clock.now() + HOUR)) expect(pruned).toEqual([]);

  await press('Try clean-up again', 'dev');
  await t.toldPrivately('dev', 'those who answer for this run');
  await press('Try clean-up again', 'sre3');
  expect([await needingAttention(t), card.buttons]).toEqual([1, []]);
  delete faults['access=revoked'];
  await t.restart();
  await press('Try clean-up again', 'sre3');
  expect([world.get('access'), await needingAttention(t), (await t.ending()).ending]).toEqual([
    'revoked',
    0,
    'finished',
  ]);
});

test('the requester cannot settle it by Stop and Leave as is while it is tried again', async () => {
  const { t, thread, press } = await startTargets(
    { steps: [undoable('a'), FAIL] },
    { rules: ASKS_TWO, faults: { 'a=old': BROKEN } },
  );
  await press('Approve', 'sre1', 'sre2', 'sre1', 'sre2');
  await press('Try clean-up again', 'sre1');
  await thread.mention('stop');
  await press('Leave as is');
  await t.toldPrivately('dev', 'those who answer for this run');
  expect(await needingAttention(t)).toBe(1);
});

test('Mark as handled takes a reason, which is audited', async () => {
  const { t, thread, pressWithReason } = await startTargets(ACCESS, { faults: { 'access=revoked': BROKEN } });
  await t.skip(5 * MINUTE);
  const card = await thread.card('Mark as handled…');
  await pressWithReason('Mark as handled…', 'dev', 'Revoked by hand.');
  expect([await needingAttention(t), card.buttons]).toEqual([0, []]);
  expect((await t.audit()).at(-1)).toMatchObject({ event: 'attention_settled', reason: 'Revoked by hand.' });
});

test('trying again confirms an undo whose outcome is unknown, needs fresh votes, and then offers Retry', async () => {
  const steps = [{ steps: [undoable('a')], approve: 'together' }, FAIL];
  const { t, thread, faults, press, pressWithReason, writes } = await startTargets(
    { steps },
    { rules: ASKS_TWO, faults: { 'a=old': 'hangs' } },
  );
  await press('Approve', 'sre1');
  await thread.click('Approve', 'sre2');
  await until(() => t.ops.held[0]);
  await t.restart();
  delete faults['a=old'];
  await pressWithReason('Try clean-up again', 'sre1');
  expect(writes()).toEqual(['a=new', 'a=old']);
  await press('Approve', 'sre1', 'sre2');
  expect(writes()).toEqual(['a=new', 'a=old', 'a=old']);
  expect((await thread.card('Retry')).shown).toMatch(/^The clean-up is done.*Undone: a/s);
});

test('an undo whose outcome is unknown stays so when a second try fails', async () => {
  const { t, thread, faults, pressWithReason } = await startTargets(
    { steps: [undoable('a'), FAIL] },
    { faults: { 'a=old': 'hangs' } },
  );
  await until(() => t.ops.held[0]);
  await t.restart();
  faults['a=old'] = BROKEN;
  await pressWithReason('Try clean-up again');
  expect(thread.texts().at(-1)).toContain('It broke.\nOutcome unknown: a.');
});

test("a sub-recipe's finally that fails in a loop needs attention, and is all that is tried again", async () => {
  const { recipe, recipes } = withSubRecipe([delegate({ for_each: ['a', 'b', 'c'] })], {
    steps: [set('{{ host }}', 'drained')],
    finally: [set('{{ host }}', 'open')],
  });
  const { t, thread, faults, press, writes } = await startTargets(recipe, { recipes, faults: { 'b=open': BROKEN } });
  expect((await thread.card('Try clean-up again')).shown).toContain('In sub (b): ');
  delete faults['b=open'];
  await press('Try clean-up again');
  expect([writes().slice(6), await needingAttention(t)]).toEqual([['b=open'], 0]);
});

test('only those who answer for the run can deny a call of finally, and its card expires after an hour', async () => {
  const recipe = { ...ACCESS, finally: [...ACCESS.finally, set('note', 'left')] };
  const rules = [...GRANT_TAKES_TWO, { tool: 'ops__set', when: { value: 'revoked' }, approve: true }];
  const { t, press, writes } = await startTargets(recipe, { rules });
  await press('Approve', 'sre1', 'sre2');
  await t.skip(5 * MINUTE);
  await press('Deny');
  await t.toldPrivately('dev', 'those who answer for this run');
  await t.skip(HOUR);
  expect([writes(), (await t.ending()).ending]).toEqual([['access=granted', 'note=left'], 'needs_attention']);
});

test('Stop, pressed twice, keeps the offer and finally, and tells the requester once', async () => {
  const { thread, press, writes } = await startTargets({ steps: [undoable('a'), WAIT], finally: [set('z', 'done')] });
  await thread.shown('Waiting until');
  await press('Stop', 'ops', 'ops');
  expect(thread.texts().filter((text) => text.includes('ops stopped your run'))).toHaveLength(1);
  await press('Undo');
  expect(writes()).toEqual(['a=new', 'a=old', 'z=done']);
});

test('a Stop that comes right behind Undo holds, and the undo is offered again', async () => {
  const { t, thread, press, writes } = await startTargets({ steps: [undoable('a'), WAIT] });
  await t.idle();
  await press('Stop', 'dev');
  const lookUps = [];
  t.fake.before.identify = () => new Promise((resolve) => lookUps.push(resolve));
  await thread.click('Undo');
  await until(() => lookUps.length > 0);
  await thread.mention('stop');
  t.clock.advance(1000);
  t.fake.before.identify = () => {};
  for (const release of lookUps) release();
  await t.idle();
  expect(writes()).toEqual(['a=new']);
  await press('Undo');
  expect(writes()).toEqual(['a=new', 'a=old']);
});

test('Stop lets a running undo finish and offers the rest, and lets a running call of finally finish', async () => {
  const recipe = { steps: [undoable('a'), undoable('b'), FAIL], finally: [set('z', 'done')] };
  const { t, thread, writes } = await startTargets(recipe, { faults: { 'b=old': 'hangs', 'z=done': 'hangs' } });
  async function stopDuring(index) {
    const call = await until(() => t.ops.held[index]);
    await thread.mention('stop');
    await until(async () => (await t.events()).filter(({ stopped }) => stopped).length > index);
    call.finish();
    return call;
  }
  const undo = await stopDuring(0);
  await thread.click('Undo');
  const last = await stopDuring(1);
  expect([(await t.ending()).ending, undo.cancelled, last.cancelled]).toEqual(['failed', false, false]);
  expect(writes()).toEqual(['a=new', 'b=new', 'b=old', 'a=old', 'z=done']);
});

test('Skip clean-up takes a reason, cuts the running call off, and leaves the run needing attention', async () => {
  const { t, thread, pressWithReason } = await startTargets(
    { steps: [set('a', '1')], finally: [{ id: 'last', ...set('z', 'done') }] },
    { faults: { 'z=done': 'hangs' } },
  );
  const call = await until(() => t.ops.held[0]);
  await thread.mention('stop');
  await pressWithReason('Skip clean-up…', 'dev', 'It hangs.');
  await thread.shown(/Needs attention.*dev skipped the rest of its clean-up: It hangs.*Outcome unknown: last/s);
  await until(() => call.cancelled);
});

test('finally reads what a step made before it failed its check, also in a loop', async () => {
  const create = { id: 'vm', ...set('{{ item }}', 'up'), for_each: ['a', 'b', 'c'], assert: 'item != "b"' };
  const destroy = { for_each: 'steps.vm.items', ...set('{{ item.data.id }}', 'gone') };
  const { t, writes } = await startTargets({ steps: [create], finally: [destroy] });
  await t.idle();
  expect(writes()).toEqual(['a=up', 'b=up', 'a-1=gone', 'b-1=gone']);
});

test('once one subagent of a loop fails, the others take no further step', async () => {
  const { recipe, recipes } = withSubRecipe([delegate({ for_each: ['a', 'b'], at_once: 2 })], {
    steps: [set('{{ host }}', '1'), set('{{ host }}', '2')],
    finally: [WAIT],
  });
  const { t, writes } = await startTargets(recipe, { recipes, faults: { 'a=1': BROKEN, 'b=1': 'hangs' } });
  const slow = await until(() => t.ops.held[0]);
  await until(async () => (await t.events()).some(({ type }) => type === 'closing_started'));
  slow.finish();
  for (const _ of [1, 2]) await t.skip(5 * MINUTE);
  expect([writes().toSorted(), (await t.ending()).ending]).toEqual([['a=1', 'b=1'], 'failed']);
});

test("a sub-recipe's lock is freed when it ends, and its step's undo queues for it", async () => {
  const { recipe, recipes } = withSubRecipe([delegate({ for_each: ['a'], undo: set('a', 'old') }), WAIT, FAIL], {
    lock: 'host',
    steps: [set('{{ host }}', 'new')],
  });
  recipes.other = { lock: 'host', steps: [{ wait: '10m' }, set('other', 'done')] };
  const { t, writes } = await startTargets(recipe, { recipes });
  await t.idle();
  await t.run('other');
  await t.skip(5 * MINUTE);
  expect(writes()).toEqual(['a=new']);
  await t.skip(5 * MINUTE);
  await until(() => writes().length === 3);
  expect(writes()).toEqual(['a=new', 'other=done', 'a=old']);
});
