import { expect, test } from 'vitest';
import { holdRestoredThreads } from '../../src/store/restore.ts';
import { listRuns } from '../../src/store/runs.ts';
import { CHANNEL, CI_TOKEN, startApi } from '../support/api.ts';
import { until } from '../support/process.ts';
import { call } from '../support/scenario.ts';
import { ENCRYPTION_KEY, serveOAuth } from '../support/servers/oauth.ts';
import { say } from '../support/servers/ops.ts';
import { ASKS_TWO, BROKEN, FAIL, set, startTargets, TWO } from '../support/targets.ts';

const DEPLOY = { recipe: 'rollout', values: { version: '1.30' } };
const SET = { tool: 'ops__set', args: { name: 'a', value: 'new' } };
const AUTO = { rules: [], mode: 'auto' };
const STOP = { method: 'POST' };
const keyed = (key) => ({ headers: { 'idempotency-key': key } });
const standings = async (t) => {
  await t.idle();
  const runs = await listRuns(t.app.database.db, {});
  return runs
    .map(
      ({ recipe, tool, requester_name, state, ending }) => `${recipe ?? tool}, ${requester_name}, ${ending ?? state}`,
    )
    .sort();
};
const hook = (more = {}) => ({ recipe: 'rollout', channel: CHANNEL, token_env: 'HOOK_TOKEN', ...more });
async function fire(t, name, body) {
  const init = { method: 'POST', headers: { authorization: 'Bearer hook-secret' }, body: JSON.stringify(body) };
  const answer = await (await fetch(`${await t.url()}/hooks/${name}`, init)).json();
  await t.sweep();
  return answer;
}

test("a read that has no thread is not given the folder that holds every session's files", async () => {
  const reach = { tools: ['files__where'] };
  const { t, connect, tokenOf } = await startApi({ ci: reach, people: reach });
  t.configure({ extensions: { files: { ...t.ops.extension, isolate: true } } });
  await t.restart();
  t.ops.tools.where = {
    annotations: { readOnlyHint: true },
    run: async (_args, _extra, server) => say(await server.listRoots()),
  };
  const folders = [];
  for (const token of [CI_TOKEN, CI_TOKEN, await tokenOf('dev')])
    folders.push(JSON.parse((await (await connect(token)).call('files__where')).text).roots[0].uri);
  expect(folders).toEqual([
    expect.stringMatching(/sessions\/[0-9a-f]{12}$/),
    folders[0],
    expect.stringMatching(/sessions\/\w+$/),
  ]);
  expect(folders[2]).not.toBe(folders[0]);
});

test("a token's Stop leaves what people have asked for behind its run", async () => {
  const { t, post, send, thread } = await startApi({ recipes: { own: { steps: [set('b', 'new')] } } });
  const { id } = await post(SET);
  await (await thread()).mention('run own').then(t.idle);
  await send(`/runs/${id}/stop`, STOP);
  expect(await standings(t)).toEqual(['ops__set, caller ci, stopped', 'own, dev, waiting']);
});

test("a token's Stop of a Retry that is queued leaves the person's run before it", async () => {
  const rules = [{ tool: 'ops__set', when: { name: 'b' }, approve: TWO }];
  const recipes = { own: { steps: [set('b', 'new')] } };
  const { t, post, send, thread, press } = await startApi({
    rules,
    mode: 'auto',
    recipes,
    faults: { 'api=1.30': BROKEN },
  });
  const { id } = await post(DEPLOY);
  await (await thread()).mention('run own').then(t.idle);
  await press('Retry', 'sre1');
  const { retriedAs } = await send(`/runs/${id}`);
  await send(`/runs/${retriedAs}/stop`, STOP);
  expect(await standings(t)).toEqual(['own, dev, waiting', 'rollout, caller ci, failed', 'rollout, sre1, stopped']);
});

test('a Stop that is sent again does not halt the undo that a person has begun', async () => {
  const undoable = (name) => ({ id: name, ...set(name, 'new'), undo: set(name, 'old') });
  const rollout = { steps: [undoable('a'), undoable('b'), { wait: '1h' }] };
  const { t, post, send, thread, writes } = await startApi({
    ...AUTO,
    recipes: { rollout },
    faults: { 'b=old': 'hangs' },
  });
  const { id } = await post({ recipe: 'rollout' });
  await t.idle();
  await send(`/runs/${id}/stop`, STOP);
  await (await thread()).click('Undo', 'sre1');
  await until(() => t.ops.held.length === 1);
  await send(`/runs/${id}/stop`, STOP);
  await t.passUntil(t.inboxIsEmpty);
  t.ops.held[0].finish();
  await t.idle();
  expect(writes()).toEqual(['a=new', 'b=new', 'b=old', 'a=old']);
});

