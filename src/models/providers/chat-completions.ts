// Two packages tell less than the Chat Completions stream under them did. These read its raw chunks to make up for it.
import type { LanguageModelV3StreamPart as StreamPart } from '@ai-sdk/provider';
import type { ZodType } from 'zod';
import { rewritingJson } from '../../common/json-responses.ts';
import type { Corrector, Provider, StreamingModel } from './types.ts';

interface RawChoice {
  finish_reason?: string | null;
  delta?: {
    reasoning_content?: string | null;
    tool_calls?: { index?: number; id?: string; function?: { name?: string; arguments?: string } }[];
  };
}

const choiceOf = (chunk: unknown) => (chunk as { choices?: RawChoice[] } | undefined)?.choices?.[0] ?? {};

/** Each stream gets a corrector of its own, which sees a raw chunk before the parts that were made of it. */
const corrected = (model: StreamingModel, createCorrector: () => Corrector): StreamingModel => ({
  async doStream(options) {
    const { stream } = await model.doStream({ ...options, includeRawChunks: true });
    return { stream, correct: createCorrector() };
  },
});

/** The package sends all reasoning back as `reasoning_content`. DeepSeek demands that, and Groq refuses it. */
function keepOnlyReasoningContent(): Corrector {
  let usesField = false;
  return (part) => {
    if (part.type !== 'raw') return usesField || !part.type.startsWith('reasoning-') ? [part] : [];
    usesField ||= Boolean(choiceOf(part.rawValue).delta?.reasoning_content);
    return [];
  };
}

interface RawUsage {
  cache_creation_input_tokens?: unknown;
  prompt_tokens_details?: { cache_write_tokens?: unknown } | null;
}

/** The package does not read cache writes, which a gateway reports under OpenAI's name or under Anthropic's. */
function countCacheWrites(): Corrector {
  let cacheWrite: number | undefined;
  return (part) => {
    if (part.type === 'finish')
      return [{ ...part, usage: { ...part.usage, inputTokens: { ...part.usage.inputTokens, cacheWrite } } }];
    const usage = part.type === 'raw' ? (part.rawValue as { usage?: RawUsage } | undefined)?.usage : undefined;
    const written = usage?.prompt_tokens_details?.cache_write_tokens ?? usage?.cache_creation_input_tokens;
    if (Number.isSafeInteger(written)) cacheWrite = written as number;
    return [part];
  };
}

/** The package turns broken arguments into `{}`, and a stream that broke into a finished one. Either could run a call. */
function keepCallsAsWritten(): Corrector {
  const calls: { toolCallId: string; toolName: string; input: string }[] = [];
  const byIndex = new Map<number | undefined, (typeof calls)[number]>();
  let finished = false;

  function see({ finish_reason, delta }: RawChoice) {
    finished ||= Boolean(finish_reason);
    for (const { index, id, function: piece } of delta?.tool_calls ?? []) {
      let call = byIndex.get(index);
      // Some upstreams give every call the same index.
      if (!call || (id && piece?.name && id !== call.toolCallId)) {
        call = { toolCallId: id ?? '', toolName: piece?.name ?? '', input: '' };
        byIndex.set(index, call);
        calls.push(call);
      }
      call.input += piece?.arguments ?? '';
    }
  }

  return (part) => {
    if (part.type === 'raw') see(choiceOf(part.rawValue));
    if (part.type === 'raw' || part.type === 'tool-call') return [];
    if (part.type !== 'finish') return [part];
    if (!finished) return [];
    const details = part.providerMetadata?.openrouter?.reasoning_details;
    const signed = details && { providerMetadata: { openrouter: { reasoning_details: details } } };
    const made = calls.map((call, index) => ({ ...call, ...(index === 0 && signed) }));
    return [...made.map((call) => ({ type: 'tool-call', ...call }) as StreamPart), part];
  };
}

/**
 * The package checks each chunk with an asynchronous parse, which skips zod's compiled code. This replaces its private
 * `chunkSchema` with the same check, made synchronously.
 */
function withSynchronousCheck<Model extends object>(model: Model): Model {
  const { chunkSchema } = model as { chunkSchema: ZodType };
  const schema = {
    validate(chunk: unknown) {
      const { success, data, error } = chunkSchema.safeParse(chunk);
      return { success, value: data, error };
    },
  };
  return Object.assign(model, { chunkSchema: () => schema });
}

export const loadCompatible: Provider['load'] = async ({ baseURL = '', ...connection }, modelId) => {
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  // The package files Gemini's thought signatures under `name`, but sends back only those under `google`.
  const server = createOpenAICompatible({ ...connection, baseURL, name: 'google', includeUsage: true });
  return corrected(withSynchronousCheck(server.chatModel(modelId)), () => {
    const [count, keep] = [countCacheWrites(), keepOnlyReasoningContent()];
    return (part) => count(part).flatMap(keep);
  });
};

export const loadOpenRouter: Provider['load'] = async (connection, modelId) => {
  const { createOpenRouter } = await import('@openrouter/ai-sdk-provider');
  // The package fails a whole reply over usage with no total, which Skein does not read. A real total comes later, and wins.
  const withTotal = (json: string) => json.replace(/"usage":\s*\{(?=\s*")/, '$&"total_tokens":0,');
  const settings = { ...connection, fetch: rewritingJson(withTotal, connection.fetch) };
  // Only in strict mode does it ask for usage.
  return corrected(createOpenRouter({ ...settings, compatibility: 'strict' }).chat(modelId), keepCallsAsWritten);
};
