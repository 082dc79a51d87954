import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, deferred, sent, stepsOf, toolNames, toolResults } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

async function waiting({ rules = [], ...config } = {}) {
  const previews = { ops__deploy: { tool: 'ops__plan' } };
  const t = await startCore({
    config: { previews, rules: [{ tool: 'ops__deploy', approve: { by: 'sre' } }, ...rules], ...config },
  });
  t.ops.tools.plan = { annotations: { readOnlyHint: true }, run: () => say('-replicas: 6') };
  t.model.script(call('ops__deploy', { service: 'api' }));
  const thread = await t.ask('deploy');
  const tell = (text, user = 'dev') => thread.mention(text, { user }).then(t.idle);
  const approve = () => thread.click('Approve', 'sre1').then(t.idle);
  return { t, thread, tell, approve, latest: () => t.model.requests.at(-1) };
}

test('a question is answered at once, with what only reads for that person, and steers nothing', async () => {
  const rules = [{ tool: 'ops__echo', requesters: 'slack:UOPS', approve: true }];
  const { t, thread, tell, approve, latest } = await waiting({ rules });
  t.model.script(call('ops__status'), 'It goes from 6 to 2.', 'Deployed.', 'As I said.');
  await tell('what will this change?', 'ops');
  expect(sent(latest())).toMatch(
    /Waiting: ops__deploy.*0 of 1 from sre.*"service":"api".*-replicas: 6.*what will this change/s,
  );
  expect(toolNames(latest())).toEqual(['ops__fail', 'ops__plan', 'ops__status', 'ops__watch', 'results__read', 'hold']);
  expect(toolResults(latest()).at(-1)).toContain('healthy');
  expect(thread.texts().at(-1)).toBe('It goes from 6 to 2.');
  expect((await t.audit()).find(({ tool }) => tool === 'ops__status').requester).toBe('slack:UOPS');
  await t.restart();
  await approve();
  expect(sent(latest())).not.toMatch(/what will this change|6 to 2/);
  expect(t.model.requests).toHaveLength(4);
  await tell('and now?');
  expect(sent(latest())).toMatch(/what will this change.*6 to 2.*and now/s);
});

test("the requester's own question reaches their run, without what others have said", async () => {
  const { t, tell, approve, latest } = await waiting();
  t.model.script('For ops.', 'For dev.', 'Deployed.');
  await tell('theirs', 'ops');
  await tell('mine');
  await approve();
  expect(sent(latest())).toContain('For dev.');
  expect(JSON.stringify(t.model.requests.slice(-2))).not.toMatch(/theirs|For ops/);
});

test.each([
  ['calls hold', call('hold')],
  ['calls a write', { text: 'On it.', ...call('ops__job') }],
  ['reads what needs approval', call('ops__echo', { key: 'secret' })],
  ['fails', { status: 400 }],
])('when the model %s, the message is held, and answered once', async (_, reply) => {
  const rules = [
    { tool: 'ops__echo', when: { key: 'secret' }, approve: true },
    { tool: 'ops__job', allow: true },
  ];
  const { t, thread, tell, approve, latest } = await waiting({ rules });
  t.model.script(reply, 'Deployed.', 'Now yours.');
  await tell('also do this', 'ops');
  expect(thread.texts().slice(1)).toEqual([expect.stringContaining('holding this message')]);
  await approve();
  expect(thread.texts().slice(-2)).toEqual(['Deployed.', 'Now yours.']);
  expect(sent(latest()).match(/also do this/g)).toHaveLength(1);
  expect(t.ops.calls.filter(({ name }) => name !== 'plan')).toHaveLength(1);
});

test('it spends the budget of whoever asks', async () => {
  const { t, thread, tell } = await waiting({ budgets: { person_per_day: 100 } });
  t.model.script({ text: 'Long.', usage: { input: 200 } }, 'Short.');
  for (const user of ['ops', 'ops', 'dev']) await tell('why?', user);
  expect(thread.texts().slice(1)).toEqual([
    'Long.',
    expect.stringMatching(/ops has used the daily budget.*holding/),
    'Short.',
  ]);
});

test.each(['Approve', 'stop', 'restart'])('an answer that is overtaken by %s comes once', async (event) => {
  const { t, thread } = await waiting();
  const answer = deferred();
  t.model.script(answer.promise);
  t.model.respond((request) => (sent(request).includes('why?') ? 'Because.' : 'Deployed.'));
  await thread.mention('why?');
  await until(() => t.model.requests[1]);
  if (event === 'Approve') await thread.click('Approve', 'sre1').then(() => thread.shown('Deployed.'));
  else await (event === 'stop' ? thread.mention('stop').then(() => thread.shown('Stopped by')) : t.restart());
  answer.resolve('Because.');
  await t.idle();
  expect(thread.texts().filter((text) => text === 'Because.')).toHaveLength(1);
});

test('with no model, a message is held', async () => {
  const t = await startCore({ model: false, recipes: { go: { steps: stepsOf('job') } } });
  const thread = await t.run('go');
  await thread.card('Approve');
  await thread.mention('why?');
  await thread.shown(/^I am holding/);
});

test('what takes back a held message reaches the run after that message', async () => {
  const { t, tell, approve, latest } = await waiting();
  t.model.script(call('hold'), 'Understood.', 'Deployed.');
  await tell('then restart web');
  await tell('no, leave web alone');
  expect(sent(latest())).toMatch(/is held.*restart web/);
  await approve();
  expect(sent(latest())).toMatch(/restart web.*leave web alone/s);
});

test('a read that hangs is cut off, and the next question gets its turn', async () => {
  const { t, thread } = await waiting();
  t.model.script(call('ops__watch'), 'It did not answer.', 'Six to two.');
  await thread.mention('watch it', { user: 'ops' });
  await thread.mention('what changes?', { user: 'sre1' });
  await until(
    () => (t.ops.held.at(-1)?.cancelled === false && t.clock.advance(20_000)) || thread.text().includes('Six to two.'),
  );
  expect(t.ops.callsTo('watch')).toHaveLength(1);
  expect(JSON.stringify(t.model.requests)).toContain('the limit of 20 s');
});
