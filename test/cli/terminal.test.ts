import { spawn, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createScreen } from '../../adapters/terminal/screen.ts';
import { ROOT, skein, until } from '../support/process.ts';
import { giveReleases, manyReleases, ROLLBACK } from '../support/releases.ts';
import { call, prepare, sent } from '../support/scenario.ts';

/** A command of `skein` on a pseudo-terminal. */
async function sit(args = 'chat', setUp = {}) {
  const parts = await prepare(setUp);
  const command = `exec "${process.execPath}" --import "${join(ROOT, 'test/support/loopback-only.mjs')}" "${join(ROOT, 'dist/bin/skein.js')}" ${args}`;
  const child = spawn('script', ['-qec', command, '/dev/null'], {
    cwd: parts.dir,
    env: { PATH: process.env.PATH, ...parts.options.env },
  });
  onTestFinished(() => void child.kill());
  let [screen, whole] = ['', ''];
  child.stdout.on('data', (text) => {
    screen += text;
    whole += text;
  });
  async function after(wanted, keys = '') {
    await until(
      () => wanted.test(screen),
      () => `${wanted} in:\n${screen}`,
    );
    screen = '';
    child.stdin.write(keys);
  }
  return { ...parts, after, child, whole: () => whole };
}

const LOGIN = {
  parameters: [
    { key: 'token', input_type: 'secret', requirement: 'required', description: 'Token', pattern: '.{8,}' },
    { key: 'n', input_type: 'number', requirement: 'required', description: 'Count' },
  ],
  steps: [{ notify: 'Number {{ n }} is {{ token }}', to: ['requester'], private: true }],
};

test('with no terminal, a missing secret is not asked for as an argument', async () => {
  const { options } = await prepare({ recipes: { login: LOGIN } });
  const { code, stderr } = await skein(['run', 'login', '--param', 'n=1'], options);
  expect([code, stderr]).toEqual([2, expect.stringContaining('token: is missing. Type this secret into a form')]);
});

test("a turn's row is printed under its own item, in whatever order the turns end", () => {
  let text = '';
  const screen = createScreen(
    new Writable({
      write(chunk, _encoding, done) {
        text += chunk;
        done();
      },
    }),
  );
  const draw = (...rows) =>
    screen.card('status', { lines: [], calls: rows.map((row, id) => ({ id, line: [row], state: 'running' })) });
  draw('all', ' w1', '  restart', ' w2', '  restart');
  draw('all', ' w1', '  restart done', ' w2', '  restart');
  draw('all', ' w1', '  restart done', ' w2', '  restart failed');
  expect(text.split('\n').slice(5)).toEqual([' w1', '  restart done', ' w2', '  restart failed', '']);
});

test.each([
  ['UTC', 'until 4 Jan 2099, 04:28 UTC, '],
  ['Europe/Berlin', 'until 4 Jan 2099, 05:28 CET (04:28 UTC), '],
])('a terminal in %s says a time in UTC once', async (TZ, expected) => {
  const at = '2099-01-04T04:28:00Z';
  const night = { approve: 'together', steps: [{ at, steps: [{ tool: 'ops__job' }] }] };
  const { options } = await prepare({ recipes: { night } });
  const { stdout } = await skein(['run', 'night'], { ...options, ownProcess: true, env: { ...options.env, TZ } });
  expect(stdout).toContain(expected);
});

test('piped, each call is said once as it starts and once as it ends, the last one too', async () => {
  const { model, options } = await prepare({ config: { mode: 'auto' } });
  model.script(call('ops__status'), call('ops__status'), 'Seen.');
  const { stdout } = await skein(['chat'], { ...options, input: 'go\n' });
  expect(stdout.match(/^(Running|Done|Finished)/gm)).toEqual(['Running', 'Done', 'Running', 'Done', 'Finished']);
  expect(stdout).not.toContain('\x1b');
});

