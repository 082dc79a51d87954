import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { skein } from '../support/process.ts';
import { listen } from '../support/servers/index.ts';

async function startWith(answer, args, more = {}) {
  const { url } = await listen((_request, response) => answer(response));
  const svc = { type: 'custom', tools: { get: { read_only: true, http: { url } } } };
  const steps = [
    { id: 'get', tool: 'svc__get', ...more },
    { id: 'use', tool: 'ops__echo', args },
  ];
  return startCore({ config: { mode: 'auto', extensions: { svc } }, recipes: { go: { steps } } });
}

test("a step has its answer's status and headers, and its text is the body alone", async () => {
  const headers = { ETag: '"v1"', 'X-Next-Page': '2', 'Set-Cookie': 'id=private' };
  const t = await startWith((response) => response.writeHead(206, headers).end('[1]'), {
    status: '{{ steps.get.status }}',
    text: '{{ steps.get.text }}',
    headers: '{{ steps.get.headers }}',
    next: '{{ steps.get.headers["x-next-page"] }}',
    link: '{{ steps.get.headers.link | default("none") }}',
  });
  await (await t.run('go')).shown('Finished: go');
  expect(t.ops.callsTo('echo')).toEqual([
    { status: 206, text: '[1]', headers: { etag: '"v1"', 'x-next-page': '2' }, next: '2', link: 'none' },
  ]);
});

test.each([404, 504])('a step that failed with %i has that status', async (status) => {
  const args = { status: '{{ steps.get.status }}' };
  const t = await startWith((response) => response.writeHead(status).end(), args, { continue_on_error: true });
  await (await t.run('go')).shown('Finished');
  expect(t.ops.callsTo('echo')).toEqual([{ status }]);
});

test.each([
  ['is not text', Buffer.from([1, 0, 2])],
  ['is over the limit', 'a'.repeat(10_100_000)],
])('a later step cannot send on an answer that %s', async (why, body) => {
  const t = await startWith((response) => response.end(body), { size: '{{ steps.get.text | length }}' });
  await (await t.run('go')).shown(`since the answer ${why}`);
  expect(t.ops.callsTo('echo')).toEqual([]);
});

test('recipe check knows the status and the headers', async () => {
  const good = await startWith(() => {}, { a: '{{ steps.get.status + 1 }}', b: '{{ steps.get.headers.etag }}' });
  expect(await skein(['recipe', 'check', 'recipes'], { dir: good.dir })).toMatchObject({ code: 0 });
  const bad = await startWith(() => {}, { a: '{{ steps.get.headers.ETag }}' });
  const { stdout, stderr } = await skein(['recipe', 'check', 'recipes'], { dir: bad.dir });
  expect(stdout + stderr).toContain('Write steps.get.headers["etag"].');
});

test.each([200, 204])(
  'the text of an empty answer with %i is empty, so that an undo writes back no status',
  async (status) => {
    const args = { text: '{{ steps.get.text }}', stdout: '{{ steps.get.stdout }}', stderr: '{{ steps.get.stderr }}' };
    const t = await startWith((response) => response.writeHead(status).end(), args);
    await (await t.run('go')).shown('Finished: go');
    expect(t.ops.callsTo('echo')).toEqual([{ text: '', stdout: '', stderr: '' }]);
  },
);

test('a later step cannot send on the answer of a write whose result could not be fetched', async () => {
  const { url } = await listen(({ method }, response) =>
    response.writeHead(method === 'POST' ? 303 : 404, { location: '/vm/7' }).end(),
  );
  const svc = { type: 'custom', tools: { make: { http: { method: 'POST', url } } } };
  const steps = [
    { id: 'make', tool: 'svc__make' },
    { tool: 'ops__echo', args: { id: '{{ steps.make.text }}' } },
  ];
  const t = await startCore({ config: { mode: 'auto', extensions: { svc } }, recipes: { go: { steps } } });
  const thread = await t.run('go');
  await t.ending();
  expect(t.ops.callsTo('echo')).toEqual([]);
  await thread.shown('since its answer could not be fetched');
});

test.each([
  [200, '\x1b[32mall well\x1b[0m'],
  [200, JSON.stringify({ log: '\x1b[32mall well\x1b[0m', more: '\x1b[1ma\nb\x1b[0m' })],
  [500, '\x1b[31mall well\x1b[0m'],
])('the colours in an answer with status %i reach no card, and a later step gets them: %j', async (status, body) => {
  const answer = (response) => response.writeHead(status).end(body);
  const t = await startWith(answer, { size: '{{ steps.get.text | length }}' }, { continue_on_error: true });
  const thread = await t.run('go');
  await thread.shown('Finished: go');
  expect(thread.text()).toContain('all well');
  expect(t.fake.drawn.join('\n')).not.toMatch(/\[\d+m/);
  expect(t.ops.callsTo('echo')).toEqual([{ size: body.length + (status === 500 ? 'HTTP 500. '.length : 0) }]);
});
