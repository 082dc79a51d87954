import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/app/config.ts';
import { systemClock } from '../../src/common/clock.ts';
import { openSqlite } from '../../src/store/sqlite.ts';
import { readTriggers, updateTrigger } from '../../src/store/triggers.ts';
import { fireDue, nextSlot, syncTriggers } from '../../src/triggers/schedules.ts';
import { startBot } from '../support/bot.ts';
import { BOTH, SLACK } from '../support/drivers.ts';
import { folderWith, until } from '../support/process.ts';
import { call, toolResults } from '../support/scenario.ts';

const everySecond =
  (more) =>
  ({ chat }) => ({
    schedules: {
      tick: {
        recipe: 'job',
        cron: '* * * * * *',
        channel: `${chat.platform}:${chat.channels.general}`,
        owner: `${chat.platform}:${chat.ids.ops}`,
        ...more,
      },
    },
  });
const threadOf = async (t, index) => {
  const { thread, root } = await until(() => t.chat.roots()[index]);
  return t.threadAt(thread, root.channel, { root });
};
const job = (tool) => ({ job: { steps: [{ id: 'go', tool }] } });

describe.each(BOTH)('%s', (platform) => {
  test('a scheduled call waits on a card for the named group, and slots are skipped meanwhile', async () => {
    const t = await startBot(platform, { recipes: job('ops__job'), config: everySecond({ by: 'sre' }) });
    const thread = await threadOf(t, 0);
    expect((await thread.card('Approve')).shown).toMatch(/Asked by schedule tick.*0 of 1 from sre/s);
    await t.restart();
    await until(() =>
      t
        .slash('schedules')
        .then(() => t.toldPrivately('dev', 'tick: job'))
        .then(({ shown }) => shown.includes('skipped')),
    );
    expect(t.chat.roots()).toHaveLength(1);
    expect(t.ops.calls).toEqual([]);
    await thread.click('Approve', 'sre1');
    await (await threadOf(t, 1)).card('Approve');
    expect(t.ops.calls).toHaveLength(1);
  });
});

test('with no group to ask, a scheduled call is denied', async () => {
  const t = await startBot(SLACK, { recipes: job('ops__job'), config: everySecond() });
  await (await threadOf(t, 2)).shown(/no "by" group.*paused/s);
  expect(t.ops.calls).toEqual([]);
});

test("a retried run still waits for the trigger's group", async () => {
  const steps = [
    { id: 'a', tool: 'ops__fail' },
    { id: 'b', tool: 'ops__job' },
  ];
  const t = await startBot(SLACK, { recipes: { job: { steps } }, config: everySecond({ by: 'sre' }) });
  const thread = await threadOf(t, 0);
  await thread.card('Retry');
  await thread.mention('why did it fail?');
  await thread.shown(/^ok/);
  t.ops.tools.fail = t.ops.tools.status;
  await thread.click('Retry');
  expect((await thread.card('Approve')).shown).toContain('0 of 1 from sre');
});

test('failures are posted and told to the owner, and the third pauses the schedule', async () => {
  const t = await startBot(SLACK, { recipes: job('ops__fail'), config: everySecond() });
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
  const t = await startBot(SLACK, { recipes: job('ops__fail'), config: everySecond() });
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

test("a schedule from chat needs approval even in auto mode, and runs with its creator's rights as they stand", async () => {
  const config = { mode: 'auto', access: { recipes: { job: { allow: 'sre' } } } };
  const t = await startBot(SLACK, { recipes: job('ops__status'), config });
  const manage = (args) => call('platform__manage_schedule', args);
  t.model.script(
    manage({ action: 'create', job_id: 'mine', recipe: 'job', cron_expression: '* * * * * *' }),
    'made',
    manage({ action: 'delete', job_id: 'mine' }),
    'refused',
  );
  const thread = await t.mention('every second, please', { user: 'sre1' });
  await thread.click('Approve', 'sre1');
  await (await threadOf(t, 0)).shown('Finished: job');
  await thread.mention('delete it');
  await thread.shown('refused');
  expect(toolResults(t.model.requests.at(-1)).at(-1)).toMatch(/Only sre.* can change/i);
  t.chat.setSre([]);
  await until(() => t.fake.messages.some(({ shown }) => shown.includes('The recipe job is not open to you')));
});

test('each slot runs once, whoever looks and however the clock moves, and missed slots run once, late', async () => {
  const { dir } = folderWith({
    'skein.yaml': { schedules: { hourly: { recipe: 'x', cron: '0 * * * *', channel: 'slack:C1' } } },
  });
  const config = loadConfig({}, dir);
  const [one, two] = [await openSqlite(config.dataDir, systemClock), await openSqlite(config.dataDir, systemClock)];
  await syncTriggers(config, one);
  const [{ id, next_at: slot }] = await readTriggers(one.db);
  const HOUR = 3_600_000;
  for (const now of [slot - 1, slot, slot + 5, slot - HOUR, slot, slot + 10.5 * HOUR]) {
    await syncTriggers(config, two);
    await Promise.all([one, two].map((database) => fireDue(database, ['slack'], now)));
    await one.write((db) => updateTrigger(db, id, { running: null }));
  }
  const rows = await one.db.selectFrom('inbox').select('body').execute();
  expect(rows.map(({ body }) => JSON.parse(body).trigger.late)).toEqual([undefined, slot + HOUR]);
  await Promise.all([one.close(), two.close()]);
});

test.each([
  ['back', '2026-10-24T12:00Z', ['2026-10-25', '2026-10-26', '2026-10-27']],
  ['forward', '2026-03-28T12:00Z', ['2026-03-29', '2026-03-30', '2026-03-31']],
])('a nightly slot comes once a night when clocks go %s', (_way, start, days) => {
  let at = Date.parse(start);
  const slots = days.map(() => {
    at = nextSlot({ cron: '30 2 * * *', timezone: 'Europe/Berlin' }, at + 500);
    return new Date(at).toISOString().slice(0, 10);
  });
  expect(slots).toEqual(days);
});
