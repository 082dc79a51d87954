import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { call, toolNames, toolResults } from '../support/scenario.ts';

test('a call is resolved and its arguments are checked before anyone is asked', async () => {
  const t = await startCore();
  const calls = [
    { name: 'ops__deploy', args: { canary: 500 } },
    { name: 'ops__job', args: '{"cut' },
    { name: 'ops__jbo' },
    { name: 'status' },
  ];
  t.model.script({ calls });
  expect((await t.ask('go')).text()).not.toContain('Approval needed');
  expect(toolResults(t.model.requests[1])).toEqual(
    [/service/, /JSON object/, /ops__job/, /healthy/].map((one) => expect.stringMatching(one)),
  );
  expect(t.ops.calls.map(({ name }) => name)).toEqual(['status']);
});

test('a deny rule holds in auto mode, and chat mode offers no tools', async () => {
  const t = await startCore({
    config: { mode: 'auto', rules: [{ tool: 'ops__j*', deny: 'Use a pull request.' }] },
  });
  t.model.script(call('job'), 'ok', call('ops__status'));
  expect((await t.ask('go')).text()).toContain('Denied: ops__job · Use a pull request.');
  t.configure({ mode: 'chat' });
  await t.reload();
  await t.ask('go');
  expect(toolNames(t.model.requests[2])).toEqual([]);
  expect(t.ops.calls).toEqual([]);
});

test('a run ends at the cap on steps, and at the cap on identical calls', async () => {
  const t = await startCore({ config: { limits: { max_steps: 4, max_repeats: 3 } } });
  t.model.respond(() => call('ops__echo', { turn: t.model.requests.length }));
  expect((await t.ask('go')).text()).toContain('limit of 4 steps');
  t.model.respond(call('ops__status'));
  expect((await t.ask('go')).text()).toContain('same call to ops__status 3 times');
  expect([t.ops.callsTo('echo').length, t.ops.callsTo('status').length]).toEqual([4, 3]);
});

test.each([
  [{ finish: 'content_filter' }, /refus|declin|filter/i],
  [{ text: '' }, /no answer/],
  [{ text: 'Half a sen', finish: 'length' }, /cut off/],
])('a reply of %j ends visibly', async (reply, wanted) => {
  const t = await startCore();
  t.model.script(reply);
  expect((await t.ask('go')).text()).toMatch(wanted);
});

test('an extension that cannot connect is said once and left out', async () => {
  const t = await startCore({
    config: { extensions: { broken: { type: 'stdio', cmd: 'no-such-program' } } },
  });
  t.model.script(call('ops__status'), 'healthy');
  const thread = await t.mention('check');
  await thread.shown(/^healthy/);
  expect(thread.texts().filter((text) => /broken could not connect.*no-such-program/.test(text))).toHaveLength(1);
});

test('what follows from a call that a crash cut short is posted without a look at the thread', async () => {
  const t = await startCore({ config: { mode: 'auto' } });
  t.model.script(call('ops__migrate'), 'I cannot tell.');
  const thread = await t.mention('Migrate');
  await expect.poll(() => t.ops.held).toHaveLength(1);
  const posts = [];
  t.fake.before.post = async ({ card, markdown }, { unsure }) => posts.push([markdown ?? JSON.stringify(card), unsure]);
  await t.restart();
  await thread.shown('I cannot tell.');
  expect(posts).toContainEqual([expect.stringContaining('Check before trying it again'), false]);
  expect(posts).toContainEqual(['I cannot tell.', false]);
});
