import { describe, expect, test } from 'vitest';
import { CHANNEL, OTHER_TOKEN, ROLLOUT, startApi } from '../support/api.ts';
import { HOUR, MINUTE, SECOND } from '../support/clock.ts';
import { exitsOf, placesWith } from '../support/leaks.ts';
import { until } from '../support/process.ts';
import { deferred, parameter } from '../support/scenario.ts';
import { ASKS_TWO, BROKEN, get, set, TWO } from '../support/targets.ts';

const DEPLOY = { recipe: 'rollout', values: { version: '1.30' } };
const SET = { tool: 'ops__set', args: { name: 'a', value: 'new' } };
const keyed = (key) => ({ headers: { 'idempotency-key': key } });

test('a pipeline starts a recipe, learns whom it waits for, and is woken with its result', async () => {
  const { t, post, send, press, thread, world } = await startApi();
  const { id, ...run } = await post({ ...DEPLOY, reason: 'Release 7' });
  expect(run).toMatchObject({ status: 202, recipe: 'rollout', requester: 'caller:ci', ending: null, text: null });
  await press('Approve', 'sre1');
  expect(await send(`/runs/${id}`)).toMatchObject({ state: 'waiting', waitingFor: 'approval from sre (1 of 2)' });
  expect((await (await thread()).card('Approve')).shown).toMatch(
    /Asked by caller ci.*Release 7|Release 7.*Asked by caller ci/s,
  );

  const waiting = send(`/runs/${id}?wait=45`);
  await until(() => t.app.runEndings.count() === 1);
  await press('Approve', 'sre2');
  expect(await waiting).toMatchObject({
    status: 200,
    state: 'ended',
    ending: 'finished',
    outputs: { deployed: '1.30' },
  });
  expect(world.get('api')).toBe('1.30');
  expect((await t.audit()).at(-1)).toMatchObject({
    event: 'run_ended',
    recipe: 'rollout',
    outcome: 'finished',
    token: 'ci',
  });
});

test('a wait ends at its time, and at a shutdown, with the run as it is', async () => {
  const { t, post, send } = await startApi();
  const { id } = await post(DEPLOY);
  for (const end of [() => t.skip(10 * SECOND), () => t.app.runEndings.close()]) {
    await t.idle();
    const waiting = send(`/runs/${id}?wait=10`);
    await until(() => t.app.runEndings.count() === 1);
    await end();
    expect(await waiting).toMatchObject({ status: 200, state: 'waiting' });
  }
});

test("a call's arguments are data, and its text is its result", async () => {
  const { t, post, send, world } = await startApi({ rules: [], mode: 'auto' });
  const value = '{{ 1 + 1 }} {% endraw %} {% if';
  const { id } = await post({ tool: 'ops__set', args: { name: 'a', value } });
  await t.idle();
  expect([await send(`/runs/${id}`), world.get('a')]).toMatchObject([
    { tool: 'ops__set', text: '{"id":"a-1"}' },
    value,
  ]);
});

test('one key makes one run, also when its copies come at once or after a restart', async () => {
  const { t, post } = await startApi();
  const copies = await Promise.all([1, 2, 3].map(() => post(DEPLOY, keyed('job-7'))));
  await t.restart();
  copies.push(await post({ values: DEPLOY.values, recipe: 'rollout' }, keyed('job-7')));
  await t.idle();
  expect([new Set(copies.map(({ id }) => id)).size, t.chat.roots().length]).toEqual([1, 1]);
  expect((await post({ ...DEPLOY, values: { version: '2' } }, keyed('job-7'))).status).toBe(409);
  expect((await post(DEPLOY, { ...keyed('job-7'), token: OTHER_TOKEN })).id).not.toBe(copies[0].id);
});

