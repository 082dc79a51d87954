// Clean-up that meets an obstacle, and what another try makes of it.
import { expect, test } from 'vitest';
import { countRows } from '../../src/store/health.ts';
import { HOUR, MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { ENCRYPTION_KEY, serveOAuth } from '../support/servers/oauth.ts';
import { ASKS_TWO, BROKEN, FAIL, get, PREVIEWS, set, startTargets, TWO } from '../support/targets.ts';

const WAIT = { wait: '5m' };
const BEFORE = get('before', 'api');
const BACK = set('api', '{{ steps.before.text }}');
const undoable = (name) => ({ id: name, ...set(name, 'new'), undo: set(name, 'old') });
const needingAttention = (t) => countRows(t.app.database.db, 'attention');
const buttonsIn = (thread) => thread.replies().flatMap(({ buttons }) => buttons);

test("Try clean-up again settles a run whose finally's plan had expired", async () => {
  const last = { id: 'all', approve: 'together', steps: [set('access', 'revoked')] };
  const { t, thread, press, world } = await startTargets({ steps: [BEFORE], finally: [last] }, { rules: ASKS_TWO });
  await t.skip(HOUR);
  await press('Try clean-up again');
  await press('Approve', 'sre1', 'sre2');
  expect(world.get('access')).toBe('revoked');
  expect(await needingAttention(t), thread.text()).toBe(0);
});

test('Try clean-up again goes through the list that finally could not read the first time', async () => {
  const last = [
    get('list', 'grants'),
    { for_each: 'steps.list.data if steps.list.ok else []', ...set('{{ item }}', 'revoked') },
  ];
  const { t, thread, press, writes } = await startTargets(
    { steps: [WAIT], finally: last },
    { values: { grants: ['ann'] } },
  );
  const { run } = t.ops.tools.get;
  t.ops.tools.get.run = () => BROKEN;
  await t.skip(5 * MINUTE);
  t.ops.tools.get.run = run;
  await press('Try clean-up again');
  expect(writes(), thread.text()).toEqual(['ann=revoked']);
});

test('Try clean-up again does not repeat a write of finally that succeeded and then failed its check', async () => {
  const last = { id: 'pay', ...set('refund', 'paid'), assert: 'steps.pay.data.id == "other"' };
  const { press, writes } = await startTargets({ steps: [BEFORE], finally: [last] });
  await press('Try clean-up again');
  expect(writes()).toEqual(['refund=paid']);
});

test('an undo asks when the old read that feeds it cannot be repeated, since its tool is not marked read-only', async () => {
  const { t, world } = await startTargets(
    { steps: [WAIT, { ...BEFORE, tool: 'ops__job' }, WAIT, { ...set('api', 'v2'), undo: BACK }, FAIL] },
    { values: { api: 'v1' }, previews: PREVIEWS },
  );
  t.ops.tools.job.run = t.ops.tools.get.run;
  await t.skip(5 * MINUTE);
  world.set('api', 'hotfix');
  await t.skip(5 * MINUTE);
  expect(world.get('api')).not.toBe('v1');
});

test('whoever is asked to approve a call of finally can deny it', async () => {
  const rules = [{ tool: 'ops__set', when: { value: 'dropped' }, approve: TWO }];
  const { thread, press } = await startTargets(
    { steps: [set('table', 'copied')], finally: [set('table', 'dropped')] },
    { rules },
  );
  await press('Deny', 'sre1');
  expect(buttonsIn(thread)).not.toContain('Approve');
});

test("an undo's card does not blame someone else for the run's own later write", async () => {
  const { t, thread } = await startTargets(
    { steps: [BEFORE, { ...set('api', 'v2'), undo: BACK }, set('api', 'v2-tuned'), FAIL] },
    { values: { api: 'v1' }, previews: PREVIEWS },
  );
  await t.idle();
  expect(thread.text()).not.toContain('so someone else has changed');
});

test('finally waits no more than an hour for a sign-in, and then runs its other steps', async () => {
  const crm = { ...(await serveOAuth()).extension, name: 'crm', oauth: 'per_person' };
  const last = [{ tool: 'crm__whoami', if: 'ending == "finished"' }, { tool: 'ops__job' }];
  const t = await startCore({
    env: { SKEIN_ENCRYPTION_KEY: ENCRYPTION_KEY },
    recipes: { go: { steps: [{ tool: 'ops__status' }], finally: last } },
    config: { mode: 'auto', extensions: { crm } },
  });
  t.options.env.SKEIN_PUBLIC_URL = await t.url();
  await t.restart();
  const thread = await t.run('go');
  await t.toldPrivately('dev', 'Sign in to crm');
  for (const _ of [1, 2]) await t.skip(2 * HOUR);
  expect([t.ops.callsTo('status').length, t.ops.callsTo('job').length], thread.text()).toEqual([1, 1]);
});

test.each([
  ['its next write', [set('b', 'new')], ['a=new', 'b=new', 'z=done']],
  ['its undo and finally', [{ assert: 'false' }], ['a=new', 'a=old', 'z=done']],
])('one failed read of the freezes from the database does not cost a run %s', async (_, rest, expected) => {
  const { t, thread, writes } = await startTargets(
    { steps: [undoable('a'), WAIT, ...rest], finally: [set('z', 'done')] },
    { freezes: { incident: { by: ['sre'] } } },
  );
  await t.idle();
  const { db } = t.app.database;
  const selectFrom = db.selectFrom.bind(db);
  let failures = 1;
  db.selectFrom = (table) => {
    if (new Error().stack.includes('readFreezes') && failures-- > 0)
      throw new Error('Connection terminated unexpectedly');
    return selectFrom(table);
  };
  t.clock.advance(5 * MINUTE);
  await t.passUntil(async () => (await t.events()).some(({ type }) => type === 'run_ended'));
  await t.idle();
  expect(writes(), thread.text()).toEqual(expected);
});
