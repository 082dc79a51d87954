import { expect, test } from 'vitest';
import { HOUR } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { call, parameter, stepsOf } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

test.each([
  [undefined, 'Anyone with access can answer, slack:UDEV', [], 'ops'],
  ['requester', 'Waiting for slack:UDEV slack:USRE1', ['ops', 'sre2'], 'sre1'],
  ['sre', 'Waiting for slack:SSRE', ['dev'], 'sre2'],
])("with answered_by: %s, a server's question says %s", async (answered_by, line, refused, allowed) => {
  const t = await startCore({
    recipes: { go: { steps: stepsOf('job') } },
    config: ({ ops }) => ({ extensions: { ops: { ...ops.extension, answered_by } }, default_approve: { by: 'sre' } }),
  });
  t.ops.tools.job.run = async (_args, extra, server) =>
    say(
      await server.elicitInput(
        { message: 'Sure?', requestedSchema: { type: 'object', properties: {} } },
        { relatedRequestId: extra.requestId },
      ),
    );
  const thread = await t.run('go');
  await thread.click('Approve', 'sre1');
  expect((await thread.card('Done')).shown).toContain(line);
  for (const user of refused) await thread.click('Done', user).then(() => t.toldPrivately(user, 'not for you'));
  await thread.click('Done', allowed);
  await thread.shown(`${allowed}: done`);
});

const recipes = {
  report: { parameters: [parameter('topic')], steps: [{ tool: 'ops__job', args: { topic: '{{ topic }}' } }] },
};

async function withSchedule(config = {}) {
  const t = await startCore({ recipes, config: { mode: 'auto', admins: 'sre', ...config } });
  const request = {
    action: 'create',
    job_id: 'daily',
    recipe: 'report',
    parameters: { topic: 'disks' },
    cron_expression: '0 9 * * *',
  };
  t.model.script(call('platform__manage_schedule', request), 'Made.');
  await (await t.ask('every day')).click('Approve').then(t.idle);
  const command = (text, user, wanted) =>
    t
      .slash(`schedules ${text}`, { user, channel: user === 'ops' ? 'general' : 'private' })
      .then(() => t.toldPrivately(user, wanted));
  return { t, command };
}

test("an admin pauses, takes over and deletes someone's schedule, from any channel", async () => {
  const { t, command } = await withSchedule();
  await command('pause daily', 'ops', 'Only dev can change');
  await command('take daily', 'dev', 'under "admins"');
  await command('pause daily', 'sre1', 'is paused');
  await command('take over daily', 'sre1', 'is yours now');
  await command('resume daily', 'sre1', 'on again');
  t.fake.deactivated.add('dev');
  await t.skip(24 * HOUR);
  expect((await t.audit()).findLast(({ event }) => event === 'call_started')).toMatchObject({
    tool: 'ops__job',
    requester: 'slack:USRE1',
  });
  await command('delete daily', 'sre2', 'Deleted');
  expect((await t.audit()).filter(({ event }) => event === 'schedule_changed').map(({ outcome }) => outcome)).toEqual([
    'pause',
    'take',
    'unpause',
    'delete',
  ]);
});

test('the command is no way round a rule on the tool', async () => {
  const { command } = await withSchedule({ rules: [{ tool: 'platform__*', when: { action: 'delete' }, deny: true }] });
  await command('delete daily', 'dev', 'for admins alone');
});

test("a trial runs once in a direct message, and leaves the schedule's record alone", async () => {
  const { t, command } = await withSchedule();
  const thread = await t.opened(() => command('trial daily', 'dev', 'Started a trial'));
  await thread.shown('Finished');
  expect([thread.root.channel, t.ops.callsTo('job')]).toEqual(['DDEV', [{ topic: 'disks' }]]);
  await command('', 'dev', 'last: none yet');
});

test('budgets in dollars stop a person and a schedule, and each shows its spend', async () => {
  const nightly = { recipe: 'think', cron: '0 * * * *', channel: 'slack:CGENERAL' };
  const t = await startCore({ recipes: { think: { prompt: 'Think.' } } });
  t.model.respond(() => ({ text: 'Done.', usage: { input: 1000, output: 1000 } }));
  const prices = { [t.app.settings.current.model]: { input: 250, output: 500 } };
  t.configure({
    prices,
    budgets: { person_per_day: '$1' },
    schedules: { nightly: { ...nightly, dollars_per_day: 0.5 } },
  });
  await t.reload();
  await t.skip(24 * HOUR - (t.clock.now() % (24 * HOUR)));
  await (await t.opened(() => t.skip(HOUR))).shown('The trigger nightly has used the daily budget of $0.5.');
  await t.slash('schedules');
  await t.toldPrivately('dev', 'spent today: 2000 tokens, $0.7500; in 30 days: 2000 tokens, $0.7500');
  await t.ask('one');
  await t.ask('two');
  expect((await t.ask('three')).text()).toContain('dev has used the daily budget of $1.');
  await t.slash('usage');
  await t.toldPrivately('dev', '4000 tokens, $1.50 of $1');
});

test("a freeze in a schedule's channel holds for its trial, and pauses nothing; a person's pause outlasts a reload", async () => {
  const hourly = {
    recipe: 'report',
    cron: '0 * * * *',
    channel: 'slack:CGENERAL',
    parameters: { topic: 'a' },
    by: 'sre',
  };
  const rules = [{ tool: 'ops__job', during: 'incident', channels: 'slack:CGENERAL', deny: true }];
  const t = await startCore({
    recipes,
    config: { mode: 'auto', freezes: { incident: { by: 'sre' } }, rules, schedules: { hourly } },
  });
  const command = (text) => t.slash(text, { user: 'sre1' }).then(t.idle).then(t.idle);
  await command('freeze incident 4h down');
  await (await t.opened(() => command('schedules trial hourly'))).shown('The freeze incident is on.');
  for (const _ of [1, 2, 3, 4]) await t.skip(HOUR);
  expect(t.ops.calls).toHaveLength(1);
  await command('schedules pause hourly');
  t.configure({ schedules: { hourly: { ...hourly, owner: 'slack:UOPS' } } });
  await t.reload();
  await t.skip(HOUR);
  expect(t.ops.calls).toHaveLength(1);
});
