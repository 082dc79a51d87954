import { expect, test } from 'vitest';
import { listEarlierRuns } from '../../src/runtime/run-list.ts';
import { listRuns } from '../../src/store/runs.ts';
import { MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { call } from '../support/scenario.ts';
import { ASKS_TWO, FAIL, set, startTargets } from '../support/targets.ts';

const runsOf = async (t, filter = {}) => {
  await t.idle();
  return listRuns(t.app.database.db, filter);
};
const brief = ({ recipe, tool, state, waiting_for, lock, ending }) =>
  [recipe ?? tool, ending ?? state, waiting_for, lock].filter(Boolean).join(', ');

test('a run says what it waits for, and which lock it holds', async () => {
  const recipe = {
    lock: 'api',
    lock_wait: '1h',
    steps: [set('a', 'new'), { ask: 'Go on?', by: ['sre'] }, { wait: '5m' }],
  };
  const { t, press } = await startTargets(recipe, { rules: ASKS_TWO });
  const now = async () => (await runsOf(t, { open: true })).map(brief);
  expect(await now()).toEqual(['go, waiting, approval from sre (0 of 2), api']);
  await t.skip(MINUTE);
  await t.run('go');
  await press('Approve', 'sre1', 'sre2');
  expect(await now()).toEqual(['go, waiting, the lock api', 'go, waiting, an answer from sre, api']);
  await press('Continue', 'sre1');
  expect((await now())[1]).toMatch(/^go, waiting, \d{4}-.* UTC, api$/);
});

test('a run that needs attention stays open until it is handled, and keeps its ending', async () => {
  const { t, pressWithReason } = await startTargets({ steps: [set('a', 'new')], finally: [FAIL] });
  expect((await runsOf(t, { open: true })).map(brief)).toEqual(['go, needs_attention']);
  await t.slash('runs').then(() => t.toldPrivately('dev', 'go · needs attention'));
  await pressWithReason('Mark as handled…');
  await t.slash('runs').then(() => t.toldPrivately('dev', 'go · no longer needs attention'));
  expect([await runsOf(t, { open: true }), (await runsOf(t)).map(brief)]).toEqual([[], ['go, needs_attention']]);
});

test('a conversation is listed once it waits for someone, and a queued request that is stopped ends', async () => {
  const { t, thread } = await startTargets({ steps: [{ assert: 'true' }] }, { rules: ASKS_TWO });
  t.model.script('Hello.', call('ops__set', { name: 'a', value: 'b' }));
  for (const text of ['hello', 'set it', 'run go']) await t.skip(MINUTE).then(() => thread.mention(text));
  expect((await runsOf(t)).map(brief)).toEqual([
    'go, queued',
    'ops__set, waiting, approval from sre (0 of 2)',
    'go, passed',
  ]);
  await thread.mention('stop');
  expect((await runsOf(t)).map(brief)).toEqual(['go, stopped', 'ops__set, stopped', 'go, passed']);
});

test("/skein runs shows a private channel's runs only there, or to whoever asked for them", async () => {
  const { t } = await startTargets({ steps: [FAIL] }, { recipes: { hidden: { steps: [FAIL] } } });
  await t.run('hidden', { user: 'ops', channel: 'private' });
  await t.idle();
  async function seenBy(user, channel, text = 'runs') {
    await t.slash(text, { user, channel }).then(t.idle);
    return t.fake.ephemerals
      .at(-1)
      .shown.match(/\w+(?= · failed)/g)
      ?.sort();
  }
  expect([await seenBy('sre1', 'general'), await seenBy('sre1', 'private'), await seenBy('ops', 'general')]).toEqual([
    ['go'],
    ['go', 'hidden'],
    ['go', 'hidden'],
  ]);
  expect([await seenBy('ops', 'general', 'runs hidden'), await seenBy('ops', 'general', 'runs open')]).toEqual([
    ['hidden'],
    undefined,
  ]);
});

test('the table can be made again from the logs, and by the worker after one that died', async () => {
  const { t, press } = await startTargets({ steps: [FAIL] }, { recipes: { waits: { steps: [{ wait: '5m' }] } } });
  await t.skip(MINUTE);
  await press('Retry');
  await t.skip(MINUTE);
  await t.run('waits');
  const before = await runsOf(t);
  expect(before.map(brief)).toEqual([expect.stringContaining('waits, waiting'), 'go, failed', 'go, failed']);
  const { db } = t.app.database;

  await db.deleteFrom('runs').execute();
  await db.insertInto('kv').values({ key: 'runs listed up to', value: '' }).execute();
  await listEarlierRuns(t.app);
  expect(await runsOf(t)).toEqual(before);

  await db.deleteFrom('runs').execute();
  await db.updateTable('threads').set({ active: 1 }).execute();
  await t.restart();
  expect(await runsOf(t)).toEqual(before);
});

test('a Stop that is read again after a crash does not end a request that came after it', async () => {
  const { t, thread, press, writes } = await startTargets({ steps: [set('a', 'new')] }, { rules: ASKS_TWO });
  for (const text of ['run go', 'stop', 'run go', 'run go']) await t.skip(MINUTE).then(() => thread.mention(text));
  const before = await runsOf(t);
  expect(before.map(brief)).toEqual(['go, queued', expect.stringContaining('waiting'), 'go, stopped', 'go, stopped']);
  await t.app.database.db.updateTable('threads').set({ active: 1 }).execute();
  await t.restart();
  expect(await runsOf(t)).toEqual(before);
  await press('Approve', 'sre1', 'sre2', 'sre1', 'sre2');
  expect([(await runsOf(t)).slice(0, 2).map(brief), writes().length]).toEqual([['go, finished', 'go, finished'], 2]);
});

test("what is run in the thread of a webhook's run that never began is a run of its own", async () => {
  const webhooks = { push: { recipe: 'go', channel: 'slack:CGENERAL', token_env: 'HOOK_TOKEN' } };
  const t = await startCore({
    recipes: { go: { steps: [{ assert: 'true' }] } },
    config: { webhooks },
    env: { HOOK_TOKEN: 'hook-secret' },
  });
  // The first try at opening its thread fails in a way that no other try would mend.
  t.fake.onDrawn = () => {
    t.fake.onDrawn = () => {};
    t.fake.messages.length = 0;
    throw new TypeError('It cannot be drawn.');
  };
  const init = { method: 'POST', headers: { authorization: 'Bearer hook-secret' }, body: '{}' };
  const thread = await t.opened(async () => fetch(`${await t.url()}/hooks/push`, init).then(t.sweep));
  await t.skip(MINUTE);
  await thread.mention('run go');
  expect((await runsOf(t)).map(brief)).toEqual(['go, passed', 'go, failed']);
});