test('webhooks that share a token can each be read with it', async () => {
  const { t, send } = await startApi({ webhooks: { one: hook(), two: hook() }, env: { HOOK_TOKEN: 'hook-secret' } });
  for (const name of ['one', 'two']) {
    const { run } = await fire(t, name, { version: '1' });
    expect(await send(`/runs/${run}`, { token: 'hook-secret' })).toMatchObject({ requester: `webhook:${name}` });
  }
});

test('a conversation whose only writes were in a loop of a subagent is not left open', async () => {
  const sub = { steps: [{ for_each: ['a'], steps: [set('{{ item }}', 'new')] }] };
  const { t, thread, press } = await startTargets(
    { steps: [{ assert: 'true' }], sub_recipes: [{ name: 'sub', path: 'sub.yaml' }] },
    { recipes: { sub }, rules: ASKS_TWO },
  );
  t.model.script(call('summon__delegate', { source: 'sub' }), 'Done.');
  await t.idle();
  await thread.mention('do it');
  await press('Approve', 'sre1', 'sre2');
  expect(await standings(t)).toEqual(['go, dev, passed', 'ops__set, dev, finished']);
});

test('a wait gives nothing to the token of a person who has left meanwhile', async () => {
  const { t, post, send, tokenOf } = await startApi({ ...AUTO, faults: { 'a=new': 'hangs' } });
  const token = await tokenOf('sre3');
  const { id } = await post(SET, { token });
  await until(() => t.ops.held.length === 1);
  const waiting = send(`/runs/${id}?wait=45`, { token });
  await until(() => t.app.runEndings.count() === 1);
  t.fake.deactivated.add('sre3');
  t.ops.held[0].finish();
  expect((await waiting).status).toBe(401);
});

const sized = (size) => ({
  title: 'Sized',
  description: 'Sets a size.',
  parameters: [{ key: 'size', input_type: 'string', requirement: 'optional', default: size }],
  steps: [set('a', '{{ size }}')],
});

test.each([
  ['its server is away', SET, ({ t }) => t.ops.stop()],
  ['a default has changed', { recipe: 'sized' }, ({ t }) => t.write('recipes/sized.yaml', sized('2'))],
  [
    'the token may no longer start that',
    DEPLOY,
    ({ t, api }) => t.configure({ api: { callers: { ci: { ...api.callers.ci, recipes: [] } } } }),
  ],
])('a key gives its run also when %s', async (_name, body, change) => {
  const api = await startApi({ ...AUTO, ci: { recipes: ['rollout', 'sized'] }, recipes: { sized: sized('1') } });
  const { id } = await api.post(body, keyed('job-7'));
  await api.t.idle();
  await change(api);
  await api.t.restart();
  expect(await api.post(body, keyed('job-7'))).toMatchObject({ status: 202, id, ending: 'finished' });
  expect(api.writes()).toHaveLength(1);
});

test('so does the key of a request with a secret, and only for that same secret', async () => {
  const parameters = [{ key: 'password', input_type: 'secret', requirement: 'required' }];
  const { t, api, post } = await startApi({
    ...AUTO,
    recipes: { rollout: { parameters, steps: [set('db', '{{ password }}')] } },
  });
  const withPassword = (password) => post({ recipe: 'rollout', values: { password } }, keyed('job-7'));
  const { id } = await withPassword('Yc1Jd5Fg0UaMx7Vb2Qw');
  await t.idle();
  expect((await withPassword('another-password')).status).toBe(409);
  t.configure({ api: { callers: { ci: { ...api.callers.ci, recipes: [] } } } });
  await t.reload();
  expect(await withPassword('Yc1Jd5Fg0UaMx7Vb2Qw')).toMatchObject({ id, ending: 'finished' });
});

test('a person who has not signed in is told how to, and not to send the request again', async () => {
  const crm = { ...(await serveOAuth()).extension, name: 'crm', oauth: 'per_person' };
  const { post, tokenOf } = await startApi({
    people: { tools: ['crm__*'] },
    extensions: { crm },
    env: { SKEIN_ENCRYPTION_KEY: ENCRYPTION_KEY, SKEIN_PUBLIC_URL: 'https://skein.example.com' },
  });
  expect(await post({ tool: 'crm__whoami' }, { token: await tokenOf('dev') })).toEqual({
    status: 403,
    error: expect.stringContaining('you have not signed in to it. To sign in, ask Skein in chat'),
  });
});

