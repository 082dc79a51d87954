import { beforeEach, expect, test } from 'vitest';
import { needsBrowser, openPlayground } from '../../support/browser.ts';
import { call } from '../../support/scenario.ts';

beforeEach(needsBrowser);

const groups = { sre: ['slack:U1'] };
const ruled = (rule) => ({ config: { groups, rules: [{ tool: 'ops__job', ...rule }] } });

test('one person can try a two-person rule, and watch it in the trace', async () => {
  const t = await openPlayground(ruled({ approve: { by: ['sre'], count: 2, requester: false } }));
  t.model.script(call('ops__job'), 'It ran.');
  await t.say('run the job');
  await t.press('Approve');
  await t.sees('Only you can see this');

  await t.actAs('sre #1');
  await t.press('Approve');
  await t.sees('1 of 2');
  expect(await t.log.innerText()).not.toContain('Only you can see this');
  await t.press('Approve');
  await t.sees('Only you can see this');
  expect(t.ops.calls).toEqual([]);

  await t.actAs('sre #2');
  await t.press('Approve');
  await t.sees('It ran.');
  expect(t.ops.calls).toHaveLength(1);
  await expect
    .poll(() =>
      t.page
        .locator('#trace .stage')
        .allInnerTexts()
        .then((stages) => [...new Set(stages)]),
    )
    .toEqual(['configured', 'connected', 'visible', 'permitted', 'executed']);
});

test('approvals links to the thread of each card that waits for this person', async () => {
  const t = await openPlayground(ruled({ approve: { by: ['sre'] } }));
  t.model.script(call('ops__job'), 'It ran.');
  await t.say('run the job');
  await t.sees('Approval needed');
  await t.page.locator('#new').click();
  await t.actAs('sre #1');
  await t.command('approvals');
  await t.sees('1 approval for you');
  await t.log.getByRole('link').click();
  // The address keeps the thread and the person.
  await t.page.reload();
  await t.press('Approve');
  await t.sees('It ran.');
});

test('an id that a rule names has a stand-in, who is in its groups too', async () => {
  const rules = [
    { tool: 'ops__job', approve: { by: ['slack:U1'] } },
    { tool: 'ops__job', approve: { by: ['sre'] } },
  ];
  const t = await openPlayground({ config: { groups, rules } });
  t.model.script(call('ops__job'), 'It ran.');
  await t.say('run the job');
  await t.sees('0 of 1 from slack:U1');
  await t.actAs('slack:U1');
  await t.press('Approve');
  await t.sees('It ran.');
});

test('access starts with someone it admits, and refuses the rest', async () => {
  const t = await openPlayground({ config: { groups, access: { allow: ['sre'], channels: ['slack:C1'] } } });
  t.model.script('Welcome.');
  await t.say('hello');
  await t.sees('Welcome.');
  await t.actAs('requester');
  await t.say('hello');
  await t.sees('You do not have access');
});

test('a rule for one channel holds in the pretend channel of that name, and threads stay apart', async () => {
  const t = await openPlayground(ruled({ channels: ['slack:C1'], deny: 'Not in this channel.' }));
  t.model.script(call('ops__job'), call('ops__job'), 'Refused.');
  await t.say('first');
  await t.sees('Approval needed');
  await t.page.getByLabel('Channel').selectOption('slack:C1');
  await t.say('second');
  await t.sees('Not in this channel.');
  expect(await t.log.innerText()).not.toContain('Approval needed');

  await t.page.reload();
  await t.page.getByRole('button', { name: 'first' }).click();
  await t.sees('Approval needed');
});
