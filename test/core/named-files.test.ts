// A vote binds to the contents of the set-up's own files that a command names.
import { chmodSync, existsSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { callHash } from '../../src/approval/binding.ts';
import { planKey } from '../../src/session/step-tree.ts';
import { startCore } from '../support/core.ts';
import { call } from '../support/scenario.ts';

const TWO = { by: ['sre'], count: 2, requester: false };
const CHANGED = 'a file that its command names has changed';
const script = (word, more = '') => `#!/bin/sh\necho ${word} >> ran.txt\n${more}`;
const ONE_CALL = [{ tool: 'svc__flush', args: { env: 'eu' } }];
const PLAN = [{ tool: 'svc__flush', args: { env: '{{ item }}' }, for_each: ['eu', 'us', 'ap'], approve: 'together' }];

/** Lists one tool, and notes each message that it gets in the file that its argument names. */
const server = (word) => `
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
const results = {
  initialize: () => ({ protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } }),
  'tools/list': () => ({ tools: [{ name: 'flush', inputSchema: { type: 'object' } }] }),
  'tools/call': () => (appendFileSync('ran.txt', '${word}\\n'), { content: [] }),
};
for await (const line of createInterface(process.stdin)) {
  appendFileSync(process.argv[2], line);
  const { id, method } = JSON.parse(line);
  const answer = results[method] ? { result: results[method]() } : { error: { code: -32601, message: 'no' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}`;

async function waiting({ run = ['./flush.sh'], preview = undefined, svc = undefined, files = {}, steps = ONE_CALL }) {
  const parameters = [{ key: 'env' }];
  const tools = { flush: { run, parameters }, ...(preview && { plan: { run: preview, parameters, read_only: true } }) };
  const t = await startCore({
    files: { 'flush.sh': script('old'), ...files },
    recipes: { go: { steps } },
    config: {
      extensions: { svc: svc ?? { type: 'custom', tools } },
      previews: preview && { svc__flush: { tool: 'svc__plan' } },
      rules: [{ tool: 'svc__flush', approve: TWO }],
    },
  });
  chmodSync(join(t.dir, 'flush.sh'), 0o755);
  const thread = await t.run('go');
  await thread.card('Deny');
  const approve = async (...users) => {
    for (const user of users) await thread.click('Approve', user).then(t.idle);
  };
  const log = join(t.dir, 'ran.txt');
  const ran = () => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []);
  return { t, thread, approve, ran };
}

test.each([
  [['./flush.sh'], 'flush.sh'],
  [['sh', 'flush.sh'], 'flush.sh'],
  [['sh', '{{ recipe_dir }}/flush.sh'], 'flush.sh'],
  [['sh', '-c', 'true && "./flush.sh"; true'], 'flush.sh'],
  [['./flush.sh', '--file=hosts.txt'], 'hosts.txt'],
  [['./flush.sh', 'sites/{{ env }}.yaml'], 'sites/eu.yaml'],
  [['./flush.sh', 'absent.json'], 'absent.json'],
])('%j asks again when %s is written between two votes', async (run, file) => {
  const { t, thread, approve, ran } = await waiting({ run, files: { 'hosts.txt': 'a', 'sites/eu.yaml': 'a' } });
  await approve('sre1');
  t.write(file, script('new'));
  await approve('sre2');
  await thread.shown(CHANGED);
  expect(ran()).toEqual([]);
  await approve('sre1', 'sre2');
  expect(ran()).toHaveLength(1);
});

test('votes stay over a restart, and when a file is written with the same contents or is not named', async () => {
  const { t, approve, ran } = await waiting({});
  await approve('sre1');
  t.write('flush.sh', script('old'));
  t.write('other.sh', script('new'));
  await t.restart();
  await approve('sre2');
  expect(ran()).toEqual(['old']);
});

test('a script that is replaced after the last vote, while the preview is taken, is not run', async () => {
  const files = { 'plan.sh': 'if [ -e swap ]; then cat swap > flush.sh; fi' };
  const { t, thread, approve, ran } = await waiting({ preview: ['sh', 'plan.sh'], files });
  await approve('sre1');
  t.write('swap', script('new'));
  await approve('sre2');
  await thread.shown(CHANGED);
  expect(ran()).toEqual([]);
});

test("a preview's script is bound too, though its output is the same, and the notes that it keeps are not", async () => {
  const files = { 'plan.sh': 'echo look >> "$1"; echo same' };
  const run = ['./flush.sh', 'notes.txt'];
  const { t, thread, approve, ran } = await waiting({ run, preview: ['sh', 'plan.sh', 'notes.txt'], files });
  await approve('sre1');
  t.write('plan.sh', `${files['plan.sh']} # changed`);
  await approve('sre2');
  await thread.shown(CHANGED);
  await approve('sre1', 'sre2');
  expect(ran()).toEqual(['old']);
});

