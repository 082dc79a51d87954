import { expect, test } from 'vitest';
import { startApi } from '../support/api.ts';
import { HOUR } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { FAILURE, giveReleases, manyReleases, REVISION, ROLLBACK, SERVICE } from '../support/releases.ts';
import { call, parameter, toolResults } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

const HELM = {
  type: 'custom',
  tools: { back: { parameters: [SERVICE, REVISION], run: ['echo', 'rolled back', '{{ service }}', '{{ revision }}'] } },
};

async function start({ recipes = {}, ...config } = {}) {
  const t = await startCore({
    recipes: { rollback: ROLLBACK, ...recipes },
    config: { mode: 'auto', extensions: { helm: HELM }, ...config },
  });
  const handler = t.app.inboundHandlerFor(t.chat.createAdapter());
  async function choices(key, { user = 'dev', recipe = 'rollback', values = {}, ...more } = {}) {
    const { form } = await t.slash(recipe);
    return handler.choices({
      user: t.principal(user),
      where: { channel: 'CGENERAL' },
      of: { form: form.id },
      key,
      values,
      limit: 25,
      ...more,
    });
  }
  return Object.assign(t, { world: giveReleases(t.ops), choices });
}

const valuesOf = ({ options }) => options.map(({ value }) => value);

test('a list waits for the field that it reads, has its labels, and is audited', async () => {
  const t = await start();
  expect(await t.choices('revision')).toMatchObject({ state: 'waiting', notice: 'Fill in service first.' });
  expect((await t.choices('revision', { values: { service: 'web' } })).options).toEqual([
    { value: '7', label: '7 · web-0.7' },
  ]);
  expect(await t.audit()).toMatchObject([
    { event: 'options_listed', actor: 'slack:UDEV', tool: 'ops__history', args: { release: 'web' } },
  ]);
});

test('one call serves a search of 5,000, and the exact value comes first', async () => {
  const t = await start();
  t.world.releases = manyReleases(5000);
  expect(await t.choices('service')).toMatchObject({ total: 5000, options: { length: 25 } });
  expect(valuesOf(await t.choices('service', { search: 'ICE 4999' }))).toEqual(['service-4999']);
  expect(valuesOf(await t.choices('service', { search: 'service-49' }))[0]).toBe('service-49');
  expect(t.ops.callsTo('releases')).toHaveLength(1);
});

test('a number keeps its spelling, and lines of text can be a list', async () => {
  const from = (options_from) => ({ ...ROLLBACK, parameters: [{ ...SERVICE, options_from }, REVISION] });
  const t = await start({
    recipes: {
      numbers: from({ tool: 'ops__numbers' }),
      lines: from({ tool: 'ops__lines', items: 'text | split("\\n")' }),
      whole: from({ tool: 'ops__releases' }),
    },
  });
  t.ops.tools.numbers = { ...t.ops.tools.status, run: () => say('[1.10, 1.1, 12345678901234567890, null, 1.10]') };
  t.ops.tools.lines = { ...t.ops.tools.status, run: () => say('a\r\n\nb\n') };
  expect(valuesOf(await t.choices('service', { recipe: 'numbers' }))).toEqual(['1.10', '1.1', '12345678901234567890']);
  expect(valuesOf(await t.choices('service', { recipe: 'lines' }))).toEqual(['a', 'b']);
  expect((await t.choices('service', { recipe: 'whole' })).notice).toContain('must be a word or a number');
});

test("a list that was fetched for one person is not another's, who may not call its tool", async () => {
  const t = await start();
  t.configure({
    groups: { devs: ['slack:UDEV'] },
    extensions: { ops: { ...t.ops.extension, access: { allow: ['devs'] } } },
  });
  await t.reload();
  expect(valuesOf(await t.choices('service', { search: '' }))).toEqual(['api', 'web']);
  expect(await t.choices('service', { search: '', user: 'ops' })).toMatchObject({ state: 'failed', options: [] });
  expect(await t.choices('service', { search: '', user: 'guest' })).toMatchObject({ state: 'failed', options: [] });
  expect(t.ops.callsTo('releases')).toHaveLength(1);
});

