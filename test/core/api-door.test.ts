// What a token cannot reach, and the limits that hold it.
import { expect, test, vi } from 'vitest';
import { CI_TOKEN, OTHER_TOKEN, ROLLOUT, startApi } from '../support/api.ts';
import { placesWith } from '../support/leaks.ts';
import { until } from '../support/process.ts';
import { say } from '../support/servers/ops.ts';
import { get } from '../support/targets.ts';

const SET = { tool: 'ops__set', args: { name: 'a', value: 'new' } };
const KEY = `ghp_${'Ab3'.repeat(12)}`;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

test('no spelling reaches an unlisted tool or recipe, a subagent or a schedule', async () => {
  const builtIn = ['summon', 'platform', 'developer', 'extensionmanager', 'skills', 'results', 'user'];
  const { t, post, connect } = await startApi({
    ci: { tools: ['ops__set', ...builtIn.map((name) => `${name}__*`)] },
    recipes: { other: ROLLOUT },
    extensions: { developer: { type: 'builtin' }, summon: { type: 'platform' }, platform: { type: 'platform' } },
    rules: [],
    mode: 'auto',
  });
  const { call, names } = await connect();
  const tools = [
    ...['ops__job', 'job', 'OPS__job', 'ops__job ', 'ops.job', 'ops__*', 'ops__set/../job', 'ops__set\0', '__proto__'],
    ...['summon__delegate', 'summon__subagent', 'subagent', 'delegate', 'platform__manage_schedule', 'manage_schedule'],
    ...['developer__shell', 'extensionmanager__manage_extensions', 'results__read', 'run__other', 'run__OTHER'],
  ];
  const recipes = ['other', 'OTHER', 'other.yaml', 'recipes/other.yaml', 'rollout/../other', 'ops__job', 'constructor'];
  for (const body of [...tools.map((tool) => ({ tool })), ...recipes.map((recipe) => ({ recipe }))])
    expect([body, (await post(body)).status]).toEqual([body, 403]);
  for (const name of tools) expect((await call(name)).text).toMatch(/^Nothing was run. This token may not run/);
  await t.idle();
  expect([await names(), t.ops.calls, t.fake.drawn]).toEqual([
    ['ops__set', 'run__rollout', 'skein__wait', 'skein__stop', 'skein__again'],
    [],
    [],
  ]);
});

test("an approver's token has no way to vote, nor to put words in a thread", async () => {
  const { t, post, send, connect, tokenOf, writes } = await startApi();
  const token = await tokenOf('sre1');
  const { id } = await post(SET, { token });
  await t.idle();
  for (const verb of ['approve', 'vote', 'answer', 'retry', 'messages'])
    expect((await send(`/runs/${id}/${verb}`, { token, body: {} })).status).toBe(404);
  for (const method of ['POST', 'PUT', 'PATCH', 'DELETE'])
    expect((await send(`/runs/${id}`, { token, method })).status).toBe(405);
  for (const more of [{ kind: 'press' }, { votes: ['slack:USRE2'] }, { requester: 'octocat' }, { thread: id }])
    expect((await post({ ...SET, ...more }, { token })).status).toBe(422);
  expect((await (await connect(token)).call('skein__approve', { id })).isError).toBe(true);
  await t.idle();
  expect([(await send(`/runs/${id}`, { token })).waitingFor, writes()]).toEqual(['approval from sre (0 of 2)', []]);
});

test("a person's run in a caller's thread is not the token's to read", async () => {
  const { t, post, send, thread } = await startApi({
    recipes: { own: { steps: [get('look', 'b')] } },
    values: { b: 'theirs' },
  });
  const { id } = await post({ tool: 'ops__get', args: { name: 'a' } });
  t.model.script('It is theirs.');
  for (const text of ['run own', 'What is b?']) await (await thread()).mention(text).then(t.idle);
  const others = (await t.events()).slice(1).map(({ seq }) => id.replace(/1$/, seq));
  const statuses = await Promise.all(others.map(async (one) => (await send(`/runs/${one}`)).status));
  expect([(await thread()).text(), new Set(statuses), (await send(`/runs/${id}`)).text]).toEqual([
    expect.stringContaining('It is theirs.'),
    new Set([404]),
    'none',
  ]);
});

test('a refused token is logged with the reason, and never its value', async () => {
  const { t, send, tokenOf } = await startApi();
  const [unknown, ofOneWhoLeft] = ['guess-0123456789abcdefghijk', await tokenOf('sre3')];
  t.chat.setSre(['sre1']);
  await t.restart();
  const warn = vi.spyOn(t.app.log, 'warn');
  const answers = [
    await send('/openapi.json', { token: unknown }),
    await send('/openapi.json', { token: ofOneWhoLeft }),
  ];
  expect(warn.mock.calls).toEqual([
    [{ address: expect.any(String), reason: expect.stringContaining('not known') }, 'refused a token'],
    [{ address: expect.any(String), reason: expect.stringContaining('may no longer use one') }, 'refused a token'],
  ]);
  for (const value of [unknown, ofOneWhoLeft]) expect(placesWith(value, { answers, log: warn.mock.calls })).toEqual([]);
});

