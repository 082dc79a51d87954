import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createPool, StartupTimeout } from '../../src/extensions/mcp/pool.ts';
import { createFakeClock, HOUR, MINUTE } from '../support/clock.ts';
import { deferred } from '../support/scenario.ts';
import { STDIO_SERVER, stdioServer } from '../support/servers/index.ts';
import { isAlive, processes, startHost } from './harness.ts';

const whoami = async (table) => (await table.run('whoami')).data;
const shell = (script: string) => ({ type: 'stdio', name: 'ops', cmd: 'sh', args: ['-c', script] });

describe('a child', () => {
  test('gets a minimal environment and what it asks for', async () => {
    const { open, dir } = startHost({
      env: { SLACK_BOT_TOKEN: 'xoxb', OPENAI_API_KEY: 'sk', OPS_TOKEN: 't', A: 'outer' },
    });
    const wanted = { envs: { A: 'inner' }, env_keys: ['ops_token', 'A'], optional_env_keys: ['ABSENT'] };
    const { cwd, env } = await whoami(await open([{ ...stdioServer(), ...wanted }]));
    expect(cwd).toBe(dir);
    expect(env).toEqual({
      PATH: process.env.PATH,
      HOME: dir,
      SKEIN_PROCESS_MARK: expect.any(String),
      SKEIN_DATA_DIR: join(dir, 'data'),
      A: 'inner',
      ops_token: 't',
    });
  });

  test.each([
    [{ env_keys: ['OPS_TOKEN'] }, 'OPS_TOKEN is not set'],
    [{ env_keys: ['slack_bot_token'] }, "slack_bot_token is Skein's own"],
    [{ optional_env_keys: ['DATABASE_URL'] }, "DATABASE_URL is Skein's own"],
    [{ cwd: 'missing' }, 'missing does not exist'],
    [shell('echo starting >&2; echo bad licence >&2; exit 3'), 'exited with code 3. It said: bad licence'],
    [{ args: ['-e', 'throw new TypeError("no port")'] }, 'It said: TypeError: no port'],
    [{ ...shell('sleep 600'), startup_timeout: 0.3 }, 'did not answer within 0.3 s'],
  ])('that cannot start says why: %j', async (settings, cause) => {
    const table = await startHost({ env: { SLACK_BOT_TOKEN: 'xoxb' } }).open([{ ...stdioServer(), ...settings }]);
    expect(table.extensions[0].error).toContain(cause);
  });

  test.each(['fragile', 'deaf'] as const)('that is %s to the version probe still connects', async (kind) => {
    const table = await startHost().open([{ ...stdioServer(kind), startup_timeout: 12 }]);
    expect((await table.run('echo', { text: 'hi' })).text).toBe('hi');
  });

  test('that failed is left alone for a while, and then tried again', async () => {
    const { open, dir } = startHost();
    const extension = shell(`echo >> starts; test -e fixed && exec "${process.execPath}" "${STDIO_SERVER}" legacy`);
    await open([extension]);
    const starts = readFileSync(join(dir, 'starts'), 'utf8');
    writeFileSync(join(dir, 'fixed'), '');
    expect((await open([extension])).extensions[0].error).toBeDefined();
    expect(readFileSync(join(dir, 'starts'), 'utf8')).toBe(starts);
    await expect.poll(async () => (await open([extension])).tools.length).toBeGreaterThan(0);
  });

  test('that crashes in a call is restarted, and the call is not sent again', async () => {
    const table = await startHost().open([{ ...stdioServer(), envs: { CALL_LOG: 'calls' } }]);
    expect(await table.run('crash')).toEqual({ outcome: 'unknown', text: expect.stringContaining('out of memory') });
    const { cwd } = await whoami(table);
    expect(readFileSync(join(cwd, 'calls'), 'utf8')).toBe('crash\nwhoami\n');
  });

  test('that sends too much is ended, with the reason', async () => {
    const table = await startHost().open([stdioServer()]);
    expect(await table.run('big', { bytes: 70e6 })).toEqual({
      outcome: 'unknown',
      text: expect.stringContaining('over 64 MB'),
    });
  });
});

