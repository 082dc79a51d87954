import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { say, startOps } from '../support/servers/ops.ts';
import { ASKS_TWO, BROKEN, FAIL, get, PREVIEWS, set, startTargets } from '../support/targets.ts';

const BEFORE = get('before', 'api');
const DEPLOY = { id: 'deploy', ...set('api', 'v2'), undo: set('api', '{{ steps.before.text }}') };
const WAIT = { wait: '5m' };
const V1 = { values: { api: 'v1' } };

const ROLLOUT = [
  { ...get('before', '{{ item }}'), for_each: ['eu', 'us'] },
  {
    id: 'rollout',
    for_each: ['eu', 'us'],
    approve: 'together',
    steps: [
      { id: 'deploy', ...set('{{ item }}', 'v2'), undo: set('{{ item }}', '{{ steps.before.by_item[item].text }}') },
    ],
  },
  FAIL,
];

test('an undo writes back the whole of a long result, also after a restart', async () => {
  const api = Array.from({ length: 3000 }, (_, line) => `key${line}: ${line}`).join('\n');
  const { t, world } = await startTargets({ steps: [BEFORE, DEPLOY, WAIT, FAIL] }, { values: { api } });
  await t.idle();
  await t.restart();
  await t.skip(5 * MINUTE);
  expect(api.length).toBeGreaterThan(28_000);
  expect(world.get('api')).toBe(api);
});

test('a Retry goes back to what it found, and not to what the first try did', async () => {
  const { t, world, press } = await startTargets({ steps: [BEFORE, DEPLOY, FAIL] }, V1);
  await t.idle();
  expect(world.get('api')).toBe('v1');
  world.set('api', 'v3');
  await press('Retry');
  expect(world.get('api')).toBe('v3');
});

test("a hotfix that lands while the plan waits is what the undo goes back to, and only that item's read is repeated", async () => {
  const config = { values: { eu: 'v1', us: 'v1' }, rules: ASKS_TWO, previews: PREVIEWS };
  const { t, thread, world, press, writes } = await startTargets({ steps: ROLLOUT }, config);
  await press('Approve', 'sre1');
  world.set('us', 'hotfix');
  await press('Approve', 'sre2');
  expect(t.ops.callsTo('get').map(({ name }) => name)).toEqual(['eu', 'us', 'eu', 'us']);
  expect((await thread.card('Approve')).shown).toMatch(/Its undo: ops__set\n.*"value":"hotfix"/);
  expect((await thread.card('Approve')).shown).toContain('do not cover it: its preview changed since');
  await press('Approve', 'sre1', 'sre2');
  expect((await thread.card('Approve')).buttons).not.toContain('Use the other values');
  await press('Approve', 'sre1', 'sre2');
  expect(writes()).toEqual(['eu=v2', 'us=v2', 'us=hotfix', 'eu=v1']);
});

test.each([
  [[], 'first'],
  [['Use the other values'], 'v1'],
])("new values that may be the run's own doing are a choice: %j", async (presses, value) => {
  const steps = [BEFORE, set('api', 'first'), WAIT, DEPLOY, FAIL];
  const { t, thread, world, press } = await startTargets({ steps }, V1);
  await t.skip(5 * MINUTE);
  expect((await thread.card('Approve')).shown).toMatch(/value: "first".*The other values.*v1.*own doing/s);
  expect(world.get('api')).toBe('v2');
  for (const label of [...presses, 'Approve']) await press(label);
  expect(world.get('api')).toBe(value);
});

test("an argument that reads both the step's result and an earlier read gets the repeated read", async () => {
  const undo = set('api', '{{ steps.deploy.data.id }} {{ steps.before.text }}');
  const { t, world } = await startTargets({ steps: [BEFORE, WAIT, { ...DEPLOY, undo }, FAIL] }, V1);
  await t.idle();
  world.set('api', 'v3');
  await t.skip(5 * MINUTE);
  expect(world.get('api')).toBe('api-1 v3');
});

test("an undo asks when the loop's item that it takes its values from has changed", async () => {
  const loop = {
    for_each: 'steps.list.data',
    ...set('{{ item.name }}', 'v2'),
    undo: set('{{ item.name }}', '{{ item.is }}'),
  };
  const values = { list: [{ name: 'eu', is: 'v1' }] };
  const { t, thread, world, writes } = await startTargets(
    { steps: [get('list', 'list'), WAIT, loop, FAIL] },
    { values },
  );
  await t.idle();
  world.set('list', [{ name: 'eu', is: 'hotfix' }]);
  await t.skip(5 * MINUTE);
  expect((await thread.card('Approve')).shown).toContain('its item had changed');
  expect(writes()).toEqual(['eu=v2']);
});

