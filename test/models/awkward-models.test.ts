// What real models and providers do, and a thread that goes on all the same.
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startAnthropic } from '../support/anthropic.ts';
import { MINUTE, SECOND } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { startModel } from '../support/model.ts';
import { until } from '../support/process.ts';
import { call, toolNames, toolResults } from '../support/scenario.ts';
import { listen } from '../support/servers/index.ts';

const AUTO = { mode: 'auto' };

/** A second server, as the provider of this name. */
async function modelAs(provider) {
  const model = await startModel();
  onTestFinished(async () => {
    await model.close();
    expect(model.violations).toEqual([]);
  });
  const prefix = provider.toUpperCase();
  const env = { [`${prefix}_API_KEY`]: 'test-key', [`${prefix}_BASE_URL`]: model.env.OPENAI_COMPATIBLE_BASE_URL };
  return Object.assign(model, { env });
}

test("Claude's thinking is sent back for as long as what came before it stays the same", async () => {
  const claude = await startAnthropic();
  const t = await startCore({ env: claude.env, recipes: { go: { instructions: 'Be terse.', prompt: 'Look.' } } });
  claude.calls.push('ops__status');
  const thread = await t.ask('hello');
  await t.restart();
  await thread.mention('again').then(t.idle);
  claude.calls.push('ops__status');
  await thread.mention('run go').then(t.idle);
  await thread.mention('thanks');
  await thread.shown('Answer 6.');
  expect(claude.violations).toEqual([]);
  const thoughts = claude.requests.map((request) => JSON.stringify(request).split('Let me see.').length - 1);
  expect(thoughts).toEqual([0, 1, 2, 0, 1, 2]);
});

test('wrong names, repeated ids and empty replies leave the thread usable', async () => {
  const t = await startCore();
  const look = (name) => ({ calls: [{ name, id: 'same' }] });
  const onlyReasoning = { deltas: [{ reasoning_content: 'Hm.' }] };
  t.model.script(look('functions.ops__status'), look('no such tool!'), {}, onlyReasoning, 'Here.');
  const thread = await t.ask('look');
  for (const text of ['well?', 'hello?']) await thread.mention(text).then(t.idle);
  expect(t.ops.callsTo('status')).toHaveLength(1);
  expect(thread.texts().slice(-3)).toEqual([...Array(2).fill('The model ended its turn with no answer.'), 'Here.']);
});

test('a reply with a chunk of the wrong shape runs none of its calls', async () => {
  const t = await startCore({ config: AUTO });
  t.model.respond(() => ({ deltas: [{ tool_calls: 'ops__status' }], ...call('ops__status') }));
  const thread = await t.ask('go');
  expect(t.ops.calls).toEqual([]);
  expect(thread.texts().join()).toContain('its answer was not in the form of its API');
});

test.each([
  [['<think>Secret', ' plan.</think>\n\nThe answer.'], 'The answer.'],
  [['\n<th', 'ink>a</th', 'ink>', '<thinking>b</thinking>The', ' answer.'], 'The answer.'],
  [['Use a <think> tag, and </think> to end it.'], 'Use a <think> tag, and </think> to end it.'],
  [['<', 'b>Bold</b>'], '<b>Bold</b>'],
  [['<t'], '<t'],
  [['A plan.\n</think>', '\n\nThe answer.'], 'The answer.'],
  [['[THINK]a[/THINK]The answer.'], 'The answer.'],
  [['<think>It never ends'], 'The model ended its turn with no answer.'],
])('%j is shown as %j', async (chunks, shown) => {
  const t = await startCore();
  t.model.script({ chunks });
  expect((await t.ask('go')).texts()).toEqual([shown]);
});

describe('reasoning goes back in the form that its server has', () => {
  const details = [{ type: 'reasoning.encrypted', data: 'signed', format: 'google-gemini-v1', id: 'call_1' }];
  test.each([
    ['openrouter', { reasoning_details: details }, { reasoning_details: details }],
    ['groq', { reasoning: 'Hm.' }, { reasoning: 'Hm.' }],
    ['compatible', { reasoning_content: 'Hm.' }, { reasoning_content: 'Hm.' }],
    ['compatible', { reasoning: 'Hm.' }, {}],
  ])('%s with %j', async (provider, delta, replayed) => {
    const model = await modelAs(provider === 'compatible' ? 'openai_compatible' : provider);
    const t = await startCore({ env: { ...model.env, SKEIN_MODEL: `${provider}/vendor/model` } });
    model.script({ deltas: [delta], ...call('ops__status') });
    await (await t.mention('go')).shown(/^ok/);
    const { role, content, tool_calls, ...rest } = model.requests[1].messages.at(-2);
    expect(rest).toEqual(replayed);
  });

  test('and is judged for each reply, since a gateway may have several upstreams', async () => {
    const t = await startCore();
    t.model.script({ deltas: [{ reasoning_content: 'Hm.' }], text: 'One.' });
    await t.ask('one');
    t.model.script({ deltas: [{ reasoning: 'Elsewhere.' }], ...call('ops__status') }, 'Two.');
    await t.ask('two');
    expect(t.model.requests).toHaveLength(3);
    expect(JSON.stringify(t.model.requests[2])).not.toContain('Elsewhere.');
  });

  test('and is given up for good once it is refused', async () => {
    const t = await startCore();
    t.model.script({ deltas: [{ reasoning_content: 'Hm.' }], text: 'One.' });
    t.model.respond((request) => (JSON.stringify(request).includes('Hm.') ? { status: 400 } : 'Fine.'));
    const thread = await t.ask('go');
    for (const text of ['two', 'three']) await thread.mention(text).then(t.idle);
    expect([thread.texts(), t.model.requests.length]).toEqual([['One.', 'Fine.', 'Fine.'], 4]);
  });
});

