import { expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { until } from '../support/process.ts';
import { call } from '../support/scenario.ts';

const FAILING = {
  recipes: { job: { steps: [{ id: 'go', tool: 'ops__fail' }] } },
  config: {
    schedules: { tick: { recipe: 'job', cron: '* * * * * *', channel: 'slack:CGENERAL', owner: 'slack:UOPS' } },
  },
};
const threadOf = async (t, index) => {
  const { thread, root } = await until(() => t.chat.roots()[index]);
  return t.threadAt(thread, root.channel, { root });
};

test('failures are posted and told to the owner, and the third pauses the schedule', async () => {
  const access = { allow: ['slack:UDEV', 'slack:UOPS'] };
  const t = await startBot(SLACK, { ...FAILING, config: { ...FAILING.config, access } });
  const third = await threadOf(t, 2);
  await third.shown(/The disk is full.*failed 3 times in a row, and is paused/s);
  await until(() => t.fake.pings.filter(({ target }) => target === 'UOPS').length === 3);
  await t.restart();
  await t.slash('schedules');
  await t.toldPrivately('dev', /last: failed.*next: paused/);
  expect(t.chat.roots()).toHaveLength(3);
  await third.click('Resume the schedule');
  await t.toldPrivately('dev', "Only the schedule's owner");
  await third.click('Resume the schedule', 'ops');
  await threadOf(t, 3);
});

test('once the session of a paused schedule is pruned, its button says how else to resume it', async () => {
  const t = await startBot(SLACK, FAILING);
  const third = await threadOf(t, 2);
  await third.card('Resume the schedule');
  t.configure({ retention: '1s' });
  await t.restart('SIGTERM');
  await until(() => t.bot.logs().some(({ msg }) => msg === 'pruned old sessions'));
  await third.click('Resume the schedule', 'ops');
  await t.toldPrivately('ops', 'ask me to unpause');
  t.model.script(call('platform__manage_schedule', { action: 'unpause', job_id: 'tick' }));
  await (await t.mention('unpause it', { user: 'ops' })).click('Approve', 'ops');
  await threadOf(t, 3);
});