test.each([
  ['a rule asks', { rules: [{ tool: 'ops__releases', approve: { by: ['sre'] } }] }, 'A rule wants approval'],
  ['the mode asks', { mode: 'approve' }, 'The mode wants approval'],
  [
    'it may write',
    {
      recipes: {
        rollback: { ...ROLLBACK, parameters: [{ ...SERVICE, options_from: { tool: 'ops__job' } }, REVISION] },
      },
    },
    'not marked read-only',
  ],
])('no list is fetched when %s', async (_, config, why) => {
  const t = await start(config);
  expect((await t.choices('service')).notice).toContain(why);
  expect(t.ops.calls).toEqual([]);
});

test('a typed value that is not listed is refused, and only that person is told of the list', async () => {
  const t = await start();
  expect((await t.slash('rollback apj 1')).card.lines[0][0]).toBe(
    'service: "apj" is not among the choices. Did you mean "api"?',
  );
  const thread = await t.ask('run rollback apj 1');
  expect((await thread.card('Fill in…')).shown).toContain('service: is not among the choices.');
  expect(thread.text()).not.toMatch(/api|web/);
  await t.run('rollback api 2');
  await t.idle();
  expect(t.ops.callsTo('job')).toEqual([{ service: 'api', revision: '2' }]);
});

test('a value that has left its list since the form was filled starts nothing, not even finally', async () => {
  const t = await start({ recipes: { rollback: { ...ROLLBACK, finally: [{ tool: 'ops__job' }] } } });
  await t.choices('revision', { values: { service: 'api' } });
  t.world.releases.api = [2];
  expect(await t.fill({ service: 'api', revision: '1' })).toBeUndefined();
  await until(() => t.chat.roots()[0]);
  expect(await t.ending()).toMatchObject({
    ending: 'failed',
    reason: expect.stringContaining('"1" is not among the choices'),
  });
  expect(t.ops.callsTo('job')).toEqual([]);
});

test('a run does not start while its list fails, and Retry checks again', async () => {
  const t = await start();
  t.world.before = async () => FAILURE;
  const thread = await t.ask('run rollback api 1');
  expect((await t.ending()).reason).toContain('ops__releases failed: The cluster is away.');
  t.world.before = async () => undefined;
  t.world.releases.api = [2];
  await thread.click('Retry');
  expect((await t.ending()).reason).toContain('"1" is not among');
  expect(t.ops.callsTo('job')).toEqual([]);
});

test("a schedule's values, and a default, are checked at each run", async () => {
  const recipes = { rollback: { ...ROLLBACK, parameters: [SERVICE, { ...REVISION, default: '1' }] } };
  const nightly = { cron: '0 * * * *', recipe: 'rollback', channel: 'slack:CGENERAL', parameters: { service: 'api' } };
  const t = await start({ recipes, schedules: { nightly } });
  await t.skip(HOUR);
  t.world.releases.api = [2];
  await t.skip(HOUR);
  expect((await t.ending()).reason).toContain('"1" is not among');
  expect(t.ops.callsTo('job')).toHaveLength(1);
});

test('a called recipe gets no value that is not listed, nor does its finally', async () => {
  const t = await start({
    recipes: {
      rollback: { ...ROLLBACK, finally: [{ tool: 'ops__echo', args: { service: '{{ service }}' } }] },
      both: {
        steps: [{ recipe: 'rollback', for_each: ['api', 'web'], values: { service: '{{ item }}', revision: 1 } }],
      },
    },
  });
  await t.ask('run both');
  expect((await t.ending()).reason).toContain('"1" is not among');
  expect([...t.ops.callsTo('job'), ...t.ops.callsTo('echo')].map(({ service }) => service)).toEqual(['api', 'api']);
});

