// What providers refuse, by the body on the wire. Each function returns the rules that a request breaks.
// A source of the form owner/repository#1 is a report on GitHub that quotes the provider's error.
import { createHash } from 'node:crypto';

/** The names of the rules whose condition does not hold. */
const broken = (rules) => Object.keys(rules).filter((name) => !rules[name]);
const distinct = (items) => new Set(items).size === items.length;
const sameItems = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const isFilled = (text) => typeof text === 'string' && /\S/.test(text);

/** Every schema inside one, and itself. */
function nodesOf(schema) {
  if (typeof schema !== 'object' || !schema) return [];
  const maps = [schema.properties, schema.$defs].flatMap((map) => Object.values(map ?? {}));
  const lists = [schema.anyOf, schema.oneOf, schema.allOf, schema.prefixItems].flat();
  return [schema, ...[...maps, ...lists, schema.items, schema.additionalProperties].flatMap(nodesOf)];
}

function schemaRules(schema) {
  const nodes = nodesOf(schema);
  return broken({
    // OpenAI and Anthropic both: nspady/google-calendar-mcp#39.
    'a schema is a plain object at the top':
      schema.type === 'object' && !['anyOf', 'oneOf', 'allOf', 'enum', 'not'].some((key) => key in schema),
    // OpenAI: streamnative/streamnative-mcp-server#26.
    'an array has items': nodes.every(({ type, items }) => type !== 'array' || items),
    // JSON Schema Core 2020-12, section 8.2.3.1.
    'a reference leads somewhere': nodes.every(({ $ref }) => !$ref || schema.$defs?.[$ref.replace('#/$defs/', '')]),
  });
}

function nameRules(offered, called) {
  return broken({
    // OpenAI's API reference, FunctionObject. Anthropic's and Bedrock's have the same pattern.
    'a tool has a legal name': [...offered, ...called].every((name) => /^[\w-]{1,64}$/.test(name)),
    'no two tools share a name': distinct(offered),
  });
}

/** Anthropic, also through OpenRouter: https://github.com/oguzbilgic/kern-ai/pull/317. */
const markerRules = (request) =>
  broken({ 'at most 4 blocks have cache_control': JSON.stringify(request).split('"cache_control":').length - 1 <= 4 });

/** The table of capabilities in @ai-sdk/anthropic. */
const mostTokensOf = (model) =>
  [
    [/claude-3-(?!7)/, 4096],
    [/opus-4(-1|-2025|@)/, 32_000],
    [/3-7|-4(-5|-2025|@)/, 64_000],
  ].find(([name]) => name.test(model))?.[1] ?? 128_000;

export const outputLimitRules = (model, limit) =>
  broken({ 'The maximum tokens you requested exceeds the model limit': !(limit > mostTokensOf(model)) });

/** Where Bedrock stops Claude: https://github.com/BerriAI/litellm/issues/41529. */
export const bedrockOutputLimit = ({ inferenceConfig }) => inferenceConfig?.maxTokens ?? 4096;

/** Errors that only their words or codes tell apart. */
export const PROVIDER_ERRORS = {
  // Inside a stream that began with HTTP 200: https://github.com/pomerium/mcp-app-demo/issues/156.
  openAiRateLimit: (wait) => ({
    type: 'tokens',
    code: 'rate_limit_exceeded',
    message: `Rate limit reached on tokens per min (TPM): Limit 450000, Used 379102. Please try again in ${wait}.`,
    param: null,
  }),
  // HTTP 429 with no Retry-After. In other words: https://github.com/can1357/oh-my-pi/pull/5418.
  anthropicSpendLimit: {
    type: 'rate_limit_error',
    message: 'You have reached your API usage limits.',
    details: { error_code: 'enforced_spend_limit_reached' },
  },
};

