import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { parse } from 'yaml';
import { PACKAGE_ROOT } from '../../src/config/files.ts';

const RECIPES = join(PACKAGE_ROOT, 'recipes');
const clients: Client[] = [];
let home: string;

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), 'skein-site-'));
});

afterEach(async () => {
  await Promise.all(clients.splice(0).map((client) => client.close()));
  rmSync(home, { recursive: true });
});

const site = (...path: string[]) => join(home, 'data', 'site', ...path);

function folderOf(files: Record<string, string>): string {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, 'www', name)), { recursive: true });
    writeFileSync(join(home, 'www', name), text);
  }
  return join(home, 'www');
}

async function connect(source = '', mode: 'auto' | 'legacy' = 'legacy') {
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
  clients.push(client);
  const logs: unknown[] = [];
  client.setNotificationHandler('notifications/message', ({ params }) => void logs.push(params.data));
  const env = { SKEIN_DATA_DIR: join(home, 'data'), SKEIN_SITE_DIR: source };
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [join(RECIPES, 'site/server.mjs')], env }),
  );

  async function call(name: string, args = {}, options = {}) {
    const _meta = { 'io.modelcontextprotocol/logLevel': 'info' };
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: args, _meta }, options);
    return { ok: !isError, text: (content[0] as { text: string }).text, data: structuredContent };
  }
  return { client, call, logs };
}

test.each(['auto', 'legacy'] as const)('publishes the sample with progress and logs (%s protocol)', async (mode) => {
  const { client, call, logs } = await connect('', mode);
  expect(await call('status')).toEqual({ ok: true, text: 'Nothing is published yet.', data: { current: 0 } });

  const ticks: unknown[] = [];
  // The client's own `onprogress` misses ticks that arrive in the same read as the result.
  client.setNotificationHandler('notifications/progress', ({ params }) => void ticks.push(params));
  const published = await call('publish', { note: 'first', expected_current: 0 }, { onprogress: () => {} });

  expect(published.data).toMatchObject({ release: 1, previous: 0, files: 3 });
  expect(ticks).toMatchObject([1, 2, 3].map((progress) => ({ progress, total: 3 })));
  expect(logs).toEqual(['Copied index.html', 'Copied robots.txt', 'Copied style.css']);
  expect(readdirSync(site('current'))).toEqual(readdirSync(join(RECIPES, 'site/sample')));
  expect((await call('status')).text).toBe('Release 1 is current: first');
});

test('the recipes call tools that exist, and only the reading tools are marked read-only', async () => {
  const { tools } = await (await connect()).client.listTools();
  const readOnly = tools.filter((tool) => tool.annotations?.readOnlyHint).map((tool) => tool.name);
  expect(readOnly).toEqual(['status', 'list_releases', 'changes']);
  for (const file of ['release.yaml', 'rollback.yaml']) {
    for (const step of parse(readFileSync(join(RECIPES, file), 'utf8')).steps) {
      const tool = tools.find(({ name }) => `site__${name}` === step.tool);
      expect(Object.keys(step.args ?? {})).toEqual(Object.keys(tool?.inputSchema.properties ?? {}));
      expect(tool, step.tool).toBeDefined();
    }
  }
});

test('rolls back, lists, and never reuses a number', async () => {
  const { call } = await connect(folderOf({ 'a/b.txt': 'one' }));
  await call('publish', { note: 'one' });
  folderOf({ 'a/b.txt': 'two' });
  await call('publish', { note: 'two' });

  expect(await call('rollback', { to: 1 })).toMatchObject({ ok: true, data: { current: 1, previous: 2 } });
  expect(readFileSync(site('current/a/b.txt'), 'utf8')).toBe('one');
  expect((await call('list_releases')).text).toBe('2 releases: 2 (two); 1, current (one).');
  expect(await call('rollback', { to: 9 })).toMatchObject({
    ok: false,
    text: 'There is no release 9. The latest are 2, 1.',
  });
  expect((await call('publish', { note: 'three' })).data).toMatchObject({ release: 3, previous: 1 });
});

test('publications from two processes each get a number, and only one wins an expected release', async () => {
  const servers = await Promise.all([connect(), connect()]);
  const race = (args: object) => Promise.all([...servers, ...servers].map(({ call }) => call('publish', args)));

  expect((await race({ note: 'any' })).every(({ ok }) => ok)).toBe(true);
  expect(readlinkSync(site('current'))).toBe('releases/4');

  const losers = (await race({ note: 'one', expected_current: 4 })).filter(({ ok }) => !ok);
  expect(losers.map(({ text }) => text)).toEqual(Array(3).fill(expect.stringContaining('is 5, but 4 was expected')));
  expect(readdirSync(site('staging'))).toEqual([]);
});

test('a cancelled publication leaves nothing behind', async () => {
  const { call } = await connect();
  // A held lock keeps the publication from finishing before the cancellation arrives.
  mkdirSync(site('lock', `${Date.now()}-other`), { recursive: true });
  const stop = new AbortController();
  await expect(
    call('publish', { note: 'x' }, { signal: stop.signal, onprogress: () => stop.abort() }),
  ).rejects.toThrow();

  await expect.poll(() => readdirSync(site('staging'))).toEqual([]);
  expect(readdirSync(site('releases'))).toEqual([]);
  expect((await call('status')).data).toEqual({ current: 0 });
});

test('clears the lock and the files of a process that died', async () => {
  mkdirSync(site('lock', '1000-dead'), { recursive: true });
  mkdirSync(site('staging', '1000-dead'), { recursive: true });
  expect((await (await connect()).call('publish', { note: 'x' })).ok).toBe(true);
  expect(readdirSync(site('staging'))).toEqual([]);
});

test('leaves out links, .git and .env, and says so', async () => {
  const source = folderOf({ 'index.html': '', '.env': '', '.git/HEAD': '', '.well-known/a': '' });
  symlinkSync(home, join(source, 'link'));
  const { call, logs } = await connect(source);
  await call('publish', { note: 'x' });
  expect(readdirSync(site('current'))).toEqual(['.well-known', 'index.html']);
  expect(logs.slice(0, 3)).toEqual(['Left out .env', 'Left out .git', 'Left out link']);
});

test.each([
  ['.', 'contains the data folder'],
  ['alias', 'contains the data folder'],
  ['data/site/releases', 'is inside the folder of releases'],
  ['missing', 'is not a folder'],
  ['empty', 'has no files'],
])('refuses the source %s', async (source, reason) => {
  symlinkSync(home, join(home, 'alias'));
  mkdirSync(join(home, 'empty'));
  const { call } = await connect(join(home, source));
  expect(await call('publish', { note: 'x' })).toMatchObject({ ok: false, text: expect.stringContaining(reason) });
});

test('takes no path and no blank note', async () => {
  const { call } = await connect();
  expect((await call('publish', { note: 'x', source: home })).ok).toBe(false);
  expect((await call('publish', { note: ' ' })).ok).toBe(false);
});
