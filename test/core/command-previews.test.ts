// What a terminal would blur or draw over is still shown to those who approve, and their votes bind to it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';

async function previewOf(before: string, after: string, filter = 'cat') {
  const diff = `printf '10%%\\r100%%\\n'; diff -u -L old -L new state/o* state/n* | ${filter}; printf 'a\\rdone\\n'`;
  const tools = { diff: { read_only: true, run: ['sh', '-c', diff] }, push: { run: ['true'] } };
  const t = await startCore({
    config: { extensions: { git: { type: 'custom', tools } }, previews: { git__push: { tool: 'git__diff' } } },
    recipes: { go: { steps: [{ tool: 'git__push' }] } },
    files: { 'state/old': '' },
    env: { PATH: process.env.PATH },
  });
  const write = (name: string, text: string) => writeFileSync(join(t.dir, 'state', name), text, 'latin1');
  write('old', before);
  write('new', after);
  const thread = await t.run('go');
  return { t, thread, write, card: await thread.card('Approve') };
}

test.each([
  ['a byte that is not UTF-8', 'caf\xe8\n', '+caf\uFFFD<E8>', 'caf\xfc\n', 'now: +caf\uFFFD<FC>'],
  ['what stands before a return', 'ls\r b\n', '+ls\\u000d b', 'rm\r b\n', 'now: +rm\\u000d b'],
  ['a line that moves the cursor', 'ls\n\x1b[1A\n', '+ls\n+\\u001b[1A', 'rm\n\x1b[1A\n', 'now: +rm'],
  ['a line end', 'a\r\n', '-a\n+a\\u000d', 'a\r\r\n', 'now: +a\\u000d\\u000d'],
])('a diff shows %s, and a change in it voids the votes', async (_name, first, shown, second, moved) => {
  const { t, thread, write, card } = await previewOf('a\n', first);
  expect(card.shown).toContain(shown);
  write('new', second);
  await thread.click('Approve').then(t.idle);
  expect(card.shown).toContain(moved);
  expect(card.shown).toContain('0 of 1');
});

test.each([
  ['a file with Windows line ends', '\r\n', 'cat'],
  ['the line ends of a terminal', '\n', `awk '{ printf "%s\\r\\n", $0 }'`],
  ['colours', '\n', `awk '{ printf "\\033[32m%s\\033[m\\n", $0 }'`],
])('%s and the progress around it add nothing to a diff', async (_name, end, filter) => {
  const { card } = await previewOf(`a${end}`, `b${end}`, filter);
  expect(card.shown).toContain('\n100%\n--- old\n+++ new\n@@ -1 +1 @@\n-a\n+b\ndone');
});
