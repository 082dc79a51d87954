// Ctrl-C is a key while Skein reads the terminal, and a signal once it does not, so these tests use a real one.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { folderWith, ROOT } from '../support/process.ts';
import { lacks } from '../support/programs.ts';

/** Runs a command on a pseudo-terminal, types each key once its text has appeared, and prints all that was shown. */
const TYPE = `
import json, os, pty, signal, sys
pid, terminal = pty.fork()
if pid == 0: os.execv(sys.argv[2], sys.argv[2:])
signal.alarm(25)
keys, shown = json.loads(sys.argv[1]), b''
while True:
    try: more = os.read(terminal, 9999)
    except OSError: break
    if not more: break
    shown += more
    if keys and keys[0][0].encode() in shown: os.write(terminal, keys.pop(0)[1].encode())
sys.stdout.buffer.write(shown)
`;

const CTRL_C = '\x03';

test.skipIf(lacks('python3')).each([
  [['run', 'go'], []],
  [['chat'], [['Type a message', '/go\n']]],
])('%j: after Ctrl-C at a question, a second skips the clean-up, and the ending is shown', async (args, first) => {
  const { dir } = folderWith({
    'skein.yaml': {
      mode: 'auto',
      recipes: 'recipes',
      extensions: { sh: { type: 'custom', tools: { tidy: { run: ['true'] } } } },
    },
    'recipes/go.yaml': {
      ...{ title: 'Go', description: 'Goes.' },
      steps: [{ tool: 'sh__tidy' }, { ask: 'Go on?' }],
      finally: [{ wait: '1h' }, { tool: 'sh__tidy' }],
    },
  });
  const keys = [...first, ['a number>', CTRL_C], ['Waiting until', CTRL_C]];
  const skein = ['--import', join(ROOT, 'test/support/loopback-only.mjs'), join(ROOT, 'dist/bin/skein.js'), ...args];
  const { stdout } = await promisify(execFile)(
    'python3',
    ['-c', TYPE, JSON.stringify(keys), process.execPath, ...skein],
    { cwd: dir, env: { PATH: process.env.PATH } },
  );
  expect(stdout).toMatch(/Interrupted twice.*Still to do in finally.*Mark as handled/s);
});
