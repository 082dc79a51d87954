import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';

test.each([
  ['Connecting\nUploading\nThe bucket is full', 'The bucket is full · Exit code 3.'],
  ['To origin\nerror: some refs were not pushed\nhint: pull first', 'error: some refs were not pushed · Exit code 3.'],
  ['Planning\n╷\n│ no such region\n╵', '│ no such region · Exit code 3.'],
  [`${'Copying a file\n'.repeat(3000)}The disk is full`, 'The disk is full · Exit code 3.'],
  ['', 'Exit code 3.'],
])("a failed command's status line has its cause: %#", async (output, cause) => {
  const sh = { type: 'custom', tools: { go: { run: ['/bin/sh', '-c', 'printf %s "$1"; exit 3', 'sh', output] } } };
  const t = await startCore({
    config: { mode: 'auto', extensions: { sh } },
    recipes: { go: { steps: [{ tool: 'sh__go' }] } },
  });
  const status = await (await t.run('go')).shown(/^Failed · /);
  expect(status.shown.split('\n')[1]).toBe(`Failed: sh__go · ${cause}`);
});
