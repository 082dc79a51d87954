import { expect, test } from 'vitest';
import { freezeSchema } from '../../src/config/freezes.ts';
import { freezePeriods } from '../../src/policy/freezes.ts';

const BERLIN = { timezone: 'Europe/Berlin' };
const WEEKEND = { from: 'Fri 15:00', to: 'Mon 06:00', ...BERLIN };
const DAYTIME = { from: '06:00', to: '22:00', ...BERLIN };

test.each([
  [DAYTIME, '2026-01-14T20:59', '2026-01-14T05:00', '2026-01-14T21:00'],
  [DAYTIME, '2026-03-28T21:00', '2026-03-29T04:00', '2026-03-29T20:00'],
  [
    { from: '22:00', to: '6:00', timezone: 'Pacific/Auckland' },
    '2026-01-14T12:00',
    '2026-01-14T09:00',
    '2026-01-14T17:00',
  ],
  [
    { from: '18:00', to: '24:00', timezone: 'Pacific/Honolulu' },
    '2026-01-14T09:00',
    '2026-01-14T04:00',
    '2026-01-14T10:00',
  ],
  [WEEKEND, '2026-01-14T12:00', '2026-01-16T14:00', '2026-01-19T05:00'],
  [WEEKEND, '2026-01-19T04:59', '2026-01-16T14:00', '2026-01-19T05:00'],
  [WEEKEND, '2026-01-19T05:00', '2026-01-23T14:00', '2026-01-26T05:00'],
  [WEEKEND, '2026-03-28T12:00', '2026-03-27T14:00', '2026-03-30T04:00'],
  [WEEKEND, '2026-10-24T12:00', '2026-10-23T13:00', '2026-10-26T05:00'],
  [{ from: 'Sun 02:10', to: 'Sun 02:30', ...BERLIN }, '2026-10-25T00:45', '2026-10-25T00:10', '2026-10-25T01:30'],
  [
    { from: 'saturday', to: 'SUNDAY', timezone: 'Pacific/Auckland' },
    '2026-07-01T00:00',
    '2026-07-03T12:00',
    '2026-07-05T12:00',
  ],
  [
    { from: 'Tue 9:00', to: 'Thu 24:00', timezone: 'America/St_Johns' },
    '2026-01-15T12:00',
    '2026-01-13T12:30',
    '2026-01-16T03:30',
  ],
  [{ from: '2026-12-20', to: '2027-01-04', ...BERLIN }, '2027-01-04T22:59', '2026-12-19T23:00', '2027-01-04T23:00'],
  [{ from: '2026-12-20 18:00', to: '2026-12-20' }, '2026-01-01T00:00', '2026-12-20T18:00', '2026-12-21T00:00'],
])('%j at %s is from %s to %s', (freeze, now, ...times) => {
  const [{ since, until }] = freezePeriods({ one: freezeSchema.parse(freeze) }, [], Date.parse(`${now}Z`));
  expect([since, until].map((at) => new Date(at).toISOString().slice(0, 16))).toEqual(times);
});

test.each([
  [{ from: 'Fri 15:00' }, 'either from and to'],
  [{ ...WEEKEND, by: 'sre' }, 'either from and to'],
  [{ from: 'Fri 25:00', to: 'Mon' }, 'must be a time'],
  [{ from: '2026-02-30', to: '2026-03-01' }, 'must be a time'],
  [{ from: '06:00', to: 'Fri 22:00' }, 'same kind'],
  [{ from: '06:00', to: '6:00' }, 'must come after'],
  [{ from: '6', to: '22' }, 'must be a time'],
  [{ from: 'Fri', to: '2026-03-01' }, 'same kind'],
  [{ from: '2026-03-02', to: '2026-03-01' }, 'must come after'],
  [{ ...WEEKEND, timezone: 'Berlin' }, 'time zone'],
])('%j is refused', (freeze, problem) => {
  expect(freezeSchema.safeParse(freeze).error.message).toContain(problem);
});
