import { setMaxListeners } from 'node:events';
import { LLMock } from '@copilotkit/aimock';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { createModels, type ModelReply } from '../../src/models/index.ts';
import { request } from './request.ts';

const KEY = 'test-key-123';
const VERTEX_PATH = '/v1/projects/p/locations/global/publishers/google';
const PROVIDERS = [
  ['anthropic/claude-sonnet-5-5', 'ANTHROPIC_API_KEY', 'ANTHROPIC_BASE_URL', ''],
  ['openai/gpt-5', 'OPENAI_API_KEY', 'OPENAI_BASE_URL', '/v1'],
  ['google/gemini-2.5-pro', 'GEMINI_API_KEY', 'GOOGLE_GEMINI_BASE_URL', ''],
  ['ollama/qwen3:8b', 'OLLAMA_API_KEY', 'OLLAMA_HOST', ''],
  ['openrouter/vendor/model', 'OPENROUTER_API_KEY', 'OPENROUTER_BASE_URL', '/api/v1'],
  ['bedrock/us.anthropic.claude-sonnet-5-5', 'AWS_BEARER_TOKEN_BEDROCK', 'AWS_ENDPOINT_URL_BEDROCK_RUNTIME', ''],
  ['azure/gpt-5', 'AZURE_OPENAI_API_KEY', 'AZURE_OPENAI_ENDPOINT', ''],
  ['vertex/gemini-2.5-pro', 'GOOGLE_VERTEX_API_KEY', 'GOOGLE_VERTEX_BASE_URL', VERTEX_PATH],
  ['groq/qwen/qwen3-32b', 'GROQ_API_KEY', 'GROQ_BASE_URL', ''],
  ['mistral/mistral-large-latest', 'MISTRAL_API_KEY', 'MISTRAL_BASE_URL', ''],
  ['compatible/local', 'OPENAI_COMPATIBLE_API_KEY', 'OPENAI_COMPATIBLE_BASE_URL', '/v1'],
] as const;
const inputSchema = { type: 'object', properties: { host: { type: 'string' } } };
const tools = ['ops__ping', 'ops__load'].map((name) => ({ name, description: name, inputSchema }));
const toolCalls = tools.map(({ name }) => ({ name, arguments: '{"host":"a"}' }));

const mock = new LLMock({ host: '127.0.0.1', port: 0, chunkSize: 4, auth: { apiKeys: [KEY] } });
const fetched = vi.spyOn(globalThis, 'fetch');
const printed = (['log', 'info', 'warn'] as const).map((level) => vi.spyOn(console, level));

afterAll(() => void vi.restoreAllMocks());

// aimock's journal holds its own translation of a request, not what was on the wire.
const lastBody = () => JSON.parse(fetched.mock.lastCall?.[1]?.body as string);

const visible = ({ parts }: ModelReply) => parts.filter((part) => part.type !== 'reasoning');

function modelsWith(key: string) {
  const env = PROVIDERS.flatMap(([, keyName, urlName, path]) => [
    [keyName, key],
    [urlName, mock.url + path],
  ]);
  return createModels({ ...Object.fromEntries(env), AWS_REGION: 'eu-west-1' }, { attempts: 3, firstWaitMs: 1 });
}

/** The history after `reply`, with a result for each of its calls. */
function answered({ parts, model, prefix }: ModelReply) {
  const results = parts
    .filter((part) => part.type === 'tool-call')
    .map(({ toolCallId, toolName }) => ({
      type: 'tool-result' as const,
      toolCallId,
      toolName,
      output: { type: 'text' as const, value: `result of ${toolName}` },
    }));
  const content = parts.map((part) => (part.type === 'tool-call' ? { ...part, input: JSON.parse(part.input) } : part));
  return [
    ...request().messages,
    { role: 'assistant', content, origin: { model, prefix } },
    { role: 'tool', content: results },
  ];
}

// aimock adds an abort listener for each delayed chunk, which Node would report as a leak.
setMaxListeners(1000);

beforeAll(() => mock.start());
afterAll(() => mock.stop());
beforeEach(() => {
  mock.clearFixtures();
  fetched.mockClear();
});
afterEach(() => {
  for (const spy of printed) expect(spy).not.toHaveBeenCalled();
});