test.each([
  [403, { recipe: 'other' }],
  [403, { recipe: 'ops__set' }],
  [403, { tool: 'ops__fail' }],
  [403, { tool: 'set' }],
  [403, { tool: 'OPS__set' }],
  [403, { tool: 'summon__delegate', args: { instructions: 'Go.' } }],
  [403, { tool: 'developer__shell', args: { command: 'true' } }],
  [422, { recipe: 'rollout' }],
  [422, { recipe: 'rollout', values: { version: 'latest' } }],
  [422, { recipe: 'rollout', values: { version: '1', dry_run: true } }],
  [422, { ...DEPLOY, tool: 'ops__set' }],
  [422, { ...DEPLOY, requester: 'stranger' }],
  [422, { ...DEPLOY, by: 'me' }],
  [422, '{"tool":"ops__set","args":{"value":12345678901234567890}}'],
  [400, '{"recipe":'],
  [413, { ...DEPLOY, reason: 'x'.repeat(200) }],
])('%i for a body such as %j, and nothing is posted', async (status, body) => {
  const ci = { max_bytes: 200, tools: ['ops__set', 'summon__*', 'developer__*'] };
  const { t, post } = await startApi({
    ci,
    recipes: { other: ROLLOUT },
    extensions: { developer: { type: 'builtin' } },
  });
  expect(await post(body)).toEqual({ status, error: expect.any(String) });
  await t.idle();
  expect(t.fake.drawn).toEqual([]);
});

test("no token reaches another's run, and with no api nothing is served", async () => {
  const { t, post, send, tokenOf } = await startApi();
  const { id } = await post(DEPLOY);
  for (const token of [OTHER_TOKEN, await tokenOf('dev')])
    for (const [path, method] of [
      [id, 'GET'],
      [`${id}/stop`, 'POST'],
    ])
      expect((await send(`/runs/${path}`, { token, method })).status).toBe(404);
  expect((await send(`/runs/${id}`, { token: 'wrong' })).status).toBe(401);
  t.configure({ api: undefined });
  await t.reload();
  expect((await send(`/runs/${id}`)).status).toBe(404);
});

test('a number is not taken for text, which would deploy 1.3 for 1.30', async () => {
  const scale = { parameters: [parameter('count', 'number')], steps: [set('a', '{{ count }}')] };
  const { post, connect } = await startApi({ recipes: { scale }, ci: { recipes: ['rollout', 'scale'] } });
  const error = expect.stringContaining('rollout: version: takes no number');
  expect(await post('{"recipe":"rollout","values":{"version":1.30}}')).toEqual({ status: 422, error });
  expect(await (await connect()).call('run__rollout', { version: 2 })).toMatchObject({ isError: true, text: error });
  expect((await post({ recipe: 'scale', values: { count: 3 } })).status).toBe(202);
});

test('a misspelt name is answered with those that the token has', async () => {
  const { post } = await startApi();
  expect([(await post({ recipe: 'rolout' })).error, (await post({ tool: 'ops_set' })).error]).toEqual([
    'This token may not run "rolout". Its entry lists rollout.',
    'This token may not run "ops_set". Its entry lists ops__get, ops__set.',
  ]);
});

test('whoever a pipeline asks for is named, and cannot approve', async () => {
  const { t, post, press, thread, writes } = await startApi({ ci: { requester: 'required' } });
  expect((await post(DEPLOY)).status).toBe(422);
  await post({ ...DEPLOY, requester: 'octocat' });
  expect((await (await thread()).card('Approve')).shown).toContain('Asked by caller ci, for sre1');
  await press('Approve', 'sre1', 'sre2');
  await t.toldPrivately('sre1', 'This run was started for you, so someone else must approve');
  await t.slash('runs');
  await t.toldPrivately('dev', '· caller ci for sre1, ');
  expect(writes()).toEqual([]);
  await press('Approve', 'sre3');
  expect((await t.audit()).find(({ write }) => write)).toMatchObject({
    requester: 'caller:ci',
    onBehalfOf: 'slack:USRE1',
  });
  expect((await post({ ...DEPLOY, requester: 'dependabot' })).status).toBe(202);
});

test('a webhook names its run and its requester, and its token can read that run and start nothing', async () => {
  const hook = {
    recipe: 'rollout',
    channel: CHANNEL,
    token_env: 'HOOK_TOKEN',
    requester: '{{ body.by }}',
    parameters: { version: '1' },
  };
  const { t, send, post, press, writes } = await startApi({
    webhooks: { push: hook },
    env: { HOOK_TOKEN: 'hook-secret' },
  });
  const fire = async (by) => {
    const init = { method: 'POST', headers: { authorization: 'Bearer hook-secret' }, body: JSON.stringify({ by }) };
    const response = await fetch(`${await t.url()}/hooks/push`, init);
    return { code: response.status, ...(await response.json()) };
  };
  expect((await fire('stranger')).code).toBe(422);
  await t.sweep();
  const { run } = await fire('octocat');
  expect(await send(`/runs/${run}`, { token: 'hook-secret' })).toMatchObject({ status: 200, recipe: 'rollout' });
  await t.sweep();
  await press('Approve', 'sre1', 'sre2');
  expect([
    writes(),
    (await send(`/runs/${run}`)).status,
    (await post(DEPLOY, { token: 'hook-secret' })).status,
  ]).toEqual([[], 404, 403]);
});

