import { once } from 'node:events';
import { request } from 'node:http';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { describe, expect, test } from 'vitest';
import { checkApi } from '../../src/app/api.ts';
import { CI_TOKEN, OTHER_TOKEN, ROLLOUT, startApi } from '../support/api.ts';
import { giveAwkwardTools } from '../support/awkward-tools.ts';
import { HOUR, SECOND } from '../support/clock.ts';
import { until } from '../support/process.ts';
import { TWO } from '../support/targets.ts';

const NEW = { name: 'a', value: 'new' };
const AUTO = { rules: [], mode: 'auto' };
const countOf = async (t, table) => (await t.app.database.db.selectFrom(table).selectAll().execute()).length;

describe.each([
  ['2025', {}],
  ['2026', { versionNegotiation: { mode: 'auto' } }],
])('a client of %s', (_era, options) => {
  test('is offered what its token lists, waits out its first call, and then learns the result', async () => {
    const { t, connect, press, writes } = await startApi({ wait: 45 });
    const { call, names } = await connect(undefined, options);
    expect(await names()).toEqual([
      'ops__get',
      'ops__set',
      'run__rollout',
      'skein__wait',
      'skein__stop',
      'skein__again',
    ]);
    const first = call('ops__set', NEW);
    await until(() => t.app.runEndings.count() === 1);
    await t.skip(45 * SECOND);
    const { text, id } = await first;
    expect(text).toContain('It has not finished. It waits for approval from sre (0 of 2).');

    const second = call('skein__wait', { id });
    await press('Approve', 'sre1', 'sre2');
    expect([await second, writes()]).toMatchObject([{ text: '{"id":"a-1"}', isError: false }, ['a=new']]);
  });
});

test('a read that runs unasked is masked and audited, posts nothing, and keeps no session', async () => {
  const { t, connect } = await startApi({ values: { a: `key ghp_${'Ab3'.repeat(12)}` } });
  const { call } = await connect();
  expect(await call('ops__get', { name: 'a', wait_for_previous: true })).toMatchObject({
    text: 'key [secret]',
    isError: false,
  });
  expect(await t.audit()).toMatchObject([
    { event: 'call_permitted', tool: 'ops__get', requester: 'caller:ci', token: 'ci', args: { name: 'a' } },
    { event: 'call_finished', outcome: 'ok' },
  ]);
  expect([t.ops.callsTo('get'), t.fake.drawn, await countOf(t, 'threads')]).toEqual([[{ name: 'a' }], [], 0]);
});

test.each([
  [{ rules: [{ tool: 'ops__get', when: { name: 'a' }, approve: TWO }] }],
  [{ rules: [{ tool: 'ops__get', when: { name: 'a' }, deny: 'Not that one.' }] }],
  [{ rules: [{ tool: 'ops__get', after: 'outside', approve: TWO }] }],
  [{ rules: [], mode: 'approve' }],
])('a read has a thread, and is not sent, under %j', async (config) => {
  const { t, connect } = await startApi(config);
  await (await connect()).call('ops__get', { name: 'a' });
  await t.idle();
  expect([t.ops.callsTo('get'), t.chat.roots().length]).toEqual([[], 1]);
});

test('the same write joins its open run, is not run within an hour of its end, and is run by skein__again once', async () => {
  const { t, connect, press, writes } = await startApi();
  const { call } = await connect();
  const calls = await Promise.all([call('ops__set', NEW), call('ops__set', { value: 'new', name: 'a' })]);
  const [{ id }] = calls;
  await press('Approve', 'sre1', 'sre2');
  expect([calls[1].id, t.chat.roots().length]).toEqual([id, 1]);
  expect((await call('ops__set', NEW)).text).toMatch(/^It was not run now.*skein__again.*\{"id":"a-1"\}$/s);

  const again = await call('skein__again', { id });
  expect([(await call('skein__again', { id })).id, (await call('ops__set', NEW)).id]).toEqual([again.id, again.id]);
  await press('Approve', 'sre1', 'sre2');
  expect((await call('skein__again', { id })).text).toContain('It was not run now');
  expect(writes()).toHaveLength(2);

  await t.skip(HOUR);
  expect((await call('ops__set', NEW)).text).toContain('It has not finished');
});