describe('the pool', () => {
  test('serves 50 sessions with one server behind sh -c, and leaves no process (row 17)', async () => {
    const { open, host, dir } = startHost();
    const extension = shell(`"${process.execPath}" "${STDIO_SERVER}" legacy "${dir}"; true`);
    const ours = () => processes().filter(({ command }) => command.includes(dir));
    const tables = await Promise.all(Array.from({ length: 50 }, (_, id) => open([extension], { id: String(id) })));
    await Promise.all(tables.map(whoami));
    expect(ours()).toHaveLength(2);
    const helper = (await tables[0].run('fork')).data as number;
    await host.close();
    expect(ours()).toEqual([]);
    await expect.poll(() => isAlive(helper)).toBe(false);
  });

  test('ends an idle server, but not a busy one', async () => {
    const table = await startHost({ limits: { idleMs: 100 } }).open([stdioServer()]);
    expect((await table.run('work', { steps: 1, ms: 400 })).text).toBe('done');
    const { pid } = await whoami(table);
    await expect.poll(() => isAlive(pid)).toBe(false);
    expect((await whoami(table)).pid).not.toBe(pid);
  });

  test('at its cap makes room by ending an unused server, and otherwise refuses', async () => {
    const { open } = startHost({ limits: { connections: 1 } });
    const first = await open([stdioServer()]);
    const { pid } = await whoami(first);
    const second = await open([{ ...stdioServer(), envs: { OTHER: '1' } }]);
    await expect.poll(() => isAlive(pid)).toBe(false);
    const held = second.run('hold');
    await expect.poll(() => held.progress).toHaveLength(1);
    expect(await first.run('whoami')).toEqual({
      outcome: 'error',
      unreachable: true,
      text: expect.stringContaining('connections to servers are busy'),
    });
  });

  test('does not wait for a hanging start when it closes', async () => {
    const { open, host, dir } = startHost();
    const opening = open([shell('echo $$ > pid.new; mv pid.new pid; exec sleep 600')]);
    await expect.poll(() => existsSync(join(dir, 'pid'))).toBe(true);
    await host.close();
    expect((await opening).extensions[0].error).toContain('cancelled');
    expect(isAlive(Number(readFileSync(join(dir, 'pid'), 'utf8')))).toBe(false);
  });

  test('leaves no process even when the bot is killed', async () => {
    const script = `
      const { startGroup } = await import(${JSON.stringify(new URL('../../dist/src/extensions/processes.js', import.meta.url))});
      const { child } = await startGroup({ cmd: 'sh', args: ['-c', 'sleep 600 & echo $!; wait'], cwd: '.', env: process.env });
      child.stdout.pipe(process.stdout);`;
    const bot = spawn(process.execPath, ['--input-type=module', '-e', script], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => void bot.kill('SIGKILL'));
    const pid = Number(await once(bot.stdout, 'data'));
    expect(isAlive(pid)).toBe(true);
    bot.kill('SIGKILL');
    await expect.poll(() => isAlive(pid)).toBe(false);
  });
});

