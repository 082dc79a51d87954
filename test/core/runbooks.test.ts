import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, toolNames } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

const TWO = { by: ['sre'], count: 2, requester: false, expires: '1h' };
const BROKEN = { ...say('It broke.'), isError: true };
const set = (value) => ({ tool: 'ops__job', args: { set: value } });
const DEPLOY = { id: 'deploy', ...set('{{ region }} new'), undo: set('{{ region }} old') };
const UP = { id: 'up', tool: 'ops__status', args: { region: '{{ region }}' }, assert: 'steps.up.data.healthy' };
const LAST = [{ tool: 'ops__job', args: { set: 'after {{ ending }}' } }];

const rollout = (loop = {}, steps = [DEPLOY, UP]) => ({
  id: 'rollout',
  title: 'Roll out',
  for_each: ['eu', 'us', 'ap'],
  as: 'region',
  ...loop,
  steps,
});

/** `sick` is the region whose check fails. A job whose `set` is in `jobs` does that in place of succeeding. */
async function start(recipe, { rules = [], sick = undefined, jobs = {}, ...config } = {}) {
  const t = await startCore({ recipes: { go: recipe }, config: { mode: 'auto', rules, ...config } });
  const world = { sick, jobs };
  t.ops.tools.status.run = ({ region }) => say({ healthy: !region || region !== world.sick });
  t.ops.tools.job.run = (args, extra) => {
    const special = world.jobs[args.set];
    return special === 'hangs' ? t.ops.tools.migrate.run(args, extra) : (special ?? say('done'));
  };
  const thread = await t.run('go');
  const press = async (label, ...users) => {
    for (const user of users.length > 0 ? users : ['dev']) await thread.click(label, user).then(t.idle);
  };
  return { t, thread, world, press, sets: () => t.ops.callsTo('job').map(({ set }) => set) };
}

test('three regions take one card and two votes, and show as one checklist', async () => {
  const steps = [
    rollout({ approve: 'together' }),
    { assert: 'steps.rollout.items | length == 3 and steps.rollout.items[2].up.data.healthy' },
  ];
  const { t, thread, press, sets } = await start({ steps }, { rules: [{ tool: 'ops__job', approve: TWO }] });
  const card = await thread.card('Approve');
  expect(card.shown).toMatch(
    /^Approval needed: 3 calls and 3 undos, together\n.*\n1. deploy \(eu\): ops__job set: "eu new"/,
  );
  expect(card.buttons).toEqual(['Approve', 'Deny', 'Deny with reason…']);
  await press('Approve', 'sre1');
  await t.restart();
  expect(sets()).toEqual([]);
  await press('Approve', 'sre2');
  expect(sets()).toEqual(['eu new', 'us new', 'ap new']);
  expect(thread.texts()).toHaveLength(3);
  expect(thread.text().replaceAll('\u2003', ' ')).toContain(
    '6 calls · 0s\n✓ Roll out · 3 of 3 done\n ✓ eu · done\n  ✓ deploy · done\n  ✓ up · done',
  );
  expect(thread.texts().at(-1)).toBe('Checked and passed.\nChanged: deploy (eu), deploy (us), deploy (ap).');
  expect(
    (await t.audit()).findLast(({ event, tool }) => event === 'call_permitted' && tool === 'ops__job').rule,
  ).toContain('slack:USRE1, slack:USRE2 as part of a plan');
});

test('a sick region is undone newest first on the same votes, and Retry starts from the first step that was undone', async () => {
  const steps = [{ id: 'note', ...set('noted') }, rollout({ approve: 'together' })];
  const rules = [{ tool: 'ops__job', when: { set: '* *' }, approve: TWO }];
  const { thread, world, press, sets } = await start({ steps }, { rules, sick: 'us' });
  await press('Approve', 'sre1', 'sre2');
  expect(sets()).toEqual(['noted', 'eu new', 'us new', 'us old', 'eu old']);
  expect(thread.texts().at(-1)).toMatch(
    /Step "up \(us\)".*\nUndone: deploy \(eu\), deploy \(us\).\nChanged, and left in place: note.\nRetry goes on from step "deploy \(eu\)"/,
  );
  expect(thread.text()).toMatch(/↩ deploy · undone\n.*✗ up · failed/);
  world.sick = undefined;
  await press('Retry');
  expect(sets()).toHaveLength(5);
  await press('Approve', 'sre1', 'sre2');
  expect(sets().slice(5)).toEqual(['eu new', 'us new', 'ap new']);
});

