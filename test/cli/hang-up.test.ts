// A lost ssh session closes the terminal under Skein, which a signal alone does not show.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { folderWith, launch, ROOT, until } from '../support/process.ts';
import { lacks } from '../support/programs.ts';

const APPLY = `trap 'echo saving; sleep 0.5; rm lock; exit 1' INT; touch lock; while :; do echo busy; sleep 0.02; done`;

/** Runs a command on a pseudo-terminal, types a line, closes the terminal once `lock` is there, and prints the exit code. */
const HANG_UP = `
import os, pty, select, sys
pid, terminal = pty.fork()
if pid == 0: os.execv(sys.argv[2], sys.argv[2:])
os.write(terminal, sys.argv[1].encode())
while not os.path.exists('lock'):
    if select.select([terminal], [], [], 0.02)[0]: os.read(terminal, 9999)
os.close(terminal)
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
`;

function setUp() {
  const tools = { apply: { run: ['sh', '-c', APPLY] }, tidy: { run: ['sh', '-c', 'echo tidied >state'] } };
  const { dir } = folderWith({
    'skein.yaml': { mode: 'auto', recipes: 'recipes', extensions: { infra: { type: 'custom', tools } } },
    'recipes/go.yaml': {
      title: 'Go',
      description: 'Goes.',
      steps: [{ tool: 'infra__apply' }],
      finally: [{ tool: 'infra__tidy' }],
    },
  });
  return { dir, env: { PATH: process.env.PATH } };
}

async function hangUpOn(args: string[], typed = '') {
  const { dir, env } = setUp();
  const skein = [
    process.execPath,
    '--import',
    join(ROOT, 'test/support/loopback-only.mjs'),
    join(ROOT, 'dist/bin/skein.js'),
  ];
  const child = spawn('python3', ['-c', HANG_UP, typed, ...skein, ...args], { cwd: dir, env });
  onTestFinished(() => void child.kill());
  const [code] = await once(child.stdout, 'data');
  return { dir, code: Number(code), isLocked: existsSync(join(dir, 'lock')) };
}

describe.skipIf(lacks('python3'))('a terminal that is closed in the middle of a write', () => {
  test('stops skein run, which lets the write free its lock, and cleans up', async () => {
    const { dir, ...ending } = await hangUpOn(['run', 'go']);
    expect(ending).toEqual({ code: 1, isLocked: false });
    expect(readFileSync(join(dir, 'state'), 'utf8')).toBe('tidied\n');
  });

  test('ends skein chat, which lets the write free its lock', async () => {
    expect(await hangUpOn(['chat'], '/skein go\n')).toMatchObject({ code: 0, isLocked: false });
  });
});

test('the playground ends in good order when its terminal hangs up', async () => {
  const playground = launch(['playground'], setUp());
  await until(() => playground.output.stdout.includes('This link works once'));
  expect(await playground.kill('SIGHUP')).toMatchObject({ code: 0 });
});
