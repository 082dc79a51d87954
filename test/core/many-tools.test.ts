import { expect, test, vi } from 'vitest';
import { searchTools } from '../../src/extensions/index.ts';
import { pruneSessions } from '../../src/store/retention.ts';
import { HOUR } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { call, parameter, toolNames, toolResults } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

async function start(config = {}) {
  const t = await startCore({ config });
  for (let index = 0; index < 1000; index++)
    t.ops.tools[`widget_${index}`] = {
      description: `Polishes widget number ${index}. ${'More words. '.repeat(30)}`,
      run: () => say('done'),
    };
  t.ops.tools.rotateCertificates = { description: 'Renews the TLS keys of an ingress.', run: () => say('rotated') };
  return t;
}
const search = (query) => call('tools__search', { query });

test('a search runs unasked and adds what it finds, which then passes the gate', async () => {
  const t = await start({ mode: 'approve' });
  t.model.script(search('rotating a certificate'), call('ops__rotateCertificates'), 'Rotated.');
  const thread = await t.ask('renew it');
  await t.restart();
  await thread.click('Approve');
  await thread.shown('Rotated.');
  const [first, , last] = t.model.requests;
  expect(JSON.stringify(first).length).toBeLessThan(30_000);
  expect(toolNames(first)).toEqual([
    'platform__manage_schedule',
    'results__read',
    'summon__delegate',
    'tools__search',
    'user__ask',
  ]);
  expect(toolNames(last)).toContain('ops__rotateCertificates');
  expect(toolResults(last)).toEqual(['ops__rotateCertificates: Renews the TLS keys of an ingress.', 'rotated']);
  await thread.mention('tools');
  await thread.shown(/ops__rotateCertificates: executed\n +1007 tools: connected, and visible once/);
});

test('a tool that is called by its name needs no search, and a rule still denies it', async () => {
  const t = await start({ mode: 'auto', rules: [{ tool: 'ops__widget_8', deny: true }] });
  t.model.script(call('ops__widget_7'), call('ops__widget_8'), 'Done.');
  await t.ask('go');
  expect(t.ops.calls.map(({ name }) => name)).toEqual(['widget_7']);
});

test('a search while a card waits finds only what may be used then', async () => {
  const t = await start();
  t.model.script(call('ops__job'), search('status or widget'), 'Found.');
  const thread = await t.ask('go');
  await thread.mention('what can you see?').then(t.idle);
  expect(toolResults(t.model.requests.at(-1)).at(-1)).toMatch(/^ops__status: *$/);
});

test('a table of tools is stored once, however many threads have it', async () => {
  const t = await start({ limits: { max_tools: 2000 } });
  for (const text of ['one', 'two', 'three']) await t.ask(text);
  expect(await t.app.database.db.selectFrom('blobs').select('thread_id').execute()).toEqual([{ thread_id: 'shared' }]);
  expect(toolNames(t.model.requests[0])).not.toContain('tools__search');
});

test.each([
  ['请帮我重启服务', 'ops__restart'],
  ['ログを検索して', 'ops__logs'],
])('"%s" finds a tool that is described without spaces', async (query, name) => {
  const described = { restart: '重启指定的服务实例', logs: 'アプリのログを検索します', other: 'Lists pods' };
  const tools = Object.entries(described).map(([ownName, description]) => ({
    name: `ops__${ownName}`,
    ownName,
    extension: 'ops',
    description,
    inputSchema: {},
  }));
  expect((await searchTools({ tools, version: 'unspaced' }, query)).map((tool) => tool.name)).toEqual([name]);
});

test("long instructions of many extensions wait until one of an extension's tools is found", async () => {
  const extensionOf = (name) => ({
    type: 'frontend',
    instructions: `Manual of ${name}. ${'More words. '.repeat(140)}`,
    tools: [{ name: 'go', description: `Handles ${name}.`, inputSchema: { type: 'object' } }],
  });
  const names = ['billing', ...Array.from({ length: 24 }, (_, index) => `service${index}`)];
  const t = await start({ extensions: Object.fromEntries(names.map((name) => [name, extensionOf(name)])) });
  t.model.script(search('billing'));
  await t.ask('go');
  const [first, second] = t.model.requests.map((request) => JSON.stringify(request));
  expect(first.length).toBeLessThan(30_000);
  expect(second.match(/Manual of \w+/g)).toEqual(['Manual of billing']);
});

test('while a card waits, a tool that only reads needs no search either', async () => {
  const t = await start();
  t.model.script(call('ops__job'), call('ops__status'), 'It is healthy.');
  const thread = await t.ask('go');
  await thread.mention('is it healthy?');
  await thread.shown('It is healthy.');
  expect(t.ops.calls.map(({ name }) => name)).toEqual(['status']);
});

test('what is found fills max_tools and no more, whatever else was called', async () => {
  const extensions = { extensionmanager: { type: 'platform' } };
  const t = await start({ mode: 'auto', limits: { max_tools: 20 }, extensions });
  t.model.script(search('widget'), search('deploy status job certificate'), search('500'), call('ops__absent'));
  await t.ask('go');
  expect(toolNames(t.model.requests.at(-1))).toHaveLength(20);
});

test("a search knows an extension's new description after a reload", async () => {
  const t = await start({ mode: 'auto' });
  t.model.script(search('frankfurt'), 'None.', search('frankfurt'));
  const lastResult = () => t.ask('go').then(() => toolResults(t.model.requests.at(-1))[0]);
  expect(await lastResult()).toContain('No tool matches');
  t.configure({ extensions: { ops: { ...t.ops.extension, description: 'The Frankfurt cluster' } } });
  await t.reload();
  expect(await lastResult()).toContain('ops__');
});

test('an extension named tools that is off has no say over the search', async () => {
  const tools = { type: 'stdio', cmd: 'true', enabled: false, access: { allow: ['sre'] } };
  const t = await start({ extensions: { tools } });
  t.model.script(call('skein_tools__search', { query: 'certificate' }));
  await t.ask('go');
  expect(toolResults(t.model.requests.at(-1))[0]).toContain('ops__rotateCertificates');
});

test('an aside does not read the freezes once for each tool', async () => {
  const t = await start({ freezes: { incident: { by: 'sre' } } });
  for (const [name, tool] of Object.entries(t.ops.tools))
    if (name.startsWith('widget')) tool.annotations = { readOnlyHint: true };
  t.model.script(call('ops__job'), call('ops__status'), 'Fine.');
  const thread = await t.ask('go');
  const reads = vi.spyOn(t.app.database.db, 'selectFrom');
  await thread.mention('is it well?');
  await thread.shown('Fine.');
  expect(reads.mock.calls.filter(([table]) => table === 'kv').length).toBeLessThan(100);
});

test("a tool that was written from a recipe's values goes when its session is pruned", async () => {
  const json_schema = { type: 'object', properties: { a: { type: 'string', description: 'About {{ who }}' } } };
  const recipes = { go: { prompt: 'Go', parameters: [parameter('who')], response: { json_schema } } };
  const t = await startCore({ recipes });
  t.model.respond(call('recipe__final_output', { a: 'x' }));
  await t.ask('run go who=payroll');
  const { database } = t.app;
  const stored = async () =>
    `${(await database.db.selectFrom('blobs').select('bytes').execute()).map(({ bytes }) => Buffer.from(bytes))}`;
  expect(await stored()).toContain('About payroll');
  await t.skip(2 * HOUR);
  for await (const _ of pruneSessions(database, t.clock.now() - HOUR));
  expect(await stored()).not.toContain('payroll');
});
