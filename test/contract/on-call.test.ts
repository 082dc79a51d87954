import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { startBot } from '../support/bot.ts';
import { BOTH, SLACK } from '../support/drivers.ts';
import { ROOT, until } from '../support/process.ts';
import { call, prepare, stepsOf } from '../support/scenario.ts';
import { SEATS } from '../support/seats.ts';
import { listen } from '../support/servers/index.ts';

const SCOPE = 'users:read.email';
const RECIPES = { job: { steps: stepsOf('job') } };
/** `ops__echo` returns its arguments. */
const naming = (...users) => ({ tool: 'ops__echo', args: { users }, members: 'data.users' });

const directsTo = ({ fake, chat }, user) =>
  fake.dmWith
    ? fake.replies(fake.dmWith(chat.ids[user]))
    : fake.messages.filter(({ channel }) => channel === `D${user.toUpperCase()}`);

/** `GET /oncalls` of PagerDuty's REST API and `POST /v2/enqueue` of its Events API, as their OpenAPI descriptions have them. */
async function startPagerDuty() {
  const pager = { onCall: 'sre1@example.com', events: [], url: '' };
  const { url } = await listen(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://localhost');
    const answer = (status, body) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.method === 'POST' && pathname === '/v2/enqueue') {
      pager.events.push(await json(request));
      return answer(202, { status: 'success', message: 'Event processed', dedup_key: 'a1' });
    }
    if (pathname !== '/oncalls' || request.headers.accept !== 'application/vnd.pagerduty+json;version=2')
      return answer(404, {});
    if (request.headers.authorization !== 'Token token=rest-key-0123') return answer(401, { error: { code: 2006 } });
    const isWhole = searchParams.getAll('include[]').includes('users');
    const user = { id: 'PUSER01', ...(isWhole ? { type: 'user', email: pager.onCall } : { type: 'user_reference' }) };
    const schedule = { id: 'PI7DH85', type: 'schedule_reference' };
    // One entry for each escalation policy that uses the schedule.
    const oncalls = ['PPOLICY1', 'PPOLICY2']
      .map((id) => ({
        user,
        schedule,
        escalation_policy: { id, type: 'escalation_policy_reference' },
        escalation_level: 1,
      }))
      .filter(() => searchParams.getAll('schedule_ids[]').includes(schedule.id));
    answer(200, { oncalls, limit: Number(searchParams.get('limit') ?? 25), offset: 0, more: false, total: null });
  });
  return Object.assign(pager, { url });
}

/** The manual's set-up, with its hosts on loopback and its minutes as seconds. */
function fromTheManual({ url }) {
  const [, text] = readFileSync(join(ROOT, 'docs/on-call.md'), 'utf8').match(/```yaml\n(.*?)```/s);
  const local = text.replace(/https:\/\/\w+\.pagerduty\.com/g, url).replace(/after: 1?5m/g, 'after: 1s');
  return {
    config: parse(local.replace('S0456', 'SSRE').replace('U0123', 'UOPS')),
    env: { PAGERDUTY_TOKEN: 'rest-key-0123', PAGERDUTY_ROUTING_KEY: 'routing-key-0123' },
    recipes: { ship: { steps: [{ tool: 'ops__deploy', args: { service: 'api' } }] } },
  };
}

