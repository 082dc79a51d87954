import { expect, test } from 'vitest';
import { loadConfig } from '../../src/app/config.ts';
import { systemClock } from '../../src/common/clock.ts';
import { openSqlite } from '../../src/store/sqlite.ts';
import { readTriggers, updateTrigger } from '../../src/store/triggers.ts';
import { fireDue, nextSlot, syncTriggers } from '../../src/triggers/schedules.ts';
import { HOUR, MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { folderWith } from '../support/process.ts';
import { call, toolResults } from '../support/scenario.ts';
import { ENCRYPTION_KEY, serveOAuth } from '../support/servers/oauth.ts';

const everyMinute = (more = {}) => ({
  schedules: { tick: { recipe: 'job', cron: '* * * * *', channel: 'slack:CGENERAL', owner: 'slack:UOPS', ...more } },
});
const job = (tool) => ({ job: { steps: [{ id: 'go', tool }] } });
const nextRun = (t) => t.opened(() => t.skip(MINUTE));

test('a scheduled call waits on a card for the named group, and slots are skipped meanwhile', async () => {
  const t = await startCore({ recipes: job('ops__job'), config: everyMinute({ by: 'sre' }) });
  const thread = await nextRun(t);
  expect((await thread.card('Approve')).shown).toMatch(/Asked by schedule tick.*0 of 1 from sre/s);
  await t.restart();
  await t.skip(MINUTE);
  await t.slash('schedules');
  await t.toldPrivately('dev', /tick: job.*skipped/s);
  expect(t.chat.roots()).toHaveLength(1);
  expect(t.ops.calls).toEqual([]);
  await thread.click('Approve', 'sre1');
  await (await nextRun(t)).card('Approve');
  expect(t.ops.calls).toHaveLength(1);
});

test('with no group to ask, a scheduled call is denied', async () => {
  const t = await startCore({ recipes: job('ops__job'), config: everyMinute() });
  await nextRun(t);
  await nextRun(t);
  await (await nextRun(t)).shown(/no "by" group.*paused/s);
  expect(t.ops.calls).toEqual([]);
});

test("a retried run still waits for the trigger's group", async () => {
  const steps = [
    { id: 'a', tool: 'ops__fail' },
    { id: 'b', tool: 'ops__job' },
  ];
  const t = await startCore({ recipes: { job: { steps } }, config: everyMinute({ by: 'sre' }) });
  const thread = await nextRun(t);
  await thread.card('Retry');
  await thread.mention('why did it fail?');
  await thread.shown(/^ok/);
  t.ops.tools.fail = t.ops.tools.status;
  await thread.click('Retry');
  expect((await thread.card('Approve')).shown).toContain('0 of 1 from sre');
});

test("a schedule from chat needs approval even in auto mode, and runs with its creator's rights as they stand", async () => {
  const config = { mode: 'auto', access: { recipes: { job: { allow: 'sre' } } } };
  const t = await startCore({ recipes: job('ops__status'), config });
  const manage = (args) => call('platform__manage_schedule', args);
  t.model.script(
    manage({ action: 'create', job_id: 'mine', recipe: 'job', cron_expression: '* * * * *' }),
    'made',
    manage({ action: 'delete', job_id: 'mine' }),
    'refused',
  );
  const thread = await t.mention('every minute, please', { user: 'sre1' });
  await thread.click('Approve', 'sre1');
  await (await nextRun(t)).shown('Finished: job');
  await thread.mention('delete it');
  await thread.shown('refused');
  expect(toolResults(t.model.requests.at(-1)).at(-1)).toMatch(/Only sre.* can change/i);
  t.chat.setSre([]);
  await t.skip(MINUTE);
  expect(t.fake.messages.map(({ shown }) => shown).join()).toContain('The recipe job is not open to you');
});

test('each slot runs once, whoever looks and however the clock moves, and missed slots run once, late', async () => {
  const { dir } = folderWith({
    'skein.yaml': { schedules: { hourly: { recipe: 'x', cron: '0 * * * *', channel: 'slack:C1' } } },
  });
  const config = loadConfig({}, dir);
  const [one, two] = [await openSqlite(config.dataDir, systemClock), await openSqlite(config.dataDir, systemClock)];
  await syncTriggers(config, one);
  const [{ id, next_at: slot }] = await readTriggers(one.db);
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

test("a schedule's steps ask its creator to sign in only for what they use, and then call on them", async () => {
  const crm = { ...(await serveOAuth()).extension, name: 'crm', oauth: 'per_person' };
  const whoami = { tool: 'crm__whoami' };
  const t = await startCore({
    env: { SKEIN_ENCRYPTION_KEY: ENCRYPTION_KEY },
    config: { extensions: { crm } },
    recipes: { look: { steps: [{ tool: 'ops__status' }, { ...whoami, if: false }] }, who: { steps: [whoami] } },
  });
  t.options.env.SKEIN_PUBLIC_URL = await t.url();
  await t.restart();
  for (const [recipe, cron_expression] of [
    ['look', '0 * * * *'],
    ['who', '30 * * * *'],
  ]) {
    t.model.script(call('manage_schedule', { action: 'create', recipe, cron_expression }));
    const thread = await t.mention('schedule it');
    await thread.click('Go on without it');
    await thread.click('Approve');
    await thread.shown(/^ok/);
  }
  await t.skip(HOUR);
  const [look, who] = ['look', 'who'].map((name) =>
    t.threadAt(t.chat.roots().find(({ root }) => root.shown.includes(name)).thread),
  );
  expect(look.text()).toContain('Finished: look');
  expect(look.text()).not.toContain('crm');
  expect((await who.card('Send a new link')).card.lines.flat()).toContainEqual({ mention: 'slack:UDEV' });
});
