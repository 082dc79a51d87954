// What a sender is told is what happens to its post.
import { expect, test } from 'vitest';
import { pruneExpired } from '../../src/store/retention.ts';
import { validateWebhook } from '../../src/triggers/webhooks.ts';
import { HOUR, SECOND } from '../support/clock.ts';
import { BEARER, startHook, TOKEN } from './hook.ts';

const THREADED = { ...TOKEN, thread_by: '{{ body.key }}', close_when: "body.status == 'resolved'" };
const alert = (key, status, count = 1) =>
  JSON.stringify({ key, groupKey: key, status, alerts: Array(count).fill({ status, labels: { alertname: 'Disk' } }) });
const firstMessages = (t) => t.chat.roots().map(({ root }) => root.shown);

test.each([
  [{ pattern: '[a-z]+' }, '{"alert": "a b"}', /alert: .*\[a-z\]\+/],
  [{ input_type: 'number' }, '{"alert": "many"}', /alert: .*number/],
  [{ input_type: 'select', options: ['a'] }, '{"alert": "b"}', /alert: /],
  [{}, '{"alert": " "}', /alert: is missing/],
])('a value that does not fit %j gets 422, and the thread says why', async (parameter, body, reason) => {
  const { t, post, prompts } = await startHook(TOKEN, { alert: parameter });
  const thread = await t.opened(async () =>
    expect(await post(body)).toMatchObject({ code: 422, error: expect.stringMatching(reason) }),
  );
  await thread.shown(reason);
  expect(prompts()).toEqual([]);
});

test('a post that failed holds neither its thread nor its delivery id', async () => {
  const { t, send, post, prompts } = await startHook(
    { ...THREADED, close_when: undefined },
    { alert: { pattern: '[a-z]+' } },
  );
  const headers = { ...BEARER, 'x-github-delivery': 'one' };
  expect(await send('{"key": 1, "alert": "1"}', headers)).toMatchObject({ code: 422 });
  expect(await send('{"key": 1, "alert": "2"}')).toMatchObject({ code: 422 });
  expect(await post('{"key": 1, "alert": "good"}', headers)).toMatchObject({ status: 'started' });
  expect(prompts()).toEqual([expect.stringContaining('Look at good')]);
  expect(t.chat.roots()).toHaveLength(2);
});

test('in a storm, each open thread gets its last post, and a new one is refused so that it is sent again', async () => {
  const { t, send, post } = await startHook({ ...THREADED, per_minute: 2 });
  await Promise.all(Array.from({ length: 20 }, (_, index) => send(alert('a', 'firing', index + 1))));
  expect(await post(alert('b', 'firing'))).toMatchObject({ status: 'started' });
  expect(await post(alert('c', 'firing'))).toMatchObject({ code: 503, headers: { 'retry-after': '60' } });
  expect(await post(alert('a', 'resolved'))).toMatchObject({ status: 'updated' });
  expect(await post(alert('b', 'firing', 9))).toMatchObject({ status: 'updated' });
  await t.skip(61 * SECOND);
  expect(await post(alert('c', 'firing'))).toMatchObject({ status: 'started' });
  const titles = firstMessages(t).map((text) => text.split('\n')[0]);
  expect(titles.sort()).toEqual(['Disk: 1 firing', 'Disk: 1 resolved', 'Disk: 9 firing']);
});

test.each([
  [{}, /^Disk: 1 resolved\n.*ran look.*\nClosed /],
  [{ close_when: undefined }, /^Disk: 1 resolved\n[^\n]*$/],
  [{ update: 'now {{ body.status }}' }, /^Disk: 1 resolved\n/],
  [{ title: '{{ body.key }} is {{ body.status }}' }, /^a is resolved\nDisk: 1 resolved\n/],
])('with %o the first message says resolved, after a restart and a long silence', async (hook, wanted) => {
  const { t, post } = await startHook({ ...THREADED, ...hook });
  await post(alert('a', 'firing'));
  await t.restart();
  await t.skip('close_when' in hook ? HOUR : 12 * HOUR);
  await pruneExpired(t.app.database, t.clock.now());
  await post(alert('a', 'resolved'));
  expect(firstMessages(t)).toEqual([expect.stringMatching(wanted)]);
});

test('with no thread_by, each post is a run, and each thread of an alert says when it has resolved', async () => {
  const { t, post } = await startHook({ ...TOKEN, per_minute: 3 });
  for (const body of [alert('a', 'firing'), alert('a', 'firing', 2), alert('b', 'firing', 3)]) await post(body);
  expect(await post(alert('a', 'resolved', 2))).toMatchObject({ code: 503 });
  await t.skip(61 * SECOND);
  expect(await post(alert('a', 'resolved', 2))).toMatchObject({ status: 'started' });
  expect(await post(alert('a', 'firing'))).toMatchObject({ status: 'started' });
  const counts = firstMessages(t).map((text) => /\d \w+/.exec(text)[0]);
  expect(counts).toEqual(['2 resolved', '2 resolved', '3 firing', '2 resolved', '1 firing']);
});

test("a thread's name, which stays, does not say firing", async () => {
  const { t, post } = await startHook(THREADED);
  await post(alert('a', 'firing'));
  expect(t.fake.drawn).toContain('Disk');
});

test('a secret of white space alone is not set', () => {
  const config = { env: { HOOK: '\n' }, at: (_path, text) => text };
  expect(() => validateWebhook(config, 'in', { ...TOKEN, parameters: {} })).toThrow('HOOK is not set');
});
