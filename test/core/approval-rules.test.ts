import { expect, test } from 'vitest';
import { MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { call } from '../support/scenario.ts';
import { set, startTargets } from '../support/targets.ts';

const production = (approve) => ({
  rules: [{ tool: 'ops__deploy', when: { environment: 'production' }, approve: { by: 'sre', ...approve } }],
});
const DEPLOY = { service: 'api', environment: 'production', canary: 50 };

async function waiting(config) {
  const t = await startCore({ config });
  t.model.script(call('ops__deploy', DEPLOY), 'over');
  const thread = await t.mention('deploy');
  return { t, thread, card: await thread.card('Approve') };
}

test('an edit that needs no approval runs and says so, but not past a rule that denies the editor', async () => {
  const rules = [
    ...production().rules,
    { tool: 'ops__deploy', when: { environment: 'staging' }, allow: true },
    { tool: 'ops__deploy', when: { service: 'billing' }, requesters: 'sre', deny: 'Not billing.' },
  ];
  const { t, thread } = await waiting({ rules });
  await thread.click('Edit', 'sre1');
  await t.fill({ environment: 'staging', service: 'billing' }, 'sre1');
  expect((await thread.shown(/^Denied: ops__deploy.*"billing".*Not billing/s)).buttons).toEqual([]);
  await thread.shown('over');

  t.model.script(call('ops__deploy', DEPLOY));
  await thread.say('again');
  await thread.click('Edit', 'sre1');
  await t.fill({ environment: 'staging' }, 'sre1');
  await thread.shown(/^Done: ops__deploy.*environment: "staging".*Edited by sre1.*needs no approval/s);
  expect(t.ops.callsTo('deploy')).toEqual([{ ...DEPLOY, environment: 'staging' }]);
});

test('the rules as they stand when the call is about to run apply to it', async () => {
  const { t, thread } = await waiting(production());
  t.configure({ rules: [{ tool: 'ops__deploy', deny: 'Frozen until Monday.' }] });
  await t.restart();
  await thread.click('Approve', 'sre1');
  await thread.shown(/^Denied: ops__deploy.*Frozen until Monday/s);
  expect(t.ops.calls).toEqual([]);
});

test('a time limit that a rule gains holds for a card that waits already', async () => {
  const { t, thread } = await waiting(production());
  t.configure(production({ expires: '1m' }));
  await t.restart();
  await t.skip(MINUTE);
  await thread.click('Approve', 'sre1');
  await thread.shown(/^Expired: ops__deploy/);
  expect(t.ops.calls).toEqual([]);
});

test("a plan's reminder calls it the plan", async () => {
  const rules = [{ tool: 'ops__set', approve: { by: 'sre', expires: '1h' } }];
  const { t, thread } = await startTargets({ approve: 'together', steps: [set('a', '1'), set('b', '2')] }, { rules });
  await t.skip(30 * MINUTE);
  await thread.shown(/^The plan expires soon/);
});

test('a request is reminded of once, and then expires', async () => {
  const { t, thread, card } = await waiting(production({ expires: '1h' }));
  const reminders = () => thread.texts().filter((text) => /expires soon.*SSRE/.test(text));
  await t.skip(29 * MINUTE);
  expect(reminders()).toEqual([]);
  await t.skip(MINUTE);
  expect(reminders()).toHaveLength(1);
  await t.skip(29 * MINUTE);
  expect(card.buttons).toContain('Approve');
  await t.skip(MINUTE);
  await thread.shown('over');
  expect(reminders()).toHaveLength(1);
  expect(card.shown).toContain('expired');
  expect(t.ops.calls).toEqual([]);
});

test('the break-glass group may go alone with a reason, which is flagged', async () => {
  const { t, thread } = await waiting(production({ count: 3, break_glass: 'slack:UOPS' }));
  await thread.click('Break glass…', 'sre1');
  await t.toldPrivately('sre1', 'not among those');
  await thread.click('Break glass…', 'ops');
  await t.fill({ reason: 'The site is down' }, 'ops');
  await thread.shown(/broke the glass for ops__deploy: The site is down/);
  await thread.shown('over');
  expect(await t.audit()).toContainEqual(
    expect.objectContaining({ outcome: 'break_glass', reason: 'The site is down' }),
  );
});

test('"Allow for this thread" holds for that person and that tool', async () => {
  const t = await startCore();
  t.model.script(
    call('ops__job', { n: 1 }),
    call('ops__job', { n: 2 }),
    call('ops__migrate'),
    'done',
    call('ops__job', { n: 3 }),
  );
  const thread = await t.mention('go');
  await thread.click('Allow for this thread');
  await thread.shown('Approval needed: ops__migrate');
  await thread.click('Deny');
  await thread.mention('me too', { user: 'ops' });
  await thread.shown(/^Approval needed.*n: 3/s);
  expect(t.ops.callsTo('job')).toEqual([{ n: 1 }, { n: 2 }]);
});