test('a step is not sent when the read that feeds its undo fails the second time', async () => {
  const { t, thread, writes } = await startTargets({ steps: [BEFORE, WAIT, DEPLOY] }, V1);
  await t.idle();
  t.ops.tools.get.run = () => BROKEN;
  await t.skip(5 * MINUTE);
  await thread.shown('Its undo needs before, which could not be read again: It broke.');
  expect(writes()).toEqual([]);
});

test('the values stay across Run again, though the first try took effect', async () => {
  const { t, world, faults, pressWithReason } = await startTargets(
    { steps: [BEFORE, DEPLOY, FAIL] },
    { ...V1, faults: { 'api=v2': 'hangs' } },
  );
  await until(() => t.ops.held[0]);
  world.set('api', 'v2');
  delete faults['api=v2'];
  await t.restart();
  await pressWithReason('Run again…');
  expect(world.get('api')).toBe('v1');
});

test.each([
  ['another person has changed its target', (_t, world) => world.set('api', 'hotfix'), 'api: hotfix becomes v1'],
  [
    'may have changed its target unseen',
    (t) => Object.assign(t.ops.tools.diff, { run: () => BROKEN }),
    'The preview failed',
  ],
])('an undo with a preview asks when %s', async (why, change, preview) => {
  const { t, thread, world, writes } = await startTargets(
    { steps: [BEFORE, DEPLOY, WAIT, FAIL] },
    { ...V1, previews: PREVIEWS },
  );
  await t.idle();
  change(t, world);
  await t.skip(5 * MINUTE);
  const { shown } = await thread.card('Deny');
  expect([shown.includes(why), shown.includes(preview), writes()]).toEqual([true, true, ['api=v2']]);
  await t.skip(HOUR);
  expect(await t.ending()).toMatchObject({ ending: 'needs_attention', otherwise: 'failed' });
});

test('an undo with a preview runs unasked on a target that nobody else has touched', async () => {
  const { t, writes } = await startTargets({ steps: [BEFORE, DEPLOY, WAIT, FAIL] }, { ...V1, previews: PREVIEWS });
  await t.skip(5 * MINUTE);
  expect(writes()).toEqual(['api=v2', 'api=v1']);
});

test('after a reload to another server, the undo and finally both ask', async () => {
  const recipe = { steps: [BEFORE, DEPLOY, WAIT, FAIL], finally: [set('silence', 'off')] };
  const { t, thread, press } = await startTargets(recipe, V1);
  const production = await startOps();
  Object.assign(production.tools, t.ops.tools);
  await t.idle();
  t.configure({ extensions: { ops: production.extension } });
  await t.reload();
  await t.skip(5 * MINUTE);
  for (const kind of ['Undo of step', 'Finally, step']) {
    expect((await thread.card('Approve')).shown).toMatch(new RegExp(`${kind}.*no longer reaches`, 's'));
    await press('Deny');
  }
  expect(production.callsTo('set')).toEqual([]);
});

test('after an edit of a step, each write of finally asks', async () => {
  const recipe = { steps: [{ id: 'silence', ...set('api', 'silent') }], finally: [set('api', 'loud')] };
  const rules = [{ tool: 'ops__set', when: { value: 'silent' }, approve: true }];
  const { t, thread, press, writes } = await startTargets(recipe, { rules });
  await thread.click('Edit');
  await t.fill({ json: JSON.stringify({ name: 'web', value: 'silent' }) }).then(t.idle);
  await press('Approve');
  expect((await thread.card('Approve')).shown).toMatch(/the step silence was edited.*web/s);
  expect(writes()).toEqual(['web=silent']);
});

test('a check that fails during a freeze that covers the undo has the undo offered', async () => {
  const freezes = { incident: { by: ['sre'] } };
  const rules = [{ tool: 'ops__set', during: ['incident'], deny: 'Frozen.' }];
  const { t, press, writes } = await startTargets(
    { steps: [BEFORE, DEPLOY, WAIT, { assert: 'steps.before.text == "x"' }] },
    { ...V1, freezes, rules },
  );
  await t.skip(MINUTE);
  await t.slash('freeze incident 1h outage', { user: 'sre1' });
  await t.skip(5 * MINUTE);
  expect(writes()).toEqual(['api=v2']);
  await press('Undo');
  expect(writes()).toEqual(['api=v2', 'api=v1']);
});