test("the manual's PagerDuty set-up finds the on-call by address, escalates and pages", async () => {
  const pager = await startPagerDuty();
  const t = await startBot(SLACK, fromTheManual(pager));
  expect(JSON.parse((await t.cli('manifest')).stdout).oauth_config.scopes.bot).toContain(SCOPE);
  const { stdout } = await t.cli('doctor');
  expect(stdout).toContain(`the app lacks ${SCOPE}`);
  expect(stdout).toMatch(/ok +group oncall: pager__oncall names sre1@example.com\n/);
  expect(stdout).toMatch(/ok +rules/);

  t.fake.scopes.push(SCOPE);
  const thread = await t.run('ship');
  await thread.shown(/Waiting for \S*USRE1/);
  await thread.shown('was called.');
  expect(pager.events).toEqual([
    {
      routing_key: 'routing-key-0123',
      event_action: 'trigger',
      payload: { summary: expect.stringMatching(/^ops__deploy waits: http/), source: 'skein', severity: 'critical' },
    },
  ]);
  await until(() => ['ops', 'sre1', 'sre2', 'sre3'].map((user) => directsTo(t, user).length).join() === '1,2,1,1');

  pager.onCall = 'sre2@example.com';
  await thread.click('Approve', 'sre1');
  await t.toldPrivately('sre1', 'Only oncall can approve');
  await thread.click('Approve', 'sre2');
  await thread.shown('Finished');
  expect(t.ops.callsTo('deploy')).toHaveLength(1);
});

test.each([
  [SLACK, `lacks the scope ${SCOPE}`],
  ['Discord', 'Add it under "aliases"'],
])('on %s, an address that cannot be placed is a failed look-up', async (platform, why) => {
  const config = { groups: { oncall: naming('sre1@example.com') }, default_approve: { by: 'oncall' } };
  const t = await startBot(platform, { recipes: RECIPES, config });
  await (await t.run('job')).click('Approve', 'sre1');
  await t.toldPrivately('sre1', why);
  expect(t.ops.callsTo('job')).toEqual([]);
});

test('on Slack, an address that is not confirmed gives no vote', async () => {
  const config = { groups: { oncall: naming('sre1@example.com') }, default_approve: { by: 'oncall' } };
  const t = await startBot(SLACK, { recipes: RECIPES, config });
  t.fake.scopes.push(SCOPE);
  t.fake.users.get('USRE1').is_email_confirmed = false;
  await (await t.run('job')).click('Approve', 'sre1');
  await t.toldPrivately('sre1', 'no confirmed address');
  expect(t.ops.callsTo('job')).toEqual([]);
});

describe.each(BOTH)('%s', (platform) => {
  test('an alias is mentioned, is sent a link and votes, and only a role is mentioned instead', async () => {
    const config = ({ chat }) => ({
      aliases: { kim: `${chat.platform}:${chat.ids.ops}` },
      groups: { oncall: naming('kim'), sre: [chat.sreGroup] },
      default_approve: {
        by: 'oncall',
        escalate: [{ after: '1s', to: ['oncall', 'sre'], tool: 'ops__status', args: { link: '{{ link }}' } }],
      },
    });
    const t = await startBot(platform, { recipes: RECIPES, config });
    const thread = await t.run('job');
    expect((await thread.card('Approve')).shown).toContain(t.chat.ids.ops);
    const line = await thread.shown('It is escalated to oncall and sre.');
    const direct = await until(() => directsTo(t, 'ops')[0]);
    expect(JSON.stringify(direct)).toContain(thread.id.replace('.', ''));
    expect((await until(() => t.ops.callsTo('status')[0])).link).toContain(thread.id.replace('.', ''));
    if (platform === SLACK) await until(() => directsTo(t, 'sre3')[0]);
    expect(line.shown.includes(t.chat.sreGroup.split(':').at(-1))).toBe(platform !== SLACK);
    await thread.click('Approve', 'ops');
    await thread.shown('Finished');
  });
});

describe.each(Object.keys(SEATS))('%s', (name) => {
  test('a card that waits is escalated', async () => {
    const escalate = [{ after: '1s', to: 'oncall', tool: 'ops__job', args: { text: '{{ tool }}' } }];
    const me = await SEATS[name]({ config: { groups: { oncall: naming() }, default_approve: { escalate } } });
    me.model.script(call('ops__deploy', { service: 'api' }), 'Deployed.');
    await me.say('deploy');
    await me.sees('has waited 1s for approval');
    await me.sees('was called.');
    await me.press('Approve');
    await me.sees('Deployed.');
    expect(me.ops.callsTo('job')).toEqual([{ text: 'ops__deploy' }]);
  });
});

