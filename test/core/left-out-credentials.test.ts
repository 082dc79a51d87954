// A credential from a file is never stored in a result, so no step may send on what stands in its place.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { folderWith } from '../support/process.ts';
import { FAIL, get, giveTargets, set } from '../support/targets.ts';

const PASSWORD = 'DbPass99abc';
const FILE = `host=db\npassword=${PASSWORD}\n`;
const BEFORE = get('before', 'conf');
const DEPLOY = { ...set('conf', 'new'), undo: set('conf', '{{ steps.before.text }}') };

async function run(steps, conf = FILE) {
  const { dir } = folderWith({ password: PASSWORD });
  const t = await startCore({
    env: { DB_PASSWORD_FILE: join(dir, 'password') },
    recipes: {
      go: { steps, sub_recipes: [{ name: 'copy', path: 'copy.yaml' }] },
      copy: {
        parameters: [{ key: 'text', input_type: 'string', description: 'It' }],
        steps: [set('copy', '{{ text }}')],
      },
    },
    config: ({ ops }) => ({ mode: 'auto', extensions: { ops: { ...ops.extension, env_keys: ['DB_PASSWORD'] } } }),
  });
  const targets = giveTargets(t, { conf }, {});
  const thread = await t.run('go');
  await t.idle();
  expect(JSON.stringify([await t.events(), t.fake.drawn])).not.toContain(PASSWORD);
  return { ...targets, text: thread.text() };
}

test.each([
  ['an undo', [BEFORE, DEPLOY, FAIL], FILE],
  ['an undo of a long text', [BEFORE, DEPLOY, FAIL], FILE + '#\n'.repeat(2000)],
  ['a later step', [BEFORE, set('copy', '{{ steps.before.text | replace("db", "db2") }}')], FILE],
  ['a step that reads data', [BEFORE, set('copy', '{{ steps.before.data | tojson }}')], `{"pass":"${PASSWORD}"}`],
  ['a step that encodes it', [BEFORE, set('copy', '{{ steps.before.text | urlencode }}')], FILE],
  ['a step that changes its case', [BEFORE, set('copy', '{{ steps.before.text | upper }}')], FILE],
  [
    'a subagent',
    [BEFORE, { tool: 'summon__delegate', args: { source: 'copy', parameters: { text: '{{ steps.before.text }}' } } }],
    FILE,
  ],
  ['a called recipe', [BEFORE, { recipe: 'copy', values: { text: '{{ steps.before.text }}' } }], FILE],
])('%s that would write the mask in its place is refused before anything is written', async (_, steps, conf) => {
  const { writes, text } = await run(steps, conf);
  expect([writes(), text]).toEqual([[], expect.stringContaining('"secret: true"')]);
});

test('the rest of such a result can be used', async () => {
  const { writes } = await run([BEFORE, set('copy', '{{ steps.before.text | lines | first }}')]);
  expect(writes()).toEqual(['copy=host=db']);
});

test('as a secret step, the read is written back whole', async () => {
  const conf = FILE.trim();
  const { writes } = await run([{ ...BEFORE, secret: true }, DEPLOY, FAIL], conf);
  expect(writes()).toEqual(['conf=new', `conf=${conf}`]);
});
