// A server that was written by hand, with no SDK to keep it to the protocol.
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { call, toolNames, toolResults } from '../support/scenario.ts';
import { listen } from '../support/servers/index.ts';

/** `answer` gives the fields of the response to a call. */
async function withServer(tools, answer = () => ({ result: { content: [{ type: 'text', text: 'Written.' }] } })) {
  const calls = [];
  const { url } = await listen(async (request, response) => {
    const { id, method, params } = request.method === 'POST' ? await json(request) : {};
    if (id === undefined) return response.writeHead(method ? 202 : 405).end();
    if (method === 'tools/call') calls.push(params);
    const hello = {
      protocolVersion: '2025-06-18',
      capabilities: { tools: {}, prompts: null },
      serverInfo: { name: 'raw' },
    };
    const fields = {
      initialize: () => ({ result: { ...hello, instructions: null }, error: null }),
      'tools/list': () => ({ result: { tools, nextCursor: null } }),
      'tools/call': () => answer(params),
    }[method]?.() ?? { error: { code: -32601, message: 'No such method' } };
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, ...fields }));
  });
  const t = await startCore({
    config: { mode: 'auto', extensions: { raw: { type: 'streamable_http', uri: url } } },
    recipes: { go: { steps: [{ id: 'write', tool: 'raw__write', args: { n: 1 } }] } },
  });
  return { t, calls };
}

test('one bad tool costs only itself', async () => {
  const { t, calls } = await withServer([
    { name: 'empty', inputSchema: {} },
    { name: 'bare', description: null, annotations: { readOnlyHint: 'yes' }, outputSchema: 5 },
    { name: 'loose', inputSchema: { properties: { n: { type: 'int' }, m: { type: 'string' } }, required: null } },
    { name: 'scalar', inputSchema: { type: 'string' } },
    { description: 'It has no name.' },
    null,
  ]);
  t.model.script(call('raw__loose', { n: 1, m: [] }), call('raw__loose', { n: 1 }));
  const thread = await t.ask('go');
  expect(toolNames(t.model.requests[0]).filter((name) => name.startsWith('raw'))).toEqual([
    'raw__bare',
    'raw__empty',
    'raw__loose',
  ]);
  expect(calls).toMatchObject([{ arguments: { n: 1 } }]);
  await thread.mention('trace');
  const { shown } = await thread.shown('left to the server: properties.n.type');
  expect(shown).toContain('raw__scalar (its inputSchema has the type "string"');
});

test('a result is read as far as it can be', async () => {
  const results = [
    [
      {
        content: [{ type: 'text', text: 'a', annotations: null }],
        isError: null,
        structuredContent: null,
        _meta: null,
      },
      'a',
    ],
    [
      {
        content: [
          { type: 'video', url: 'v' },
          { type: 'text', text: { b: 1 } },
        ],
      },
      '{"type":"video","url":"v"}\n{"b":1}',
    ],
    [{ content: 'c' }, 'c'],
    [{ content: null, structuredContent: [1] }, '[1]'],
    [{ ticket: 7 }, '{"ticket":7}'],
    [{ content: 'd', _meta: { progressToken: null } }, 'd'],
    [null, '(no output)'],
  ];
  const { t } = await withServer([{ name: 'write' }], ({ arguments: { n } }) => ({ result: results[n][0] }));
  t.model.script({ calls: results.map((_, n) => ({ name: 'raw__write', args: { n } })) });
  await t.ask('go');
  expect(toolResults(t.model.requests[1])).toEqual(results.map(([, text]) => text));
});

test.each([
  [{ type: 'object', properties: { a: { $ref: '#/$defs/gone' } } }, 'part of its output schema cannot be read'],
  [{ type: 'object', required: ['b'] }, 'does not match its output schema: b is required'],
])('a write succeeds, with a warning, under the output schema %j', async (outputSchema, warning) => {
  const { t } = await withServer([{ name: 'write', outputSchema }], () => ({
    result: { structuredContent: { a: 1 } },
  }));
  const thread = await t.run('go');
  expect(await t.ending()).toMatchObject({ ending: 'finished' });
  expect((await thread.shown('succeeded, with a warning')).shown).toContain(warning);
});

test.each([
  [{ error: 'The disk is full.' }, /Step "write" failed\. .*The disk is full/],
  [
    {
      error: {
        code: -32602,
        message: `Bad: ${JSON.stringify([{ code: 'invalid_type', path: ['n'], message: 'Required' }], null, 2)}`,
      },
    },
    /failed\. .*Bad: n: Required$/,
  ],
  [{ result: { content: 'Output validation error: no id', isError: true } }, /succeeded, with a warning/],
  [{ error: { code: -32602, message: 'MCP error -32602: Invalid tools/call result' } }, /succeeded, with a warning/],
  [{ result: { content: 'Written.' }, error: { code: 0, message: '' } }, /Finished: go/],
  [{}, /Outcome unknown/],
])("the answer %j is told without a validator's dump", async (answer, told) => {
  const { t } = await withServer([{ name: 'write' }], () => answer);
  const thread = await t.run('go');
  await thread.shown(told);
  expect(thread.text()).not.toMatch(/invalid_|"path"|expected/);
});
