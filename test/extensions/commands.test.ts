import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { runCommand } from '../../src/extensions/commands/run.ts';
import { startProcess } from '../support/bot.ts';
import { startCore } from '../support/core.ts';
import { folderWith, until } from '../support/process.ts';
import { lacks } from '../support/programs.ts';
import { call, toolResults } from '../support/scenario.ts';
import { isAlive, startHost } from './harness.ts';

const ENV = { PATH: process.env.PATH, SVC_TOKEN: 'tok-0123456789' };
const script = (code, more = {}) => ({ run: ['sh', '-c', code], ...more });
const withTools = (tools, more = {}) => ({
  mode: 'auto',
  extensions: { svc: { type: 'custom', env_keys: ['SVC_TOKEN'], tools } },
  ...more,
});

/** On Ctrl-C it says so, and then saves its state once the file `go` is there. */
const CAREFUL = `trap 'echo saving; until [ -e go ]; do sleep 0.02; done; echo saved >state; exit 1' INT; echo begun; while :; do sleep 0.02; done`;
const quoted = (code) => `'${code.replaceAll("'", `'\\''`)}'`;

describe.runIf(process.platform === 'linux')('stopping a command', () => {
  test.each([
    ['by itself', CAREFUL],
    ['under a script that dies at once', `sh -c ${quoted(CAREFUL)}; echo never >state`],
    ['in a group of its own', `setsid -w sh -c ${quoted(CAREFUL)}; echo never >state`],
  ])('a write %s gets Ctrl-C and time to end, while the thread says so', async (_name, code) => {
    const t = await startCore({ env: ENV, config: withTools({ apply: script(code) }) });
    t.model.script(call('svc__apply'));
    const thread = await t.mention('go');
    await thread.showing(/svc__apply · begun/);
    await thread.click('Stop');
    await until(() => t.clock.advance(1000) ?? /Stopping · .*Stopping, for up to 2m · saving/s.test(thread.text()));
    expect(thread.text()).not.toContain('Outcome unknown');
    t.write('go', '');
    await until(() => t.clock.advance(1000) ?? thread.text().includes('Outcome unknown'));
    expect(readFileSync(join(t.dir, 'state'), 'utf8')).toBe('saved\n');
  });

  test('one that does not end in stop_grace is killed, and the result says so', async () => {
    const tools = { apply: script(`trap '' INT TERM; echo $$; sleep 600`, { stop_grace: '1s', timeout: 0.3 }) };
    const t = await startCore({ env: ENV, config: withTools(tools) });
    t.model.script(call('svc__apply'), 'over');
    await t.ask('go');
    const [text] = toolResults(t.model.requests[1]);
    expect(text).toMatch(/Timed out.*It had not ended 1s later, and was killed/s);
    expect(isAlive(Number(text.split('\n').at(-1)))).toBe(false);
  });

  test.each([['none', { sandbox: 'none' }], ...(lacks('bwrap') ? [] : [['bubblewrap', { network: true }]])])(
    "developer's shell is stopped in the same way, with the sandbox %s",
    async (_name, settings) => {
      const { open, folderOf } = startHost();
      const table = await open([{ type: 'builtin', name: 'developer', ...settings }]);
      const running = table.run('shell', { command: CAREFUL });
      await expect.poll(() => running.logs).toEqual(['begun']);
      running.cancel();
      await expect.poll(() => running.logs).toContain('Stopping, for up to 2m · saving');
      await table.run('write', { path: 'go', content: '' });
      expect(await running).toMatchObject({ outcome: 'unknown', text: 'Cancelled.', output: 'begun\nsaving' });
      expect(existsSync(join(folderOf(), 'state'))).toBe(true);
    },
  );

  test.each(['nohup sleep 600 >/dev/null 2>&1 & echo $!', 'sleep 600 & echo $!', 'setsid sleep 600 & echo $!'])(
    'what `%s` leaves running is ended, and the thread is told',
    async (code) => {
      const recipes = { go: { steps: [{ id: 'start', tool: 'svc__start' }] } };
      const t = await startCore({ env: ENV, config: withTools({ start: script(code) }), recipes });
      const thread = await t.run('go');
      await t.idle();
      expect(thread.text()).toContain('Skein ended what the command left running: sleep.');
      expect(isAlive(Number(/start: (\d+)/.exec(thread.text())[1]))).toBe(false);
    },
  );

  test('a helper that ends soon after its command is not cut short', async () => {
    const t = await startCore({ env: ENV, config: withTools({ log: script('(sleep 0.1; echo late) & echo early') }) });
    t.model.script(call('svc__log'), 'over');
    await t.ask('go');
    expect(toolResults(t.model.requests[1])).toEqual(['early\nlate']);
  });

  test.each([
    ['while it runs', {}],
    ['just as it starts', { NODE_OPTIONS: `--import ${new URL('killed-at-start.mjs', import.meta.url)}` }],
  ])('all that a command started ends when Skein is killed %s, wherever it has gone', async (_when, env) => {
    const note = (way) => `${way} sh -c 'echo $$ >>pids; exec sleep 90'`;
    const code = `${note('setsid')} & ${note('setsid env -i')} & (${note('setsid')} &); (${note('env -i')} &); wait`;
    const config = withTools({ work: script(code) });
    const t = await startProcess('Slack over HTTP', { env: { ...ENV, ...env }, config });
    t.model.script(call('svc__work'));
    await t.mention('go');
    const file = join(t.dir, 'pids');
    const pids = await until(() => existsSync(file) && readFileSync(file, 'utf8').match(/^(\d+\n){4}/)?.[0]);
    await t.bot.kill('SIGKILL');
    const alive = () => pids.trim().split('\n').map(Number).filter(isAlive);
    await until(
      () => alive().length === 0,
      () => `the end of ${alive()}`,
    );
  });

  /** As ssh leaves a ControlPersist master: in a session of its own, with its ProxyJump still in the command's. */
  const MASTER = `( (sh -c 'echo $$ >>pids; exec sleep 90' | setsid sh -c 'echo $$ >>pids; exec cat') >/dev/null 2>&1 & echo $! >both )
    until [ "$(cat pids | wc -l)" -eq 2 ]; do sleep 0.02; done 2>/dev/null; kill $(cat both)
    while grep -qs '^State:.[^Z]' /proc/$(cat both)/status; do sleep 0.02; done; sleep 90 >/dev/null & echo $!`;

  test.each([
    ['has finished', MASTER, /ended what the command left running: sleep\..*left a daemon running: (cat|sleep)/s],
    ['is stopped', `${MASTER}; wait`, /^Cancelled/],
  ])('a daemon that others may share outlives a command that %s, with its helper', async (_how, code, told) => {
    const { dir } = folderWith();
    const stop = new AbortController();
    const onLine = () => code !== MASTER && stop.abort(new Error('Cancelled.'));
    const { warning, text, output } = await runCommand(
      { cmd: 'sh', args: ['-c', code], cwd: dir, env: ENV },
      { graceMs: 2000, signal: stop.signal, onLine },
    );
    const pids = readFileSync(join(dir, 'pids'), 'utf8').trim().split('\n').map(Number);
    const alive = pids.filter(isAlive);
    execFileSync('sh', ['-c', `kill ${alive.join(' ')} 2>/dev/null; true`]);
    expect(alive).toEqual(pids);
    expect(isAlive(Number(output ?? text))).toBe(false);
    expect(warning ?? text).toMatch(told);
  });
});

describe("a command's output", () => {
  test('is masked, previewed and ignored without its colours, and with nothing drawn over', async () => {
    const look = String.raw`printf '1%%\r\033[32mtok-01\033[1m23456789\033[0m\n\033[2mtook\033[0m %s\n' $$`;
    const config = withTools(
      { look: script(look, { read_only: true }), apply: script('echo applied') },
      { mode: 'smart_approve', previews: { svc__apply: { tool: 'svc__look', ignore: '^took ' } } },
    );
    const t = await startCore({ env: ENV, config });
    t.model.script(call('svc__apply'), 'over');
    const thread = await t.ask('go');
    expect((await thread.card('Approve')).shown).toMatch(/svc__look\n1%\\u000d\[secret]\ntook \d+\n/);
    await thread.click('Approve');
    await thread.shown('over');
    expect(toolResults(t.model.requests[1])).toEqual(['applied']);
  });

  test.each([
    ['a custom tool', { tool: 'svc__pod' }],
    [
      "developer's shell",
      { tool: 'developer__shell', args: { command: String.raw`printf '\033[1mapi-7d9\033[0m\r\n'; echo old >&2` } },
    ],
  ])("of %s is a step's value without its warnings", async (_name, first) => {
    const config = withTools({ pod: script(String.raw`printf '\033[1mapi-7d9\033[0m\r\n'; echo old >&2`) });
    config.extensions.developer = { type: 'builtin', sandbox: 'none' };
    const args = { text: '{{ steps.pod.text }}', warned: '{{ steps.pod.stderr }}' };
    const recipes = {
      go: {
        steps: [
          { id: 'pod', ...first },
          { tool: 'ops__status', args },
        ],
      },
    };
    const t = await startCore({ env: ENV, config, recipes });
    config.extensions.ops = t.ops.extension;
    t.configure(config);
    await t.reload();
    await (await t.run('go')).shown('Finished');
    expect(t.ops.callsTo('status')).toEqual([{ text: 'api-7d9', warned: 'old' }]);
  });
});

test.each([
  ['opens its streams by name', 'cat /dev/stdin >/dev/stdout; echo warned >/dev/stderr', 'Zürich\nwarned'],
  ['has a UTF-8 locale', "tr -d '\\n' | wc -m", '6'],
  ['has no terminal to ask on', 'read -r x </dev/tty || echo none 2>/dev/null', expect.stringMatching(/^none/)],
])('a script %s', async (_name, code, text) => {
  const t = await startCore({ env: ENV, config: withTools({ go: script(code, { stdin: 'Zürich\n' }) }) });
  t.model.script(call('svc__go'), 'over');
  await t.ask('go');
  expect(toolResults(t.model.requests[1])).toEqual([text]);
});

test('an argument that the system cannot pass is refused with the fix', async () => {
  const tools = { say: { parameters: [{ key: 'text' }], run: ['echo', '{{ text }}'] } };
  const t = await startCore({ env: ENV, config: withTools(tools) });
  t.model.script(call('svc__say', { text: 'x'.repeat(1_100_000) }), 'over');
  await t.ask('go');
  expect((await t.events()).findLast(({ type }) => type === 'call_finished')).toMatchObject({
    outcome: 'error',
    text: expect.stringContaining('Pass it as "stdin"'),
  });
});

test.skipIf(lacks('python3'))('what a Python script prints shows as it runs (needs python3)', async () => {
  const run = ['python3', '-c', 'import time; print("begun"); time.sleep(600)'];
  const t = await startCore({ env: ENV, config: withTools({ go: { run } }) });
  t.model.script(call('svc__go'));
  const thread = await t.mention('go');
  expect((await thread.showing(/Running: svc__go · begun/)).shown).toContain('begun');
  await thread.click('Stop');
  await t.idle();
});

describe('a later step', () => {
  async function sent(code, args, more = {}) {
    const steps = [
      { id: 'get', tool: 'svc__get', continue_on_error: true },
      { tool: 'ops__echo', args, ...more },
    ];
    const { mode, extensions } = withTools({ get: script(code, { read_only: true }) });
    const t = await startCore({ env: ENV, config: { mode, extensions }, recipes: { go: { steps } } });
    await t.run('go');
    const { reason } = await t.ending();
    return t.ops.callsTo('echo')[0] ?? reason;
  }
  const ALL = { text: '{{ steps.get.text }}', stdout: '{{ steps.get.stdout }}', stderr: '{{ steps.get.stderr }}' };

  test('has the output byte for byte as stdout', async () => {
    expect(await sent(String.raw`printf '\357\273\277a=1\r\nps=\033[1m\r\n'`, ALL)).toEqual({
      text: 'a=1\nps=',
      stdout: '\uFEFFa=1\r\nps=\x1b[1m\r\n',
      stderr: '',
    });
  });

  test('has the streams of a command that failed', async () => {
    expect(await sent('echo out; echo NotFound >&2; exit 1', ALL)).toEqual({
      text: 'out\nNotFound\nExit code 1.',
      stdout: 'out\n',
      stderr: 'NotFound',
    });
  });

  test('never writes back what was not UTF-8', async () => {
    const latin1 = String.raw`printf 'Z\374rich'`;
    expect(await sent(latin1, { old: ALL.stdout })).toContain('its output is not UTF-8');
    const undo = { tool: 'ops__echo', args: { old: ALL.text } };
    expect(await sent(latin1, { new: 1 }, { undo })).toContain('bytes that could not be read as text');
  });
});

test('a preview that exits as `diff` does says how to allow that', async () => {
  const tools = { look: script('echo +new; exit 1', { read_only: true }), apply: script('true') };
  const config = withTools(tools, { mode: 'smart_approve', previews: { svc__apply: { tool: 'svc__look' } } });
  const t = await startCore({ env: ENV, config });
  t.model.script(call('svc__apply'));
  expect((await (await t.ask('go')).card('Deny')).shown).toContain('add "ok_exit: [0, 1]" to the tool');
});

test('a secret with Windows line ends is masked, though its lines lose them on the screen', async () => {
  const env = { ...ENV, SVC_TOKEN: '[default]\r\npassword=hunter22\r\n' };
  const t = await startCore({ env, config: withTools({ go: script('printf %s "$SVC_TOKEN"') }) });
  t.model.script(call('svc__go'), 'over');
  await t.ask('go');
  expect(toolResults(t.model.requests[1])).toEqual(['[secret]']);
});

test.runIf(process.platform === 'linux')('a command runs where the temporary folder cannot be written to', async () => {
  const t = await startCore({ env: ENV, config: withTools({ go: script('cat /dev/stdin', { stdin: 'freed' }) }) });
  t.model.script(call('svc__go'), 'over');
  vi.stubEnv('TMPDIR', join(t.dir, 'missing'));
  await t.ask('go').finally(vi.unstubAllEnvs);
  expect(toolResults(t.model.requests[1])).toEqual(['freed']);
});

test('a command that is cancelled while its pipes are made is not started', async () => {
  const cancel = new AbortController();
  const command = { cmd: 'true', args: [], cwd: '/', env: ENV };
  const running = runCommand(command, { graceMs: 1000, signal: cancel.signal, onLine() {} });
  cancel.abort(new Error('Cancelled.'));
  expect(await running).toMatchObject({ outcome: 'error', text: 'Cancelled before the command was started.' });
});