test('a failed undo stops there and says what is left, and finally still runs and takes Retry away', async () => {
  const { t, thread, sets } = await start(
    { steps: [rollout()], finally: LAST },
    { jobs: { 'ap new': BROKEN, 'us old': BROKEN } },
  );
  expect(await t.ending()).toMatchObject({ ending: 'needs_attention', otherwise: 'failed' });
  expect(sets()).toEqual(['eu new', 'us new', 'ap new', 'us old', 'after failed']);
  expect(thread.replies().at(-1)).toMatchObject({
    buttons: ['Try clean-up again', 'Mark as handled…'],
    shown: expect.stringMatching(
      /The undo stopped at deploy \(us\). It broke.\nChanged, and left in place: deploy \(eu\), deploy \(us\)/,
    ),
  });
});

test('a step that failed is undone only with on_error, and the card of an undo says what it is', async () => {
  const steps = [rollout({}, [{ ...DEPLOY, undo: { ...DEPLOY.undo, on_error: true } }])];
  const rules = [{ tool: 'ops__job', when: { set: '* old' }, approve: true }];
  const { thread, press, sets } = await start({ steps }, { rules, jobs: { 'eu new': BROKEN } });
  expect((await thread.card('Approve')).shown).toContain('Undo of step deploy (eu) of the recipe go');
  await press('Approve');
  expect(sets()).toEqual(['eu new', 'eu old']);
});

test.each([
  ['Undo', ['eu old', 'after stopped']],
  ['Leave as is', ['after stopped']],
  ['an hour', ['after stopped']],
])('after Stop nothing is undone unasked: %s', async (choice, rest) => {
  const { t, thread, press, sets } = await start({
    steps: [rollout({}, [DEPLOY, { wait: '5m' }])],
    finally: LAST,
    lock: 'api',
  });
  await thread.shown(/wait 5m · waiting until/);
  await press('Stop', 'ops');
  await t.restart();
  expect((await thread.card('Undo')).shown).toMatch(/Stopped by ops.\nChanged: deploy \(eu\)/);
  await press('Undo', 'ops');
  await t.toldPrivately('ops', 'not for you');
  await (choice === 'an hour' ? t.skip(HOUR) : press(choice));
  expect(sets()).toEqual(['eu new', ...rest]);
  expect(await t.ending()).toMatchObject({ ending: choice === 'an hour' ? 'needs_attention' : 'stopped' });
  expect(await t.app.database.db.selectFrom('claims').selectAll().execute()).toEqual([]);
});

test.each([
  ['It took effect', ['ap new']],
  ['Run again…', ['us new', 'ap new']],
  ['Undo', ['eu old']],
])('after a write with an unknown outcome: %s', async (choice, rest) => {
  const { t, world, press, sets } = await start({ steps: [rollout({}, [DEPLOY])] }, { jobs: { 'us new': 'hangs' } });
  await until(() => t.ops.held[0]);
  world.jobs = {};
  await t.restart();
  await press(choice);
  if (choice === 'Run again…') await t.fill({}).then(t.idle);
  expect(sets()).toEqual(['eu new', 'us new', ...rest]);
});

test('with at_once, a failure starts no new turn and lets running calls finish before the undo', async () => {
  const { t, thread, sets } = await start(
    { steps: [rollout({ at_once: 2 })] },
    { jobs: { 'eu new': 'hangs' }, sick: 'us' },
  );
  await thread.shown('✗ up · failed');
  expect(sets().sort()).toEqual(['eu new', 'us new']);
  (await until(() => t.ops.held[0])).finish();
  await t.idle();
  expect(sets().slice(2)).toEqual(['eu old', 'us old']);
});

test('if a rule denies one call of a plan, an undo too, none runs', async () => {
  const rules = [{ tool: 'ops__job', when: { set: 'ap old' }, deny: 'Not there.' }];
  const { t, sets } = await start({ steps: [rollout({ approve: 'together' })] }, { rules });
  expect(await t.ending()).toMatchObject({
    ending: 'denied',
    reason: expect.stringContaining('the undo of deploy (ap). Not there.'),
  });
  expect(sets()).toEqual([]);
});

