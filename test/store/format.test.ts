// Every later version must open what a release has stored. The first release wrote these fixtures, and they never
// change. Each is a database, with Slack's side of its threads beside it.
import { copyFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { serve, startBot } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { jsonLines, ROOT, until } from '../support/process.ts';
import { toolResults } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

async function upgrade(fixture, config = {}) {
  const path = join(ROOT, 'test/store/fixtures', fixture);
  const t = await startBot(SLACK, { config });
  await t.bot.kill();
  rmSync(join(t.dir, '.skein'), { recursive: true });
  mkdirSync(join(t.dir, '.skein'));
  copyFileSync(`${path}.db`, join(t.dir, '.skein/skein.db'));
  const messages = JSON.parse(readFileSync(`${path}.json`, 'utf8'));
  for (const message of messages) t.fake.seed(message);
  t.bot = await serve(t.options, [t.chat]);
  const roots = messages.filter(({ ts, thread_ts = ts }) => thread_ts === ts);
  return { t, threads: roots.map(({ ts, channel }) => t.threadAt(ts, channel)) };
}

test("format 1: a model's call that waits for approval can be given it", async () => {
  const { t, threads } = await upgrade('format-1');
  const [thread] = threads;
  const card = await thread.card('Approve');
  await thread.click('Approve');
  await thread.shown(/^ok/);
  expect(t.ops.calls).toEqual([{ name: 'deploy', args: { service: 'api' } }]);
  expect(toolResults(t.model.requests[0])).toEqual(['deployed api']);
  await until(() => card.shown.startsWith('Done'));
});

test('format 1: recipes that are half-way go on, with their votes and their buttons', async () => {
  const { t, threads } = await upgrade('format-1-recipes', {
    mode: 'auto',
    extensions: { developer: { type: 'builtin', sandbox: 'none' } },
    rules: [{ tool: ['ops__deploy', 'developer__shell'], approve: { by: 'sre', count: 2, requester: false } }],
  });
  const [atOneOfTwo, withCommand, failed, unknown] = threads;
  const newCalls = () => t.ops.calls.splice(0).map(({ name, args }) => [name, args]);

  await atOneOfTwo.shown('1 of 2');
  await atOneOfTwo.click('Approve', 'sre2');
  await atOneOfTwo.shown('Finished: ship');
  expect(newCalls()).toEqual([
    ['deploy', { service: 'api', canary: 3 }],
    ['job', { after: 'job started' }],
  ]);

  await withCommand.click('Approve', 'sre2');
  await withCommand.shown('say: a; echo b');

  t.ops.tools.fail.run = () => say('mended');
  await failed.click('Retry');
  await failed.shown('Finished: mend');
  expect(newCalls()).toEqual([
    ['fail', {}],
    ['job', { id: 'after' }],
  ]);

  // Format 1 offered a plain Retry here, which now leads to the choice.
  await unknown.click('Retry');
  await unknown.click('It took effect');
  await unknown.shown('Finished: move');
  expect(newCalls()).toEqual([['job', { id: 'moved' }]]);
});

test('format 1: its writes are in the list of changes, with what their logs still know', async () => {
  const { t } = await upgrade('format-1-recipes');
  const rows = jsonLines((await t.cli('audit', '--changes', '--json')).stdout);
  expect(rows.map(({ tool }) => tool)).not.toContain('ops__status');
  expect(rows).toContainEqual(
    expect.objectContaining({
      outcome: 'unknown',
      requesterName: expect.any(String),
      link: expect.stringContaining('/archives/'),
    }),
  );
});
