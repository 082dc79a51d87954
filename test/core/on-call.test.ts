import { describe, expect, test } from 'vitest';
import { ChatError } from '../../src/chat/port.ts';
import { HOUR, MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { deferred, stepsOf } from '../support/scenario.ts';
import { listen } from '../support/servers/index.ts';
import { say, startOps } from '../support/servers/ops.ts';

const ONCALL = { tool: 'ops__shift', args: { schedule: 'primary' }, members: 'data.users', also: ['slack:UOPS'] };
const RECIPES = { job: { steps: stepsOf('job') } };

/** `t.shift` is whom the tool names. It fails while that is not set. */
async function start(approve, config = {}, recipes = {}) {
  const groups = { oncall: ONCALL, leads: ['slack:USRE3'], sre: ['slack:SSRE'] };
  const rules = [{ tool: 'ops__job', approve }];
  const t = await startCore({ recipes: { ...RECIPES, ...recipes }, config: { groups, rules, ...config } });
  t.shift = ['slack:USRE1'];
  t.ops.tools.shift = {
    annotations: { readOnlyHint: true },
    run: () => (t.shift ? say({ users: t.shift }) : { ...say('The pager is down.'), isError: true }),
  };
  t.ops.tools.page = { run: () => say('paged') };
  t.press = (thread, label, user) => thread.click(label, user).then(t.idle);
  t.told = () => t.fake.directs().map(({ to }) => to);
  t.jobs = () => t.ops.callsTo('job').length;
  return t;
}

describe('a group from a tool', () => {
  test('is mentioned on the card, and asked at each vote', async () => {
    const t = await start({ by: 'oncall' });
    const thread = await t.ask('run job');
    expect((await thread.card('Approve')).shown).toMatch(/Waiting for \S*USRE1 \S*UOPS/);
    t.shift = ['slack:USRE2'];
    await t.press(thread, 'Approve', 'sre1');
    await t.toldPrivately('sre1', 'Only oncall can approve');
    expect(t.jobs()).toBe(0);
    await t.press(thread, 'Approve', 'sre2');
    expect(t.jobs()).toBe(1);
    expect(t.ops.callsTo('shift').at(-1)).toEqual({ schedule: 'primary' });
    expect((await t.audit()).find(({ event }) => event === 'vote_cast').onShift).toEqual(['oncall']);
  });

  test('a vote outlasts its shift, a restart and a failure of the tool', async () => {
    const t = await start({ by: 'oncall', count: 2 });
    const thread = await t.ask('run job');
    await t.press(thread, 'Approve', 'sre1');
    expect((await thread.card('Approve')).shown).toMatch(/Waiting for oncall \S*UOPS/);
    t.shift = undefined;
    await t.restart();
    await t.press(thread, 'Approve', 'ops');
    expect(t.jobs()).toBe(1);
  });

  test.each([
    ['its account is closed', 'sre1', (t) => t.fake.deactivated.add('sre1')],
    ['the group is read in another way', 'sre1', (t) => t.configure({ groups: { oncall: { ...ONCALL, args: {} } } })],
    ['its voter is taken out of also', 'ops', (t) => t.configure({ groups: { oncall: { ...ONCALL, also: [] } } })],
  ])('a vote is void once %s', async (_, voter, change) => {
    const t = await start({ by: 'oncall', count: 2 });
    const thread = await t.ask('run job');
    await t.press(thread, 'Approve', voter);
    t.shift = ['slack:USRE2'];
    change(t);
    await t.reload();
    await t.press(thread, 'Approve', 'sre2');
    await t.toldPrivately(voter, 'no longer counts');
    expect(t.jobs()).toBe(0);
  });

  test("a plan's calls run on the vote of a shift that has ended", async () => {
    const steps = [{ approve: 'together', steps: [{ wait: '1h' }, ...stepsOf('job')] }];
    const t = await start({ by: 'oncall' }, {}, { night: { steps } });
    await t.press(await t.ask('run night'), 'Approve', 'sre1');
    t.shift = [];
    await t.skip(HOUR);
    expect(t.jobs()).toBe(1);
  });

  test.each([
    ['Approve', 'ops', 1],
    ['Approve', 'sre3', 1],
    ['Deny', 'dev', 0],
  ])('while the tool fails, %s by %s still counts', async (label, user, jobs) => {
    const t = await start({ by: ['oncall', 'leads'] });
    t.shift = undefined;
    const thread = await t.ask('run job');
    expect((await thread.card('Approve')).shown).toContain('oncall (not all could be looked up)');
    await t.press(thread, 'Approve', 'sre1');
    await t.toldPrivately('sre1', 'The group oncall could not be looked up: ops__shift failed: The pager is down.');
    await t.press(thread, label, user);
    expect([(await t.ending()).ending === 'finished', t.jobs()]).toEqual([jobs === 1, jobs]);
  });

  test('where a rule needs the failed tool too, also can vote, and the call then waits', async () => {
    const rules = [
      { tool: 'ops__job', approve: { by: 'oncall' } },
      { tool: 'ops__job', requesters: 'oncall', deny: true },
    ];
    const t = await start(undefined, { rules });
    const thread = await t.ask('run job');
    t.shift = undefined;
    await thread.click('Approve', 'ops');
    await t.passUntil(() => thread.text().includes('Approved, and not sent yet'));
    expect(t.jobs()).toBe(0);
    t.shift = [];
    await t.press(thread, 'Try again', 'ops');
    expect(t.jobs()).toBe(1);
  });

  test('while the tool fails, another group in its by can start a freeze', async () => {
    const t = await start({ by: 'leads' }, { freezes: { incident: { by: ['oncall', 'leads'] } } });
    t.shift = undefined;
    await t.ask('freeze incident 1h an outage', { user: 'sre1' });
    await t.ask('freeze incident 1h an outage', { user: 'sre3' });
    const started = (await t.audit()).filter(({ event }) => event === 'freeze_started');
    expect(started.map(({ actor }) => actor)).toEqual(['slack:USRE3']);
  });

  test('while the tool fails, the list of recipes lacks only those that need it', async () => {
    const access = { recipes: { job: { allow: 'oncall' } } };
    const t = await start({ by: 'leads' }, { access }, { look: { steps: stepsOf('status') } });
    t.shift = undefined;
    await t.slash('help', { user: 'sre1' });
    await t.toldPrivately('sre1', 'Recipes that you can run here: look.');
  });

  test('the glass can be broken while the tool does not answer', async () => {
    const t = await start({ by: 'oncall', break_glass: 'leads' });
    const thread = await t.ask('run job');
    await t.skip(MINUTE);
    const answer = deferred();
    t.ops.tools.shift.run = () => answer.promise;
    expect(await thread.click('Break glass…', 'sre3')).toHaveProperty('form');
    answer.resolve({ ...say('Too late.'), isError: true });
    await t.fill({ reason: 'It is down.' }, 'sre3');
    await t.idle();
    expect(t.jobs()).toBe(1);
  });

  test.each([
    ['the tool fails', undefined, 'The pager is down.'],
    ['a name is not known', ['kim'], '"kim" is not known'],
    ['the result has another shape', [{ id: 1 }], 'must give a list of texts'],
  ])('a deny rule does not vanish when %s', async (_, shift, why) => {
    const rules = [{ tool: 'ops__job', requesters: 'oncall', deny: 'Not on your shift.' }];
    const t = await start(undefined, { mode: 'auto', rules });
    t.shift = shift;
    const thread = await t.mention('run job');
    await t.passUntil(() => thread.text().includes(why));
    t.shift = ['slack:UDEV'];
    await t.press(thread, 'Try again', 'dev');
    await thread.shown('Not on your shift.');
    expect(t.jobs()).toBe(0);
  });

  test.each([['KIM'], ['SRE1@example.com'], ['kim@discord.example'], ['slack:SSRE']])(
    '%s is a member',
    async (name) => {
      const aliases = { kim: 'slack:USRE1', 'kim@discord.example': 'discord:42', 'dev@example.com': 'nobody' };
      const t = await start({ by: 'oncall' }, { aliases });
      if (name.includes('discord')) t.fake.addresses.set('sre1', name);
      t.shift = [name, 'dev@example.com'];
      const thread = await t.ask('run job');
      await t.press(thread, 'Approve', 'dev');
      await t.toldPrivately('dev', 'Only oncall can approve');
      await t.press(thread, 'Approve', 'sre1');
      expect(t.jobs()).toBe(1);
    },
  );

  test('a tool that is not read-only is never called', async () => {
    const t = await start({ by: 'oncall' }, { groups: { oncall: { ...ONCALL, tool: 'ops__page' } } });
    await t.press(await t.ask('run job'), 'Approve', 'sre1');
    await t.toldPrivately('sre1', 'ops__page is not marked read-only');
    expect(t.ops.calls).toEqual([]);
  });

  test("a rule for every tool does not stop the group's own", async () => {
    const t = await start(undefined, { rules: [{ tool: '*', approve: { by: 'oncall' } }] });
    await t.press(await t.ask('run job'), 'Approve', 'sre1');
    expect(t.jobs()).toBe(1);
  });

  test('gives access, and its failure shuts out nobody who has access anyway', async () => {
    const t = await start(undefined, { mode: 'auto', rules: [], access: { allow: ['oncall', 'leads'] } });
    await t.ask('run job', { user: 'sre1' });
    await t.ask('run job', { user: 'sre2' });
    expect(t.jobs()).toBe(1);
    t.shift = undefined;
    await t.skip(MINUTE);
    await t.ask('run job', { user: 'sre3' });
    expect(t.jobs()).toBe(2);
  });

  test('is mentioned by a question and a note, and answers the question', async () => {
    const steps = [
      { notify: 'Starting.', to: 'oncall' },
      { ask: 'Go on?', by: 'oncall' },
    ];
    const t = await start(undefined, { rules: [] }, { asks: { steps } });
    const thread = await t.ask('run asks');
    expect(thread.text()).toMatch(/For \S*USRE1.*Waiting for \S*USRE1/s);
    await t.press(thread, 'Continue', 'sre2');
    await t.toldPrivately('sre2', 'not for you');
    await t.press(thread, 'Continue', 'sre1');
    expect(await t.ending()).toMatchObject({ ending: 'finished' });
  });
});

describe('escalate', () => {
  const page = { tool: 'ops__page', args: { text: '{{ tool }} waits: {{ link }}' } };
  const escalate = [
    { after: '5m', to: 'oncall' },
    { after: '15m', to: 'sre', ...page },
  ];

  test('tells each person once and pages once, across restarts, and gives nobody a vote', async () => {
    const t = await start({ by: 'leads', escalate });
    const thread = await t.ask('run job');
    t.shift = ['sre2@example.com'];
    await t.skip(4 * MINUTE);
    expect(t.told()).toEqual([]);
    await t.restart();
    await t.skip(MINUTE);
    expect(t.told()).toEqual(['ops', 'sre2']);
    expect(t.fake.directs()[0].shown).toMatch(/ops__job.* has waited 5m for approval.*Asked by dev/s);
    await t.restart();
    await t.skip(10 * MINUTE);
    await t.restart();
    await t.skip(HOUR);
    expect(t.told()).toEqual(['ops', 'sre2', 'sre1', 'sre2', 'sre3']);
    expect(t.ops.callsTo('page')).toEqual([{ text: expect.stringMatching(/^ops__job waits: https:.*CGENERAL/) }]);
    await t.press(thread, 'Approve', 'sre2');
    await t.toldPrivately('sre2', 'Only leads can approve');
    expect(t.jobs()).toBe(0);
    const audit = await t.audit();
    expect(audit.find(({ event }) => event === 'approval_escalated')).toMatchObject({
      tool: 'ops__job',
      args: { to: ['oncall'], told: ['slack:UOPS', 'slack:USRE2'] },
    });
    expect(audit.filter(({ tool }) => tool === 'ops__page')).toMatchObject([
      { event: 'page_started' },
      { event: 'page_finished', outcome: 'ok' },
    ]);
  });

  test('does nothing for a rule that has its votes, or a card that is settled', async () => {
    const rules = [
      { tool: 'ops__job', approve: { by: 'leads', escalate } },
      { tool: 'ops__job', approve: { by: 'oncall' } },
    ];
    const t = await start(undefined, { rules });
    await t.press(await t.ask('run job'), 'Approve', 'sre3');
    await t.press(await t.ask('run job'), 'Deny', 'dev');
    await t.skip(HOUR);
    expect([t.told(), t.ops.callsTo('page')]).toEqual([[], []]);
  });

  test('counts from the reason, and an edit neither delays nor repeats it', async () => {
    const rules = [{ tool: 'ops__deploy', approve: { by: 'leads', reason: true, escalate } }];
    const steps = [{ tool: 'ops__deploy', args: { service: 'api' } }];
    const t = await start(undefined, { rules }, { ship: { steps } });
    const thread = await t.ask('run ship');
    await t.skip(HOUR);
    await thread.click('Give a reason…');
    await t.fill({ reason: 'INC-1' });
    await t.skip(4 * MINUTE);
    expect(t.told()).toEqual([]);
    for (const service of ['web', 'db']) {
      await thread.click('Edit');
      await t.fill({ service });
      await t.skip(MINUTE);
      expect(t.told()).toEqual(['ops', 'sre1']);
    }
    await t.skip(6 * MINUTE);
    expect(t.told()).toHaveLength(2);
  });

  test("tells also when the group's tool fails, and says so", async () => {
    const t = await start({ by: 'leads', escalate });
    const thread = await t.ask('run job');
    t.shift = undefined;
    await t.skip(5 * MINUTE);
    expect(t.told()).toEqual(['ops']);
    await thread.shown('The group oncall could not be looked up');
  });

  test.each([
    ['an MCP server', (pager) => pager.extension],
    ['an HTTP tool', (pager) => ({ type: 'custom', tools: { page: { http: { method: 'POST', url: pager.url } } } })],
  ])('a page to %s that is away is sent once it is back', async (_, extensionOf) => {
    const [server, requests] = [await startOps(), await listen((_request, response) => response.end('paged'))];
    server.tools.page = { run: () => say('paged') };
    const extensions = { pager: { ...extensionOf({ ...server, url: requests.url }), enabled: false } };
    const t = await start({ by: 'leads', escalate: { after: '5m', tool: 'pager__page' } }, { extensions });
    const thread = await t.ask('run job');
    await Promise.all([server.stop(), requests.stop()]);
    for (const minutes of [5, 1]) await t.skip(minutes * MINUTE);
    expect(thread.texts().filter((text) => text.includes('pager__page'))).toEqual([
      expect.stringMatching(/was not called.*Skein keeps trying/s),
    ]);
    await Promise.all([server.start(), requests.start()]);
    await t.restart();
    for (const minutes of [1, 60]) await t.skip(minutes * MINUTE);
    await thread.shown('was called.');
    expect(server.calls.length + requests.requests.length).toBe(1);
  });

  test('a page that a crash cuts short is not sent again, and holds up no vote', async () => {
    const t = await start({ by: 'leads', escalate: { after: '5m', tool: 'ops__migrate' } });
    const thread = await t.ask('run job');
    const skipped = t.skip(5 * MINUTE).catch(() => {});
    await until(() => t.ops.held[0]);
    await t.restart();
    await skipped;
    await t.skip(HOUR);
    await thread.shown('may not have got through');
    expect(t.ops.callsTo('migrate')).toHaveLength(1);

    const next = await t.ask('run job');
    const again = t.skip(5 * MINUTE);
    const held = await until(() => t.ops.held[1]);
    await next.click('Approve', 'sre3');
    await until(() => t.jobs() === 1);
    held.finish();
    await again;
    await next.shown('was called.');
  });

  test.each([
    ['is refused', () => Promise.reject(new ChatError('refused', 'They take no messages.'))],
    ['may have arrived', () => Promise.reject(new Error('The connection was lost.'))],
  ])('a message that %s becomes a mention', async (_, fail) => {
    const t = await start({ by: 'leads', escalate: { after: '5m', to: 'leads' } });
    const thread = await t.ask('run job');
    let tries = 0;
    t.fake.before.direct = () => ++tries && fail();
    const skipped = t.skip(5 * MINUTE);
    await t.passUntil(() => /USRE3\S*, this is for you/.test(thread.text()));
    await skipped;
    expect(tries).toBe(1);
  });

  test('a rule stops the page, and a recipe cannot stand in for its tool', async () => {
    const approve = { by: 'leads', escalate: { after: '5m', ...page } };
    const rules = [
      { tool: 'ops__job', approve },
      { tool: 'ops__page', channels: 'slack:GSECRET', deny: 'Not from here.' },
    ];
    const tools = { job: { run: ['true'] }, page: { parameters: [{ key: 'text' }], run: ['false'] } };
    const own = { extensions: [{ type: 'custom', name: 'ops', tools }], steps: stepsOf('job') };
    const t = await start(undefined, { rules }, { own });
    const denied = await t.ask('run job', { channel: 'private' });
    const other = await t.ask('run own');
    await t.skip(5 * MINUTE);
    await denied.shown('was not called. Not from here.');
    await other.shown('was called.');
    expect(t.ops.callsTo('page')).toHaveLength(1);
  });
});

test.each([
  ["data.users | map(attribute='id')", null, 0],
  ["data.users | map(attribute='id')", {}, 0],
  ["data.users | map(attribute='id')", '', 0],
  ["data.users | map(attribute='id')", [], 1],
  ["data.users | default([]) | map(attribute='id')", null, 1],
  ["data.users | rejectattr('end') | map(attribute='id')", [{ id: 'slack:UDEV', end: 1, note: null }], 1],
])('with %s over %j, a deny for the group lets %i calls through', async (members, users, jobs) => {
  const rules = [{ tool: 'ops__job', requesters: 'oncall', deny: 'Not while on call.' }];
  const t = await start(true, { mode: 'auto', groups: { oncall: { ...ONCALL, members } }, rules });
  t.ops.tools.shift.run = () => say({ users });
  const thread = await t.mention('run job');
  await t.passUntil(() => t.jobs() > 0 || thread.text().includes('could not be looked up'));
  expect(t.jobs()).toBe(jobs);
});
