// Whatever a session has been through, and whatever its servers offer, each provider's real client sends a valid request.
import { json } from 'node:stream/consumers';
import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toMessages } from '../../src/agent/model/messages.ts';
import { repairSchema } from '../../src/common/json-schema.ts';
import { createModels } from '../../src/models/index.ts';
import { portableSchema } from '../../src/models/request/portable-schema.ts';
import { withoutImages, withoutUnanswered } from '../../src/session/history.ts';
import * as rules from '../support/provider-rules.ts';
import { listen } from '../support/servers/index.ts';
import { request } from './request.ts';

const RUNS = Number(process.env.RUNS ?? 40);

const TARGETS = [
  ['anthropic/claude-sonnet-5-5', 'ANTHROPIC_API_KEY', 'ANTHROPIC_BASE_URL', rules.anthropicRules],
  [
    'bedrock/eu.anthropic.claude-sonnet-5-5',
    'AWS_BEARER_TOKEN_BEDROCK',
    'AWS_ENDPOINT_URL_BEDROCK_RUNTIME',
    rules.bedrockRules,
  ],
  ['openai/gpt-5', 'OPENAI_API_KEY', 'OPENAI_BASE_URL', rules.responsesRules],
  ['azure/gpt-5', 'AZURE_API_KEY', 'AZURE_BASE_URL', rules.responsesRules],
  ['google/gemini-3-pro', 'GEMINI_API_KEY', 'GOOGLE_GEMINI_BASE_URL', rules.geminiRules],
  ['vertex/gemini-3-pro', 'GOOGLE_VERTEX_API_KEY', 'GOOGLE_VERTEX_BASE_URL', rules.geminiRules],
  ['groq/qwen/qwen3-32b', 'GROQ_API_KEY', 'GROQ_BASE_URL', rules.chatCompletionsRules],
  ['mistral/mistral-large-latest', 'MISTRAL_API_KEY', 'MISTRAL_BASE_URL', rules.chatCompletionsRules],
  ['openrouter/mistralai/devstral', 'OPENROUTER_API_KEY', 'OPENROUTER_BASE_URL', rules.chatCompletionsRules],
  ['ollama/qwen3', 'OLLAMA_API_KEY', 'OLLAMA_HOST', rules.chatCompletionsRules],
  ['compatible/local', 'OPENAI_COMPATIBLE_API_KEY', 'OPENAI_COMPATIBLE_BASE_URL', rules.chatCompletionsRules],
];

const text = fc.constantFrom('', ' \n', 'Hello', 'half \ud83d of a pair', String.raw`not \ud83d one`);
const person = { id: 'slack:U1', name: 'dev' };
const files = fc.array(
  fc.record({ name: text, blob: fc.constant('b'), mediaType: fc.constantFrom('image/png', 'image/gif', 'text/plain') }),
  { maxLength: 4 },
);

// All that any provider leaves on a part. It is valid for none, unless the part is that model's own.
const providerOptions = fc.constantFrom(undefined, {
  anthropic: { signature: 'old' },
  bedrock: { signature: 'old' },
  google: { thoughtSignature: 'old' },
  vertex: { thoughtSignature: 'old' },
  openai: { itemId: 'rs_1', reasoningEncryptedContent: 'old' },
  azure: { itemId: 'rs_1', reasoningEncryptedContent: 'old' },
});
const part = fc.oneof(
  fc.record({ type: fc.constantFrom('text', 'reasoning'), text, providerOptions }),
  fc.record({
    type: fc.constant('tool-call'),
    toolCallId: fc.constantFrom('call_1', 'a1b2c3d4e', '', 'functions.ops__look:0', 'x'.repeat(80)),
    toolName: fc.constantFrom('ops__look', 'functions.ops__look', '', '1 é', 'x'.repeat(80)),
    input: fc.constantFrom('{}', '{"a":"\\ud83d"}', '{"a":', '[1]', ''),
    providerOptions,
  }),
);

/** A call with no result is one that a Stop cut short. */
const historyFor = (spec) =>
  fc
    .tuple(
      fc.array(
        fc.oneof(
          fc.record({ kind: fc.constantFrom('said', 'quoted', 'note'), text, files }),
          fc.record({
            kind: fc.constant('reply'),
            parts: fc.array(part, { maxLength: 4 }),
            model: fc.constantFrom(spec, 'another/model', undefined),
            result: fc.option(fc.record({ ok: fc.boolean(), text, files })),
          }),
        ),
        { maxLength: 10 },
      ),
      fc.nat(3),
      fc.constantFrom((all) => all, withoutImages, withoutUnanswered),
    )
    .map(([entries, summarised, change]) => {
      const turns = entries.flatMap(({ model, result, parts, ...turn }, index) => {
        if (!parts) return { ...turn, from: person, at: 0 };
        // Such a server's reasoning is stored only if it wants it back.
        const stored = parts.filter(
          ({ type }) => type !== 'reasoning' || model !== spec || !/^(ollama|compatible)/.test(spec),
        );
        const named = stored.map((one, at) => ({ ...one, call: `c${index}.${at}` }));
        const results = result ? named.filter(({ toolName }) => toolName !== undefined) : [];
        const reply = { ...turn, parts: named, origin: model && { model, prefix: 'of another request' } };
        return [reply, ...results.map(({ call }) => ({ kind: 'result', call, ...result }))];
      });
      return change(turns.slice(summarised));
    });