test('a plan carries each requirement, and covers no call that it could not know, skipped, or whose voter has left', async () => {
  const later = { id: 'later', ...set('{{ steps.up.data.healthy | default("?") }} later') };
  const block = rollout({ approve: 'together', for_each: ['eu', 'us'] }, [
    DEPLOY,
    UP,
    later,
    { ...set('never'), if: 'region == "xx"' },
  ]);
  const rules = [
    { tool: 'ops__job', approve: { by: 'sre' } },
    { tool: 'ops__job', when: { set: 'us new' }, approve: { by: 'slack:UOPS' } },
  ];
  const { t, thread, press, sets } = await start({ steps: [block] }, { rules });
  expect((await thread.card('Approve')).shown).toMatch(/2 calls and 2 undos.*0 of 1 from sre.*0 of 1 from slack:UOPS/s);
  await press('Approve', 'sre1', 'ops');
  expect((await thread.card('Edit')).shown).toContain('set: "true later"');
  t.chat.setSre(['sre2']);
  await press('Approve', 'sre2');
  expect(sets()).toEqual(['eu new', 'true later']);
  expect((await thread.card('Edit')).shown).toContain('set: "us new"');
});

test("a planned call whose preview has moved asks for itself, and a plan's expiry bounds only its votes", async () => {
  const config = { rules: [{ tool: 'ops__job', approve: TWO }], previews: { ops__job: { tool: 'ops__echo' } } };
  const { t, thread, press, sets } = await start(
    { steps: [rollout({ approve: 'together' }, [DEPLOY, { wait: '2h' }])] },
    config,
  );
  expect((await thread.card('Approve')).shown.match(/^\sPreview/gm)).toHaveLength(3);
  await press('Approve', 'sre1', 'sre2');
  await t.skip(2 * HOUR);
  t.ops.tools.echo.run = () => say('It has moved.');
  await t.skip(2 * HOUR);
  expect(sets()).toEqual(['eu new', 'us new']);
  expect((await thread.card('Edit')).shown).toMatch(/"ap new".*It has moved.*0 of 2/s);
});

test('an ask is for its group, gives its form as data, and Cancel or the expiry is a denial', async () => {
  const form = {
    id: 'size',
    ask: 'How many in {{ region }}?',
    by: 'sre',
    expires: '1h',
    parameters: [{ key: 'count', input_type: 'number' }],
  };
  const steps = [
    rollout({}, [form, { ...DEPLOY, ...set('{{ steps.size.data.count + 1 }}'), show: 'Now {{ steps.deploy.text }}' }]),
  ];
  const { t, thread, press, sets } = await start({ steps });
  await press('Cancel');
  await t.toldPrivately('dev', 'not for you');
  await t.restart();
  await press('Continue', 'sre1');
  await t.fill({ count: '4' }, 'sre1');
  await thread.shown('deploy (eu): Now done');
  await t.skip(HOUR);
  expect(sets()).toEqual([5, 'eu old']);
  expect(await t.ending()).toMatchObject({
    ending: 'denied',
    reason: 'Step "size (us)" was denied: Nobody answered in time.',
  });
});

test('runs queue for a lock in order, say whom they wait for, can be stopped, and give up in time', async () => {
  const steps = [set('{{ requester.name }}'), { ask: 'Done?' }];
  const { t, press, sets } = await start({ lock: 'api', lock_wait: '30m', steps });
  const queued = {};
  for (const user of ['ops', 'sre1', 'sre2', 'sre3']) queued[user] = await t.idle().then(() => t.run('go', { user }));
  await queued.sre3.shown(/^Queued\nWaiting for dev, who has been running go/);
  await queued.ops.click('Stop', 'ops');
  await t.idle();
  await t.restart();
  await press('Continue');
  await t.sweep();
  expect(sets()).toEqual(['dev', 'sre1']);
  await queued.sre3.shown('Waiting for sre1');
  await t.skip(30 * MINUTE);
  await queued.sre3.shown('After 30m, the lock "api" is held by sre1');
  expect(await t.app.database.db.selectFrom('claims').selectAll().execute()).toHaveLength(1);
});