describe.skipIf(!`${spawnSync('script', ['--version']).stdout}`.includes('util-linux'))(
  "a real terminal (needs util-linux's script)",
  () => {
    test('an answer typed ahead approves nothing', async () => {
      const { model, ops, after } = await sit();
      model.script(call('ops__job', { n: 1 }), call('ops__job', { n: 2 }), 'Left it.');
      await after(/\n.*> /, 'go\r');
      await after(/a number> /, 'y\ry\r');
      await after(/does not count.*a number> /s, 'n\r');
      await after(/Left it\./);
      expect(ops.callsTo('job')).toEqual([{ n: 1 }]);
    });

    test('skein run asks again for a wrong value, and shows a secret only in its note', async () => {
      const { after, whole } = await sit('run login', { recipes: { login: LOGIN } });
      await after(/token \(Token\): /, 'short\r');
      await after(/must match.*token \(Token\): /s, '\r');
      await after(/needs a value.*token \(Token\): /s, 'long-enough\r');
      await after(/n \(Count\): /, 'two\r');
      await after(/n: .*n \(Count\): /s, '2\r');
      await after(/Number 2 is long-enough/);
      expect(whole().match(/short|long-enough/g)).toEqual(['long-enough']);
    });

    test.each(['run rollback', 'chat'])(
      'skein %s prints a live list, and searches it for what is no choice',
      async (command) => {
        const { ops, after } = await sit(command, { recipes: { rollback: ROLLBACK }, config: { mode: 'auto' } });
        giveReleases(ops).releases = manyReleases(5000);
        if (command === 'chat') await after(/\n.*> /, '/skein rollback\r');
        await after(/service-19\s+… and 4980 more.*service: /s, '4999\r');
        await after(/ {2}service-4999.*service: /s, 'service-4999\r');
        await after(/5000 · service-4999-0.5000.*revision: /s, '5000\r');
        expect(await until(() => ops.callsTo('job')[0])).toEqual({ service: 'service-4999', revision: '5000' });
      },
    );

    test('a call is one line that changes', async () => {
      const { model, ops, after } = await sit();
      model.script(call('ops__watch'), 'Seen.');
      await after(/\n.*> /, 'go\r');
      await after(/Running: ops__watch/);
      (await until(() => ops.held[0])).finish();
      await after(/\[1A.\[JDone: ops__watch.*Finished · 1 call/s);
    });

    test('a paste is one message, stop does not wait, a form can be left, and exit leaves', async () => {
      const { model, ops, after, child } = await sit();
      model.script(call('ops__watch'));
      await after(/\n.*> /, 'line one\rline two\r');
      await after(/Running: ops__watch/, '/skein stop\r');
      await after(/Stopped by.*> /s, '/skein release\r');
      await after(/note .*: /, '/cancel\r');
      await after(/> /, 'exit\r');
      await until(() => child.exitCode === 0);
      expect(model.requests.map(sent)).toEqual([expect.stringContaining('line one\nline two')]);
      expect(ops.held[0].cancelled).toBe(true);
    });
  },
);

test('the start names a credential that is too short to be masked', async () => {
  const { options } = await prepare({ env: { DB_PASSWORD: 'abc' } });
  const { stderr } = await skein(['chat'], { ...options, input: '' });
  expect(stderr).toContain('DB_PASSWORD has under 4 characters, so it cannot be masked.');
});

test('a piped yes holds while the gate is slow to act on it', async () => {
  const tools = { plan: { read_only: true, run: ['sh', '-c', 'sleep 1; echo same'] }, apply: { run: ['true'] } };
  const t = await prepare({
    config: { extensions: { tf: { type: 'custom', tools } }, previews: { tf__apply: { tool: 'tf__plan' } } },
    recipes: { apply: { steps: [{ tool: 'tf__apply' }] } },
  });
  const { code, stdout } = await skein(['chat'], { ...t.options, input: '/skein apply\nyes\n' });
  expect(stdout).toContain('Done: tf__apply');
  expect(code).toBe(0);
});
