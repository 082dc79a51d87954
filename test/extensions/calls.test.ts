import { pathToFileURL } from 'node:url';
import { describe, expect, test, vi } from 'vitest';
import { everything, listen, serveLegacy, serveModern, stdioServer } from '../support/servers/index.ts';
import { startHost } from './harness.ts';

const remote = (type: string, uri: string) => ({ type, name: 'ops', uri });

const LEGACY = {
  stdio: async () => stdioServer(),
  streamable_http: async () => remote('streamable_http', `${(await serveLegacy()).url}/mcp`),
  sse: async () => remote('sse', `${(await serveLegacy()).url}/sse`),
};
const MODERN = {
  stdio: async () => stdioServer('modern'),
  streamable_http: async () => remote('streamable_http', (await serveModern()).url),
};

describe.each(Object.entries(LEGACY))('a 2025 server over %s', (_type, serve) => {
  test('returns results, errors, logs and 8 MB', async () => {
    const table = await startHost().open([await serve()]);
    expect(await table.run('echo', { text: '{"a":1}' })).toEqual({ outcome: 'ok', text: '{"a":1}', data: { a: 1 } });
    expect(await table.run('fail')).toEqual({ outcome: 'error', text: 'The disk is full.' });
    expect((await table.run('big', { bytes: 8_000_000 })).text.length).toBe(8_000_000);
    const call = table.run('log', { text: 'halfway' });
    await call;
    expect(call.logs).toEqual(['halfway']);
  });

  test('has its form answered, with defaults filled in', async () => {
    const table = await startHost().open([await serve()]);
    const elicit = vi.fn(async () => ({ action: 'accept' as const, content: { name: 'Ada' } }));
    expect((await table.run('ask', {}, { elicit })).data).toEqual({
      action: 'accept',
      content: { name: 'Ada', size: 3 },
    });
    expect(elicit).toHaveBeenCalledWith(
      { message: 'Who?', schema: expect.any(Object), waitsMs: 300_000 },
      expect.any(AbortSignal),
    );
  });
});

describe.each(Object.entries(MODERN))('a 2026 server over %s', (_type, serve) => {
  test('reports progress and logs', async () => {
    const table = await startHost().open([await serve()]);
    expect(table.extensions[0]).toMatchObject({ protocol: '2026-07-28', server: 'modern 2.0.0' });
    const call = table.run('report', { text: 'halfway' });
    expect((await call).text).toBe('reported');
    expect(call).toMatchObject({ logs: ['halfway'], progress: [{ progress: 1, total: 2 }] });
  });

  test('asks each of two sessions its own question, and learns its own root', async () => {
    const { open, folderOf } = startHost();
    const extension = await serve();
    const ask = async (id: string) => {
      const elicit = async ({ message }) => ({ action: 'accept' as const, content: { name: `${id} for ${message}` } });
      const { data } = await (await open([extension], { id })).run('ask', { text: id }, { elicit });
      expect(data).toMatchObject({
        who: { content: { name: `${id} for ${id}` } },
        where: { roots: [{ uri: pathToFileURL(folderOf(id)).href }] },
      });
    };
    await Promise.all([ask('a'), ask('b')]);
  });
});

describe('timeouts (row 7)', () => {
  test('progress renews the timeout', async () => {
    const table = await startHost().open([{ ...stdioServer(), timeout: 1 }]);
    const call = table.run('work', { steps: 20, ms: 100 });
    expect(await call).toEqual({ outcome: 'ok', text: 'done' });
    expect(call.progress.at(-1)).toEqual({ progress: 20, total: 20, message: 'step 20' });
  });

  test('but not past the ceiling', async () => {
    const table = await startHost().open([{ ...stdioServer(), max_timeout: 0.5 }]);
    const result = await table.run('work', { steps: 1000, ms: 50 });
    expect(result).toEqual({ outcome: 'unknown', text: expect.stringContaining('0.5 s (max_timeout)') });
  });

  test('silence ends a call, and the server is told', async () => {
    const server = await serveLegacy();
    const table = await startHost().open([{ ...remote('streamable_http', server.url), timeout: 0.5 }]);
    expect(await table.run('hold')).toEqual({
      outcome: 'unknown',
      text: expect.stringContaining('0.5 s with no result'),
    });
    await expect.poll(() => server.calls).toEqual(['hold', 'cancelled']);
  });

  test('a cancelled call ends at once, and one cancelled before its start is never sent', async () => {
    const server = await serveLegacy();
    const table = await startHost().open([remote('streamable_http', server.url)]);
    const early = table.run('fail');
    early.cancel();
    expect(await early).toEqual({ outcome: 'error', text: 'Cancelled before the call was sent.' });
    const call = table.run('hold');
    await expect.poll(() => call.progress).toHaveLength(1);
    call.cancel();
    expect((await call).outcome).toBe('unknown');
    await expect.poll(() => server.calls).toEqual(['hold', 'cancelled']);
  });
});