test('a loop takes an expression, leaves out items by its if, and refuses too many', async () => {
  const steps = [
    { id: 'each', for_each: `'["a", "b", "c"]' | fromjson`, if: 'item != "b"', ...set('{{ item }}') },
    set('{{ steps.each.items | map(attribute="text") | join }}'),
    { for_each: 'range(999 + steps.each.items | length)', ...set('x') },
  ];
  const { t, sets } = await start({ steps });
  expect((await t.ending()).reason).toContain('over the limit of 1000');
  expect(sets()).toEqual(['a', 'c', 'donedone']);
});

test('a long plan is attached whole, and a long loop stays one short checklist and a small state', async () => {
  const steps = [
    { id: 'each', for_each: 'range(250)', approve: 'together', ...set(`{{ item }} ${'x'.repeat(40)}`), if: 'true' },
    { ask: 'Done?' },
  ];
  const { t, thread, press } = await start({ steps }, { mode: 'smart_approve' });
  await t.idle();
  expect(`${t.fake.files[0].content}`).toMatch(/1\. each, 250 times.*"0 x.*"249 x/s);
  await press('Approve');
  expect((await thread.card('Stop')).shown).toBe('Waiting for a person\n✓ each · 250 of 250 done\n… Done? · waiting');
});

test("a subagent's runbook undoes and cleans up before its caller hears of it, also after Stop", async () => {
  const inner = { steps: [rollout({}, [DEPLOY, { wait: '1m' }])], finally: LAST };
  const go = {
    sub_recipes: [{ name: 'inner', path: 'inner.yaml' }],
    steps: [{ tool: 'summon__delegate', args: { source: 'inner' } }],
  };
  const t = await startCore({ recipes: { go, inner }, config: { mode: 'auto' } });
  const thread = await t.run('go');
  await t.idle();
  await thread.click('Stop');
  await thread.click('Undo');
  expect(await t.ending()).toMatchObject({ ending: 'stopped' });
  expect(t.ops.callsTo('job').map(({ set }) => set)).toEqual(['eu new', 'eu old', 'after stopped']);
});

test('a failure of the model after the steps undoes nothing unasked, and afterwards the thread has the configured tools', async () => {
  const recipe = {
    steps: [{ ...set('new'), undo: set('old') }],
    prompt: 'Report.',
    afterwards: 'configured',
    extensions: [{ name: 'ops', available_tools: ['job'] }],
  };
  const t = await startCore({ recipes: { go: recipe }, config: { mode: 'auto' } });
  t.model.script({ status: 400 }, call('ops__status'), 'Fine.');
  const thread = await t.run('go');
  await t.idle();
  expect(t.ops.callsTo('job')).toEqual([{ set: 'new' }]);
  await thread.click('Undo').then(t.idle);
  expect(t.ops.callsTo('job')).toEqual([{ set: 'new' }, { set: 'old' }]);
  await thread.mention('status?').then(t.idle);
  expect(t.model.requests.map((request) => toolNames(request).includes('ops__status'))).toEqual([false, true, true]);
});

test('no number of Stops skips any of finally', async () => {
  const { t, thread, sets } = await start({ steps: [set('a')], finally: [{ wait: '5m' }, set('last')] });
  await t.idle();
  for (const _ of [1, 2, 3]) await thread.mention('stop').then(t.idle);
  await thread.shown('Only its clean-up is left');
  await t.skip(5 * MINUTE);
  expect([sets(), (await t.ending()).ending]).toEqual([['a', 'last'], 'finished']);
});

test('an undo that cannot be filled stops its block before the first write', async () => {
  const steps = [{ ...DEPLOY, undo: set('{{ steps.before.data.nope.version }}') }];
  const { thread, sets } = await start({
    steps: [{ id: 'before', tool: 'ops__status' }, rollout({ approve: 'together' }, steps)],
  });
  await thread.shown('could not call ops__job for the undo of deploy (eu)');
  expect(sets()).toEqual([]);
});

