// Output limits, pings, waits and cache markers, with each provider's own package against a server on loopback.
import { json } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { createModels } from '../../src/models/index.ts';
import {
  bedrockOutputLimit,
  chatCompletionsRules,
  outputLimitRules,
  PROVIDER_ERRORS,
} from '../support/provider-rules.ts';
import { listen } from '../support/servers/index.ts';
import { request } from './request.ts';

const VARIABLES = {
  anthropic: ['ANTHROPIC_API_KEY', 'ANTHROPIC_BASE_URL'],
  openai: ['OPENAI_API_KEY', 'OPENAI_BASE_URL'],
  google: ['GEMINI_API_KEY', 'GOOGLE_GEMINI_BASE_URL'],
  ollama: ['OLLAMA_API_KEY', 'OLLAMA_HOST'],
  openrouter: ['OPENROUTER_API_KEY', 'OPENROUTER_BASE_URL'],
  bedrock: ['AWS_BEARER_TOKEN_BEDROCK', 'AWS_ENDPOINT_URL_BEDROCK_RUNTIME'],
  azure: ['AZURE_OPENAI_API_KEY', 'AZURE_OPENAI_ENDPOINT'],
  vertex: ['GOOGLE_VERTEX_API_KEY', 'GOOGLE_VERTEX_BASE_URL'],
  groq: ['GROQ_API_KEY', 'GROQ_BASE_URL'],
  mistral: ['MISTRAL_API_KEY', 'MISTRAL_BASE_URL'],
  compatible: ['OPENAI_COMPATIBLE_API_KEY', 'OPENAI_COMPATIBLE_BASE_URL'],
};
const PROVIDERS = Object.keys(VARIABLES);

/** Resolves with the reply or the failure, and with the bodies that the server got. */
async function ask(spec, answer, asked = request(), limits = {}) {
  const bodies = [];
  const { url } = await listen(async (incoming, response) => {
    bodies.push(await json(incoming));
    answer(response);
  });
  const [key, address] = VARIABLES[spec.split('/')[0]];
  const models = createModels({ [key]: 'test-key', [address]: url, AWS_REGION: 'eu-west-1' }, limits);
  return { outcome: await models.ask(spec, asked).catch((error) => error), bodies };
}

const refuse = (status, error) => (response) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ type: 'error', error }));
const REFUSED = refuse(400, { type: 'invalid_request_error', message: 'No.' });
const begin = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });
const stream =
  (...events) =>
  (response) =>
    begin(response).end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));

describe('the output limit', () => {
  test.each([
    'us.anthropic.claude-sonnet-5-5',
    'anthropic.claude-opus-4-1-20250805-v1:0',
    'anthropic.claude-3-7-sonnet',
  ])('lets %s on Bedrock write a long reply', async (model) => {
    const limit = bedrockOutputLimit((await ask(`bedrock/${model}`, REFUSED)).bodies[0]);
    expect(limit).toBe(32_000);
    expect(outputLimitRules(model, limit)).toEqual([]);
  });

  test.each(['anthropic.claude-3-haiku-20240307-v1:0', 'meta.llama3-70b'])(
    'is left to Bedrock for %s',
    async (model) => {
      expect((await ask(`bedrock/${model}`, REFUSED)).bodies[0].inferenceConfig?.maxTokens).toBeUndefined();
    },
  );

  test.each(PROVIDERS)('reaches %s when it is set', async (provider) => {
    const { bodies } = await ask(`${provider}/m`, REFUSED, request({ maxOutputTokens: 1234 }));
    expect(JSON.stringify(bodies[0])).toMatch(/"max\w*tokens":1234/i);
  });

  test('is named when the model cannot write that much', async () => {
    const [message] = outputLimitRules('claude-3-haiku', 9000);
    const { outcome } = await ask('bedrock/m', (response) => response.writeHead(400).end(JSON.stringify({ message })));
    expect(outcome.message).toContain('limits.max_output_tokens');
  });
});

describe('a server that sends only pings', () => {
  /** Hangs up after `count` of them. To Bedrock's package they are the start of one long binary frame. */
  const pinging = (ping, count) => (response) => {
    begin(response);
    let sent = 0;
    const timer = setInterval(() => (++sent > count ? response.end() : response.write(ping)), 20);
    response.on('close', () => clearInterval(timer));
  };

  test.each([
    ...PROVIDERS.map((one) => [one, ': keep-alive\n\n']),
    ['anthropic', 'event: ping\ndata: {"type":"ping"}\n\n'],
  ])('is waited for by %s', async (provider, ping) => {
    const { outcome } = await ask(`${provider}/m`, pinging(ping, 50), request(), { silenceMs: 600, attempts: 1 });
    expect(outcome.message).toMatch(/cut off|incomplete/i);
  });

  test('is not waited for without end', async () => {
    const { outcome } = await ask('compatible/m', pinging(':\n\n', Infinity), request(), { silenceMs: 300 });
    expect(outcome.message).toContain('only pings');
  });
});

