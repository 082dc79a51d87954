// A number is kept exactly, or refused with the cause.

import { json, text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { call, parameter, stepsOf, toolResults } from '../support/scenario.ts';
import { listen } from '../support/servers/index.ts';
import { say } from '../support/servers/ops.ts';

const ID = '1917043659912705297';
const AUTO = { mode: 'auto' };

test("in a model's call", async () => {
  const t = await startCore({ config: AUTO });
  const inputs = [
    '{"n":1e999}',
    `{"a":[{"id":${ID}}]}`,
    '{"n":1e-999}',
    `{"id":"${ID}","n":9007199254740992,"x":0.1e3}`,
  ];
  t.model.script({ calls: inputs.map((args) => ({ name: 'ops__job', args })) });
  await (await t.mention('go')).shown(/^ok/);
  expect(t.ops.callsTo('job')).toEqual([{ id: ID, n: 2 ** 53, x: 100 }]);
  expect(toolResults(t.model.requests[1]).slice(0, 3)).toEqual(
    ['1e999', ID, '1e-999'].map((number) => expect.stringContaining(`${number} cannot be kept exactly`)),
  );
});

test("in a command, a recipe's own text and its templates", async () => {
  const go = `
title: go
description: Goes.
parameters: [{ key: id, input_type: number, requirement: required }]
steps:
  - tool: ops__job
    if: id == ${ID} and id > 1917043659912705296
    args: { given: "{{ id }}", written: ${ID}, int: "{{ id | int }}", next: "{{ id + 1 }}", json: "{{ [id] | tojson }}" }
  - { tool: ops__deploy, args: { service: api, canary: "{{ id }}" } }
`;
  const t = await startCore({ config: AUTO, recipes: { go } });
  await (await t.run(`go ${ID}`)).shown(`${ID} is too long to be sent exactly as a number`);
  const args = { given: ID, written: ID, int: ID, next: '1917043659912705298', json: `[${ID}]` };
  expect(t.ops.calls).toEqual([{ name: 'job', args }]);
});

test('in a form', async () => {
  const t = await startCore();
  t.model.script(call('ops__deploy', { service: 'api', more: {} }));
  await (await t.mention('go')).click('Edit');
  const refused = expect.stringContaining('cannot be kept exactly');
  expect(await t.fill({ canary: ID, more: `{"id": ${ID}}` })).toEqual({ canary: refused, more: refused });
});

// No JavaScript SDK can write such a number, so these servers write their JSON by hand.
const respond = ({ id, method }, number) => {
  const outputSchema = { type: 'object', properties: { id: { type: 'integer' } } };
  const results = {
    initialize: {
      protocolVersion: '2025-06-18',
      capabilities: { tools: {} },
      serverInfo: { name: 'ids', version: '1' },
    },
    'tools/list': { tools: [{ name: 'find', inputSchema: { type: 'object' }, outputSchema }] },
    'tools/call': { content: [], structuredContent: { id: 'NUMBER' } },
  };
  const body = results[method] ? { result: results[method] } : { error: { code: -32601, message: 'Unknown.' } };
  return id === undefined ? '' : JSON.stringify({ jsonrpc: '2.0', id, ...body }).replace('"NUMBER"', number);
};

async function overHttp(type, frame) {
  const { url } = await listen(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const body = respond(await json(request), ID);
    response.writeHead(body ? 200 : 202, { 'content-type': type }).end(body && frame(body));
  });
  return { type: 'streamable_http', uri: url };
}

const script = `readline.createInterface(process.stdin).on('line', (line) => console.log((${respond})(JSON.parse(line), '${ID}')))`;

test.each([
  ['stdio', () => ({ type: 'stdio', cmd: process.execPath, args: ['-e', script] })],
  ['JSON', () => overHttp('application/json', (body) => body)],
  [
    'an event stream',
    () => overHttp('text/event-stream', (body) => `id: 1\r\ndata: ${body.replace(',', ',\r\ndata: ')}\r\n\r\n`),
  ],
])('in structured content over %s, and in text', async (_how, server) => {
  const args = { structured: '{{ steps.find.data.id }}', text: '{{ steps.status.data.id }}' };
  const steps = [{ id: 'find', tool: 'ids__find' }, ...stepsOf('status'), { tool: 'ops__job', args }];
  const t = await startCore({ config: { ...AUTO, extensions: { ids: await server() } }, recipes: { go: { steps } } });
  t.ops.tools.status.run = () => say(`{"id": ${ID}}`);
  await (await t.run('go')).shown('Finished: go');
  expect(t.ops.callsTo('job')).toEqual([{ structured: ID, text: ID }]);
});

test('in a webhook, where two alerts stay two', async () => {
  const hook = { recipe: 'go', channel: 'slack:CGENERAL', token_env: 'HOOK' };
  const t = await startCore({
    env: { HOOK: 'a-long-hook-token' },
    config: { ...AUTO, webhooks: { plain: hook, grouped: { ...hook, thread_by: '{{ body.id }}' } } },
    recipes: { go: { parameters: [parameter('id')], steps: [{ tool: 'ops__job', args: { id: '{{ id }}' } }] } },
  });
  const ids = [ID, '1917043659912705298'];
  for (const name of ['plain', 'grouped']) {
    for (const id of ids) {
      const headers = { authorization: 'Bearer a-long-hook-token' };
      await fetch(`${await t.url()}/hooks/${name}`, { method: 'POST', headers, body: `{"id": ${id}}` });
      await t.sweep();
    }
  }
  expect(t.ops.callsTo('job').map(({ id }) => id)).toEqual([...ids, ...ids]);
});

