import { spawn, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ROOT, skein, until } from '../support/process.ts';
import { call, prepare, sent } from '../support/scenario.ts';

/** `skein chat` on a pseudo-terminal. */
async function sit() {
  const parts = await prepare({});
  const command = `exec "${process.execPath}" --import "${join(ROOT, 'test/support/loopback-only.mjs')}" "${join(ROOT, 'dist/bin/skein.js')}" chat`;
  const child = spawn('script', ['-qec', command, '/dev/null'], {
    cwd: parts.dir,
    env: { PATH: process.env.PATH, ...parts.options.env },
  });
  onTestFinished(() => void child.kill());
  let screen = '';
  child.stdout.on('data', (text) => {
    screen += text;
  });
  async function after(wanted, keys = '') {
    await until(
      () => wanted.test(screen),
      () => `${wanted} in:\n${screen}`,
    );
    screen = '';
    child.stdin.write(keys);
  }
  return { ...parts, after, child };
}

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
