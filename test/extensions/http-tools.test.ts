import { text } from 'node:stream/consumers';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/app/config.ts';
import { startCore } from '../support/core.ts';
import { folderWith } from '../support/process.ts';
import { call, toolResults } from '../support/scenario.ts';
import { listen } from '../support/servers/index.ts';

/** The model calls one tool, whose server gives `[status, headers, body]`. `http.url` is a path. */
async function exchange(http, [status, headers, body] = [200, {}, 'done'], { args = {}, parameters = undefined } = {}) {
  const received = [];
  const server = await listen(async (request, response) => {
    received.push({ url: request.url, headers: request.headers, body: await text(request) });
    response.writeHead(status, headers).end(body);
  });
  const it = {
    parameters: parameters ?? Object.keys(args).map((key) => ({ key })),
    http: { ...http, url: server.url + (http.url ?? '/') },
  };
  const svc = { type: 'custom', env_keys: ['SVC_TOKEN'], tools: { it } };
  const t = await startCore({ env: { SVC_TOKEN: 'tok&0123456789' }, config: { mode: 'auto', extensions: { svc } } });
  t.model.script(call('svc__it', args), 'over');
  await t.ask('go');
  const finished = (await t.events()).findLast(({ type }) => type === 'call_finished');
  return { ...finished, request: received[0], told: toolResults(t.model.requests.at(-1))[0] };
}

test.each([
  ['application/json; charset=ISO-8859-1', 'latin1', 200],
  ['text/plain;charset="utf-16le"', 'utf16le', 200],
  ['text/html; charset=windows-1252', 'latin1', 422],
])('an answer in %s is read in that charset', async (type, encoding, status) => {
  const { told } = await exchange({}, [status, { 'content-type': type }, Buffer.from('{"city":"Zürich"}', encoding)]);
  expect(told).toContain('{"city":"Zürich"}');
});

test('a form encodes each value, repeats a list, and leaves out what is absent', async () => {
  const form = {
    script: '{{ script }}',
    note: '{{ note }}',
    key: '$SVC_TOKEN',
    'to[]': "{{ ['a', 2] }}",
    count: 3,
    force: true,
  };
  const parameters = [{ key: 'script' }, { key: 'note', requirement: 'optional' }];
  const script = 'a+b=ü&admin=1\n$SVC_TOKEN 100%';
  const { request } = await exchange({ method: 'POST', form }, undefined, { args: { script }, parameters });
  expect(request.headers['content-type']).toBe('application/x-www-form-urlencoded');
  expect([...new URLSearchParams(request.body)]).toEqual([
    ...Object.entries({ script, key: 'tok&0123456789', 'to[]': 'a' }),
    ...Object.entries({ 'to[]': '2', count: '3', force: 'true' }),
  ]);
});

test.each([
  [{ method: 'GET' }, 'cannot be sent with GET'],
  [{ json: {} }, 'together with json'],
  [{ form: 'a=b' }, 'must be a mapping'],
  [{ form: { a: { b: 'c' } } }, 'user[name]'],
  [{ form: { '{{ a }}': 'b' } }, 'cannot be templates'],
  [{ form: { a: '{{ typo }}' } }, 'typo'],
  [{ headers: { 'Content-Type': 'multipart/form-data' } }, 'not as multipart'],
])('a form with %j is refused', (more, problem) => {
  const http = { method: 'POST', url: 'https://example.test/', form: { a: 'b' }, ...more };
  const { dir } = folderWith({ 'skein.yaml': { extensions: { svc: { type: 'custom', tools: { it: { http } } } } } });
  expect(() => loadConfig({}, dir)).toThrow(problem);
});

