import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startHost } from './harness.ts';

const code = `
import time
from mcp.server.fastmcp import FastMCP

server = FastMCP("sums")

@server.tool()
def add(a: int, b: int) -> int:
    return a + b

@server.tool()
def read(name: str) -> str:
    return open(name).read()

@server.tool()
def stall() -> None:
    time.sleep(600)

server.run()
`;
const sums = { type: 'inline_python', name: 'sums', code };

test('without uv, inline_python fails to load and names it', async () => {
  const table = await startHost({ env: { PATH: '' } }).open([sums]);
  expect(table.extensions[0].error).toContain('needs uv');
});

// uv stays offline, so the first Python on PATH must have `mcp` 1.x and all that it requires.
const trial = ['run', '--offline', '--no-project', '--with=mcp', 'python', '-c', 'import mcp.server.fastmcp'];
const ready = spawnSync('uv', trial, { env: { PATH: process.env.PATH } }).status === 0;

describe.skipIf(!ready)('inline_python (needs uv, and a Python with mcp)', () => {
  const open = (settings: object) =>
    startHost({ env: { UV_OFFLINE: '1' } }).open([{ ...sums, startup_timeout: 50, ...settings }]);

  test('serves its code, under a timeout', async () => {
    const table = await open({ dependencies: ['pydantic'], timeout: 2 });
    expect(table.extensions[0].error).toBeUndefined();
    expect(await table.run('add', { a: 2, b: 3 })).toEqual({ outcome: 'ok', text: '5', data: { result: 5 } });
    expect((await table.run('stall')).outcome).toBe('unknown');
  });

  test("with session_folder it sees that session's files, and takes no code from among them", async () => {
    const host = startHost({ env: { UV_OFFLINE: '1' } });
    for (const id of ['one', 'two']) {
      mkdirSync(host.folderOf(id), { recursive: true });
      for (const name of ['data.csv', 'mcp.py', 'runpy.py', 'uv.toml'])
        writeFileSync(join(host.folderOf(id), name), id);
      const table = await host.open([{ ...sums, startup_timeout: 50, session_folder: true }], { id });
      expect((await table.run('read', { name: 'data.csv' })).text).toBe(id);
    }
  });

  test.each([
    [{ code: 'print(1 / 0)' }, 'ZeroDivisionError'],
    [{ dependencies: ['not-installed-here'] }, 'No solution found'],
  ])('says why it cannot start: %j', async (settings, cause) => {
    expect((await open(settings)).extensions[0].error).toContain(cause);
  });
});