/** For a server that could be any of those that speak it, so the strictest of them counts. */
export function chatCompletionsRules({ model, messages, tools = [] }, { sendsReasoningContent = false } = {}) {
  const calls = messages.flatMap(({ tool_calls = [] }) => tool_calls);
  const ids = calls.map(({ id }) => id);
  const roles = messages.map(({ role }) => role).filter((role) => role !== 'system');
  const resultsAfter = (index) => {
    const rest = messages.slice(index + 1);
    return rest
      .slice(
        0,
        [...rest, {}].findIndex(({ role }) => role !== 'tool'),
      )
      .map((one) => one.tool_call_id);
  };
  return [
    ...nameRules(
      tools.map((tool) => tool.function.name),
      calls.map((call) => call.function.name),
    ),
    ...tools.flatMap((tool) => schemaRules(tool.function.parameters)),
    ...markerRules(messages),
    ...broken({
      // OpenAI's API reference, the messages of "Create chat completion".
      'each call is followed by its result':
        messages.every(
          ({ tool_calls }, index) =>
            !tool_calls ||
            sameItems(
              tool_calls.map(({ id }) => id),
              resultsAfter(index),
            ),
        ) && roles.filter((role) => role === 'tool').length === calls.length,
      'no call id comes twice': distinct(ids),
      // Mistral: anomalyco/opencode#1680.
      'a call id has the right form': ids.every((id) =>
        (/stral/.test(model) ? /^[a-z0-9]{9}$/i : /^[\w-]{1,40}$/).test(id),
      ),
      // Mistral: datapizza-labs/datapizza-ai#98, and the validator of its mistral-common package.
      "no user's turn follows a tool's": !roles.join().includes('tool,user'),
      'the turns run from a user to a user or a tool': roles[0] === 'user' && roles.at(-1) !== 'assistant',
      'no reply is empty': messages.every(
        ({ role, content, tool_calls }) => role !== 'assistant' || content?.length || tool_calls,
      ),
      // Groq: janhq/jan#8136.
      'reasoning_content goes only to a server that sent it':
        sendsReasoningContent || messages.every((message) => !('reasoning_content' in message)),
    }),
  ];
}

/** OpenAI's and Azure's. */
export function responsesRules({ input, tools = [], store }) {
  const idsOf = (type) => input.filter((item) => item.type === type).map(({ call_id }) => call_id);
  return [
    ...nameRules(
      tools.map(({ name }) => name),
      input.flatMap(({ name }) => name ?? []),
    ),
    ...tools.flatMap(({ parameters }) => schemaRules(parameters)),
    ...broken({
      // OpenAI's API reference, the input items of "Create a model response".
      'each call has one output':
        distinct(idsOf('function_call')) && sameItems(idsOf('function_call'), idsOf('function_call_output')),
      'nothing is stored, or referred to as if it were':
        store === false && input.every(({ type }) => type !== 'item_reference'),
      // OpenAI's guide to reasoning models, "Keeping reasoning items in context".
      'reasoning is encrypted, and leads to a reply': input.every(
        (item, index) =>
          item.type !== 'reasoning' || (item.encrypted_content && input[index + 1] && input[index + 1].role !== 'user'),
      ),
    }),
  ];
}

/** What Anthropic would sign a thinking block with, at the start of the message at `index`. */
export function signatureFor({ system, tools, messages }, index = messages.length) {
  const before = JSON.stringify([system, tools, messages.slice(0, index)], (key, value) =>
    key === 'cache_control' ? undefined : value,
  );
  return createHash('sha256').update(before).digest('base64');
}

/** `turns` have a role, the ids of their calls and results, and their texts. */
function alternationRules(turns) {
  return broken({
    'the sides take turns, from a user to a user':
      turns.length % 2 === 1 && turns.every(({ role }, index) => (role === 'user') === (index % 2 === 0)),
    'each call is answered in the next turn': turns.every(({ results }, index) =>
      sameItems(turns[index - 1]?.calls ?? [], results),
    ),
    'no turn or text is empty': turns.every(({ size, texts }) => size > 0 && texts.every(isFilled)),
  });
}

const claudeRules = (schemas, ids) => [
  ...schemas.flatMap(schemaRules),
  ...broken({
    'call ids are legal, and none comes twice': distinct(ids) && ids.every((id) => /^[\w-]{1,64}$/.test(id)),
    'an argument has a legal name': schemas.every(({ properties = {} }) =>
      Object.keys(properties).every((key) => /^[\w.-]{1,64}$/.test(key)),
    ),
  }),
];