test("a restore revokes people's tokens, and holds a named caller's run for someone to check", async () => {
  const { t, post, send, tokenOf, writes } = await startApi();
  const token = await tokenOf('dev');
  const { id } = await post(SET);
  await t.idle();
  await holdRestoredThreads(t.app.database, true);
  await t.sweep();
  expect([(await post(SET, { token })).status, (await send(`/runs/${id}`)).waitingFor, writes()]).toEqual([
    401,
    'someone to check it after a restore',
    [],
  ]);
});

test('a run ends, and says that nothing was run, when chat stays away', async () => {
  const { t, post, send, writes } = await startApi(AUTO);
  t.fake.before.identify = () => Promise.reject(new Error('chat.internal is down'));
  const { id } = await post({ ...SET, requester: 'octocat' });
  await t.passUntil(async () => (await send(`/runs/${id}`)).ending);
  expect([await send(`/runs/${id}`), writes()]).toMatchObject([
    { ending: 'failed', text: expect.stringMatching(/^It never began, and nothing was run. Skein failed at it/) },
    [],
  ]);
});

test("what /skein runs told one person of a private channel is in nobody's trace or timeline", async () => {
  const { t, thread } = await startTargets({ steps: [FAIL] }, { recipes: { hidden: { steps: [FAIL] } } });
  await t.run('hidden', { user: 'ops', channel: 'private' });
  await t.idle();
  await thread.mention('runs', { user: 'ops' });
  await t.toldPrivately('ops', 'hidden');
  for (const word of ['trace', 'timeline']) await thread.mention(word).then(t.idle);
  expect(thread.text()).toContain('Trace');
  expect(
    [thread.text(), ...t.fake.files.map(({ content }) => `${content}`)].map((one) => one.includes('hidden')),
  ).toEqual([false, false]);
});

test('an agent that repeats a write while its server is away is not told that nothing was run', async () => {
  const { t, connect } = await startApi(AUTO);
  await (await connect()).call('ops__set', SET.args).then(t.idle);
  await t.ops.stop();
  await t.restart();
  expect((await (await connect()).call('ops__set', SET.args)).text).toMatch(/^This call was not taken.*may have run/);
});

test("a caller is told of a denial and an edit of a model's calls, whatever the model says", async () => {
  const { t, post, send, press } = await startApi({ recipes: { rollout: { prompt: 'Set a and b.' } } });
  t.model.script(call('ops__set', SET.args), call('ops__set', { name: 'b', value: 'new' }), 'All done.');
  const { id } = await post({ recipe: 'rollout' });
  await press('Deny with reason…', 'sre1');
  await t.fill({ reason: 'Not on a Friday' }, 'sre1');
  await press('Edit', 'sre1');
  await t.fill({ json: '{ "name": "b", "value": "safer" }' }, 'sre1');
  await press('Approve', 'sre2', 'sre3');
  expect((await send(`/runs/${id}`)).text).toMatch(
    /ops__set was denied.*Not on a Friday.*sre1 edited.*safer.*All done/s,
  );
});

test("a person's run is listed in the thread of a webhook that could not start", async () => {
  const { t, thread } = await startApi({ webhooks: { one: hook() }, env: { HOOK_TOKEN: 'hook-secret' } });
  await fire(t, 'one', { version: 'x' });
  await (await thread()).mention('run rollout 1');
  expect(await standings(t)).toEqual(['rollout, dev, waiting', 'rollout, webhook one, failed']);
});

test.each([
  ['denied', ({ press }) => press('Deny', 'sre1')],
  ['failed', ({ t, press }) => press('Approve', 'sre1').then(() => loseWrite(t))],
])("a caller's run ends as %s when the model's write did not get through", async (ending, act) => {
  const api = await startApi({ recipes: { rollout: { prompt: 'Set a.' } }, faults: { 'a=new': 'hangs' } });
  api.t.model.script(call('ops__set', SET.args), 'All done.');
  const { id } = await api.post({ recipe: 'rollout' });
  await act(api);
  expect((await api.send(`/runs/${id}`)).ending).toBe(ending);
});

async function loseWrite(t) {
  const { root, thread } = t.chat.roots()[0];
  await t.threadAt(thread, root.channel).click('Approve', 'sre2');
  await until(() => t.ops.held.length === 1);
  await t.restart();
  await t.idle();
}
