import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, parameter, sent } from '../support/scenario.ts';

test('two clicks at once make one decision, and the card goes from waiting to running to done', async () => {
  const t = await startCore({ config: { rules: [{ tool: 'ops__*', approve: { by: ['sre'] } }] } });
  t.model.script(call('ops__migrate'), 'migrated');
  const thread = await t.mention('migrate');
  const card = await thread.card('Approve');
  await Promise.all(['sre1', 'sre2', 'sre3'].map((user) => t.fake.click(card, 'Approve', { user: t.chat.ids[user] })));
  await until(() => card.shown.startsWith('Running: ops__migrate'));
  (await until(() => t.ops.held[0])).finish();
  await thread.shown('migrated');
  await until(() => card.shown.startsWith('Done'));
  expect(t.ops.calls).toHaveLength(1);
});

test('each click is bound to its own call', async () => {
  const t = await startCore();
  t.model.script(
    { calls: ['api', 'web'].map((service) => ({ name: 'ops__deploy', args: { service } })) },
    'one of two',
  );
  const thread = await t.mention('deploy both');
  const [api, web] = await Promise.all([thread.shown('"api"'), thread.shown('"web"')]);
  await t.fake.click(web, 'Approve');
  await until(() => t.ops.calls.length > 0);
  await t.fake.click(api, 'Deny');
  await thread.shown('one of two');
  expect(t.ops.callsTo('deploy')).toEqual([{ service: 'web' }]);
});

test('a message sent while a card waits is held with a note, and "stop" withdraws the card', async () => {
  const t = await startCore();
  t.model.script(call('ops__job'), call('hold'), 'as you wish');
  const thread = await t.mention('run the job');
  const card = await thread.card('Approve');
  await thread.say('never mind, what time is it?');
  await thread.shown(/holding this message.*"stop"/);
  expect(t.model.requests).toHaveLength(2);
  await thread.mention('stop');
  await thread.shown('as you wish');
  expect(sent(t.model.requests[2])).toContain('what time is it?');
  expect(card.buttons).toEqual([]);
  expect(t.ops.calls).toEqual([]);
});

test('characters that hide or reorder text are spelt out on the card', async () => {
  const t = await startCore();
  t.model.script(call('ops__job', { path: 'safe\u202etxt.exe\u200b' }));
  expect((await (await t.mention('go')).card('Approve')).shown).toContain('safe\\u202etxt.exe\\u200b');
});

test('a manifest is shown as text, its edit as a diff, and what is masked in it is counted and kept', async () => {
  const t = await startCore();
  const manifest = (replicas, image, password) =>
    `replicas: ${replicas}\n${'same: line\n'.repeat(20)}db: postgres://app:${password}@db\nimage: ${image}`;
  t.model.script(call('ops__deploy', { service: manifest(2, 'v1', 'hunter22') }));
  const thread = await t.mention('apply');
  await thread.shown(/replicas: 2\nsame: line.*\[secret\] hides 1 value, 8 characters/s);
  await thread.click('Edit');
  await t.fill({ service: manifest(5, 'v2', '[secret]') });
  await thread.shown('service: - replicas: 2\nservice: + replicas: 5\nservice: - image: v1\nservice: + image: v2');
  await thread.click('Approve');
  await thread.shown(/^ok/);
  expect(t.ops.callsTo('deploy')).toEqual([{ service: manifest(5, 'v2', 'hunter22') }]);
});

test('no clipped text shows half of a secret', async () => {
  const secret = `ghp_${'q'.repeat(36)}`;
  const steps = [{ id: 'go', tool: 'ops__fail', args: { message: '{{ who }}' } }];
  const t = await startCore({
    recipes: { leak: { steps, parameters: [parameter('who')] } },
    config: { mode: 'approve' },
  });
  const padded = (length) => `${'.'.repeat(length)} ${secret}`;
  const thread = await t.run(`leak ${padded(180)}`);
  for (const length of [100, 145]) {
    await thread.click('Edit');
    await t.fill({ json: JSON.stringify({ message: padded(length) }) });
    await thread.shown(`"${'.'.repeat(length)} [secret]"`);
  }
  await thread.click('Approve');
  await thread.shown(/^Failed · 1 call/);
  expect(JSON.stringify([t.fake.drawn, t.fake.views, t.fake.ephemerals])).not.toContain('ghp_');
});
