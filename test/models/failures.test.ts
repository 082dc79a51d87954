import { setTimeout as pause } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { createModels } from '../../src/models/index.ts';
import { type FakeModel, startModel } from '../support/model.ts';
import { request } from './request.ts';

const KEY = 'test-key-123';
const never = new Promise(() => {});
let model: FakeModel;

beforeEach(async () => {
  model = await startModel();
});
afterEach(() => model.close());

function ask(asked = request(), limits = {}) {
  const env = { ...model.env, OPENAI_COMPATIBLE_API_KEY: KEY };
  return createModels(env, { firstWaitMs: 1, ...limits }).ask(env.SKEIN_MODEL, asked);
}

test('asks for usage, and keeps the broken arguments of a truncated reply', async () => {
  const usage = { input: 9, output: 4, cached: 3 };
  model.script({ text: '\n', calls: [{ name: 'a', args: '{"x":' }], finish: 'length', usage });
  const parts = [{ type: 'tool-call', toolCallId: 'call_1', toolName: 'a', input: '{"x":' }];
  expect(await ask()).toMatchObject({ parts, usage, truncated: true });
  expect(model.requests[0]?.stream_options).toEqual({ include_usage: true });
});

test.each([
  [400, 'prompt is too long: 210000 tokens > 200000 maximum', 'overflow'],
  [400, 'Your input exceeds the context window of this model.', 'overflow'],
  [400, 'The input token count (9) exceeds the maximum number of tokens allowed (8).', 'overflow'],
  [500, 'the request exceeds the available context size', 'overflow'],
  [413, 'Too large', 'overflow'],
  [400, 'API key not valid. Please pass a valid API key.', 'auth'],
  [429, 'insufficient_quota', 'credit'],
  [403, 'Forbidden', 'auth'],
  [404, 'No such model', 'retired'],
  [400, 'The model `old-1.5` has been decommissioned and is no longer supported.', 'retired'],
  [400, 'The provided model identifier is invalid.', 'retired'],
  [400, `Bad header ${KEY}\n${'x'.repeat(5000)}`.slice(0, 900), 'request'],
])('%#: HTTP %i is final, and is told in one short line without the key', async (status, error, kind) => {
  model.script({ status, error });
  const failure = await ask().catch((thrown) => thrown);
  expect(failure).toMatchObject({ kind, message: expect.stringMatching(/^.{20,500}$/) });
  expect(failure.message).not.toContain(KEY);
  expect(model.requests).toHaveLength(1);
});

test('retries a cut or an error event only before any text, and drops the calls of a cut reply', async () => {
  model.script({ calls: [{ name: 'a' }], cut: true }, { error: 'Overloaded' }, 'whole');
  expect((await ask()).parts).toEqual([{ type: 'text', text: 'whole' }]);

  model.script({ text: 'Half', error: 'Overloaded' });
  await expect(ask()).rejects.toMatchObject({ kind: 'cut', message: expect.stringMatching(/cut off.*Overloaded/) });
  expect(model.requests).toHaveLength(4);
  expect(model.aborted).toBe(0);
});

test('retries a server that is down, and names the variable of its address', async () => {
  await model.close();
  const asked = request();
  const message = expect.stringMatching(/could not be reached.*OPENAI_COMPATIBLE_BASE_URL/);
  await expect(ask(asked)).rejects.toMatchObject({ kind: 'unavailable', message });
  expect(asked.notes).toHaveLength(4);
});

test('waits as long as Retry-After says, until it is stopped', async () => {
  model.script({ status: 429, headers: { 'retry-after': '30' } });
  const stop = new AbortController();
  const asked = request({ signal: stop.signal, onRetry: (note) => stop.abort(note) });
  await expect(ask(asked)).rejects.toMatch(/Trying again in (3\d|4[0-5]) s/);
});

test.each(['3600', new Date(Date.now() + 3_600_000).toUTCString()])('%#: does not wait an hour', async (after) => {
  model.script({ status: 429, headers: { 'retry-after': after } });
  const message = expect.stringMatching(/Ask again in 3\d{3} s/);
  await expect(ask()).rejects.toMatchObject({ kind: 'unavailable', message });
});

test.each([
  ['before the headers', () => never as Promise<string>],
  ['in the stream', { chunks: ['Half', never] }],
])('hangs up on silence %s', async (_, reply) => {
  model.script(reply);
  await expect(ask(request(), { silenceMs: 500 })).rejects.toThrow('sent nothing for 0.5 s');
  await expect.poll(() => model.aborted).toBe(1);
});

test('chunks with no text in them are not silence', async () => {
  const chunks = [];
  while (chunks.length < 25) chunks.push(Promise.resolve(chunks.at(-1)).then(() => pause(50, '')));
  model.script({ chunks: [...chunks, 'Done.'] });
  expect((await ask(request(), { silenceMs: 500 })).parts).toEqual([{ type: 'text', text: 'Done.' }]);
});

test('an abort hangs up', async () => {
  model.script({ chunks: ['Half', never] });
  const stop = new AbortController();
  await expect(ask(request({ signal: stop.signal, onText: () => stop.abort() }))).rejects.toThrow('aborted');
  await expect.poll(() => model.aborted).toBe(1);
});

test.each(['test-****-123.', 'te-...23,', 'test-key...', '...-123', '-123'])(
  "a refused key is told in the provider's words, without %s",
  async (part) => {
    model.script({ status: 401, error: `Incorrect API key provided: ${part} It was revoked.` });
    await expect(ask()).rejects.toThrow('rejected the API key (Incorrect API key provided: *** It was revoked).');
  },
);

test("a provider's words are masked before they are cut", async () => {
  const secret = 'hunter2-'.repeat(8);
  model.script({ status: 400, error: `${'x'.repeat(270)} ${secret}` });
  const asked = { ...request(), mask: (text) => text.replaceAll(secret, '[secret]') };
  await expect(ask(asked)).rejects.toThrow('x [secret])');
});