describe('remote servers', () => {
  test('get headers filled from env_keys, and from nothing else', async () => {
    const server = await serveLegacy();
    const headers = { Authorization: 'Bearer ${TOKEN}', 'X-Other': '$other' };
    const { open } = startHost({ env: { TOKEN: 's3cret', other: 'private' } });
    await open([
      { ...remote('streamable_http', '${BASE}/mcp'), headers, envs: { BASE: server.url }, env_keys: ['TOKEN'] },
    ]);
    expect(server.requests.at(-1)).toMatchObject({ authorization: 'Bearer s3cret', 'x-other': '$other' });
  });

  test('get a new session when theirs has expired, run the call once, and have it ended on close', async () => {
    const server = await serveLegacy();
    const { open, host } = startHost();
    const table = await open([remote('streamable_http', server.url)]);
    server.sessions.clear();
    expect((await table.run('echo', { text: 'hi' })).text).toBe('hi');
    expect(server.calls).toEqual(['echo']);
    await host.close();
    expect(server.sessions.size).toBe(0);
  });

  test.each([
    ['streamable_http', '/mcp'],
    ['sse', '/sse'],
  ])('over %s that go away leave the outcome unknown, and then show as unreachable', async (type, path) => {
    const server = await serveLegacy();
    const { open } = startHost();
    const table = await open([remote(type, server.url + path)]);
    const call = table.run('hold');
    await expect.poll(() => call.progress).toHaveLength(1);
    await server.stop();
    expect((await call).outcome).toBe('unknown');
    expect((await table.run('echo', { text: 'hi' })).outcome).toBe('error');
    const after = await open([remote(type, server.url + path)]);
    expect(after).toMatchObject({ tools: [], extensions: [{ error: expect.stringContaining('ECONNREFUSED') }] });
  });

  test('cost no request on a warm open, and are found gone by a fresh one', async () => {
    const server = await serveModern();
    const { open } = startHost();
    const extensions = [remote('streamable_http', server.url)];
    await open(extensions);
    const before = server.requests.length;
    await open(extensions);
    expect(server.requests).toHaveLength(before);
    await server.stop();
    expect((await open(extensions, {}, { fresh: true })).extensions[0].error).toContain('ECONNREFUSED');
  });

  test('that refuse us say so', async () => {
    const server = await listen((_request, response) => response.writeHead(401).end());
    const table = await startHost().open([
      remote('streamable_http', server.url),
      { ...remote('sse', 'nowhere'), name: 'b' },
    ]);
    expect(table.extensions.map(({ error }) => error)).toEqual([
      'the server refused access (HTTP 401). Check its headers, or set `oauth: per_person` or `oauth: shared`.',
      '"nowhere" is not an http or https URL.',
    ]);
  });
});

describe('elicitation', () => {
  const url = 'https://example.com/sign-in';

  test('shows a link, unless it is not a web address', async () => {
    const table = await startHost().open([stdioServer()]);
    const elicit = vi.fn(async (_request) => ({ action: 'accept' as const }));
    expect((await table.run('ask', { url }, { elicit })).data).toEqual({ action: 'accept' });
    expect((await table.run('ask', { url: 'file:///notes.txt' }, { elicit })).data).toEqual({ action: 'decline' });
    expect((await table.run('sign_in', { url }, { elicit })).text).toContain('Call the tool again.');
    expect(elicit.mock.calls.map(([request]) => request.url)).toEqual([url, url]);
  });

  test('waits for a person beyond the call’s timeout, and then withdraws the question', async () => {
    const table = await startHost({ limits: { elicitMs: 1500 } }).open([{ ...stdioServer(), timeout: 1 }]);
    const elicit = vi.fn((_request, _signal) => new Promise<never>(() => {}));
    const result = await table.run('ask', {}, { elicit });
    expect(result).toMatchObject({
      outcome: 'ok',
      data: { action: 'cancel' },
      text: expect.stringContaining('no answer'),
    });
    expect(elicit.mock.calls[0][1].aborted).toBe(true);
  });
});

describe('content', () => {
  test('of every type reaches the model', async () => {
    const table = await startHost().open([stdioServer()]);
    const content = [
      { type: 'text', text: 'Here.' },
      { type: 'image', data: 'AQI=', mimeType: 'image/png' },
      { type: 'audio', data: 'AQ==', mimeType: 'audio/wav' },
      { type: 'resource_link', uri: 'demo://a', name: 'A' },
      { type: 'resource', resource: { uri: 'demo://b', text: 'Inline.' } },
      { type: 'resource', resource: { uri: 'file:///out/report.pdf', blob: 'AQ==', mimeType: 'application/pdf' } },
    ];
    const { text, data, files } = await table.run('reply', { content, structuredContent: { n: 1 } });
    expect(text.split('\n')).toEqual([
      'Here.',
      '[File image-1.png: image/png, 2 bytes]',
      '[File audio-2.wav: audio/wav, 1 bytes]',
      '[Resource demo://a: A]',
      'Inline.',
      '[File report.pdf: application/pdf, 1 bytes]',
      '{"n":1}',
    ]);
    expect(data).toEqual({ n: 1 });
    expect(files?.map(({ bytes }) => [...bytes])).toEqual([[1, 2], [1], [1]]);
  });

  test('that breaks the output schema succeeds, with a warning', async () => {
    const table = await startHost().open([stdioServer()]);
    expect(await table.run('count', { count: 1 })).toEqual({ outcome: 'ok', text: '{"count":1}', data: { count: 1 } });
    expect(await table.run('count', {})).toMatchObject({
      outcome: 'ok',
      warning: expect.stringContaining('The tool ran'),
    });
  });

  test('of resources is listed and read', async () => {
    const table = await startHost().open([everything, stdioServer()]);
    const [first] = (await table.listResources()).data as { extension: string; uri: string }[];
    expect(await table.readResource(first.extension, first.uri)).toMatchObject({
      outcome: 'ok',
      text: expect.stringContaining('#'),
    });
    expect((await table.readResource('everything', 'demo://nothing')).outcome).toBe('error');
    expect((await table.listResources('ops')).text).toBe('There are no resources.');
    expect((await table.listResources('other')).outcome).toBe('error');
  });
});
