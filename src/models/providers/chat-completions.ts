// Two packages tell less than the Chat Completions stream under them did. These read its raw chunks to make up for it.
import type { LanguageModelV3, LanguageModelV3StreamPart as StreamPart } from '@ai-sdk/provider';
import type { ZodType } from 'zod';
import { rewritingJson } from '../../common/json-responses.ts';
import type { Corrector, Provider } from './types.ts';

interface RawChoice {
  finish_reason?: string | null;
  delta?: {
    reasoning_content?: string | null;
    tool_calls?: { index?: number; id?: string; function?: { name?: string; arguments?: string } }[];
  };
}

const choiceOf = (chunk: unknown) => (chunk as { choices?: RawChoice[] } | undefined)?.choices?.[0] ?? {};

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
 * `model` for one reply, with `see` called for each chunk. The package's private schema is replaced with the same
 * check in the SDK's lazy form. That spares a raw part for every token, and lets zod run compiled, which it cannot
 * when it is called asynchronously.
 */
function seeingChunks(model: LanguageModelV3, see: (chunk: unknown) => void): LanguageModelV3 {
  const { chunkSchema } = model as LanguageModelV3 & { chunkSchema: ZodType };
  const schema = {
    validate(chunk: unknown) {
      see(chunk);
      const { success, data, error } = chunkSchema.safeParse(chunk);
      return { success, value: data, error };
    },
  };
  return Object.assign(Object.create(model), { chunkSchema: () => schema });
}

export const loadCompatible: Provider['load'] = async ({ baseURL = '', apiKey }, modelId) => {
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  // The package files Gemini's thought signatures under `name`, but sends back only those under `google`.
  const model = createOpenAICompatible({ baseURL, apiKey, name: 'google', includeUsage: true }).chatModel(modelId);
  return {
    async doStream(options, onChunk) {
      // The package sends all reasoning back as `reasoning_content`. DeepSeek demands that, and Groq refuses it.
      // So it is kept only from a reply that has that field itself.
      let usesField = false;
      const { stream } = await seeingChunks(model, (chunk) => {
        onChunk();
        usesField ||= Boolean(choiceOf(chunk).delta?.reasoning_content);
      }).doStream(options);
      return { stream, correct: (part) => (usesField || !part.type.startsWith('reasoning-') ? [part] : []) };
    },
  };
};

export const loadOpenRouter: Provider['load'] = async (connection, modelId) => {
  const { createOpenRouter } = await import('@openrouter/ai-sdk-provider');
  // The package fails a whole reply over usage with no total, which Skein does not read. A real total comes later, and wins.
  const withTotal = (json: string) => json.replace(/"usage":\s*\{(?=\s*")/, '$&"total_tokens":0,');
  const settings = { ...connection, fetch: rewritingJson(withTotal) };
  // Only in strict mode does it ask for usage.
  const model = createOpenRouter({ ...settings, compatibility: 'strict' }).chat(modelId);
  return {
    async doStream(options) {
      // A raw chunk comes before the parts that were made of it.
      const { stream } = await model.doStream({ ...options, includeRawChunks: true });
      return { stream, correct: keepCallsAsWritten() };
    },
  };
};