test("a model's values are checked, for a custom tool and for a sub-recipe with no steps", async () => {
  const t = await start({
    recipes: {
      report: { parameters: [SERVICE], prompt: 'Report on {{ service }}.' },
      lead: { prompt: 'Go.', sub_recipes: [{ name: 'report', path: 'report.yaml' }] },
    },
  });
  t.model.script(
    call('helm__back', { service: 'api', revision: '7' }),
    call('helm__back', { service: 'web', revision: '7' }),
    call('summon__delegate', { source: 'report', parameters: { service: 'db' } }),
    'Done.',
  );
  await t.ask('run lead');
  expect(toolResults(t.model.requests.at(-1))).toEqual([
    expect.stringContaining('revision: "7" is not among'),
    expect.stringContaining('rolled back web 7'),
    expect.stringContaining('service: "db" is not among'),
  ]);
});

test("a custom tool's value is checked in an edit, and again when its card has its votes", async () => {
  const t = await start({
    commands: { back: 'helm__back' },
    rules: [{ tool: 'helm__back', approve: { by: ['sre'] } }],
  });
  const thread = await t.run('api 1', { command: '/back' });
  await thread.click('Edit');
  expect(await t.fill({ revision: '7' })).toEqual({ revision: expect.stringContaining('"7" is not among') });
  t.world.releases.api = [2];
  await thread.click('Approve', 'sre1');
  expect((await t.ending()).reason).toContain('"1" is not among');
  expect(thread.text()).not.toContain('rolled back');
});

test('an approved call keeps its votes while its list fails', async () => {
  const t = await start({
    commands: { back: 'helm__back' },
    rules: [{ tool: 'helm__back', approve: { by: ['sre'] } }],
  });
  const thread = await t.run('api 1', { command: '/back' });
  await thread.card('Approve');
  t.world.before = async () => FAILURE;
  await thread.click('Approve', 'sre1').then(t.idle);
  expect(thread.text()).toContain('The cluster is away.');
  expect(thread.text()).not.toContain('rolled back');
  t.world.before = async () => undefined;
  await thread.click('Try again', 'sre1');
  await thread.shown('rolled back api 1');
});

test.each([
  ['the list then fails', '1', 'ok', (world) => (world.before = async () => FAILURE)],
  ['the step takes its value off the list', '1', 'ok', (world) => (world.releases.api = [2])],
  ['the step puts its value on the list', '3', 'ok', (world) => world.releases.api.push(3)],
  ['no list ever has its value', '3', 'not_run', () => {}],
])('an undo, when %s', async (_, revision, outcome, change) => {
  const undo = { tool: 'helm__back', args: { service: 'api', revision } };
  const t = await start({ recipes: { ship: { steps: [{ tool: 'ops__job', undo }, { assert: 'false' }] } } });
  t.ops.tools.job.run = () => {
    change(t.world);
    return say('done');
  };
  await t.ask('run ship');
  const ends = (await t.audit()).filter(({ event, tool }) => event === 'call_finished' && tool === 'helm__back');
  expect(ends).toMatchObject([{ outcome }]);
});

test('the API and /mcp refuse a value that is not listed, and a repeat still finds its run', async () => {
  const look = { ...HELM.tools.back, read_only: true };
  const { t, post, connect } = await startApi({
    mode: 'auto',
    recipes: { rollback: ROLLBACK },
    extensions: { helm: { ...HELM, tools: { ...HELM.tools, look } } },
    ci: { recipes: ['rollback'], tools: ['helm__*'] },
  });
  const world = giveReleases(t.ops);
  const [right, wrong] = [
    { service: 'api', revision: '1' },
    { service: 'api', revision: '7' },
  ];
  expect((await post({ recipe: 'rollback', values: wrong })).status).toBe(422);
  expect((await post({ tool: 'helm__back', args: wrong })).status).toBe(422);
  const agent = await connect();
  for (const name of ['helm__look', 'run__rollback'])
    expect(await agent.call(name, wrong)).toMatchObject({ isError: true, text: expect.stringContaining('not among') });
  expect(t.chat.roots()).toEqual([]);
  expect((await agent.call('helm__look', right)).text).toContain('rolled back api 1');
  const keyed = () => post({ recipe: 'rollback', values: right }, { headers: { 'idempotency-key': 'one' } });
  const { id } = await keyed();
  await t.idle();
  world.releases.api = [];
  expect((await keyed()).id).toBe(id);
  expect(t.ops.callsTo('job')).toEqual([right]);
});