test('a plan lists undos that read an earlier loop by item, and says when it cannot list them', async () => {
  const before = { id: 'before', for_each: ['eu', 'us', 'ap'], tool: 'ops__echo', args: { was: 'old {{ item }}' } };
  const steps = [
    { ...DEPLOY, undo: set('{{ steps.before.by_item[region].data.was }}') },
    { id: 'more', ...set('more'), undo: set('{{ steps.deploy.text }}') },
  ];
  const { thread } = await start(
    { steps: [before, rollout({ approve: 'together' }, steps)] },
    { rules: [{ tool: 'ops__job', approve: TWO }] },
  );
  expect((await thread.card('Approve')).shown).toMatch(
    /undo deploy \(us\): ops__job set: "old us".*Not on this list: 3 undos/s,
  );
});

test('the checklist shows an undo that failed, and a failed check posts no result', async () => {
  const { thread } = await start({ steps: [rollout()] }, { sick: 'us', jobs: { 'us old': BROKEN } });
  await thread.shown('left in place: deploy (eu), deploy (us)');
  await thread.shown('✗ deploy · undo failed');
  expect(thread.text()).not.toContain('healthy: false');
});

test('Stop during a wait says what was left', async () => {
  const { t, thread } = await start({ steps: [{ id: 'canary', ...set('canary') }, { wait: '5m' }, set('all')] });
  await t.idle();
  await thread.mention('stop');
  await thread.shown('Changed, and left in place: canary.');
});

const undoable = (name) => ({ id: name, ...set(`${name} new`), undo: set(`${name} old`) });

test('the undo of an edited step asks first', async () => {
  const rules = [{ tool: 'ops__job', when: { set: 'a new' }, approve: true }];
  const { t, thread, sets } = await start({ steps: [undoable('a'), set('z')] }, { rules, jobs: { z: BROKEN } });
  await thread.click('Edit');
  await t.fill({ [t.fake.views.at(-1).fields[0].key]: t.fake.views.at(-1).fields[0].value.replace('a new', 'b new') });
  await t.idle();
  expect((await thread.card('Approve')).shown).toMatch(/a old.*its step was edited.*b new/s);
  expect(sets()).toEqual(['b new', 'z']);
});

test('a Retry that does not get the lock undoes nothing', async () => {
  const steps = [undoable('a'), set('z')];
  const { t, thread, world, sets } = await start({ lock: 'api', steps }, { jobs: { z: 'hangs' } });
  await until(() => t.ops.held.shift());
  await t.restart();
  await thread.click('Leave as is').then(t.idle);
  world.jobs['a new'] = 'hangs';
  await t.run('go');
  await until(() => t.ops.held[0]);
  await thread.click('It took effect');
  await thread.shown('is held by');
  expect(sets()).toEqual(['a new', 'z', 'a new']);
});

test('Retry takes the items of a loop afresh, when what gave them was undone', async () => {
  const steps = [
    { id: 'make', ...set('make'), undo: set('remove') },
    { for_each: '[steps.make.text]', ...set('use {{ item }}') },
  ];
  const { thread, world, press, sets } = await start({ steps }, { jobs: { make: say('vm1'), 'use vm1': BROKEN } });
  await thread.card('Retry');
  world.jobs.make = say('vm2');
  await press('Retry');
  expect(sets()).toEqual(['make', 'use vm1', 'remove', 'make', 'use vm2']);
});

test('Retry is not offered while nobody knows whether a step was undone', async () => {
  const { t, thread } = await start({ steps: [undoable('a'), set('z')] }, { jobs: { z: BROKEN, 'a old': 'hangs' } });
  await until(() => t.ops.held[0]);
  await t.restart();
  expect((await thread.shown('Outcome unknown: a.')).buttons).not.toContain('Retry');
});

test("a word on an unknown write does not repeat another turn's failure", async () => {
  const { t, press, sets } = await start(
    { steps: [rollout({ at_once: 2 }, [DEPLOY])] },
    { jobs: { 'eu new': 'hangs', 'us new': BROKEN } },
  );
  await until(async () => (await t.events()).some(({ type }) => type === 'closing_started'));
  await t.restart();
  await press('It took effect');
  await press('Undo');
  expect(sets().sort()).toEqual(['eu new', 'eu old', 'us new']);
});

test('a plan over too many turns is refused before they are all looked at', async () => {
  const inner = { for_each: 'range(1000)', as: 'inner', steps: [{ wait: '1s' }] };
  const { thread } = await start({ steps: [rollout({ for_each: 'range(1000)', approve: 'together' }, [inner])] });
  await thread.shown('Its loops are over the limit');
});