describe('OpenRouter', () => {
  async function start() {
    const model = await modelAs('openrouter');
    return {
      model,
      t: await startCore({ config: AUTO, env: { ...model.env, SKEIN_MODEL: 'openrouter/vendor/model' } }),
    };
  }

  test('broken arguments run nothing', async () => {
    const { t, model } = await start();
    model.script(call('ops__job', '{"all":'));
    await (await t.mention('go')).shown(/^ok/);
    expect([t.ops.calls, toolResults(model.requests[1])]).toEqual([[], [expect.stringContaining('one JSON object')]]);
  });

  test('two calls with one index stay two', async () => {
    const { t, model } = await start();
    const at = (id, name, args) => ({
      tool_calls: [{ index: 0, id, type: 'function', function: { name, arguments: args } }],
    });
    model.script({
      deltas: [at('a', 'ops__job', ''), at('b', 'ops__deploy', '{"service":"api"}')],
      finish: 'tool_calls',
    });
    await t.ask('go');
    expect([t.ops.callsTo('job'), t.ops.callsTo('deploy')]).toEqual([[{}], [{ service: 'api' }]]);
  });

  test("the cause behind its error is shown, and Gemini's wait is kept", async () => {
    const { t, model } = await start();
    const failure = (status, error) => ({
      ...{ status, headers: {}, error: 'Provider returned error' },
      details: { metadata: { raw: JSON.stringify({ error }) } },
    });
    const retryInfo = { '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '38s' };
    model.script(failure(429, { message: 'Quota', details: [retryInfo] }), failure(400, { message: 'The real cause' }));
    const thread = await t.mention('go');
    await until(() => t.clock.advance(SECOND) || thread.text().includes('Trying again'));
    expect(thread.text()).toMatch(/\(Quota\)\. Trying again in (3[89]|[45]\d) s/);
    t.clock.advance(MINUTE);
    await thread.shown('HTTP 400 (The real cause)');
  });
});

test("Gemini's long numbers are refused, and not rounded", async () => {
  const results = [];
  const { url } = await listen(async (request, response) => {
    const result = (await json(request)).contents.at(-1).parts[0].functionResponse;
    results.push(JSON.stringify(result));
    const part = result ? '{"text":"ok"}' : '{"functionCall":{"name":"ops__job","args":{"id":1917043659912705297}}}';
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(`data: {"candidates":[{"content":{"parts":[${part}]},"finishReason":"STOP"}]}\r\n\r\n`);
  });
  const env = { SKEIN_MODEL: 'google/gemini-2.5-pro', GEMINI_API_KEY: 'test-key', GOOGLE_GEMINI_BASE_URL: url };
  const t = await startCore({ config: AUTO, env });
  await (await t.mention('go')).shown(/^ok/);
  expect([t.ops.calls, results[1]]).toEqual([
    [],
    expect.stringContaining('1917043659912705297 cannot be kept exactly'),
  ]);
});

test('a call that was cut off before its arguments is not run', async () => {
  const t = await startCore({ config: AUTO });
  t.model.script({ ...call('ops__job', ''), finish: 'length' });
  await (await t.mention('go')).shown(/^ok/);
  expect(t.ops.calls).toEqual([]);
});

test.each([
  [404, 'No endpoints found that support image input'],
  [500, 'image input is not supported'],
])('an image that is refused with %i goes, and the reasoning stays', async (status, error) => {
  const t = await startCore();
  t.model.script({ deltas: [{ reasoning_content: 'Hm.' }], ...call('ops__status') }, 'Fine.');
  t.model.respond((request) => (JSON.stringify(request).includes('image_url') ? { status, error } : 'Blind.'));
  const thread = await t.ask('look');
  await thread.mention('and this?', { files: [t.chat.file({ name: 'a.png', type: 'image/png', content: 'png' })] });
  await thread.shown('Blind.');
  expect(JSON.stringify(t.model.requests.at(-1))).toContain('Hm.');
});

test('a message that a content filter refuses is not sent with the next', async () => {
  const t = await startCore();
  t.model.respond((request) =>
    JSON.stringify(request).includes('rude') ? { status: 400, error: 'content_filter' } : 'Yes.',
  );
  const thread = await t.ask('something rude');
  await thread.mention('something else');
  await thread.shown('Yes.');
});

describe('fallback_model', () => {
  async function start() {
    const spare = await modelAs('groq');
    return { spare, t: await startCore({ config: { fallback_model: 'groq/large' }, env: spare.env }) };
  }

  test.each([
    [{ status: 503 }, 'is unavailable', 6],
    [{ status: 402 }, 'out of credit', 2],
    [{ status: 404 }, 'did not find the model', 2],
  ])('takes over after %j, says so once, and gives way again', async (failure, cause, requests) => {
    const { t, spare } = await start();
    t.model.respond(failure);
    spare.script(call('ops__status'), 'From the spare.');
    const thread = await t.mention('go');
    await until(() => t.clock.advance(1) || thread.text().includes('From the spare.'));
    const notices = thread.texts().filter((text) => text.includes('groq/large answers in place of compatible/fake'));
    expect([notices, t.model.requests.length]).toEqual([[expect.stringContaining(cause)], requests]);
    t.model.respond('Back.');
    await thread.mention('and now?');
    await thread.shown('Back.');
    expect((await t.events()).flatMap(({ type, model }) => (type === 'model_replied' ? model : []))).toEqual([
      ...['groq/large', 'groq/large', 'compatible/fake'],
    ]);
  });

  test.each([{ status: 401 }, { status: 400 }, { text: 'Half', error: 'Overloaded' }])(
    'does not after %j',
    async (failure) => {
      const { t, spare } = await start();
      t.model.script(failure);
      await (await t.mention('go')).card('Retry');
      expect(spare.requests).toEqual([]);
    },
  );
});

test('a tool that the model cannot be offered costs only itself', async () => {
  const t = await startCore({ env: { SKEIN_MODEL: 'compatible/claude-sonnet-5-5' } });
  t.ops.tools.echo.inputSchema = { type: 'object', properties: { $filter: { type: 'string' } } };
  const thread = await t.ask('hello');
  expect(toolNames(t.model.requests[0]).filter((name) => /echo|status/.test(name))).toEqual(['ops__status']);
  for (const word of ['tools', 'trace']) await thread.mention(word).then(t.idle);
  expect(thread.text().match(/ops__echo\W+.*refuses the name of its argument "\$filter"/g)).toHaveLength(2);
});

describe('arguments with one reading', () => {
  const properties = {
    id: { type: 'integer' },
    dry: { type: 'boolean' },
    name: { type: 'string' },
    tags: { type: 'array', items: { type: 'number' } },
    either: { anyOf: [{ type: 'integer' }, { type: 'string' }] },
  };
  const inputSchema = { type: 'object', properties, required: ['id'] };

  test('are read so, and the rest refused', async () => {
    const t = await startCore({ config: AUTO });
    t.ops.tools.job.inputSchema = inputSchema;
    const read = ['{"id":"5","dry":"false","name":null,"either":"7"}', '{"id":1,"tags":"[\\"1.5\\"]","name":12}'];
    const refused = ['"007"', '"5.5"', '""', 'null', 'true', '"1917043659912705297"', '1,"name":1.10', '1,"dry":"yes"'];
    t.model.script({
      calls: [...read, ...refused.map((rest) => `{"id":${rest}}`)].map((args) => ({ name: 'ops__job', args })),
    });
    await t.ask('go');
    expect(new Set(t.ops.callsTo('job'))).toEqual(
      new Set([
        { id: 5, dry: false, either: '7' },
        { id: 1, tags: [1.5], name: '12' },
      ]),
    );
  });

  test('are read so before the rules and the card see them', async () => {
    const t = await startCore({
      config: { ...AUTO, rules: [{ tool: 'ops__job', when: { id: { gt: 4 } }, approve: true }] },
    });
    t.ops.tools.job.inputSchema = inputSchema;
    t.model.script(call('ops__job', { id: '3' }), call('ops__job', { id: '5', name: null }));
    const thread = await t.mention('go');
    expect((await thread.card('Approve')).shown).toContain('\nid: 5\n');
    await thread.click('Approve');
    await thread.shown(/^ok/);
    expect(t.ops.callsTo('job')).toEqual([{ id: 3 }, { id: 5 }]);
  });
});