describe('a shared connection leaks nothing', () => {
  async function twoSessions(settings = {}) {
    const started = startHost();
    const extension = { ...stdioServer(), ...settings };
    const [a, b] = await Promise.all(['a', 'b'].map((id) => started.open([extension], { id })));
    const held = a.run('hold');
    await expect.poll(() => held.progress).toHaveLength(1);
    return { ...started, b, held };
  }

  test('logs go to our log while two sessions have calls in flight, and just after', async () => {
    const { b, held, logged } = await twoSessions();
    const crowded = b.run('log', { text: 'whose?' });
    await crowded;
    await b.run('release');
    await held;
    const alone = b.run('log', { text: 'late?' });
    await alone;
    expect([held.logs, crowded.logs, alone.logs, logged]).toEqual([[], [], [], ['whose?', 'late?']]);
  });

  test('a call that was given up still counts, since its server may go on', async () => {
    const { b, held, logged } = await twoSessions();
    held.cancel();
    await held;
    await b.run('log', { text: 'whose?' });
    expect(logged).toEqual(['whose?']);
  });

  test('a question is declined, with a note', async () => {
    const { b } = await twoSessions();
    const elicit = vi.fn();
    const result = await b.run('ask', {}, { elicit });
    expect(result).toMatchObject({ data: { action: 'decline' }, text: expect.stringContaining('isolate: true') });
    expect(elicit).not.toHaveBeenCalled();
    expect((await b.run('roots')).data).toEqual([]);
  });

  test('with isolate, each call has a server of its own', async () => {
    const { b, folderOf } = await twoSessions({ isolate: true });
    const elicit = async () => ({ action: 'accept' as const, content: { name: 'Ada' } });
    expect((await b.run('ask', {}, { elicit })).data).toMatchObject({ action: 'accept' });
    expect((await b.run('roots')).data).toMatchObject([{ uri: pathToFileURL(folderOf('b')).href }]);
    const { pid } = await whoami(b);
    await expect.poll(() => isAlive(pid)).toBe(false);
  });
});

test('after a start that hung, the next is tried with nobody waiting', async () => {
  const clock = createFakeClock();
  const pool = createPool({ connections: 4, idleMs: HOUR, retryMs: 1000 }, clock);
  const second = deferred();
  const starts = [() => Promise.reject(new StartupTimeout('no answer')), () => second.promise];
  const use = () => pool.use({ key: 'a', connect: () => starts.shift()() }, async () => 'used');
  await expect(use()).rejects.toThrow('no answer');
  clock.advance(MINUTE);
  for (const _ of [1, 2]) await expect(use()).rejects.toThrow('no answer');
  expect(starts).toEqual([]);
  second.resolve({ broken: false, close: async () => {} });
  await second.promise;
  expect(await use()).toBe('used');
});

describe('tries in the background', () => {
  /** Each key's first start times out at once, and later ones hang until they are given up. */
  function hungPool(connections) {
    const clock = createFakeClock();
    const pool = createPool({ connections, idleMs: HOUR, retryMs: MINUTE }, clock);
    onTestFinished(pool.close);
    const trying = [];
    async function fail(key) {
      const hang = (signal) =>
        new Promise((_, reject) => {
          trying.push(key);
          signal.addEventListener('abort', () => reject(trying.splice(trying.indexOf(key), 1)));
        });
      const connect = vi.fn(hang).mockRejectedValueOnce(new StartupTimeout('no answer'));
      await expect(pool.use({ key, connect }, async () => {})).rejects.toThrow('no answer');
    }
    return { clock, pool, trying, fail };
  }

  test('keep to the limit, give way to a server that is wanted, and are made up for', async () => {
    const { clock, pool, trying, fail } = hungPool(2);
    for (const key of ['a', 'b', 'c']) await fail(key);
    clock.advance(MINUTE);
    expect(trying).toEqual(['a', 'b']);
    const connect = async () => ({ broken: false, close: async () => {} });
    expect(await pool.use({ connect }, async () => [...trying])).toEqual(['b']);
    await pool.retire((key) => key === 'c');
    clock.advance(MINUTE);
    expect(trying).toEqual(['b', 'a']);
  });

  test('take the place of an idle connection, so that a full pool does not keep a server out for good', async () => {
    const { clock, pool, trying, fail } = hungPool(1);
    await fail('a');
    await pool.use({ key: 'idle', connect: async () => ({ broken: false, close: async () => {} }) }, async () => {});
    clock.advance(MINUTE);
    expect(trying).toEqual(['a']);
  });

  test('are one at a time for a key that was retired and used again', async () => {
    const { clock, pool, trying, fail } = hungPool(4);
    await fail('a');
    await pool.retire(() => true);
    await fail('a');
    clock.advance(MINUTE);
    expect(trying).toEqual(['a']);
  });
});
