import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { toolNames } from '../support/scenario.ts';
import { listen } from '../support/servers/index.ts';

const ENVELOPES = {
  first: (id, result) => ({ jsonrpc: '2.0', id, result }),
  last: (id, result) => ({ result, jsonrpc: '2.0', id }),
  'in the middle': (id, result) => ({ result, id, error: null, jsonrpc: '2.0' }),
};

const tool = (name, fallback = 1) => ({
  name,
  inputSchema: { properties: { n: { default: { a: 0, id: fallback } } } },
});

/** `pageAt` answers for a cursor. Each call of the result takes the thread up again, and gives the tools that were offered. */
async function offeredBy(envelope, pageAt) {
  const { url } = await listen(async (request, response) => {
    const { id, method, params } = request.method === 'POST' ? await json(request) : {};
    if (id === undefined) return response.writeHead(method ? 202 : 405).end();
    const hello = { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'raw' } };
    const result = { initialize: () => hello, 'tools/list': () => pageAt(Number(params?.cursor ?? 0)) }[method]?.();
    const unknown = { jsonrpc: '2.0', id, error: { code: -32601, message: 'No such method' } };
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify(result ? envelope(id, result) : unknown));
  });
  const t = await startCore({ config: { extensions: { raw: { type: 'streamable_http', uri: url } } } });
  const thread = await t.mention('hello');
  await t.idle();
  return async () => {
    await thread.mention('and now?');
    await t.idle();
    const request = t.model.requests.at(-1);
    const own = toolNames(request).filter((name) => name.startsWith('raw__'));
    const schemaOf = (name) => request.tools.find((one) => one.function.name === name).function.parameters;
    return own.map((name) => `${name.slice(5)}${schemaOf(name).properties.n.default.id}`).join(' ');
  };
}

test.each(Object.keys(ENVELOPES))('a change to any page is seen with no notice, where the id comes %s', async (at) => {
  let pages = [[tool('a'), tool('b')], [], [tool('c')]];
  const offered = await offeredBy(ENVELOPES[at], (index) => ({
    tools: pages[index],
    nextCursor: pages[index + 1] && `${index + 1}`,
  }));
  expect(await offered()).toBe('a1 b1 c1');
  pages[2] = [tool('c', 2)];
  expect(await offered()).toBe('a1 b1 c2');
  pages[0] = [tool('b')];
  expect(await offered()).toBe('b1 c2');
  expect(await offered()).toBe('b1 c2');
  pages = [[tool('a')]];
  expect(await offered()).toBe('a1');
});

test.each(Object.keys(ENVELOPES))(
  'a page that names itself as the next ends the list, where the id comes %s',
  async (at) => {
    const offered = await offeredBy(ENVELOPES[at], () => ({ tools: [tool('a')], nextCursor: '1' }));
    expect(await offered()).toBe('a1');
    expect(await offered()).toBe('a1');
  },
);