describe('a wait that is asked for in words', () => {
  const created = { type: 'response.created', response: { id: 'r', created_at: 1, model: 'm' } };
  const thinking = { type: 'response.output_item.added', output_index: 0, item: { type: 'reasoning', id: 'rs' } };
  const error = PROVIDER_ERRORS.openAiRateLimit('28.5s');
  const event = { type: 'error', sequence_number: 1, error };
  const failed = { type: 'response.failed', sequence_number: 1, response: { error } };

  test.each([
    ['openai', stream(created, event)],
    ['openai', stream(created, thinking, event)],
    ['openai', stream(created, failed)],
    ['azure', stream(created, thinking, failed)],
    ['compatible', stream({ error })],
    ['openrouter', stream({ error: { ...error, code: 429 } })],
    ['groq', refuse(429, error)],
  ])('%#: is kept for %s', async (provider, answer) => {
    const stop = new AbortController();
    const asked = request({ signal: stop.signal, onRetry: (note) => stop.abort(note) });
    const { outcome } = await ask(`${provider}/m`, answer, asked);
    expect(outcome).toMatch(/is rate limiting requests.*Trying again in (29|3\d|4[0-3]) s/);
  });

  test.each([
    ['Please try again in 1m28.5s.', 89],
    ['Please try again in 114h18m0s. Visit', 411_480],
    ['Please retry after 86400 seconds.', 86_400],
    ['Try again in 2 minutes.', 120],
    ['Please retry in 34.074824224s.', 35],
    ['Please try again in 120ms.', 1],
  ])('"%s" is %i s', async (message, seconds) => {
    const { outcome } = await ask('compatible/m', refuse(429, { message }), request(), { maxWaitMs: 1 });
    expect(outcome.message).toContain(`Ask again in ${seconds} s.`);
  });
});

test.each([
  ['anthropic', refuse(429, PROVIDER_ERRORS.anthropicSpendLimit)],
  ['anthropic', refuse(429, { ...PROVIDER_ERRORS.anthropicSpendLimit, message: 'No.' })],
  ['anthropic', stream({ type: 'error', error: PROVIDER_ERRORS.anthropicSpendLimit })],
  ['anthropic', refuse(429, { type: 'rate_limit_error', message: 'This would exceed your monthly spend limit.' })],
  [
    'openai',
    stream({ type: 'error', sequence_number: 0, error: { type: 'x', code: 'insufficient_quota', message: 'No.' } }),
  ],
  [
    'google',
    refuse(429, { code: 429, status: 'RESOURCE_EXHAUSTED', message: 'Your prepayment credits are depleted.' }),
  ],
  ['groq', refuse(400, { type: 'invalid_request_error', code: 'blocked_api_access', message: 'No.' })],
])('%#: an account at %s that may spend no more is asked once', async (provider, answer) => {
  const { outcome, bodies } = await ask(`${provider}/m`, answer, request(), { firstWaitMs: 1 });
  expect([outcome.kind, bodies.length]).toEqual(['credit', 1]);
});

describe('the cache', () => {
  const calls = ['a', 'b', 'c', 'd', 'e'].map((toolCallId) => ({ toolCallId, toolName: 'ping' }));
  const messages = [
    ...request().messages,
    { role: 'assistant', content: calls.map((call) => ({ type: 'tool-call', ...call, input: {} })) },
    {
      role: 'tool',
      content: calls.map((call) => ({ type: 'tool-result', ...call, output: { type: 'text', value: 'up' } })),
    },
  ];
  const tools = [{ name: 'ping', description: 'Pings', inputSchema: { type: 'object' } }];
  const marked = ({ messages }) => messages.map((one) => JSON.stringify(one).includes('"cache_control"'));

  test('is marked for Claude through OpenRouter, after the prompt and after the last of many results', async () => {
    const [body] = (await ask('openrouter/anthropic/claude-sonnet-5.5', REFUSED, request({ messages, tools }))).bodies;
    expect(marked(body)).toEqual([true, false, false, false, false, false, false, true]);
    expect(chatCompletionsRules(body)).toEqual([]);
  });

  test('is not marked for other models there', async () => {
    expect(marked((await ask('openrouter/openai/gpt-5', REFUSED)).bodies[0])).toEqual([false, false]);
  });

  const counts = { prompt_tokens: 100, completion_tokens: 1 };
  const finished = (usage) =>
    stream({ choices: [{ index: 0, delta: { content: 'Hi' }, finish_reason: 'stop' }], usage });
  const start = { input_tokens: 30, cache_creation_input_tokens: 70 };
  test.each([
    ['openrouter', finished({ ...counts, prompt_tokens_details: { cached_tokens: 0, cache_write_tokens: 70 } })],
    ['compatible', finished({ ...counts, cache_creation_input_tokens: 70 })],
    [
      'anthropic',
      stream(
        { type: 'message_start', message: { id: 'm', usage: start } },
        { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 1 } },
        { type: 'message_stop' },
      ),
    ],
  ])('has its writes counted at %s', async (provider, answer) => {
    const { outcome } = await ask(`${provider}/m`, answer);
    expect(outcome.usage).toEqual({ input: 100, output: 1, cached: 0, cacheWrite: 70 });
  });
});