test.each([
  [
    'a denial',
    async ({ thread, t }) => {
      await (await thread()).click('Deny with reason…', 'sre1');
      await t.fill({ reason: 'Not on a Friday' }, 'sre1');
    },
    'denied',
    /denied by sre1: Not on a Friday/,
  ],
  ['an expiry', ({ t }) => t.skip(2 * HOUR), 'denied', /It expired/],
  ['a Stop', ({ send }, id) => send(`/runs/${id}/stop`, { method: 'POST' }), 'stopped', /Stopped by caller ci/],
])('a caller is told of %s in words', async (_name, act, ending, words) => {
  const api = await startApi({ rules: [{ tool: 'ops__set', approve: { ...TWO, expires: '1h' } }] });
  const { id } = await api.post(SET);
  await api.t.idle();
  await act(api, id);
  await api.t.idle();
  expect([await api.send(`/runs/${id}`), api.writes()]).toMatchObject([
    { ending, text: expect.stringMatching(words) },
    [],
  ]);
});

test('a caller is told of an edit', async () => {
  const { t, post, send, press } = await startApi();
  const { id } = await post(SET);
  await press('Edit', 'sre1');
  await t.fill({ json: '{ "name": "a", "value": "safer" }' }, 'sre1');
  await press('Approve', 'sre2', 'sre3');
  expect((await send(`/runs/${id}`)).text).toMatch(/^sre1 edited the arguments.*safer/);
});

test('an ending never changes: a Retry is a new run, which the old one names', async () => {
  const { post, send, press, faults } = await startApi({ rules: [], mode: 'auto', faults: { 'api=1.30': BROKEN } });
  const { id } = await post(DEPLOY);
  await until(async () => (await send(`/runs/${id}`)).ending);
  delete faults['api=1.30'];
  await press('Retry', 'sre1');
  const { ending, text, retriedAs } = await send(`/runs/${id}`);
  expect([ending, text]).toEqual(['failed', expect.stringContaining('It broke.')]);
  expect(await send(`/runs/${retriedAs}`)).toMatchObject({ ending: 'finished', requester: 'slack:USRE1' });
});

test('a run whose thread cannot be opened ends, and says why', async () => {
  const { t, post, send, tokenOf } = await startApi({ people: { channel: 'slack:CGONE' } });
  const token = await tokenOf('dev');
  t.fake.closed.add('CGONE');
  const { id } = await post(DEPLOY, { token });
  await t.idle();
  expect(await send(`/runs/${id}`, { token })).toMatchObject({
    ending: 'failed',
    text: expect.stringContaining('not in that channel'),
  });
});

test("a person's token acts as that person, is shown once, and is stored as a hash", async () => {
  const { t, post, press, thread, tokenOf, world } = await startApi({ rules: [] });
  const token = await tokenOf('dev');
  await t.slash('token laptop', { user: 'dev' });
  await t.toldPrivately('dev', 'You have a token named laptop');
  await t.slash('token mine', { user: 'ops' });
  await t.toldPrivately('ops', 'not among those');
  expect(await post(SET, { token })).toMatchObject({ requester: 'slack:UDEV' });
  expect((await (await thread()).card('Approve')).shown).toContain('Asked by dev, with their token "laptop"');
  await press('Approve', 'dev');
  expect([world.get('a'), placesWith(token, exitsOf(t))]).toEqual(['new', []]);
});