const WRITTEN = `{"v":1.30,"id":${ID},"big":1000000000000000000000,"all":[{"w":1.0},{"w":2.50}],"text":"1.50 \\"2.0"}`;
const printing = (output) => ({ type: 'custom', tools: { read: { run: ['/bin/echo', output] } } });

test.each([
  ['a short result', WRITTEN],
  ['a long result', WRITTEN.replace('{', `{"pad":"${'x'.repeat(2000)}",`)],
])("a number in a script's JSON prints as it was written, and still counts as a number: %s", async (_name, output) => {
  const args = {
    printed: '{{ steps.read.data.v }} {{ steps.read.data.id }} {{ steps.read.data.big }} {{ steps.read.data.text }}',
    json: '{{ steps.read.data | tojson }}',
    parsed: 'v{{ (steps.read.text | fromjson).v }}',
    tests: '{{ [steps.read.data.v == 1.3, steps.read.data.v == "1.30", steps.read.data.all[0].w == "1"] }}',
    whole: '{{ steps.read.data.all }}',
  };
  const steps = [
    { id: 'read', tool: 'sh__read' },
    { tool: 'ops__job', args },
    { for_each: 'steps.read.data.all', tool: 'ops__job', args: { text: 'w={{ item.w }}', sum: '{{ item.w + 1 }}' } },
    { id: 'inner', recipe: 'inner', values: { v: '{{ steps.read.data.v }}' } },
    { tool: 'ops__job', args: { back: 'v{{ steps.inner.data.v }}' } },
  ];
  const inner = {
    parameters: [{ ...parameter('v'), input_type: 'number' }],
    steps: [{ tool: 'ops__job', args: { given: 'v{{ v }}' } }],
    outputs: { v: '{{ v }}' },
  };
  const t = await startCore({
    config: { ...AUTO, extensions: { sh: printing(output) } },
    recipes: { go: { steps }, inner },
  });
  await (await t.run('go')).shown('Finished: go');
  expect(t.ops.callsTo('job')).toEqual([
    {
      printed: `1.30 ${ID} 1000000000000000000000 1.50 "2.0`,
      json: output,
      parsed: 'v1.30',
      tests: [true, true, true],
      whole: [{ w: 1 }, { w: 2.5 }],
    },
    { text: 'w=1.0', sum: 2 },
    { text: 'w=2.50', sum: 3.5 },
    { given: 'v1.30' },
    { back: 'v1.30' },
  ]);
});

test("a step's card and the model get the spelling, and a planned loop keeps it across a restart", async () => {
  const loop = { for_each: 'steps.read.data.all', tool: 'ops__job', args: { text: 'w={{ item.w }}' } };
  const t = await startCore({
    config: { extensions: { sh: printing(WRITTEN) }, rules: [{ tool: 'sh__read', allow: true }] },
    recipes: {
      go: {
        steps: [
          { id: 'read', tool: 'sh__read' },
          { approve: 'together', steps: [loop] },
        ],
        prompt: 'Version {{ steps.read.data.v }}!',
      },
    },
  });
  const thread = await t.run('go');
  await thread.shown('v: 1.30');
  expect((await thread.card('Approve')).shown).toContain('w=2.50');
  await t.restart();
  await thread.click('Approve').then(t.idle);
  expect(t.ops.callsTo('job')).toEqual([{ text: 'w=1.0' }, { text: 'w=2.50' }]);
  expect(JSON.stringify(t.model.requests[0])).toContain('Version 1.30!');
});

test("a webhook's numbers reach its recipe as they were written", async () => {
  const hook = { recipe: 'go', channel: 'slack:CGENERAL', token_env: 'HOOK' };
  const webhooks = { plain: hook, templated: { ...hook, parameters: { v: '{{ body.v }}', all: '{{ body }}' } } };
  const steps = [{ tool: 'ops__job', args: { v: '{{ v }}', all: '{{ all | fromjson | tojson }}' } }];
  const t = await startCore({
    env: { HOOK: 'a-long-hook-token' },
    config: { ...AUTO, webhooks },
    recipes: { go: { parameters: [parameter('v'), parameter('all')], steps } },
  });
  for (const name of Object.keys(webhooks)) {
    const headers = { authorization: 'Bearer a-long-hook-token' };
    await fetch(`${await t.url()}/hooks/${name}`, { method: 'POST', headers, body: WRITTEN });
    await t.sweep();
  }
  expect(t.ops.callsTo('job')).toEqual([
    { v: '1.30', all: '[{"w":1.0},{"w":2.50}]' },
    { v: '1.30', all: WRITTEN },
  ]);
});

test("a long number in a request's json is sent as a number, and one in quotes as text", async () => {
  const bodies = [];
  const api = await listen(async (request, response) => response.end(void bodies.push(await text(request))));
  const go = `
title: go
description: Goes.
extensions:
  - type: custom
    name: api
    tools:
      post:
        parameters: [{ key: id }, { key: more }]
        http:
          method: POST
          url: ${api.url}
          json: { a: ${ID}, b: [-${ID}], c: "${ID}", d: "{{ id | int }}", e: "{{ id }}", f: "{{ more | fromjson }}" }
steps: [{ tool: api__post, args: { id: ${ID}, more: '[1.30, ${ID}]' } }]
`;
  const t = await startCore({ config: AUTO, recipes: { go } });
  await (await t.run('go')).shown('Finished: go');
  expect(bodies).toEqual([`{"a":${ID},"b":[-${ID}],"c":"${ID}","d":${ID},"e":"${ID}","f":[1.30,${ID}]}`]);
});