test('the model gets the status and the headers that carry an answer, and no credential', async () => {
  const answering = {
    link: '<https://example.test/?page=2>; rel="next"',
    location: '/jobs/7',
    etag: '"v1"',
    'retry-after': '3',
    'x-total-count': '250',
    'x-next-page-token': 'abc',
    'x-ms-continuation': 'def',
    'x-ratelimit-remaining': '9',
  };
  const others = [
    'set-cookie',
    'authorization',
    'x-auth-token',
    'x-subject-token',
    'x-session-id',
    'x-api-key',
    'server',
  ];
  const headers = { ...answering, ...Object.fromEntries(others.map((name) => [name, 'private'])) };
  const { told } = await exchange({}, [202, { ...headers, 'content-location': '/?t=tok&0123456789' }, '[1]']);
  const lines = Object.entries(answering).map((pair) => pair.join(': '));
  expect(told).toBe(['HTTP 202', ...lines, 'content-location: /?t=[secret]', '', '[1]'].join('\n'));
  expect((await exchange({}, [429, { 'retry-after': '30' }, 'Slow.'])).told).toContain(
    'HTTP 429. Slow.\n\nretry-after: 30',
  );
});

// https://developers.cloudflare.com/support/troubleshooting/http-status-codes/cloudflare-5xx-errors/error-524/
// https://devcenter.heroku.com/articles/request-timeout
test.each([
  ...[408, 502, 504, 520, 522, 524, 527, 598, 599].map((status) => [status, '', 'unknown']),
  ...[400, 429, 500, 503, 521, 523, 525, 526].map((status) => [status, '', 'error']),
  [503, 'upstream connect error or disconnect/reset before headers. reset reason: connection termination', 'unknown'],
  [503, '<iframe src="//www.herokucdn.com/error-pages/application-error.html"></iframe>', 'unknown'],
  [503, '<h1>Error 503 Backend fetch failed</h1>', 'unknown'],
  [503, 'no healthy upstream', 'error'],
])('a write that gets %i %j ends as %s', async (status, body, outcome) => {
  expect(await exchange({ method: 'POST' }, [status, {}, body])).toMatchObject({ outcome });
});

test('headers, an OData query and JSON are sent as they were written', async () => {
  const headers = { Host: 'app.example.test', Authorization: 'Token $SVC_TOKEN' };
  const pem = '-----BEGIN X-----\nhé"\\\n-----END X-----';
  const http = { method: 'DELETE', url: "/v1?$filter=a/b eq '{{ name }}'", headers, json: { csr: '{{ pem }}' } };
  const { request } = await exchange(http, undefined, { args: { name: 'x&y', pem } });
  expect(request.url).toBe('/v1?$filter=a/b%20eq%20%27x%26y%27');
  expect(request.headers).toMatchObject({ host: 'app.example.test', authorization: 'Token tok&0123456789' });
  expect(request.headers).not.toHaveProperty('accept-encoding');
  expect(JSON.parse(request.body)).toEqual({ csr: pem });
});

test('a request that cannot be sent has simply failed', async () => {
  const result = await exchange({ method: 'POST', headers: { Expect: '100-continue' } });
  expect(result).toMatchObject({ outcome: 'error', text: expect.stringContaining('not sent'), request: undefined });
});

const EXACT = '{"id":7615917337495251231,"text":"a\\nb"}';

test.each([
  ['gzip', 'GET', { 'content-encoding': 'gzip' }, gzipSync(EXACT), EXACT],
  ['Brotli', 'GET', { 'content-encoding': 'br' }, brotliCompressSync(EXACT), EXACT],
  ['gzip and no body', 'HEAD', { 'content-encoding': 'gzip' }, '', ''],
  ['Brotli and no body', 'HEAD', { 'content-encoding': 'br' }, '', ''],
  ['40 kB of headers', 'POST', { 'content-security-policy': 'a'.repeat(40_000) }, EXACT, EXACT],
])('an answer with %s is read', async (_name, method, headers, body, wanted) => {
  const { outcome, told } = await exchange({ method }, [200, headers, body]);
  expect([outcome, told]).toEqual(['ok', expect.stringContaining(wanted)]);
});

test('an answer that is not text is a file', async () => {
  const { told, files } = await exchange({}, [
    200,
    { 'content-type': 'application/zip' },
    Buffer.from([80, 75, 0, 255]),
  ]);
  expect(told).toContain('The answer is not text (application/zip).');
  expect(files).toMatchObject([{ mediaType: 'application/zip' }]);
});
