import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { webhookRoutes } from '../../src/triggers/webhooks.ts';
import { HOUR, SECOND } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { parameter, sent } from '../support/scenario.ts';
import { listen } from '../support/servers/index.ts';

const TOKEN = 'a-long-hook-token';
const recipes = { look: { prompt: 'Look at {{ alert }}', parameters: [parameter('alert')] } };

async function withHook(hook) {
  const config = { webhooks: { alerts: { recipe: 'look', channel: 'slack:CGENERAL', ...hook } } };
  const t = await startCore({ recipes, config, env: { HOOK: TOKEN } });
  async function post(body, headers = { authorization: `Bearer ${TOKEN}` }) {
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    const response = await fetch(`${await t.url()}/hooks/alerts`, { method: 'POST', headers, body: text });
    await t.sweep();
    return { code: response.status, ...(await response.json()) };
  }
  return { t, post };
}

test('an idle time ends the gathering of posts into one thread', async () => {
  const { t, post } = await withHook({ token_env: 'HOOK', thread_by: '{{ body.key }}', idle: '1h' });
  await (await t.opened(() => post({ key: 1 }))).shown('Finished');
  expect(await post({ key: 1, count: 2 })).toMatchObject({ status: 'updated' });
  await t.skip(HOUR + SECOND);
  expect(await post({ key: 1 })).toMatchObject({ status: 'started' });
});

test('a signed post is checked, templated, and not run twice', async () => {
  const { t, post } = await withHook({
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
  await failed.shown('slack:UOPS');
});

test('bad posts are refused, and start nothing', async () => {
  const { t, post } = await withHook({ token_env: 'HOOK', max_bytes: 1000 });
  const answers = [
    await post({}, { authorization: 'Bearer wrong' }),
    await post('x'.repeat(2000)),
    await post('{"cut'),
    await post(`${'['.repeat(99)}${']'.repeat(99)}`),
  ];
  expect(answers.map(({ code }) => code)).toEqual([401, 413, 400, 400]);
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
  const { t, post } = await withHook(hook);
  const event = (name) => post({}, { authorization: `Bearer ${TOKEN}`, 'x-github-event': name });
  expect([await event('ping'), await event('star')]).toMatchObject([{ status: 'ignored' }, { status: 'ignored' }]);
  const thread = await t.opened(() => post({ key: 1, env: { name: 'y' } }));
  expect(await post({ key: 1 })).toMatchObject({ code: 422, error: expect.stringContaining('close_when') });
  await thread.shown(/1 update.*close_when/s);
  await thread.shown('slack:UOPS');
});

test("PagerDuty's signatures and Grafana's Basic auth are accepted", async () => {
  const sign = (secret) => `v1=${createHmac('sha256', secret).update('{}').digest('hex')}`;
  const signed = await withHook({ hmac_env: 'HOOK', hmac_header: 'X-PagerDuty-Signature', if: 'false' });
  const signatures = [sign(TOKEN), `${sign('old')}, ${sign(TOKEN)}`, `${sign('old')},v1=`];
  const codes = [];
  for (const signature of signatures) codes.push((await signed.post({}, { 'x-pagerduty-signature': signature })).code);

  const { post } = await withHook({ token_env: 'HOOK', if: 'false' });
  for (const pair of [`grafana:${TOKEN}`, `${TOKEN}:wrong`])
    codes.push((await post({}, { authorization: `Basic ${btoa(pair)}` })).code);
  expect(codes).toEqual([202, 202, 401, 202, 401]);
});

test('a post that starts a run waits for no sweep', async () => {
  const { t } = await withHook({ token_env: 'HOOK', parameters: { alert: '{{ body.name }}' } });
  const { url } = await listen(webhookRoutes(t.app)[0][1]);
  await t.idle();
  await fetch(url, { method: 'POST', headers: { authorization: `Bearer ${TOKEN}` }, body: '{"name":"disk"}' });
  expect(sent(await until(() => t.model.requests[0]))).toContain('Look at disk');
});
