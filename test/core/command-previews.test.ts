// What a terminal would blur or draw over is still shown to those who approve, and their votes bind to it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';

async function previewOf(before: string, after: string, filter = 'cat', format = '-u -L old -L new') {
  const diff = `diff ${format} state/o* state/n* | ${filter}`;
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
  expect(card.shown).toContain('waits for their own approval');
});

test.each([
  ['a file with Windows line ends', '\r\n', 'cat'],
  ['the line ends of a terminal', '\n', `awk '{ printf "%s\\r\\n", $0 }'`],
  ['colours', '\n', `awk '{ printf "\\033[32m%s\\033[m\\n", $0 }'`],
])('a diff shows nothing of %s', async (_name, end, filter) => {
  const { card } = await previewOf(`a${end}`, `b${end}`, filter);
  expect(card.shown).toContain('\n--- old\n+++ new\n@@ -1 +1 @@\n-a\n+b');
});

test.each([
  ['side by side, with Windows line ends', '-y -t', 'cat', '\r\n'],
  ['in the plain format, before a return', '', 'cat', '\rsame\n'],
  ['before backspaces', '', 'cat', '\b\b\b\bsame\n'],
  ['above a cursor that moves up', '', 'cat', '\n\x1b[1A\x1b[2Ksame\n'],
  ["in a window's title", '', String.raw`sed 's/^< /\x1b]0;/'`, '\x07\n'],
  ['on standard error', '', 'cat >&2', '\rsame\n'],
])('a preview shows text %s, and votes bind to it', async (_name, format, filter, end) => {
  const { t, thread, write, card } = await previewOf(`keep${end}`, 'b\r\n', filter, format);
  expect(card.shown).toContain('keep');
  write('old', `drop${end}`);
  await thread.click('Approve').then(t.idle);
  expect(card.shown).toMatch(/now: .*drop/);
  expect(card.shown).toContain('waits for their own approval');
});

test('`ignore` leaves out frames of progress, and not the text that follows one', async () => {
  const look = { read_only: true, run: ['sh', '-c', 'cat state/out'] };
  const t = await startCore({
    config: {
      extensions: { git: { type: 'custom', tools: { look, push: { run: ['true'] } } } },
      previews: { git__push: { tool: 'git__look', ignore: '^\\d+%' } },
    },
    recipes: { go: { steps: [{ tool: 'git__push' }] } },
    files: { 'state/out': '1%\r2%\r\n3%\rkeep\n' },
    env: { PATH: process.env.PATH },
  });
  const thread = await t.run('go');
  const card = await thread.card('Approve');
  t.write('state/out', '4%\r5%\r\n3%\rdrop\n');
  await thread.click('Approve').then(t.idle);
  expect(card.shown).toContain('preview\nwas: 3%\\u000dkeep\nnow: 3%\\u000ddrop');
});
