import { expect, test } from 'vitest';
import { HOUR, SECOND } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, deferred, sent, stepsOf, toolNames, toolResults } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';
import { BROKEN, get, set, startTargets } from '../support/targets.ts';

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

const NEW = { id: 'go', ...set('a', 'new') };
const inAnHour = () => new Date(Date.now() + HOUR).toISOString();

test.each([
  ['a wait', () => [{ id: 'soak', wait: '1h' }, NEW], /Step .{1,2}soak.{1,2} waits until \d{4}/],
  ['a time', () => [{ id: 'night', at: inAnHour(), steps: [NEW] }], /night.{1,2} waits until/],
  ['the next try', () => [{ ...set('b', '1'), tries: 2, every: '1h' }, NEW], /Try 1 of 2 failed. It broke/],
  [
    'the next poll',
    () => [{ ...get('up', 'b'), until: 'steps.up.text == "1"', every: '1h', timeout: '2h' }, NEW],
    /up.{1,2} waits until/,
  ],
])('a message during the wait for %s is answered at once, and the run goes on in time', async (_, steps, briefing) => {
  const { t, thread, faults, world, writes } = await startTargets({ steps: steps() }, { faults: { 'b=1': BROKEN } });
  await t.idle();
  t.model.script('In an hour.');
  await thread.mention('when?', { user: 'ops' }).then(t.idle);
  expect(sent(t.model.requests[0])).toMatch(briefing);
  expect(toolNames(t.model.requests[0])).not.toContain('ops__set');
  expect(thread.texts().at(-1)).toBe('In an hour.');
  expect(writes()).not.toContain('a=new');
  delete faults['b=1'];
  world.set('b', '1');
  await t.skip(HOUR + SECOND * 30);
  expect([(await t.ending()).ending, writes().at(-1), t.model.requests.length]).toEqual(['finished', 'a=new', 1]);
});

test('a message to a run that is queued for a lock is answered', async () => {
  const { t } = await startTargets({ lock: 'db', lock_wait: '2h', steps: [{ wait: '1h' }] });
  await t.idle();
  const second = await t.run('go', { user: 'ops' });
  await second.shown('Queued');
  t.model.script('Behind dev.');
  await second.mention('why?').then(t.idle);
  expect(sent(t.model.requests[0])).toMatch(/queued behind .*dev/);
  expect(second.texts().at(-1)).toBe('Behind dev.');
});

test('a request for more during a wait is held, says so once, and is taken up after the run', async () => {
  const { t, thread } = await startTargets({ steps: [{ wait: '1h' }, { wait: '1h' }] });
  await t.idle();
  t.model.script(call('hold'), 'Now yours.');
  await thread.mention('restart web', { user: 'ops' }).then(t.idle);
  await t.skip(HOUR);
  await t.skip(HOUR);
  expect(thread.text().match(/holding this message until the runbook/g)).toHaveLength(1);
  expect(thread.texts().at(-1)).toBe('Now yours.');
});

test('a message that came just before a wait is told that it is held', async () => {
  const { t, thread } = await startTargets({ steps: [{ tool: 'ops__migrate' }, { wait: '1h' }] });
  const running = await until(() => t.ops.held[0]);
  await thread.mention('and then?');
  await until(async () => (await t.events()).some(({ type }) => type === 'message'));
  running.finish('done');
  await t.idle();
  expect(thread.text().match(/holding this message until the runbook/g)).toHaveLength(1);
});

/** Asks something whose answer does not come, and lets enough time pass for its status. */
async function askSlowly(t, thread) {
  const before = t.model.requests.length;
  t.model.script(deferred().promise);
  await thread.mention('slow one', { user: 'ops' });
  await until(() => t.model.requests[before]);
  t.clock.advance(5 * SECOND);
  await thread.shown(/^Answering ops · \ds/);
}

test('a slow answer does not make the run late, and stopping it leaves the run alone', async () => {
  const { t, thread, writes } = await startTargets({ steps: [{ wait: '30s' }, NEW, { wait: '1h' }] });
  await t.idle();
  await askSlowly(t, thread);
  t.clock.advance(25 * SECOND);
  t.app.runtime.serve('slack');
  await until(() => writes().length > 0);
  await thread.click('Stop this answer', 'guest');
  await t.toldPrivately('guest', /./);
  await thread.click('Stop this answer', 'ops').then(t.idle);
  expect(thread.text()).not.toContain('Answering');
  expect(thread.texts().at(-1)).toBe('ops stopped that answer. The run is not affected.');
  await t.skip(HOUR);
  expect([(await t.ending()).ending, t.model.requests.length]).toEqual(['finished', 1]);
});

test('a slow answer says what it holds up, also after the card is settled', async () => {
  const { t, thread } = await waiting();
  await askSlowly(t, thread);
  t.model.script('Deployed.', 'Next.');
  await thread.click('Approve', 'sre1');
  await thread.shown('Deployed.');
  await thread.shown(/^Finished/);
  await thread.mention('and now?');
  await thread.shown('1 later request comes after this answer.');
  expect(thread.texts().filter((text) => text.startsWith('Answering'))).toEqual([thread.texts().at(-1)]);
  await thread.click('Stop this answer').then(t.idle);
  expect(thread.texts().slice(-2)).toEqual(['dev stopped that answer.', 'Next.']);
});

test('the status of a slow answer outlasts a restart, and goes with a Stop of the run', async () => {
  const { t, thread } = await waiting();
  await askSlowly(t, thread);
  t.model.script(deferred().promise, 'Later.');
  await t.restart();
  await until(() => t.model.requests[2]);
  expect(thread.text().match(/Answering ops/g)).toHaveLength(1);
  await thread.mention('stop').then(t.idle);
  expect(thread.text()).not.toContain('Answering');
});

test('a question that keeps killing its worker is held, and the run that waits goes on', async () => {
  const { t, thread, writes } = await startTargets({ steps: [{ wait: '1h' }, NEW] });
  await t.idle();
  t.model.respond(() => deferred().promise);
  await thread.mention('why?');
  for (let crashes = 0; crashes < 10 && !thread.text().includes('could not answer now'); crashes++) {
    await until(() => t.model.requests[crashes] || thread.text().includes('could not answer now'));
    await t.restart();
  }
  await thread.shown('could not answer now');
  t.model.respond(() => 'Because.');
  await t.skip(HOUR);
  expect(writes()).toEqual(['a=new']);
});