test("an ask's options can be an expression", async () => {
  const pick = { key: 'service', input_type: 'select', options: "steps.list.data | map(attribute='name')" };
  const steps = [
    { id: 'list', tool: 'ops__releases' },
    { id: 'pick', ask: 'Which?', parameters: [pick] },
    { tool: 'ops__job', args: { service: '{{ steps.pick.data.service }}' } },
  ];
  const t = await start({ recipes: { asks: { steps } } });
  await (await t.run('asks')).click('Continue');
  expect(t.fake.views.at(-1).fields[0].options).toEqual(['api', 'web']);
  expect(await t.fill({ service: 'db' })).toEqual({ service: 'service must be one of its choices.' });
  await t.fill({ service: 'web' });
  await t.idle();
  expect(t.ops.callsTo('job')).toEqual([{ service: 'web' }]);
  t.world.releases = {};
  await (await t.run('asks')).shown('nothing to choose from');
});

test('one line is trimmed in every form, a document is not, and a short value has a field of one line', async () => {
  const args = { version: '{{ version }}', text: '{{ text }}', note: '{{ steps.more.data.note }}', tier: '{{ tier }}' };
  const steps = [
    { id: 'more', ask: 'More?', parameters: [{ key: 'note' }] },
    { tool: 'ops__job', args },
  ];
  const parameters = [parameter('version'), parameter('text'), { ...parameter('tier'), default: 'staging' }];
  const t = await start({ recipes: { ship: { parameters, steps } } });
  const { form } = await t.slash('ship');
  expect(form.fields.map(({ kind }) => kind)).toEqual(['text', 'multiline', 'text']);
  const thread = await t.opened(() => t.fill({ version: '7.1.0\n', text: 'a:\n  b\n', tier: ' prod ' }));
  await thread.click('Continue');
  await t.fill({ note: 'soon ' });
  await t.idle();
  expect(t.ops.callsTo('job')).toEqual([{ version: '7.1.0', text: 'a:\n  b\n', note: 'soon', tier: 'prod' }]);
});

test('a value that a custom tool would refuse is an error at its field: of its command, a recipe and an edit', async () => {
  const tools = {
    flush: { parameters: [{ key: 'cache' }], run: ['echo', '{{ cache }}'] },
    purge: { parameters: [{ key: 'path' }], http: { method: 'POST', url: 'http://127.0.0.1/purge/{{ path }}' } },
  };
  const steps = [
    { tool: 'own__flush', args: { cache: '{{ name }}' } },
    { tool: 'own__purge', args: { path: '{{ where }}' } },
  ];
  const t = await start({
    ...{ mode: 'approve', extensions: { own: { type: 'custom', tools } }, commands: { flush: 'own__flush' } },
    recipes: { clear: { parameters: [parameter('name'), parameter('where')], steps } },
  });
  const OPTION = expect.stringContaining('would begin an argument with "-"');
  await t.slash('', { command: '/flush' });
  expect(await t.fill({ cache: '--force' })).toEqual({ cache: OPTION });
  await t.slash('clear');
  expect(await t.fill({ name: '--force', where: '..' })).toEqual({
    name: OPTION,
    where: expect.stringContaining("url's path"),
  });
  expect((await t.slash('clear name=--force where=a')).card.lines[0]).toEqual([OPTION]);
  expect(t.chat.roots()).toEqual([]);
  await (await t.run('pages', { command: '/flush' })).click('Edit');
  expect(await t.fill({ cache: '--force' })).toEqual({ cache: OPTION });
});