test('the error of an undo is masked before it is cut', async () => {
  const token = `ghp_${'a'.repeat(36)}`;
  const faults = { 'api=v1': { ...say(`${'x'.repeat(279)} ${token}`), isError: true } };
  const { t, thread } = await startTargets({ steps: [BEFORE, DEPLOY, FAIL] }, { ...V1, faults });
  await thread.shown(/The undo stopped at deploy. x+ \[secret\]/);
  t.model.script('Sorry.');
  await thread.mention('why?').then(t.idle);
  expect(thread.text() + JSON.stringify(t.model.requests)).not.toContain('ghp_');
});

test('with two unknown writes, each card, form and button names its own', async () => {
  const steps = [{ id: 'deploy', for_each: ['eu', 'us'], at_once: 2, ...set('{{ item }}', 'v2') }];
  const { t, thread, faults, press, pressWithReason, writes } = await startTargets(
    { steps },
    { faults: { 'eu=v2': 'hangs', 'us=v2': 'hangs' } },
  );
  await until(() => t.ops.held[1]);
  await t.restart();
  for (const key of Object.keys(faults)) delete faults[key];
  const first = await thread.card('It took effect');
  expect(first.shown).toContain('goes on after step "deploy (eu)"');
  await press('It took effect');
  expect(first.buttons).toEqual([]);
  expect((await thread.card('Run again…')).shown).toContain('goes on after step "deploy (us)"');
  await pressWithReason('Run again…');
  expect(writes().slice(2)).toEqual(['us=v2']);
  expect(await t.ending()).toMatchObject({ ending: 'finished' });
});

test("a file that a command read is written back byte for byte, without the command's warning", async () => {
  const tools = {
    read: { description: 'Reads.', read_only: true, run: ['sh', '-c', 'cat state/*; echo Deprecated >&2'] },
  };
  const steps = [
    { id: 'before', tool: 'files__read' },
    {
      ...set('api', '{{ steps.before.text }}|{{ steps.before.stderr }}'),
      undo: set('api', '{{ steps.before.stdout }}'),
    },
    FAIL,
  ];
  const config = { mode: 'auto', extensions: { files: { type: 'custom', tools } } };
  const t = await startCore({
    config,
    recipes: { go: { steps } },
    files: { 'state/a': 'a=1\r\n\n' },
    env: { PATH: process.env.PATH },
  });
  t.ops.tools.set = t.ops.tools.job;
  await t.run('go').then(t.idle);
  expect(t.ops.callsTo('set').map(({ value }) => value)).toEqual(['a=1|Deprecated', 'a=1\r\n\n']);
});

test("a first look at a step's target that comes after a restart does not take a hotfix for the step's own change", async () => {
  const { t, thread, world, writes } = await startTargets(
    { steps: [{ wait: '1m' }, BEFORE, DEPLOY, FAIL] },
    { ...V1, previews: PREVIEWS },
  );
  const { run } = t.ops.tools.diff;
  t.ops.tools.diff.run = t.ops.tools.watch.run;
  await t.idle();
  t.clock.advance(MINUTE);
  await until(() => t.ops.held[0]);
  world.set('api', 'hotfix');
  t.ops.tools.diff.run = run;
  await t.restart();
  expect((await thread.card('Approve')).shown).toContain('api: hotfix becomes v1');
  expect(writes()).toEqual(['api=v2']);
});

test('an undo asks when its step was cut short by a kill, since its target may have been changed before Skein was back', async () => {
  const setUp = { ...V1, previews: PREVIEWS, faults: { 'api=v2': 'hangs' } };
  const { t, thread, world, press } = await startTargets({ steps: [BEFORE, DEPLOY, FAIL] }, setUp);
  await until(() => t.ops.held[0]);
  await t.kill();
  world.set('api', 'hotfix');
  await t.restart();
  await press('It took effect');
  expect(world.get('api')).toBe('hotfix');
  expect((await thread.card('Approve')).shown).toMatch(/api: hotfix becomes v1.*may have changed its target unseen/s);
});
