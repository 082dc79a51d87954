import { expect, test } from 'vitest';
import { cronProblem } from '../../src/config/cron.ts';
import { freezeSchema } from '../../src/config/freezes.ts';
import { nextSlot } from '../../src/triggers/schedules.ts';
import { startCore } from '../support/core.ts';
import { call, sent } from '../support/scenario.ts';

const SUNDAY = Date.parse('2027-01-03T00:00:30Z');

function twoSlots(cron) {
  expect(cronProblem(cron, 'UTC')).toBeUndefined();
  const first = nextSlot({ cron, timezone: 'UTC' }, SUNDAY);
  const slots = [first, nextSlot({ cron, timezone: 'UTC' }, first)];
  return slots.map((slot) => new Date(slot).toISOString().slice(5, 16)).join(' ');
}

test.each([
  ['@daily', '01-04T00:00 01-05T00:00'],
  [' @Hourly\n', '01-03T01:00 01-03T02:00'],
  ['@weekly', '01-10T00:00 01-17T00:00'],
  ['0 30 2 * * ?', '01-03T02:30 01-04T02:30'],
  ['0 0 9 ? * MON-FRI', '01-04T09:00 01-05T09:00'],
  ['0 0 9 ? * THU#2', '01-14T09:00 02-11T09:00'],
  ['0 9 L * ?', '01-31T09:00 02-28T09:00'],
  ['0 9 * * 5L', '01-29T09:00 02-26T09:00'],
  ['0 9 * * 7', '01-03T09:00 01-10T09:00'],
  ['0 9 5 * mon', '01-04T09:00 01-05T09:00'],
])('%j runs at %s', (cron, slots) => expect(twoSlots(cron)).toBe(slots));

test.each([
  ['30 2 * * ? *', '30 2 * * *', '01-03T02:30 01-04T02:30'],
  ['cron(0 18 ? * MON-FRI *)', '0 18 * * MON-FRI', '01-04T18:00 01-05T18:00'],
  ['0 10 ? * 2-6 *', '0 10 * * mon-fri', '01-04T10:00 01-05T10:00'],
  ['0 10 ? * 6L 2027-2030', '0 10 * * fri#L', '01-29T10:00 02-26T10:00'],
  ['0 10 ? * 3#2 *', '0 10 * * tue#2', '01-12T10:00 02-09T10:00'],
  ['0 10 ? * L *', '0 10 * * sat', '01-09T10:00 01-16T10:00'],
  ['0/15 * * * ? *', '*/15 * * * *', '01-03T00:15 01-03T00:30'],
  ['0 0 12 1/1 * ? *', '0 0 12 */1 * *', '01-03T12:00 01-04T12:00'],
  ['0 0 12 ? * 1 *', '0 0 12 * * sun', '01-03T12:00 01-10T12:00'],
  ['0 0 12 ? * 2', '0 0 12 * * mon', '01-04T12:00 01-11T12:00'],
  ['0 12 ? * 2', '0 12 * * mon', '01-04T12:00 01-11T12:00'],
  ['5/20 * * * *', '5-59/20 * * * *', '01-03T00:05 01-03T00:25'],
  ['H H(2-4) * * 1-5', '0 2 * * 1-5', '01-04T02:00 01-05T02:00'],
  ['H/15 * * * *', '*/15 * * * *', '01-03T00:15 01-03T00:30'],
  ['10~30 4 * * *', '10 4 * * *', '01-03T04:10 01-04T04:10'],
  ['@every 5m', '*/5 * * * *', '01-03T00:05 01-03T00:10'],
  ['@every 24h', '0 0 * * *', '01-04T00:00 01-05T00:00'],
  ['rate(2 hours)', '0 */2 * * *', '01-03T02:00 01-03T04:00'],
  ['CRON_TZ=UTC 0 9 * * *', '0 9 * * *', '01-03T09:00 01-04T09:00'],
  ['0 9 1-7 * mon', '0 9 1-7 * +mon', '01-04T09:00 02-01T09:00'],
  ['0 9 */2 * mon', '0 9 */2 * +mon', '01-11T09:00 01-25T09:00'],
])('%j is refused for %j, which runs at %s', (cron, fix, slots) => {
  expect(cronProblem(cron, 'UTC')).toContain(`Write "${fix}"`);
  expect(twoSlots(fix)).toBe(slots);
});

test.each([
  ['TZ=Asia/Tokyo 0 9 * * *', 'set timezone to Asia/Tokyo'],
  ['0 0 12 ? * 2', 'or "0 0 12 * * tue"'],
  ['0 0 1 1 * 2031', 'runs in every year'],
  ['@every 1h30m', 'Write the times'],
  ['@every 0s', 'Write the times'],
  ['rate(7 minutes)', 'Write the times'],
  ['@reboot', '@daily'],
  ['? ? * * *', 'only for a day'],
  ['0 22-2 * * *', 'Split a range'],
  ['0 9 L-2 * *', 'five fields'],
  ['0 9 * * * /usr/bin/report --all', 'five fields'],
  ['Jan 5 2040 9:00 am', 'five fields'],
  ['Mon *-*-* 09:00:00', 'five fields'],
  ['0 0 30 2 *', 'never comes'],
])('%j is refused: %s', (cron, reason) => expect(cronProblem(cron, 'UTC')).toContain(reason));

test('the model is told the fix, and no schedule is made', async () => {
  const t = await startCore({ recipes: { job: { prompt: 'Go.' } } });
  t.model.script(call('manage_schedule', { action: 'create', recipe: 'job', cron_expression: '30 2 * * ? *' }), 'No.');
  const thread = await t.mention('schedule it');
  await thread.click('Approve');
  await thread.shown('No.');
  expect(sent(t.model.requests[1])).toMatch(/AWS's form.*30 2 \* \* \*/);
  await t.slash('schedules');
  await t.toldPrivately('dev', 'There are no schedules');
});

test('a freeze takes no cron expression, and says what it does take', () => {
  const { error } = freezeSchema.safeParse({ from: '0 15 * * fri', to: '@weekly' });
  expect(error.issues.map(({ message }) => message)).toEqual(Array(2).fill(expect.stringContaining('Fri 15:00')));
});

test.each([
  ['forward', '2027-03-27T20:00Z', ['2027-03-28T01:00', '2027-03-28T12:30']],
  ['back', '2027-10-30T20:00Z', ['2027-10-31T00:30', '2027-10-31T13:30']],
])('each time of a list comes once when clocks go %s', (_way, start, wanted) => {
  const schedule = { cron: '30 2,14 * * *', timezone: 'Europe/Berlin' };
  const first = nextSlot(schedule, Date.parse(start));
  expect([first, nextSlot(schedule, first)].map((slot) => new Date(slot).toISOString().slice(0, 16))).toEqual(wanted);
});
