import { createHmac } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH, SLACK } from '../support/drivers.ts';
import { until } from '../support/process.ts';
import { sent } from '../support/scenario.ts';

const TOKEN = 'a-long-hook-token';
const recipes = {
  look: {
    prompt: 'Look at {{ alert }}',
    parameters: [{ key: 'alert', input_type: 'string', requirement: 'required', description: 'x' }],
  },
};

async function withHook(platform, hook) {
  const config = ({ chat }) => ({
    webhooks: { alerts: { recipe: 'look', channel: `${chat.platform}:${chat.channels.general}`, ...hook } },
  });
  const t = await startBot(platform, { recipes, config, env: { HOOK: TOKEN } });
  async function post(body, headers = { authorization: `Bearer ${TOKEN}` }) {
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    const response = await fetch(`${t.bot.url}/hooks/alerts`, { method: 'POST', headers, body: text });
    return { code: response.status, ...(await response.json()) };
  }
  return { t, post };
}

describe.each(BOTH)('%s', (platform) => {
  test('forty posts of one outage are one thread, one run and one update, and the next outage is another', async () => {
    const { t, post } = await withHook(platform, {
      token_env: 'HOOK',
      thread_by: '{{ body.groupKey }}',
      close_when: "body.status == 'resolved'",
    });
    const firing = (count) => ({ groupKey: 'db', status: 'firing', count, summary: '{{ 7*7 }} <!channel> @everyone' });
    const thread = await t.opened(() => Promise.all(Array.from({ length: 40 }, (_, count) => post(firing(count)))));
    await thread.shown('Finished: look');
    const update = await thread.shown('39 updates');
    expect([await post(firing(99)), await post(firing(99)), await post(firing(3))].map(({ status }) => status)).toEqual(
      ['updated', 'repeated', 'updated'],
    );
    await t.restart();
    await post({ groupKey: 'db', status: 'resolved' });
    expect(await thread.shown(/Closed after 42 updates.*resolved/)).toBe(update);
    expect(t.model.requests.map(sent)).toEqual([expect.stringContaining('{{ 7*7 }}')]);
    expect(t.fake.pings).toEqual([]);

    expect(await post({ groupKey: 'db', status: 'resolved' })).toMatchObject({ status: 'ignored' });
    await (await t.opened(() => post(firing(0)))).shown('Finished: look');
  });
});

test('an idle time ends the gathering too', async () => {
  const { t, post } = await withHook(SLACK, { token_env: 'HOOK', thread_by: '{{ body.key }}', idle: '0.01s' });
  await (await t.opened(() => post({ key: 1 }))).shown('Finished');
  expect(await post({ key: 1 })).toMatchObject({ status: 'started' });
});

test('a signed post is checked, templated, and not run twice', async () => {
  const { t, post } = await withHook(SLACK, {
    hmac_env: 'HOOK',
    parameters: { alert: '{{ body.repo.name }}' },
    owner: 'slack:UOPS',
  });
  const signed = (text, id) =>
    post(text, {
      'x-hub-signature-256': `sha256=${createHmac('sha256', TOKEN).update(text).digest('hex')}`,
      'x-github-delivery': id,
    });
  const body = '{"repo": {"name": "café"}}';
  expect((await post(body)).code).toBe(401);
  expect(
    [await signed(body, 'a'), await signed(body, 'a'), await signed(body, 'b')].map(({ status }) => status),
  ).toEqual(['started', 'repeated', 'started']);
  await until(() => t.model.requests.length === 2);
  expect(sent(t.model.requests[0])).toContain('Look at café');

  const failed = await t.opened(async () =>
    expect(await signed('{}', 'c')).toMatchObject({ code: 422, error: expect.stringContaining('body.repo') }),
  );
  await failed.shown('<@UOPS>');
});

test('bad posts are refused, and start nothing', async () => {
  const { t, post } = await withHook(SLACK, { token_env: 'HOOK', max_bytes: 1000, per_minute: 2 });
  const answers = [
    await post({}, { authorization: 'Bearer wrong' }),
    await post('x'.repeat(2000)),
    await post('{"cut'),
    await post(`${'['.repeat(99)}${']'.repeat(99)}`),
    await post({}),
  ];
  expect(answers.map(({ code }) => code)).toEqual([401, 413, 400, 400, 429]);
  expect(t.chat.roots()).toEqual([]);
});

test('pings and posts that fail `if` are ignored, and a close_when that cannot be read is told to the owner', async () => {
  const hook = {
    token_env: 'HOOK',
    owner: 'slack:UOPS',
    if: "event != 'star'",
    thread_by: '{{ body.key }}',
    close_when: "body.env.name == 'x'",
  };
  const { t, post } = await withHook(SLACK, hook);
  const event = (name) => post({}, { authorization: `Bearer ${TOKEN}`, 'x-github-event': name });
  expect([await event('ping'), await event('star')]).toMatchObject([{ status: 'ignored' }, { status: 'ignored' }]);
  const thread = await t.opened(() => post({ key: 1, env: { name: 'y' } }));
  expect(await post({ key: 1 })).toMatchObject({ code: 422, error: expect.stringContaining('close_when') });
  await thread.shown(/1 update.*close_when/s);
  await thread.shown('<@UOPS>');
});