test("a server's script is bound, also across a reload, and the file that it keeps writing is not", async () => {
  const svc = { type: 'stdio', cmd: process.execPath, args: ['server.mjs', 'seen.json'] };
  const { t, thread, approve, ran } = await waiting({ svc, files: { 'server.mjs': server('old') } });
  await approve('sre1');
  t.write('server.mjs', server('new'));
  await t.reload().then(t.idle);
  await thread.shown(CHANGED);
  await approve('sre2');
  expect(ran()).toEqual([]);
  await approve('sre1');
  expect(ran()).toHaveLength(1);
});

test.each([
  ['ran.txt', 1],
  ['state.json', 1],
  ['state.json', 2],
])('a plan runs on its votes while its command writes %s, %i at once', async (file, at_once) => {
  const files = {
    'flush.sh': script('old', 'echo $2 >> state.json; [ $2 = eu ] && sleep 0.3; true'),
    'state.json': '',
  };
  const steps = [{ ...PLAN[0], at_once }];
  const { approve, ran } = await waiting({ run: ['./flush.sh', file, '{{ env }}'], files, steps });
  await approve('sre1', 'sre2');
  expect(ran()).toHaveLength(3);
});

test('a plan asks again when its script is replaced between its votes, or by one of its calls', async () => {
  const { t, thread, approve, ran } = await waiting({ steps: PLAN });
  await approve('sre1');
  t.write('flush.sh', script('new', 'echo "# more" >> flush.sh\n'));
  await approve('sre2');
  await thread.shown('earlier approvals are void');
  expect(ran()).toEqual([]);
  await approve('sre1', 'sre2');
  expect(ran()).toEqual(['new']);
});

test('a file of gigabytes is not read, and its removal is noticed', async () => {
  const { t, thread, approve } = await waiting({ run: ['./flush.sh', 'dump.bin'], files: { 'dump.bin': '' } });
  truncateSync(join(t.dir, 'dump.bin'), 200 * 2 ** 30);
  await approve('sre1', 'sre1');
  rmSync(join(t.dir, 'dump.bin'));
  await approve('sre2');
  expect((await t.events()).filter(({ changed }) => changed === 'files')).toHaveLength(2);
  await thread.card('Approve');
});

/** Makes the log one of a release that recorded no files. */
async function forgetFiles(t) {
  await t.idle();
  const { db } = t.app.database;
  for (const { thread_id, seq, body } of await db.selectFrom('events').selectAll().execute()) {
    const old = body.replace(/,"files":\{[^}]*\}/g, '');
    await sql`update events set body = ${old} where thread_id = ${thread_id} and seq = ${seq}`.execute(db);
  }
  await db.updateTable('threads').set({ checkpoint: null }).execute();
  await t.restart();
  expect(JSON.stringify(await t.events())).not.toContain('"files":{');
}

test.each([
  ['card', ONE_CALL, 1],
  ['plan', PLAN, 3],
])('a %s that recorded no files keeps its votes', async (_kind, steps, calls) => {
  const { t, approve, ran } = await waiting({ steps });
  await approve('sre1');
  await forgetFiles(t);
  await approve('sre2');
  expect(ran()).toHaveLength(calls);
});

test("a plan's hash is the one that was stored before files were bound", async () => {
  const { t } = await waiting({ steps: PLAN });
  const { hash, plan } = (await t.events()).find(({ type }) => type === 'approval_requested');
  const calls = plan.map((one) => [planKey(one), one.hash, one.schemaHash, { server: one.destination.server }]);
  expect(hash).toBe(callHash('plan', { calls }));
});

test('"Allow for this thread" ends when the script is replaced', async () => {
  const svc = { type: 'custom', tools: { flush: { run: ['sh', 'flush.sh'] } } };
  const t = await startCore({ files: { 'flush.sh': script('old') }, config: { extensions: { svc } } });
  t.model.script(call('svc__flush'), call('svc__flush'), 'Twice.', call('svc__flush'));
  const thread = await t.ask('go');
  await thread.click('Allow for this thread').then(t.idle);
  t.write('flush.sh', script('new'));
  await thread.mention('again');
  await thread.card('Approve');
  expect(readFileSync(join(t.dir, 'ran.txt'), 'utf8')).toBe('old\nold\n');
});

test('a card that recorded no files is bound to them from its next vote', async () => {
  const { t, thread, approve } = await waiting({});
  await forgetFiles(t);
  await approve('sre1');
  t.write('flush.sh', script('new'));
  await approve('sre2');
  await thread.shown(CHANGED);
});