test.each([
  ['is revoked', ({ t }) => t.slash('tokens revoke laptop', { user: 'sre3' })],
  ['has expired', ({ t }) => t.skip(11 * MINUTE)],
  ['is of someone who has left', ({ t }) => t.fake.deactivated.add('sre3')],
  ['is of someone who has left the group', ({ t }) => t.chat.setSre(['sre1', 'sre2'])],
  [
    'has lost that recipe',
    ({ t, api }) => {
      t.configure({ api: { ...api, people: { ...api.people, recipes: [] } } });
      return t.reload();
    },
  ],
])('when a token %s, its waiting write does not run, and its clean-up does', async (name, end) => {
  const rollout = {
    steps: [{ ...set('a', 'new'), undo: set('a', 'old') }, { wait: '20m' }, set('b', 'new')],
    finally: [set('c', 'clean')],
    approve: 'together',
  };
  const api = await startApi({ recipes: { rollout }, people: { expires: '10m' } });
  const token = await api.tokenOf('sre3');
  const { id } = await api.post({ recipe: 'rollout' }, { token });
  await api.press('Approve', 'sre1', 'sre2');
  await end(api);
  expect((await api.send(`/runs/${id}`, { token })).status).toBe(name.includes('recipe') ? 200 : 401);
  await api.t.skip(name === 'has expired' ? 9 * MINUTE : 20 * MINUTE);
  expect(api.writes()).toEqual(['a=new', 'a=old', 'c=clean']);
});

test("a named caller's new value disowns what the old one began", async () => {
  const { t, post, press, writes } = await startApi();
  await post(SET);
  await press('Approve', 'sre1');
  t.options.env.CI_TOKEN = 'new-0123456789abcdefghijklm';
  await t.restart();
  await press('Approve', 'sre2');
  expect([(await t.ending()).reason, writes()]).toEqual([expect.stringContaining('revoked'), []]);
});

test("admins see and revoke everyone's tokens, and others only their own", async () => {
  const { t, tokenOf, send } = await startApi({ admins: ['slack:UOPS'] });
  const token = await tokenOf('dev');
  await t.slash('tokens', { user: 'sre1' });
  await t.toldPrivately('sre1', 'There are no tokens');
  await t.slash('tokens', { user: 'ops' });
  const [, id] = /laptop of dev, with the id (\w+)/.exec((await t.toldPrivately('ops', 'laptop')).shown);
  await t.slash(`tokens revoke ${id}`, { user: 'sre1' });
  expect((await send('/openapi.json', { token })).status).toBe(200);
  await t.slash(`tokens revoke ${id}`, { user: 'ops' });
  expect((await send('/openapi.json', { token })).status).toBe(401);
  expect((await t.audit()).map(({ event, actor }) => `${event} ${actor}`)).toEqual([
    'token_created slack:UDEV',
    'token_revoked slack:UOPS',
  ]);
});

test('"token revoke" revokes too', async () => {
  const { t, tokenOf, send } = await startApi();
  const token = await tokenOf('dev');
  await t.slash('token revoke laptop');
  expect((await send('/openapi.json', { token })).status).toBe(401);
});

test('every "after" rule holds for a caller', async () => {
  const rules = [{ tool: 'ops__set', after: 'github__*', approve: TWO }];
  const { post, thread } = await startApi({ rules, mode: 'auto' });
  await post(SET);
  expect((await (await thread()).card('Approve')).shown).toContain('cannot know what its caller has read');
});

test('a secret value comes through the API, and goes nowhere else', async () => {
  const password = 'Yc1Jd5Fg0UaMx7Vb2Qw';
  const rollout = {
    parameters: [{ key: 'password', input_type: 'secret', requirement: 'required' }],
    steps: [set('db', '{{ password }}'), get('back', 'db')],
    outputs: { password: '{{ password }}' },
  };
  const { t, post, send, press, world } = await startApi({ recipes: { rollout }, rules: ASKS_TWO });
  const { id } = await post({ recipe: 'rollout', values: { password } });
  await press('Approve', 'sre1', 'sre2');
  const run = await send(`/runs/${id}`);
  expect([world.get('db'), run.outputs]).toEqual([password, { password: '‹secret from password›' }]);
  expect(placesWith(password, { run, ...exitsOf(t) })).toEqual([]);
});

