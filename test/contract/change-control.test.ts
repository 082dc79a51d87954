import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH, SLACK } from '../support/drivers.ts';
import { jsonLines, until } from '../support/process.ts';
import { call, toolResults } from '../support/scenario.ts';
import { ENCRYPTION_KEY, enterCode, linkFor, serveOAuth, signIn } from '../support/servers/oauth.ts';

const production = (approve) => ({
  rules: [{ tool: 'ops__deploy', when: { environment: 'production' }, approve: { by: 'sre', ...approve } }],
});
const DEPLOY = { service: 'api', environment: 'production', canary: 50 };

async function waiting(platform, config, options = {}) {
  const t = await startBot(platform, { config });
  t.model.script(call('ops__deploy', DEPLOY), 'over');
  const thread = await t.mention('deploy', options);
  return { t, thread, card: await thread.card('Approve') };
}

describe.each(BOTH)('%s', (platform) => {
  test('the walk-through: two of sre, a restart, an edit, and the audit', async () => {
    const parameters = ['service', 'environment'].map((key) => ({
      key,
      input_type: 'string',
      requirement: 'required',
      description: key,
    }));
    const t = await startBot(platform, {
      config: { commands: { deploy: 'ship' }, ...production({ count: 2, requester: false, expires: '1h' }) },
      recipes: {
        ship: {
          parameters,
          prompt: 'Deploy {{ service }} to {{ environment }}.',
          steps: [{ id: 'health', tool: 'ops__status' }],
        },
      },
    });
    t.chat.setSre(['dev', 'sre1', 'sre2', 'sre3']);
    t.model.script(call('ops__deploy', DEPLOY), 'It is out.');
    const typed =
      platform === 'Discord' ? { options: { service: 'api', environment: 'production' } } : { text: 'api production' };
    const thread = await t.run('', { command: '/deploy', ...typed });
    const card = await thread.card('Approve');
    expect(t.ops.calls.map(({ name }) => name)).toEqual(['status']);
    expect(card.shown).toMatch(
      /canary: 50.*when environment is production.*0 of 2 from sre, not the requester.*Expires /s,
    );
    expect(card.buttons).not.toContain('Allow for this thread');

    await thread.click('Approve', 'dev');
    await t.toldPrivately('dev', 'someone else must approve');
    await thread.click('Approve', 'ops');
    await t.toldPrivately('ops', 'Only sre');
    await thread.click('Approve', 'sre1');
    await thread.click('Approve', 'sre1');
    await t.toldPrivately('sre1', 'counts once');
    await thread.shown('1 of 2');
    await t.restart();
    expect(card.shown).toContain('1 of 2');

    await thread.click('Edit', 'sre2');
    expect(Object.values(await t.fill({ canary: '500' }, 'sre2')).join()).toContain('at most 100');
    await t.fill({ canary: '10' }, 'sre2');
    expect(await thread.shown(/canary: 10.*canary: 50 → 10.*0 of 2/s)).toBe(card);
    await thread.click('Approve', 'sre2');
    await t.toldPrivately('sre2', 'edited it');
    await thread.click('Approve', 'sre1');
    await thread.shown('1 of 2');
    await thread.click('Approve', 'sre3');
    await thread.shown('It is out.');
    expect(t.ops.callsTo('deploy')).toEqual([{ ...DEPLOY, canary: 10 }]);
    expect(toolResults(t.model.requests[1])[0]).toMatch(/edited this call's arguments.*"canary":10/);

    const audit = jsonLines((await t.cli('audit', '--json', '--tool', 'ops__deploy')).stdout);
    const names = Object.fromEntries(Object.keys(t.chat.ids).map((name) => [t.principal(name), name]));
    expect(
      audit.map(({ event, actor, args }) => [event, names[actor], args?.canary].filter(Boolean).join(' ')),
    ).toEqual([
      ...['approval_requested 50', 'vote_refused dev', 'vote_refused ops', 'vote_cast sre1 50', 'vote_refused sre1'],
      ...[
        'call_edited sre2 10',
        'approval_requested 10',
        'vote_refused sre2',
        'vote_cast sre1 10',
        'vote_cast sre3 10',
      ],
      ...['call_permitted 10', 'call_started 10', 'call_finished'],
    ]);
    expect(audit.at(-1)).toMatchObject({
      outcome: 'ok',
      requester: t.principal('dev'),
      recipe: 'ship',
      recipeHash: expect.any(String),
    });
  });

  test('a vote is counted again at quorum, against the group as it is then', async () => {
    const { t, thread } = await waiting(platform, production({ count: 2 }));
    await thread.click('Approve', 'sre1');
    await thread.shown('1 of 2');
    t.chat.setSre(['sre2', 'sre3']);
    await thread.click('Approve', 'sre2');
    await t.toldPrivately('sre1', 'no longer counts');
    expect(t.ops.calls).toEqual([]);
    await thread.click('Approve', 'sre3');
    await thread.shown('over');
    expect(t.ops.calls).toHaveLength(1);
  });

  test('a card from a private channel has a live copy in the approvals channel', async () => {
    const config = ({ chat }) => ({ ...production(), approvals_channel: `${chat.platform}:${chat.channels.general}` });
    const { t, thread } = await waiting(platform, config, { channel: 'private' });
    const { root: copy } = await until(() => t.chat.roots()[0]);
    expect(copy.channel).toBe(t.chat.channels.general);
    await t.fake.click(copy, 'Approve', { user: t.chat.ids.ops });
    await t.toldPrivately('ops', 'Only sre');
    await t.slash('approvals', { user: 'sre1' });
    await t.toldPrivately('sre1', /1 approval for you.*ops__deploy.*http/s);
    await t.fake.click(copy, 'Approve', { user: t.chat.ids.sre1 });
    await thread.shown('over');
    await until(() => copy.shown.startsWith('Done') && copy.buttons.length === 0);
  });
});

test('a failed look-up refuses the click', async () => {
  const { t, thread } = await waiting(SLACK, production());
  t.fake.fail('usergroups.users.list', { status: 500 });
  await thread.click('Approve', 'sre1');
  await t.toldPrivately('sre1', 'could not look up');
  expect(t.ops.calls).toEqual([]);
});

test('what has no simple fields is edited as JSON, a masked secret survives it, and what is too long is not cut', async () => {
  const t = await startBot(SLACK);
  const token = `ghp_${'a'.repeat(36)}`;
  t.model.script(
    call('ops__job', { inputs: { ref: 'main', token } }),
    call('ops__job', { manifest: 'x'.repeat(4000) }),
  );
  const thread = await t.mention('go');
  await thread.click('Edit');
  expect(Object.values(await t.fill({ json: '{"inputs": ' })).join()).toContain('not JSON');
  await t.fill({ json: '{"inputs": {"ref": "v2", "token": "[secret]"}}' });
  await thread.shown('inputs.ref: "main" → "v2"');
  await thread.click('Approve');
  await thread.shown('cut short');
  expect(t.ops.callsTo('job')).toEqual([{ inputs: { ref: 'v2', token } }]);
  await thread.click('Edit');
  await t.fill({});
  await t.caughtUp(thread);
  await thread.click('Approve');
  await until(() => t.ops.callsTo('job')[1]?.manifest.length === 4000);
  expect(JSON.stringify(t.fake.calls) + (await t.cli('audit', '--json')).stdout).not.toContain(token);
});

test('each person signs in for themselves, by a private link, and the request goes on by itself', async () => {
  const server = await serveOAuth();
  const env = { SKEIN_ENCRYPTION_KEY: ENCRYPTION_KEY, SKEIN_PUBLIC_URL: 'http://127.0.0.1:1' };
  const t = await startBot(SLACK, {
    env,
    config: { extensions: { crm: { ...server.extension, name: 'crm', oauth: 'per_person' } } },
  });
  t.options.env.PORT = new URL(t.bot.url).port;
  t.options.env.SKEIN_PUBLIC_URL = t.bot.url;
  await t.restart();
  t.model.respond((request) =>
    request.messages.at(-1).role === 'tool' ? `You are ${toolResults(request).at(-1)}.` : call('crm__whoami'),
  );

  const thread = await t.mention('who am I?');
  const link = await linkFor(t);
  await t.restart();
  await enterCode(t, thread, (await signIn(link, 'account-one')).code);
  await thread.shown('You are account-one.');
  await thread.mention('and I?', { user: 'ops' });
  await enterCode(t, thread, (await signIn(await linkFor(t, 'ops'), 'account-two')).code, 'ops');
  await thread.shown('You are account-two.');
  expect(thread.texts().join()).not.toContain('/oauth/');

  await thread.mention('disconnect');
  await thread.shown('is forgotten');
  t.model.script('Without it, then.');
  await thread.mention('again');
  await thread.click('Go on without it');
  await thread.shown('Without it, then.');
});

test("a shared account comes only from someone who may use it, resumes every waiting run, and is the operator's to end", async () => {
  const server = await serveOAuth();
  const env = { SKEIN_ENCRYPTION_KEY: ENCRYPTION_KEY };
  const crm = { ...server.extension, name: 'crm', oauth: 'shared', access: { allow: 'sre' } };
  const t = await startBot(SLACK, { env, config: { extensions: { crm } } });
  Object.assign(t.options.env, { PORT: new URL(t.bot.url).port, SKEIN_PUBLIC_URL: t.bot.url });
  await t.restart();
  await (await t.mention('what is 2+2?')).shown(/^ok/);

  const users = ['sre1', 'sre2'];
  const threads = await Promise.all(users.map((user) => t.mention('hello', { user })));
  const links = await Promise.all(
    users.map(async (user) => (await t.toldPrivately(user, 'Sign in')).shown.match(/http\S+/)[0]),
  );
  await enterCode(t, threads[0], (await signIn(links[0], 'the-team')).code, 'sre1');
  await Promise.all(threads.map((thread) => thread.shown(/^ok/)));
  await signIn(links[1], 'latecomer').catch(() => {});
  t.model.script(call('crm__whoami'), 'known');
  await threads[0].say('who are we?', { user: 'sre1' });
  await threads[0].shown('known');
  expect(toolResults(t.model.requests.at(-1))).toEqual(['the-team']);
  const audit = jsonLines((await t.cli('audit', '--json')).stdout);
  expect(audit.filter(({ event }) => event === 'account_connected')).toMatchObject([{ actor: 'slack:USRE1' }]);
  expect((await t.cli('disconnect', 'crm')).stdout).toContain('is forgotten');
});