test.each(['skein__again', 'an hour'])('after an unknown outcome, a repeat by %s asks a person', async (how) => {
  const { t, connect, faults, writes, thread, press } = await startApi({ ...AUTO, faults: { 'a=new': 'hangs' } });
  const { call } = await connect();
  const { id } = await call('ops__set', NEW);
  await until(() => t.ops.held.length === 1);
  await t.restart();
  await t.idle();
  expect(await call('skein__wait', { id })).toMatchObject({
    text: expect.stringContaining('The outcome is unknown'),
    isError: true,
  });
  delete faults['a=new'];
  if (how === 'an hour') await t.skip(HOUR);
  await (how === 'an hour' ? call('ops__set', NEW) : call('skein__again', { id }));
  expect([(await (await thread()).card('Approve')).shown, writes().length]).toEqual([
    expect.stringContaining('may have taken effect'),
    1,
  ]);
  await press('Approve', 'sre1');
  expect(writes()).toHaveLength(2);
});

test('a recipe runs as run__NAME, and can be stopped only by its own token', async () => {
  const { t, connect } = await startApi();
  const [own, other] = [await connect(), await connect(OTHER_TOKEN)];
  expect(await own.call('run__rollout', { version: 'x' })).toMatchObject({
    text: expect.stringMatching(/^Nothing was run.*pattern/),
    isError: true,
  });
  const { id } = await own.call('run__rollout', { version: '2' });
  for (const name of ['skein__stop', 'skein__wait', 'skein__again'])
    expect((await other.call(name, { id })).text).toBe('This token has no run with that id.');
  await own.call('skein__stop', { id });
  await t.idle();
  expect((await own.call('skein__wait', { id })).text).toContain('It was stopped.');
});

test('names that collide once they are safe are an error', async () => {
  const { t } = await startApi({ ci: { recipes: ['a-b', 'a_b'] }, recipes: { 'a-b': ROLLOUT, a_b: ROLLOUT } });
  await expect(checkApi(t.app, t.app.settings.current)).rejects.toThrow('would both be run__a_b');
});

test("no server's schema costs a strict client its tools, or asks it for a header that Skein does not check", async () => {
  const { t } = await startApi({ ci: { tools: ['ops__*'] } });
  giveAwkwardTools(t.ops);
  const client = new Client({ name: 'agent', version: '1.0.0' });
  const requestInit = { headers: { authorization: `Bearer ${CI_TOKEN}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${await t.url()}/mcp`), { requestInit }));
  const { tools } = await client.listTools().finally(() => client.close());
  const schemaOf = (own) => tools.find(({ name }) => name === `ops__${own}`).inputSchema;
  expect(schemaOf('either')).toEqual({
    type: 'object',
    description: 'Give ids, or all.',
    properties: { ids: { type: 'array', items: {} }, all: { type: 'boolean' } },
  });
  expect(schemaOf('sloppy').properties).toMatchObject({ anything: {}, nothing: { not: {} }, word: {} });
  expect(schemaOf('sloppy').properties.lost).toEqual({});
  expect(schemaOf('routed').properties.where.properties).toEqual({ region: { type: 'string' } });
});

test.for([
  ['http://rebound.example.com', 'rebound.example.com', 403],
  ['https://other.example.com', 'skein.example.com', 403],
  ['http://localhost:8080', 'localhost:3000', 403],
  ['null', 'skein.example.com', 403],
  ['http://localhost:3000', 'localhost:3000', 200],
  ['https://skein.example.com', 'skein:3000', 200],
])('a page of %s that calls the host %s gets %i', async ([origin, host, status]) => {
  const { t } = await startApi({ env: { SKEIN_PUBLIC_URL: 'https://skein.example.com' } });
  const headers = {
    ...{ origin, host, authorization: `Bearer ${CI_TOKEN}` },
    ...{ 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
  };
  const sent = request(`${await t.url()}/mcp`, { method: 'POST', headers, agent: false });
  const [answer] = await once(sent.end('{"jsonrpc":"2.0","id":1,"method":"ping"}'), 'response');
  expect(answer.resume().statusCode).toBe(status);
});

test('a repeat of a denied write is an error, and is not invited again', async () => {
  const { connect, press } = await startApi();
  const { call } = await connect();
  await call('ops__set', NEW);
  await press('Deny', 'sre1');
  expect(await call('ops__set', NEW)).toMatchObject({
    text: expect.stringMatching(/Only if a person tells you.*It was denied/s),
    isError: true,
  });
});