describe.each(PROVIDERS)('%s', (spec, keyVariable) => {
  const ask = (asked = request()) => modelsWith(KEY).ask(spec, asked);

  test('streams text and reports usage', async () => {
    const usage = { prompt_tokens: 7, input_tokens: 7, promptTokenCount: 7 };
    mock.on({}, { content: 'Hello there, team.', usage });
    const asked = request({ temperature: 0.2 });
    const reply = await ask(asked);
    expect(visible(reply)).toMatchObject([{ type: 'text', text: 'Hello there, team.' }]);
    // Groq and Mistral report usage unasked, which aimock does not.
    expect(reply).toMatchObject({ usage: { input: /^(groq|mistral)/.test(spec) ? 0 : 7 }, truncated: false });
    expect(asked.deltas.length).toBeGreaterThan(1);
    expect(asked.deltas.join('')).toBe('Hello there, team.');
  });

  test('returns parallel calls, and sends their results back', async () => {
    mock.on({ hasToolResult: true }, { content: 'Both are fine.' }).on({}, { toolCalls });
    const reply = await ask(request({ tools }));
    expect(visible(reply)).toMatchObject(tools.map(({ name }) => ({ toolName: name, input: '{"host":"a"}' })));

    const next = await ask(request({ tools, messages: answered(reply) }));
    expect(visible(next)).toMatchObject([{ text: 'Both are fine.' }]);
    expect(JSON.stringify(lastBody())).toMatch(/result of ops__ping.*result of ops__load/);
  });

  test('waits out a 429', async () => {
    let calls = 0;
    mock.on({}, () => (calls++ ? { content: 'ok' } : { status: 429, retryAfter: 0, error: { message: 'Slow down' } }));
    const asked = request();
    expect(visible(await ask(asked))).toMatchObject([{ text: 'ok' }]);
    expect(asked.notes).toEqual([expect.stringMatching(/rate limiting.*attempt 2 of 3/)]);
  });

  test('gives up on a lasting 5xx', async () => {
    mock.on({}, { status: 503, error: { message: 'Overloaded' } });
    await expect(ask()).rejects.toMatchObject({ kind: 'unavailable', message: expect.stringContaining('503') });
    expect(fetched).toHaveBeenCalledTimes(3);
  });

  test('names the variable that holds a bad key', async () => {
    const failure = { kind: 'auth', message: expect.stringContaining(keyVariable) };
    await expect(modelsWith('wrong').ask(spec, request())).rejects.toMatchObject(failure);
    expect(fetched).toHaveBeenCalledOnce();
  });

  test('reports a dropped connection without starting the answer again', async () => {
    mock.on({}, { content: 'word '.repeat(40) }, { truncateAfterChunks: 12, latency: 5 });
    await expect(ask()).rejects.toMatchObject({ kind: 'cut' });
    expect(fetched).toHaveBeenCalledOnce();
  });

  test('reports a stream that closes cleanly before its finish', async () => {
    mock.on({}, { content: 'word '.repeat(40) });
    await ask();
    const whole = Buffer.from(await (await fetch(...fetched.mock.lastCall)).arrayBuffer());
    // Bedrock's events each start with their length, and the others' end with an empty line.
    const endOfEvent = (at) =>
      spec.startsWith('bedrock/') ? at + whole.readUInt32BE(at) : whole.indexOf('\n\n', at) + 2;
    fetched.mockResolvedValueOnce(new Response(whole.subarray(0, Array(12).fill().reduce(endOfEvent, 0))));
    await expect(ask()).rejects.toMatchObject({ kind: 'cut' });
  });

  test('reports a refusal', async () => {
    if (/^(openai|azure)\//.test(spec)) {
      // aimock cannot end a Responses stream as filtered, so this is the API's refusal of the prompt.
      mock.on({}, { status: 400, error: { message: 'Your prompt was flagged.', code: 'invalid_prompt' } });
    } else {
      mock.on(
        {},
        {
          content: 'No.',
          finishReason:
            { anthropic: 'refusal', bedrock: 'guardrail_intervened' }[spec.split('/')[0]] ?? 'content_filter',
        },
      );
    }
    await expect(ask()).rejects.toMatchObject({ kind: 'refusal' });
  });

  test('stops mid-stream with the reason of the abort', async () => {
    mock.on({}, { content: 'word '.repeat(400) }, { latency: 5 });
    const stop = new AbortController();
    const reason = new Error('stopped');
    await expect(ask(request({ signal: stop.signal, onText: () => stop.abort(reason) }))).rejects.toBe(reason);
  });
});

test('Anthropic gets three cache markers and its signed reasoning back', async () => {
  mock.on({}, { toolCalls, reasoning: 'Check both.', reasoningSignature: 'signed' });
  const models = modelsWith(KEY);
  const messages = answered(await models.ask(PROVIDERS[0][0], request({ tools })));
  const before = structuredClone(messages);
  await models.ask(PROVIDERS[0][0], request({ tools, messages }));

  const body = lastBody();
  for (const marked of [body.tools[1], body.system[0], body.messages[2].content[1]]) {
    expect(marked.cache_control).toEqual({ type: 'ephemeral' });
  }
  expect(JSON.stringify(body).match(/cache_control/g)).toHaveLength(3);
  expect(body.messages[1].content[0]).toEqual({ type: 'thinking', thinking: 'Check both.', signature: 'signed' });
  expect(messages).toEqual(before);
});

test('OpenAI stores nothing, gets its encrypted reasoning back, and takes tool schemas as they are', async () => {
  mock.on({}, { toolCalls });
  const models = modelsWith(KEY);
  const messages = answered(await models.ask('openai/gpt-5', request({ tools })));
  await models.ask('openai/gpt-5', request({ tools, messages }));

  expect(lastBody().input[2]).toMatchObject({ type: 'reasoning', encrypted_content: expect.any(String) });
  expect(fetched.mock.lastCall?.[0]).toBe(`${mock.url}/v1/responses`);
  expect(lastBody()).toMatchObject({ store: false, tools: [{ strict: false }, { strict: false }] });
});