test("a run's text and outputs are masked, also across the cut in a long one, and so is an error", async () => {
  const rollout = { steps: [get('look', 'a')], outputs: { seen: '{{ steps.look.text }}' } };
  const long = `${'x'.repeat(74_979)} ${KEY} ${'y'.repeat(200_000)}`;
  const values = { a: `${KEY} and ${OTHER_TOKEN}`, long };
  const { t, post, send } = await startApi({ recipes: { rollout }, ci: { tools: ['ops__*'] }, values });
  t.ops.tools.fail.run = () => ({ ...say(`Refused ${KEY}`), isError: true });
  const bodies = [{ recipe: 'rollout' }, { tool: 'ops__get', args: { name: 'long' } }, { tool: 'ops__fail' }];
  const started = await Promise.all(bodies.map((body) => post(body)));
  await t.idle();
  const runs = await Promise.all(started.map(({ id }) => send(`/runs/${id}`)));
  expect(runs).toMatchObject([
    { outputs: { seen: '[secret] and [secret]' } },
    { text: expect.stringContaining('characters are left out here') },
    { ending: 'failed', text: expect.stringContaining('Refused [secret]') },
  ]);
  expect(runs[1].text.length).toBeLessThan(100_100);
  expect(JSON.stringify(runs)).not.toMatch(new RegExp(`ghp_|${OTHER_TOKEN}`));
});

test('bodies, reasons, keys and waits have their limits', async () => {
  const { t, post, send } = await startApi({ ci: { max_bytes: 2000 } });
  const nested = `{"tool":"ops__set","args":{"a":${'['.repeat(70)}${']'.repeat(70)}}}`;
  async function inChunks(path) {
    const body = ReadableStream.from(times(3, () => Buffer.alloc(1000, ' ')));
    const init = { method: 'POST', headers: { authorization: `Bearer ${CI_TOKEN}` }, body, duplex: 'half' };
    return fetch(`${await t.url()}${path}`, init);
  }
  const answers = [
    await inChunks('/api/v1/runs'),
    await inChunks('/mcp'),
    await post(nested),
    await post({ ...SET, reason: 'x'.repeat(501) }),
    await post(SET, { headers: { 'idempotency-key': 'k'.repeat(256) } }),
    await send('/runs?wait=46', { body: SET }),
  ];
  await t.idle();
  expect([answers.map(({ status }) => status), t.fake.drawn]).toEqual([[413, 413, 400, 422, 400, 400], []]);
});

test('a token has at most 100 runs open, which holds up no other token', async () => {
  const { t, post, send } = await startApi();
  const answers = await Promise.all(times(102, () => post(SET)));
  const started = answers.filter(({ status }) => status === 202);
  expect([started.length, answers.find(({ status }) => status === 429).error]).toEqual([
    100,
    expect.stringContaining('100 runs open'),
  ]);
  expect((await post(SET, { token: OTHER_TOKEN })).status).toBe(202);
  await send(`/runs/${started[0].id}/stop`, { method: 'POST' });
  await t.passUntil(async () => (await send(`/runs/${started[0].id}`)).ending);
  expect((await post(SET)).status).toBe(202);
});

test('a token has at most 64 reads under way', async () => {
  const { t, connect } = await startApi({ ci: { tools: ['ops__watch', 'ops__get'] } });
  const { call } = await connect();
  const reads = times(64, () => call('ops__watch'));
  await until(() => t.ops.held.length === 64);
  expect((await call('ops__get')).text).toContain('64 reads under way');
  expect((await (await connect(OTHER_TOKEN)).call('ops__get')).text).toBe('none');
  for (const { finish } of t.ops.held) finish();
  await Promise.all(reads);
  expect((await call('ops__get')).text).toBe('none');
});

test('past 5,000 waits a caller is answered at once, and a caller that leaves gives up its place', async () => {
  const { t, post, send } = await startApi();
  const { id } = await post(SET);
  await t.idle();
  const { runEndings } = t.app;
  for (let n = 0; n < 4999; n++)
    void runEndings.next({ id: 'other-1', thread: 'other' }, 45_000, new AbortController().signal);
  const leaves = new AbortController();
  const init = { headers: { authorization: `Bearer ${CI_TOKEN}` }, signal: leaves.signal };
  const last = fetch(`${await t.url()}/api/v1/runs/${id}?wait=45`, init).catch(() => {});
  await until(() => runEndings.count() === 5000);
  expect(await send(`/runs/${id}?wait=45`)).toMatchObject({ status: 200, state: 'waiting' });
  leaves.abort();
  await last;
  await until(() => runEndings.count() === 4999);
});

test('a person has at most 10 tokens', async () => {
  const { t, tokenOf } = await startApi();
  for (let n = 0; n < 10; n++) await tokenOf('dev', `t${n}`);
  await t.slash('token one-more');
  await t.toldPrivately('dev', 'You have 10 tokens');
});

test('a read whose audit cannot be stored gives no result', async () => {
  const { t, connect } = await startApi({ values: { a: 'the value' } });
  const { call } = await connect();
  vi.spyOn(t.app.database, 'write').mockRejectedValue(new Error('db.internal is down'));
  expect(await call('ops__get', { name: 'a' })).toMatchObject({
    text: expect.stringMatching(/^Skein could not answer just now/),
    isError: true,
  });
});
