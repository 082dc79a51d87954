import { expect, test } from 'vitest';
import { findBubblewrap } from '../../src/extensions/builtin/sandbox.ts';
import { startHost } from './harness.ts';

const { problem } = await findBubblewrap(process.env);
const LIMITS = { memory: '64MB', processes: 20, tmp: '4MB', folder: '8MB' };

async function sandbox() {
  const table = await startHost().open([{ type: 'builtin', name: 'developer', limits: LIMITS }]);
  return (command) => table.run('shell', { command });
}

test.skipIf(problem).each([
  ['memory, in one process', '(head -c 200M /dev/zero; sleep 600) | tail', 'limit of 64MB (limits.memory)'],
  [
    'memory, in several',
    'for n in 1 2 3 4; do (head -c 30M /dev/zero; sleep 600) | setsid env -i tail & done; sleep 600',
    'limit of 64MB (limits.memory)',
  ],
  ['processes', 'for n in $(seq 30); do sleep 600 & done; wait', 'limit of 20 (limits.processes)'],
  ['/tmp', 'head -c 5M /dev/zero >/tmp/x', 'No space left'],
  ['the root', 'head -c 5M /dev/zero >/x', 'No space left'],
  ['/dev/shm', 'head -c 5M /dev/zero >/dev/shm/x', 'No space left'],
  ['/dev', 'echo >/dev/x', 'Read-only'],
  ['the folder, with one file', 'head -c 100M /dev/zero >x', 'limit of 8MB (limits.folder)'],
  [
    'the folder, with many',
    'for n in $(seq 9); do head -c 1M /dev/zero >$n; done; sleep 600',
    'limit of 8MB (limits.folder)',
  ],
])('a command cannot use up %s (needs bubblewrap)', async (_name, command, text) => {
  const run = await sandbox();
  expect(await run(command)).toMatchObject({ outcome: 'error', text: expect.stringContaining(text) });
});

test.skipIf(problem)('a folder that is full can only be read and emptied (needs bubblewrap)', async () => {
  const run = await sandbox();
  await run('head -c 9M /dev/zero >x');
  expect((await run('echo more >y')).text).toContain('nothing can be written');
  expect(await run('cat y; rm x')).toMatchObject({ outcome: 'ok', text: '' });
  expect(await run('echo more | tee y /tmp/y /dev/null')).toMatchObject({ outcome: 'ok', text: 'more' });
});