test("so does that of a custom tool's secret parameter, across a restart", async () => {
  const password = 'Yc1Jd5Fg0UaMx7Vb2Qw';
  const parameters = [{ key: 'password', input_type: 'secret' }];
  const login = { parameters, run: ['wc', '-c'], stdin: '{{ password }}' };
  const { t, post, send, press } = await startApi({
    ci: { tools: ['own__login'] },
    extensions: { own: { type: 'custom', tools: { login } } },
    rules: [{ tool: 'own__login', approve: TWO }],
  });
  const { id } = await post({ tool: 'own__login', args: { password } });
  await t.idle();
  await t.restart();
  await press('Approve', 'sre1', 'sre2');
  const run = await send(`/runs/${id}`);
  expect([run.ending, run.text]).toEqual(['finished', expect.stringContaining(`${password.length}`)]);
  expect(placesWith(password, { run, ...exitsOf(t) })).toEqual([]);
});

test('past its rate a token is refused, and a repeat is not counted', async () => {
  const { t, post } = await startApi({ ci: { per_minute: 1 } });
  const statuses = [await post(DEPLOY, keyed('a')), await post(DEPLOY, keyed('a')), await post(DEPLOY, keyed('b'))];
  await t.skip(MINUTE);
  expect([...statuses, await post(DEPLOY, keyed('b'))].map(({ status }) => status)).toEqual([202, 202, 429, 202]);
});

test('a new request asks a person while an open run of the same one has an unknown outcome', async () => {
  const rollout = { steps: [{ ...set('a', 'new'), undo: set('a', 'old') }] };
  const faults = { 'a=new': 'hangs' };
  const { t, post, send, thread, writes } = await startApi({ recipes: { rollout }, rules: [], mode: 'auto', faults });
  const { id } = await post({ recipe: 'rollout' });
  await until(() => t.ops.held.length === 1);
  await t.restart();
  await t.idle();
  delete faults['a=new'];
  expect(await send(`/runs/${id}`)).toMatchObject({ state: 'waiting' });
  await post({ recipe: 'rollout' });
  await t.idle();
  expect([writes(), (await thread()).text()]).toEqual([['a=new'], expect.stringContaining('may have taken effect')]);
});

describe('two runs of one request that overlap', () => {
  async function overlapping(options = {}) {
    const api = await startApi(options);
    await api.post(SET);
    const first = await api.thread();
    await api.t.skip(SECOND);
    await api.post(SET, keyed('other'));
    await api.press('Deny', 'sre1');
    await api.t.skip(50 * MINUTE);
    for (const user of ['sre1', 'sre2']) await first.click('Approve', user);
    return api;
  }

  test('are repeated no sooner than an hour after the later ending', async () => {
    const { t, connect } = await overlapping();
    await t.skip(20 * MINUTE);
    const { call } = await connect();
    expect((await call(SET.tool, SET.args)).text).toMatch(/^It was not run now.*\{"id":"a-1"\}$/s);
  });

  test('leave the unknown outcome of the earlier one standing', async () => {
    const { t, post, thread } = await overlapping({ faults: { 'a=new': 'hangs' } });
    await until(() => t.ops.held.length === 1);
    await t.restart();
    await t.idle();
    await post(SET);
    expect((await (await thread()).card('Approve')).shown).toContain('may have taken effect');
  });
});

test('a repeat of an unknown write is told when its own outcome is unknown too', async () => {
  const rollout = { steps: [{ id: 'go', ...set('a', 'new'), undo: set('a', 'old') }] };
  const { t, post, send, press, thread } = await startApi({ recipes: { rollout }, faults: { 'a=new': 'hangs' } });
  async function cutShort(held) {
    const { id } = await post({ recipe: 'rollout' });
    await press('Approve', 'sre1');
    await (await thread()).click('Approve', 'sre2');
    await until(() => t.ops.calls.length === held);
    await t.restart();
    return id;
  }
  await cutShort(1);
  const id = await cutShort(2);
  await press('Run again…', 'sre1');
  await t.fill({}, 'sre1');
  await press('Deny', 'sre2');
  expect((await send(`/runs/${id}`)).text).toMatch(/^The outcome is unknown/);
});