/** Anthropic's API reference, "Messages", and its guide to tool use. */
export function anthropicRules(request) {
  const { messages, tools = [], temperature } = request;
  const pick = (content, type, key) => content.filter((block) => block.type === type).map((block) => block[key]);
  const blocks = messages.flatMap(({ content }) => content);
  const turns = messages.map(({ role, content }) => ({
    ...{ role, size: content.length, texts: pick(content, 'text', 'text') },
    ...{ calls: pick(content, 'tool_use', 'id'), results: pick(content, 'tool_result', 'tool_use_id') },
  }));
  return [
    ...nameRules(
      tools.map(({ name }) => name),
      pick(blocks, 'tool_use', 'name'),
    ),
    ...alternationRules(turns),
    ...markerRules(request),
    ...outputLimitRules(request.model, request.max_tokens),
    ...claudeRules(
      tools.map(({ input_schema }) => input_schema),
      pick(blocks, 'tool_use', 'id'),
    ),
    ...broken({
      // "Thinking Block Binding", in the docs of @ai-sdk/anthropic.
      'The block is bound to a different conversation': messages.every(({ content }, index) =>
        pick(content, 'thinking', 'signature').every((signature) => signature === signatureFor(request, index)),
      ),
      'the text is valid Unicode': !/(?<!\\)(\\\\)*\\ud[89a-f]/.test(JSON.stringify(request)),
      'temperature is at most 1': !(temperature > 1),
    }),
  ];
}

/** Amazon Bedrock's API reference, "ConverseStream". */
export function bedrockRules({ messages, toolConfig, inferenceConfig }) {
  const tools = toolConfig?.tools.flatMap(({ toolSpec }) => toolSpec ?? []) ?? [];
  const pick = (content, kind) => content.flatMap((block) => block[kind] ?? []);
  const calls = pick(
    messages.flatMap(({ content }) => content),
    'toolUse',
  );
  const idsOf = (items) => items.map(({ toolUseId }) => toolUseId);
  const turns = messages.map(({ role, content }) => ({
    ...{ role, size: content.length, texts: pick(content, 'text') },
    ...{ calls: idsOf(pick(content, 'toolUse')), results: idsOf(pick(content, 'toolResult')) },
  }));
  return [
    ...nameRules(
      tools.map(({ name }) => name),
      calls.map(({ name }) => name),
    ),
    ...alternationRules(turns),
    ...claudeRules(
      tools.map(({ inputSchema }) => inputSchema.json),
      idsOf(calls),
    ),
    ...broken({
      'calls come with a toolConfig': calls.length === 0 || tools.length > 0,
      'no description is empty': tools.every(({ description }) => description !== ''),
      // The table of capabilities in @ai-sdk/anthropic.
      'Claude 5 is sent no temperature': inferenceConfig?.temperature === undefined,
    }),
  ];
}

/** The Gemini API's reference, "Content" and "Schema", and its guide to thought signatures. */
export function geminiRules({ contents, tools = [] }) {
  const declarations = tools.flatMap(({ functionDeclarations }) => functionDeclarations);
  const nodes = declarations.flatMap(({ parameters }) => nodesOf(parameters));
  const pick = (parts, kind) => parts.flatMap((part) => part[kind]?.name ?? []);
  const parts = contents.flatMap((content) => content.parts);
  const turns = contents.map(({ role, parts }) => ({
    ...{ role, size: parts.length, texts: parts.flatMap(({ text, thought }) => (thought ? [] : (text ?? []))) },
    ...{ calls: pick(parts, 'functionCall'), results: pick(parts, 'functionResponse') },
  }));
  return [
    ...nameRules(
      declarations.map(({ name }) => name),
      pick(parts, 'functionCall'),
    ),
    ...alternationRules(turns),
    ...broken({
      'each schema has one type, or is a bare anyOf': nodes.every((node) =>
        node.anyOf ? Object.keys(node).length === 1 : /^(string|number|integer|boolean|array|object)$/.test(node.type),
      ),
      'an array has items': nodes.every(({ type, items }) => type !== 'array' || items),
      'an enum is of text': nodes.every(
        (node) => !node.enum || (node.type === 'string' && node.enum.every((one) => one && typeof one === 'string')),
      ),
      'what is required is described': nodes.every(({ required = [], properties = {} }) =>
        required.every((key) => Object.hasOwn(properties, key)),
      ),
      "a turn's first call is signed": contents.every(
        ({ parts }) => (parts.find((part) => part.functionCall) ?? { thoughtSignature: 1 }).thoughtSignature,
      ),
      'no image is a GIF': parts.every(({ inlineData }) => inlineData?.mimeType !== 'image/gif'),
    }),
  ];
}