const names = fc.constantFrom('a', 'b', 'type', 'items', '$filter', 'constructor');
const { schema } = fc.letrec((tie) => {
  const inner = fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom({}, { type: 'string' }, true, false, null, 'string'),
    tie('schema'),
  );
  const list = fc.array(inner, { maxLength: 3 });
  const map = fc.dictionary(names, inner, { maxKeys: 3 });
  const keywords = [
    [
      'type',
      fc.constantFrom(
        'object',
        'array',
        'string',
        'integer',
        'int',
        'any',
        'null',
        ['string', 'null'],
        ['array', 'number'],
        [],
      ),
    ],
    ...['properties', 'properties', '$defs', 'definitions', 'patternProperties'].map((key) => [key, map]),
    ...['anyOf', 'oneOf', 'allOf', 'items', 'prefixItems'].map((key) => [key, list]),
    ...['items', 'additionalProperties', 'not', 'if'].map((key) => [key, inner]),
    ['required', fc.oneof(fc.array(names, { maxLength: 3 }), fc.boolean())],
    ['$ref', fc.constantFrom('#', '#/$defs/a', '#/definitions/b', '#/properties/a', 'https://a.example/x', 5)],
    ['enum', fc.constantFrom([], ['a', ''], ['a', null], [1, 'a'], [1, 2], [{}])],
    ['const', fc.constantFrom(null, 'a', [1])],
    ['pattern', fc.constantFrom('^a$', '^https\\:', '(?i)a', '\\p{L}')],
    ...['description', 'format', 'minimum', 'exclusiveMinimum', 'nullable', 'id'].map((key) => [
      key,
      fc.constantFrom('uri', 1, true, null),
    ]),
  ];
  const keyword = fc.oneof(...keywords.map(([key, value]) => fc.tuple(fc.constant(key), value)));
  return { schema: fc.array(keyword, { maxLength: 5, size: 'max' }).map(Object.fromEntries) };
});

const tools = fc
  .array(fc.record({ description: fc.option(text, { nil: undefined }), inputSchema: schema }), { maxLength: 4 })
  .map((all) => all.map((tool, index) => ({ ...tool, name: `ops__t${index}` })));

test.each(TARGETS)('%s', async (spec, keyVariable, urlVariable, rulesOf) => {
  let body;
  const { url } = await listen(async (incoming, response) => {
    body = await json(incoming);
    response.writeHead(400).end('{"error":{"message":"Seen."}}');
  });
  const models = createModels({ [keyVariable]: 'test-key', [urlVariable]: url, AWS_REGION: 'eu-west-1' });
  const context = { session: { getBlob: async () => Buffer.from('image') }, secrets: { mask: (one) => one } };

  await fc.assert(
    fc.asyncProperty(historyFor(spec), tools, text, async (history, offered, system) => {
      body = undefined;
      const messages = await toMessages(context, history);
      const failure = await models
        .ask(spec, request({ system, messages, tools: offered, temperature: 1.5 }))
        .catch(String);
      expect(failure).toContain('HTTP 400');
      expect(rulesOf(body)).toEqual([]);
    }),
    { numRuns: RUNS },
  );
});

test('a schema that is offered is valid JSON Schema 2020-12', () => {
  const ajv = new Ajv2020({ strict: false, logger: false });
  fc.assert(
    fc.property(schema, (written) => {
      expect([ajv.validateSchema(portableSchema(written)), ajv.errors]).toEqual([true, null]);
      expect(ajv.validateSchema(repairSchema(written).schema)).toBe(true);
    }),
    { numRuns: RUNS * 20 },
  );
});

test('a sound schema is offered as it is, and a choice at the top as one object', () => {
  const sound = { type: 'object', properties: { a: { type: 'array', items: { enum: [1] } } }, required: ['a'] };
  expect(portableSchema(sound)).toEqual(sound);
  const choice = (name) => ({
    properties: { kind: { const: name }, [name]: { type: 'string' } },
    required: ['kind', name],
  });
  expect(portableSchema({ anyOf: [choice('id'), choice('url')] })).toEqual({
    type: 'object',
    description: 'Give kind and id, or kind and url.',
    properties: {
      kind: { anyOf: [{ const: 'id' }, { const: 'url' }] },
      id: { type: 'string' },
      url: { type: 'string' },
    },
    required: ['kind'],
  });
});
