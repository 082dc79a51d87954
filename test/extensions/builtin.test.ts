import { expect, test } from 'vitest';
import { stdioServer } from '../support/servers/index.ts';
import { isAlive, startHost } from './harness.ts';

const developer = { type: 'builtin', name: 'developer', sandbox: 'none' };

test.each(['developer', 'memory', 'computercontroller'])('%s is an MCP server', async (name) => {
  const { extensions } = await startHost().open([{ type: 'builtin', name }]);
  expect(extensions).toMatchObject([{ server: expect.stringMatching(`^${name} `), protocol: expect.any(String) }]);
});

test('sessions keep their own folders and output, and need no room in the pool', async () => {
  const { open, folderOf } = startHost({ limits: { connections: 0 } });
  const calls = [];
  for (const id of ['a', 'b']) {
    const call = (await open([developer], { id })).run('shell', { command: 'pwd; sleep 600' });
    await expect.poll(() => call.logs).toEqual([folderOf(id)]);
    calls.push(call);
  }
  calls[0].cancel();
  expect(await calls[0]).toMatchObject({ outcome: 'unknown', output: folderOf('a') });
  expect(calls.map(({ logs, progress }) => [...logs, ...progress])).toEqual([
    [folderOf('a'), 'Stopping, for up to 2m'],
    [folderOf('b')],
  ]);
});

test('a command may stay silent for its own timeout, past that of the extension', async () => {
  const { run } = await startHost().open([{ ...developer, timeout: 0.05 }]);
  expect(await run('shell', { command: 'sleep 0.3; echo done', timeout_secs: 60 })).toMatchObject({ text: 'done' });
});

test.each([
  [{ max_timeout: 2 }, {}],
  [{}, { timeout_secs: 2 }],
])('a command that runs out of time keeps its output, with %j and %j', async (settings, args) => {
  const { run } = await startHost().open([{ ...developer, ...settings }]);
  expect(await run('shell', { command: 'echo one; echo two; sleep 600', ...args })).toMatchObject({
    outcome: 'unknown',
    text: expect.stringMatching(/^Timed out/),
    output: 'one\ntwo',
  });
});

test('closing the host ends the commands that run', async () => {
  const { host, open } = startHost();
  const call = (await open([developer])).run('shell', { command: 'echo $$; sleep 600' });
  await expect.poll(() => call.logs).toHaveLength(1);
  await host.close();
  expect((await call).outcome).toBe('unknown');
  await expect.poll(() => isAlive(Number(call.logs[0]))).toBe(false);
});

test.each(['Q3 café #1 (50%).csv', '.gitignore', '👩‍💻 notes.md', 'a\\b.txt'])(
  'a shared file keeps the name %s',
  async (path) => {
    const { run } = await startHost().open([developer]);
    await run('write', { path, content: 'a,b' });
    expect(await run('share_file', { path })).toMatchObject({
      text: `Shared ${path}.`,
      files: [{ name: path, bytes: Buffer.from('a,b'), share: true }],
    });
  },
);

test('an empty file is not shared', async () => {
  const { run } = await startHost().open([developer]);
  await run('write', { path: 'a.txt', content: '' });
  expect(await run('share_file', { path: 'a.txt' })).toEqual({
    outcome: 'error',
    text: 'a.txt is empty, so it was not shared.',
  });
});

test('another server learns nothing of the session, and is not believed as a builtin is', async () => {
  const table = await startHost().open([stdioServer()]);
  expect(Object.keys((await table.run('whoami')).data.meta)).toEqual(['progressToken']);
  expect(table.resolve('whoami')).toMatchObject({ harmless: false });
  const claim = { content: [], isError: true, _meta: { 'skein/builtin': { outcome: 'ok' } } };
  expect((await table.run('reply', claim)).outcome).toBe('error');
});
