// The shapes of request that receivers of webhooks are reported to get.
import { deflateSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { BEARER, hmac, SECRET, SIGNED, startHook, TOKEN } from './hook.ts';

const typed = (type) => ({ 'content-type': type });
const FORM = typed('application/x-www-form-urlencoded; charset=utf-8');
const BODY = '{"a":"x=é"}';

function multipart(fields) {
  const data = new FormData();
  for (const [name, value] of Object.entries(fields)) data.append(name, value);
  return data;
}

test.each([
  ['JSON with a charset', BODY, typed('application/json; charset=utf-8'), BODY],
  ['JSON of a type of its own', BODY, typed('application/cloudevents+json'), BODY],
  ['JSON with no type', Buffer.from(BODY), {}, BODY],
  ['JSON that curl calls a form', BODY, FORM, BODY],
  ['a list', '[{"a":1}]', {}, '[{"a":1}]'],
  ['no body', undefined, {}, '{}'],
  ['a form', 'a=x+%C3%A9&b=1&b=2&payload=text', FORM, '{"a":"x é","b":["1","2"],"payload":"text"}'],
  ['a form with a payload', `payload=${encodeURIComponent(BODY)}`, FORM, BODY],
  ['a payload beside a picture', multipart({ payload: BODY, thumb: new Blob([new Uint8Array([255])]) }), {}, BODY],
  ['a payload as a file', multipart({ payload: new Blob([BODY]) }), {}, BODY],
  ['a multipart form', multipart({ a: 'x=é' }), {}, BODY],
  ['gzip', gzipSync(BODY), { 'content-encoding': 'gzip' }, BODY],
  ['deflate', deflateSync(BODY), { 'content-encoding': 'deflate' }, BODY],
])('%s is read', async (_name, body, headers, wanted) => {
  const { t, post } = await startHook({ ...TOKEN, parameters: { alert: '{{ body | tojson }}' } });
  expect(await post(body, { ...BEARER, ...headers })).toMatchObject({ status: 'started' });
  const { recipe } = (await t.events()).find(({ type }) => type === 'recipe_requested');
  expect(JSON.parse(recipe.values.alert)).toEqual(JSON.parse(wanted));
});

test.each([
  ['a payload that is cut', 'payload=%7B%22a', FORM, 400, 'not JSON'],
  ['JSON that is cut, and called a form', '{"a=', FORM, 400, 'not JSON'],
  ['text', 'hello', FORM, 400, 'not JSON or a form'],
  ['a broken form', 'a=b', typed('multipart/form-data; boundary=x'), 400, 'form cannot be read'],
  ['a deep payload', `payload=${'['.repeat(99)}${']'.repeat(99)}`, FORM, 400, 'levels deep'],
  ['false gzip', BODY, { 'content-encoding': 'gzip' }, 400, 'not gzip'],
  ['gzip that grows', gzipSync(' '.repeat(2_000_000)), { 'content-encoding': 'gzip' }, 413, 'max_bytes'],
])('%s is refused', async (_name, body, headers, code, error) => {
  const { t, post } = await startHook(TOKEN);
  expect(await post(body, { ...BEARER, ...headers })).toMatchObject({ code, error: expect.stringContaining(error) });
  expect(t.chat.roots()).toEqual([]);
});

test('HEAD finds the address, and starts nothing', async () => {
  const { t, url } = await startHook(TOKEN);
  expect((await fetch(url, { method: 'HEAD' })).status).toBe(200);
  await t.sweep();
  expect(t.chat.roots()).toEqual([]);
});

test('the address may end in a slash', async () => {
  const { post } = await startHook(TOKEN);
  expect(await post(BODY, BEARER, '/')).toMatchObject({ status: 'started' });
});

test.each([
  ["in Bitbucket's header", {}, { 'x-hub-signature': `sha256=${hmac(BODY)}` }],
  ['in base64', { hmac_header: 'X-Sum' }, { 'x-sum': hmac(BODY, SECRET, 'base64') }],
  ['made with the line break too', {}, { 'x-hub-signature-256': `sha256=${hmac(BODY, `${SECRET}\n`)}` }],
])('a signature %s is accepted', async (_name, hook, headers) => {
  const { post } = await startHook({ ...SIGNED, ...hook }, { secret: `${SECRET}\n` });
  expect(await post(BODY, headers)).toMatchObject({ status: 'started' });
});

test('a missing signature is told apart from a wrong one', async () => {
  const { post } = await startHook(SIGNED);
  expect((await post(BODY, {})).error).toMatch(/no signature.*Give the sender the secret/);
});

test('a post that could not be stored is not acknowledged', async () => {
  const { t, send } = await startHook(TOKEN);
  await t.kill();
  expect(await send(BODY)).toMatchObject({ code: 503 });
});