describe('the commands', () => {
  const escalate = [{ after: '5m', to: 'oncall', tool: 'ops__migrate' }];
  const config = {
    groups: { oncall: { ...naming('slack:USRE1'), also: 'slack:UOPS' } },
    rules: [
      { tool: 'ops__job', requesters: 'oncall', deny: 'Not on your shift.' },
      { tool: 'ops__job', approve: { by: 'oncall', count: 2, escalate } },
    ],
  };

  test('list, explain and test know the group, and call no tool', async () => {
    const t = await prepare({ config, recipes: RECIPES });
    const list = await t.cli('policy', 'list', '--strict');
    expect(list.code).toBe(0);
    expect(list.stdout).toContain('ask 2 of oncall, after 5m telling oncall, after 5m calling ops__migrate');
    expect(list.stdout).toContain('oncall: data.users, of ops__echo {"users":["slack:USRE1"]}, and always slack:UOPS');
    const explain = async (user) => (await t.cli('policy', 'explain', 'ops__job', '--user', user)).stdout;
    expect(await explain('slack:UDEV')).toMatch(/If the user is in oncall: deny.*If the user is not in oncall: ask/s);
    expect(await explain('slack:UOPS')).toContain('Decision: deny');
    t.write(
      'job.test.yaml',
      JSON.stringify([
        { name: 'on call', call: { tool: 'ops__job', groups: ['oncall'] }, expect: { decision: 'deny' } },
        { name: 'off call', recipe: 'job', user: 'slack:USRE1', expect: { ending: 'finished' } },
      ]),
    );
    expect(await t.cli('test', 'job.test.yaml')).toMatchObject({ code: 0, stderr: '' });
    expect(t.ops.calls).toEqual([]);
    expect(JSON.parse((await t.cli('manifest')).stdout).oauth_config.scopes.bot).not.toContain(SCOPE);
  });

  test("the terminal's user can be on call", async () => {
    const t = await prepare({ config, recipes: RECIPES });
    await t.cli('run', 'job');
    const { requester } = (await t.events()).find(({ type }) => type === 'run_started');
    t.configure({ groups: { oncall: naming(requester.id) } });
    const { stdout, stderr } = await t.cli('run', 'job', '--yes');
    expect(stdout + stderr).toContain('Not on your shift.');
  });

  const approve = (more) => ({ rules: [{ tool: 'ops__job', approve: { by: 'oncall', ...more } }] });
  test.each([
    [{ groups: { oncall: { tool: 'ops__echo' } } }, 'groups.oncall.members: is missing'],
    [{ groups: { oncall: { ...naming(), also: ['kim'] } } }, 'groups.oncall.also[0]: must be an id'],
    [{ groups: { oncall: { ...naming(), member: 'x' } } }, 'Did you mean "members"'],
    [{ groups: { oncall: [42] } }, 'groups.oncall[0]: must be an id'],
    [{ groups: { oncall: { ...naming(), members: 'users' } } }, 'groups.oncall.members: "users" is not defined'],
    [{ groups: { oncall: { ...naming(), tool: 'ops__job' } } }, 'not marked read-only, so this look-up always fails'],
    [{ groups: { oncall: naming('kim') } }, 'group oncall: "kim" is not known'],
    [approve({ escalate: { after: '5m' } }), 'needs "to", "tool" or both'],
    [approve({ escalate: { after: '5m', to: 'oncal' } }), 'there is no group "oncal"'],
    [approve({ escalate: { after: '5m', tool: 'ops__migrate', args: { a: '{{ url }}' } } }), '"url" is not defined'],
    [approve({ escalate: { after: '5m', tool: 'ops__job' } }), 'is never called: rules[0]'],
    [approve({ escalate: { after: '5m', tool: 'ops__pgae' } }), 'matches no known tool'],
    [approve({ expires: '5m', escalate }), 'never comes: the card has expired by then'],
  ])('doctor reports %j', async (wrong, problem) => {
    const t = await prepare({ config: { ...config, ...wrong } });
    expect((await t.cli('doctor')).stdout).toContain(problem);
  });
});
