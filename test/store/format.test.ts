// Every later version must open format-1.db. Before its release, REMAKE_FIXTURE=1 writes it anew.

import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { serve, startBot } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { ROOT, until } from '../support/process.ts';
import { call, toolResults } from '../support/scenario.ts';

const DATABASE = join(ROOT, 'test/store/fixtures/format-1.db');
/** Slack's side of it: the thread with the card. */
const MESSAGES = join(ROOT, 'test/store/fixtures/format-1.json');

test.runIf(process.env.REMAKE_FIXTURE)('remakes the fixture', async () => {
  const t = await startBot(SLACK);
  t.model.script(call('ops__deploy', { service: 'api' }));
  await (await t.mention('deploy api')).card('Approve');
  await t.bot.kill('SIGTERM');
  rmSync(DATABASE, { force: true });
  expect(await t.cli('backup', DATABASE)).toMatchObject({ code: 0 });
  writeFileSync(MESSAGES, `${JSON.stringify(t.fake.messages, null, 2)}\n`);
});

test('a database of format 1 opens, and its pending approval can be given', async () => {
  expect(readFileSync(DATABASE, 'latin1')).not.toMatch(/127\.0\.0\.1|\/tmp\//);
  const t = await startBot(SLACK);
  await t.bot.kill();
  rmSync(join(t.dir, '.skein'), { recursive: true });
  mkdirSync(join(t.dir, '.skein'));
  copyFileSync(DATABASE, join(t.dir, '.skein/skein.db'));
  for (const message of JSON.parse(readFileSync(MESSAGES, 'utf8'))) t.fake.seed(message);
  t.bot = await serve(t.options, [t.chat]);

  const [{ ts, channel }] = t.fake.messages;
  const thread = t.threadAt(ts, channel);
  const card = await thread.card('Approve');
  await thread.click('Approve');
  await thread.shown(/^ok/);
  expect(t.ops.calls).toEqual([{ name: 'deploy', args: { service: 'api' } }]);
  expect(toolResults(t.model.requests[0])).toEqual(['deployed api']);
  await until(() => card.shown.startsWith('Done'));
});