test.each([false, true])('a Stop ends a request that is still being read (restart: %s)', async (restarts) => {
  const { t, post, send, writes } = await startApi({ rules: [], mode: 'auto' });
  const lookUp = deferred();
  t.fake.before.identify = () => lookUp.promise;
  const { id } = await post({ ...SET, requester: 'octocat' });
  expect(await send(`/runs/${id}/stop`, { method: 'POST' })).toMatchObject({ state: 'queued' });
  if (restarts) await t.restart();
  await t.passUntil(async () => (await send(`/runs/${id}`)).ending);
  lookUp.resolve();
  await t.idle();
  expect([await send(`/runs/${id}`), writes(), t.fake.messages]).toMatchObject([
    { ending: 'stopped', text: expect.stringContaining('It never began') },
    [],
    [],
  ]);
});

const GO = { steps: [{ id: 'go', ...set('a', 'new'), undo: set('a', 'old') }] };
const DELEGATES = {
  sub_recipes: [{ name: 'sub', path: 'sub.yaml' }],
  steps: [{ tool: 'summon__delegate', args: { source: 'sub', parameters: {} } }],
};

test.each([
  ['a step', GO],
  ['a called recipe', { steps: [{ recipe: 'sub' }] }],
  ['a subagent', DELEGATES],
])('the outcome of %s stays unknown when the repeat that someone asked for is denied', async (_, rollout) => {
  const setUp = { recipes: { rollout, sub: GO }, mode: 'auto', faults: { 'a=new': 'hangs' } };
  const { t, post, send, press, thread } = await startApi(setUp);
  const { id } = await post({ recipe: 'rollout' });
  await press('Approve', 'sre1');
  await (await thread()).click('Approve', 'sre2');
  await until(() => t.ops.held.length === 1);
  await t.restart();
  await press('Run again…', 'sre1');
  await t.fill({}, 'sre1');
  await press('Deny', 'sre2');
  const { ending, text } = await send(`/runs/${id}`);
  expect([ending, text]).toEqual(['denied', expect.stringMatching(/^The outcome is unknown.*denied by sre2/)]);
  for (const told of [text, (await thread()).text()]) expect(told).not.toContain('changed nothing');
  await post({ recipe: 'rollout' });
  expect((await (await thread()).card('Approve')).shown).toContain('may have taken effect');
});

test("a Retry of an earlier run asks before it repeats a later run's unknown write, which stands if it fails", async () => {
  const recipes = { rollout: { steps: [set('pre', '1'), set('a', 'new')] } };
  const faults = { 'pre=1': BROKEN, 'a=new': 'hangs' };
  const { t, post, thread, writes } = await startApi({ recipes, rules: [], mode: 'auto', faults });
  await post({ recipe: 'rollout' });
  const first = await thread();
  delete faults['pre=1'];
  await post({ recipe: 'rollout' });
  await until(() => t.ops.held.length === 1);
  await t.restart();
  await t.skip(SECOND);
  faults['pre=1'] = BROKEN;
  await first.click('Retry', 'sre1');
  expect((await first.card('Approve')).shown).toContain('may have taken effect');
  expect(writes()).toEqual(['pre=1', 'pre=1', 'a=new']);
  await first.click('Approve', 'sre1');
  await t.skip(SECOND);
  await post({ recipe: 'rollout' });
  expect((await (await thread()).card('Approve')).shown).toContain('may have taken effect');
  expect(writes()).toEqual(['pre=1', 'pre=1', 'a=new', 'pre=1']);
});

test.each([
  ['revoked', ({ t }) => t.slash('tokens revoke laptop')],
  [
    'given another value',
    ({ t, api }) => {
      t.configure({ api: { ...api, callers: { ci: { ...api.callers.ci, token_env: 'OTHER_TOKEN' } } } });
      return t.reload();
    },
  ],
])('a token that is %s while it waits is told neither the result nor that nothing was run', async (how, end) => {
  const api = await startApi({
    wait: 45,
    people: { tools: ['ops__migrate'] },
    ci: { tools: ['ops__migrate'] },
    rules: [],
    mode: 'auto',
  });
  const { call } = await api.connect(how === 'revoked' ? await api.tokenOf('dev') : undefined);
  const answer = call('ops__migrate');
  const migration = await until(() => api.t.app.runEndings.count() === 1 && api.t.ops.held[0]);
  await end(api);
  migration.finish('migrated');
  expect(await answer).toMatchObject({
    text: expect.stringMatching(/^This token.*may have taken effect\.$/),
    isError: true,
  });
});
