import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { stepsOf } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

/** A card whose escalation has come while the pager is down. It is up again once `t.shift` is set. */
async function start(also) {
  const groups = { oncall: { tool: 'ops__shift', members: 'data.users', also }, leads: ['slack:USRE3'] };
  const rules = [{ tool: 'ops__job', approve: { by: 'leads', escalate: { after: '5m', to: 'oncall' } } }];
  const t = await startCore({ recipes: { job: { steps: stepsOf('job') } }, config: { groups, rules } });
  t.ops.tools.shift = {
    annotations: { readOnlyHint: true },
    run: () => (t.shift ? say({ users: t.shift }) : { ...say('The pager is down.'), isError: true }),
  };
  t.told = () => t.fake.directs().map(({ to }) => to);
  t.thread = await t.ask('run job');
  t.notes = () => t.thread.texts().filter((text) => text.includes('has waited'));
  await t.skip(5 * MINUTE);
  return t;
}

test('the on-call is told once the pager is back, across a restart, and nobody is told twice', async () => {
  const t = await start(['slack:UOPS']);
  await t.skip(3 * MINUTE);
  expect(t.told()).toEqual(['ops']);
  expect(t.notes()).toEqual([expect.stringContaining('keeps looking')]);
  await t.restart();
  t.shift = ['slack:USRE1'];
  await t.skip(3 * MINUTE);
  expect(t.told()).toEqual(['ops', 'sre1']);
  t.shift = ['slack:USRE2'];
  await t.skip(2 * HOUR);
  expect(t.told()).toEqual(['ops', 'sre1']);
});

test('a pager that stays down is given up after an hour, and is not taken for an empty shift', async () => {
  const t = await start([]);
  for (let minute = 0; minute < 60; minute++) await t.skip(MINUTE);
  expect(t.notes()).toEqual([
    expect.stringMatching(/Nobody in oncall could be told.*The pager is down.*keeps looking/s),
    expect.stringMatching(/Nobody more in oncall could be told.*The pager is down\.$/s),
  ]);
  t.shift = ['slack:USRE1'];
  await t.skip(HOUR);
  expect(t.told()).toEqual([]);
});

test('nobody is told of a card that was answered while the pager was down', async () => {
  const t = await start([]);
  await t.thread.click('Approve', 'sre3').then(t.idle);
  t.shift = ['slack:USRE1'];
  await t.skip(HOUR);
  expect(t.ops.callsTo('job')).toHaveLength(1);
  expect(t.told()).toEqual([]);
});
