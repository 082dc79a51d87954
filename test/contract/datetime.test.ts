import { expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { HOUR } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { SLACK } from '../support/drivers.ts';
import { skein, until } from '../support/process.ts';
import { parameter, prepare } from '../support/scenario.ts';

const WHEN = parameter('when', 'datetime');
const echo = (when) => ({ tool: 'ops__echo', args: { when } });
const recipes = {
  night: { parameters: [WHEN], steps: [echo('{{ when }}')] },
  noted: { parameters: [WHEN, parameter('note')], steps: [{ ...echo('{{ when }}'), title: '{{ note }}' }] },
  asks: { steps: [{ id: 'pick', ask: 'When?', parameters: [WHEN] }, echo('{{ steps.pick.data.when }}')] },
  calls: {
    parameters: [WHEN],
    steps: [{ recipe: 'night', values: { when: '{{ when | date(timezone="Asia/Tokyo") }}' } }],
  },
};
const SETUP = { recipes, config: { mode: 'auto' }, model: false };
const UTC = '2031-03-01T01:00:00Z';

const timesOf = (t) => t.ops.callsTo('echo').map(({ when }) => when);
const nth = (t, index) => until(() => timesOf(t)[index]);

async function startSlack() {
  const t = await startBot(SLACK, SETUP);
  t.fake.users.get('UDEV').tz = 'Europe/Berlin';
  t.fake.users.get('UOPS').tz = 'Asia/Tokyo';
  return t;
}

test("on Slack a typed time is in the asker's zone, in a command, a mention and a called recipe", async () => {
  const t = await startSlack();
  await t.slash('night 2031-03-01 02:00');
  await nth(t, 0);
  await t.mention('run night when=2031-03-01 10:00', { user: 'ops' });
  await nth(t, 1);
  await t.slash('calls 2031-03-01T02:00');
  await nth(t, 2);
  await t.slash('night 2031-03-30 02:30');
  await t.toldPrivately('dev', 'Europe/Berlin skips');
  expect(timesOf(t)).toEqual([UTC, UTC, UTC]);
});

test("Slack's forms have a picker, which starts with the time that was meant, whoever opens it", async () => {
  const t = await startSlack();
  await t.slash('night');
  // The fake takes a Unix time only in a picker.
  await t.fill({ when: Date.parse(UTC) / 1000 });
  await nth(t, 0);
  await (await t.mention('run noted 2031-03-01 02:00')).click('Fill in…', 'ops');
  await t.fill({ note: 'from Tokyo' }, 'ops');
  await nth(t, 1);
  await (await t.run('asks')).click('Continue');
  await t.fill({ when: Date.parse(UTC) / 1000 });
  await nth(t, 2);
  expect(timesOf(t)).toEqual([UTC, UTC, UTC]);
});

test('on Discord, which knows no zone, a time needs its own', async () => {
  const t = await startBot('Discord', SETUP);
  await t.slash('night');
  expect(Object.values(await t.fill({ when: '2031-03-01 02:00' })).join()).toContain('has no time zone');
  await t.fill({ when: '2031-03-01 02:00 Europe/Berlin' });
  await nth(t, 0);
  await (await t.run('asks')).click('Continue');
  expect(Object.values(await t.fill({ when: '2031-03-01 02:00' })).join()).toContain('has no time zone');
  await t.fill({ when: '2031-03-01 02:00+01:00' });
  await nth(t, 1);
  expect(timesOf(t)).toEqual([UTC, UTC]);
});

test("an ask's typed answer is in the zone of whoever answers", async () => {
  const t = await startCore(SETUP);
  await (await t.run('asks')).click('Continue');
  await t.fill({ when: '2031-03-01 01:00' });
  expect(await nth(t, 0)).toBe(UTC);
});

test("skein run reads a time in the machine's zone", async () => {
  const t = await prepare(SETUP);
  const options = { ...t.options, env: { ...t.options.env, TZ: 'Europe/Berlin' }, ownProcess: true };
  await skein(['run', 'night', '--param', 'when=2031-03-01 02:00'], options);
  expect(timesOf(t)).toEqual([UTC]);
});

test.each([
  ['2031-03-01T02:00+01:00', 'Finished', [UTC]],
  ['2031-03-01T02:00', 'has no time zone', []],
])('a trigger has no zone: %s', async (when, shown, times) => {
  const nightly = { recipe: 'night', cron: '0 0 * * *', channel: 'slack:CGENERAL', parameters: { when } };
  const t = await startCore({ ...SETUP, config: { mode: 'auto', schedules: { nightly } } });
  await (await t.opened(() => t.skip(24 * HOUR))).shown(shown);
  expect(timesOf(t)).toEqual(times);
});

test('a case reads its values and its answers in its timezone', async () => {
  const t = await prepare(SETUP);
  const [when, wanted] = ['2031-03-01 02:00', { calls: [echo(UTC)] }];
  const cases = [
    { name: 'values', recipe: 'night', values: { when }, expect: wanted },
    { name: 'answers', recipe: 'asks', answers: { pick: { when } }, expect: wanted },
  ];
  t.write('zoned.yaml', JSON.stringify(cases.map((one) => ({ ...one, timezone: 'Europe/Berlin' }))));
  expect((await t.cli('test', 'zoned.yaml')).stdout).toContain('2 of 2 cases pass.');
  for (const one of cases) {
    t.write('bare.yaml', JSON.stringify([one]));
    expect((await t.cli('test', 'bare.yaml')).stderr).toContain('when: has no time zone');
  }
});

test('a custom tool gets its time in UTC, from a command and from a step', async () => {
  const plan = {
    description: 'Plans.',
    parameters: [{ key: 'when', input_type: 'datetime' }],
    run: ['echo', 'for {{ when }}'],
  };
  const t = await startCore({
    recipes: { step: { steps: [{ tool: 'svc__plan', args: { when: '2031-03-01T02:00:00+01:00' } }] } },
    config: { mode: 'auto', extensions: { svc: { type: 'custom', tools: { plan } } }, commands: { plan: 'svc__plan' } },
  });
  for (const [text, options] of [['2031-03-01 01:00', { command: '/plan' }], ['step']]) {
    const thread = await t.run(text, options);
    await t.idle();
    expect(thread.text()).toContain(`for ${UTC}`);
  }
});
