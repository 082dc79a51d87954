// A fault in one message, result or input ends that one visibly, and nothing else.

import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { createCallers } from '../../src/extensions/mcp/callers.ts';
import { getBlob, putBlob } from '../../src/store/blobs.ts';
import { startBot } from '../support/bot.ts';
import { startCore } from '../support/core.ts';
import { SLACK } from '../support/drivers.ts';
import { ROOT } from '../support/process.ts';
import { inflatingPdf } from '../support/samples.ts';
import { call, stepsOf, toolResults } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

const AUTO = { config: { mode: 'auto' } };
const nested = (depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;

test.each([
  ['the disk is too small', (t) => Object.assign(t.app.database, { freeBytes: async () => 2 ** 20 }), '1 MB free'],
  ['the database refuses it', (t) => sql`pragma max_page_count = 400`.execute(t.app.database.db), 'is full'],
])('a write whose result cannot be kept as %s is still done, and says what is lost', async (_, shrink, cause) => {
  const t = await startCore(AUTO);
  await shrink(t);
  t.ops.tools.job.run = () => say(`first ${'x'.repeat(3_000_000)} last`);
  t.model.script(call('ops__job'));
  expect((await t.ask('go')).texts()).toContain('ok');
  const [result] = toolResults(t.model.requests[1]);
  expect(result).toMatch(new RegExp(`^The whole result could not be kept: .*${cause}.*first.*last$`, 's'));
  expect(result).not.toContain('results__read');
  expect((await t.audit()).findLast(({ event }) => event === 'call_finished').outcome).toBe('ok');
});

test('a blob comes back whole, wherever its parts end', async () => {
  const { database } = (await startCore()).app;
  const part = 4 * 2 ** 20;
  for (const content of ['', `${'a'.repeat(part - 1)}😀b`, 'a'.repeat(part), Buffer.alloc(2 * part + 1, 7)])
    expect((await getBlob(database.db, 't', await putBlob(database, 't', content))).equals(Buffer.from(content))).toBe(
      true,
    );
});

test('a long result is paged and searched to its end', async () => {
  const t = await startCore(AUTO);
  t.ops.tools.status.run = () => say(`İ${'line\n'.repeat(1_000_000)}the Needle\n`);
  const read = (args) => (request) =>
    call('results__read', { id: /id "(.*?)"/.exec(toolResults(request)[0])[1], ...args });
  t.model.script(call('ops__status'), read({ search: 'needle' }), read({ offset: 5_000_005 }));
  await t.ask('go');
  expect(toolResults(t.model.requests[3]).slice(1)).toEqual([
    'Matches, by offset:\n5000005: the Needle',
    'Characters 5000005 to 5000012 of 5000012:\nNeedle\n',
  ]);
});

test('a result that is nested too deep reaches the next step without its depths', async () => {
  const steps = [...stepsOf('status'), { tool: 'ops__echo', args: { has: '{{ steps.status.data.a is defined }}' } }];
  const t = await startCore({ recipes: { go: { steps } } });
  t.ops.tools.status.run = () => say(nested(20_000));
  await t.run('go');
  expect([(await t.ending()).ending, t.ops.callsTo('echo')]).toEqual(['finished', [{ has: true }]]);
});

test.each([
  [{ chunks: Array(2001).fill('a'.repeat(1000)) }, '2000000 characters'],
  [{ calls: Array(201).fill({ name: 'ops__job' }) }, '200 calls'],
])('%#: a reply past its limit ends the run, and nothing of it is run', async (reply, limit) => {
  const t = await startCore(AUTO);
  t.model.script(reply);
  await (await t.mention('go')).shown(`over the limit of ${limit}`);
  expect(t.ops.calls).toEqual([]);
});

test('an answer whose Markdown cannot be read in time is shown as it is written', async () => {
  const t = await startCore();
  const text = `a | b\n\n${'`'.repeat(19_000)}a`;
  t.model.script(`|${']\n\n'.repeat(3)}${text}`);
  expect((await t.ask('go')).text().replace(/\s/g, '')).toContain(text.replace(/\s/g, ''));
});

test('a message that an adapter fails on is not tried again, and arrives in another form', async () => {
  const t = await startCore();
  let tries = 0;
  t.fake.before.post = async ({ markdown }) => {
    if (markdown && ++tries) throw new RangeError('Maximum call stack size exceeded');
  };
  await t.ask('go');
  expect([tries, t.fake.files.map(({ content }) => `${content}`)]).toEqual([2, ['ok']]);
});

test('a card that cannot be made is said to be missing, and Stop still works', async () => {
  const t = await startCore({ config: { default_approve: { by: ['sre'] } } });
  t.app.directory.members = () => {
    throw new RangeError('Invalid array length');
  };
  t.model.script(call('ops__job'));
  const thread = await t.ask('go');
  await thread.shown('failed to draw a message');
  await thread.mention('stop');
  expect([(await t.ending()).ending, t.ops.calls]).toEqual(['stopped', []]);
});

test('an input that Skein fails on is set aside at once', async () => {
  const t = await startCore();
  t.fake.before.identify = async () => null.name;
  await (await t.mention('go')).shown('set aside');
});

test('a PDF that inflates past the limit of memory is refused', async () => {
  const t = await startCore();
  const file = t.chat.file({ name: 'plan.pdf', type: 'application/pdf', content: inflatingPdf(400) });
  await t.ask('read it', { files: [file] }).then((thread) => thread.shown('limit of 300 MB'));
});

test("a line that comes just after another thread's call has ended is shown to nobody", async () => {
  const callers = createCallers();
  const lines = [];
  const logging = (session) =>
    callers.during({ session, log: (line) => lines.push(line) }, async () => callers.log(session));
  expect([await logging('a'), await logging('a'), await logging('b'), await logging('b')]).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect(lines).toEqual(['a', 'a']);
});

const inReadOnly = (folder, ...command) => ['--dev-bind', '/', '/', '--ro-bind', folder, folder, ...command];

test.skipIf(spawnSync('bwrap', inReadOnly(ROOT, 'true')).status !== 0)(
  'start exits 2 on a read-only data folder',
  async () => {
    const t = await startBot(SLACK);
    await t.bot.kill();
    const command = inReadOnly(t.dir, process.execPath, join(ROOT, 'dist/bin/skein.js'), 'start');
    const options = {
      cwd: t.dir,
      env: { PATH: process.env.PATH, ...t.options.env },
      encoding: 'utf8',
      timeout: 30_000,
    };
    expect(spawnSync('bwrap', command, options)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('read-only'),
    });
  },
);
