import { expect, test } from 'vitest';
import { localTime } from '../../src/common/time-zone.ts';
import { startBot } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { skein, until } from '../support/process.ts';
import { call, prepare, sent, toolResults } from '../support/scenario.ts';

const recipes = { digest: { prompt: 'Sum up.' } };
const create = (more = {}) =>
  call('platform__manage_schedule', { action: 'create', recipe: 'digest', cron_expression: '0 9 * * *', ...more });

test('a local time follows the date line and summer time', () => {
  expect(localTime(Date.parse('2026-03-01T15:05Z'), 'Asia/Tokyo')).toBe('Monday 2026-03-02 00:05');
  expect(localTime(Date.parse('2026-07-01T07:00Z'), 'Europe/Berlin')).toBe('Wednesday 2026-07-01 09:00');
});

test("on Slack the model has each asker's zone, and a schedule is made in it", async () => {
  const t = await startBot(SLACK, { recipes });
  t.fake.users.get('UDEV').tz = 'Asia/Tokyo';
  t.fake.users.get('UOPS').tz = 'Asia/Kolkata';
  t.model.script(create(), 'made', create({ job_id: 'other' }), 'made too');
  const thread = await t.mention('9 every morning');
  expect((await thread.card('Approve')).shown).toContain('Asia/Tokyo');
  await thread.click('Approve');
  await thread.shown('made');
  expect(sent(t.model.requests[0])).toMatch(/UTC, which is \w+day [\d-]+ [\d:]+ in their time zone, Asia\/Tokyo:/);
  expect(toolResults(t.model.requests[1])[0]).toContain(' 00:00 UTC');

  await thread.mention('for me too', { user: 'ops' });
  await thread.showing('Asia/Kolkata');
  await thread.click('Approve', 'ops');
  await thread.shown('made too');
  expect(toolResults(t.model.requests[3])[1]).toContain(' 03:30 UTC');
});

test("a recipe's prompt has the zone too, and a zone that Node lacks counts as unknown", async () => {
  const t = await startBot(SLACK, { recipes });
  t.fake.users.get('UDEV').tz = 'Asia/Tokyo';
  t.fake.users.get('UOPS').tz = 'Mars/Olympus';
  await t.slash('digest');
  expect(sent(await until(() => t.model.requests[0]))).toContain('Asia/Tokyo');
  await t.slash('digest', { user: 'ops' });
  expect(sent(await until(() => t.model.requests[1]))).toContain('time zone is unknown');
});

test('on Discord the model is told to ask, and a schedule with no zone gets no card', async () => {
  const t = await startBot('Discord', { recipes });
  t.model.script(create(), 'Which zone?', create({ timezone: 'Asia/Tokyo' }), 'made');
  const thread = await t.mention('9 every morning');
  await thread.shown('Which zone?');
  expect(sent(t.model.requests[0])).toContain('time zone is unknown, so ask');
  expect(toolResults(t.model.requests[1])[0]).toContain('timezone');
  await thread.say('Tokyo');
  await thread.click('Approve');
  await thread.shown('made');
  expect(toolResults(t.model.requests[3])[1]).toContain(' 00:00 UTC');
});

test("the terminal has the machine's zone", async () => {
  const { model, options } = await prepare({});
  await skein(['chat'], { ...options, input: 'hello\n' });
  expect(sent(model.requests[0])).toContain(
    `in their time zone, ${new Intl.DateTimeFormat().resolvedOptions().timeZone}:`,
  );
});
