// Two packages tell less than the Chat Completions stream under them did. These read its raw chunks to make up for it.
import type { LanguageModelV3StreamPart as StreamPart } from '@ai-sdk/provider';
import { rewritingJson } from '../../common/json-responses.ts';
import type { Provider, StreamingModel } from './types.ts';

interface RawChoice {
  finish_reason?: string | null;
  delta?: {
    reasoning_content?: string | null;
    tool_calls?: { index?: number; id?: string; function?: { name?: string; arguments?: string } }[];
  };
}

/** Made anew for each stream. It sees each raw choice before the parts that were made of it. */
interface Corrector {
  see(choice: RawChoice): void;
  correct(part: StreamPart): StreamPart[];
}

function corrected(model: StreamingModel, createCorrector: () => Corrector): StreamingModel {
  return {
    doStream: (options) => model.doStream({ ...options, includeRawChunks: true }),
    createCorrector() {
      const { see, correct } = createCorrector();
      return (part) => {
        if (part.type !== 'raw') return correct(part);
        see((part.rawValue as { choices?: RawChoice[] } | undefined)?.choices?.[0] ?? {});
        return [];
      };
    },
  };
}

/** The package sends all reasoning back as `reasoning_content`. DeepSeek demands that, and Groq refuses it. */
function keepOnlyReasoningContent(): Corrector {
  let usesField = false;
  return {
    see({ delta }) {
      usesField ||= Boolean(delta?.reasoning_content);
    },
    correct: (part) => (part.type.startsWith('reasoning-') && !usesField ? [] : [part]),
  };
}

/** The package turns broken arguments into `{}`, and a stream that broke into a finished one. Either could run a call. */
function keepCallsAsWritten(): Corrector {
  const calls: { toolCallId: string; toolName: string; input: string }[] = [];
  const byIndex = new Map<number | undefined, (typeof calls)[number]>();
  let finished = false;
  return {
    see({ finish_reason, delta }) {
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
    },
    correct(part) {
      if (part.type === 'tool-call') return [];
      if (part.type !== 'finish') return [part];
      if (!finished) return [];
      const details = part.providerMetadata?.openrouter?.reasoning_details;
      const signed = details && { providerMetadata: { openrouter: { reasoning_details: details } } };
      const made = calls.map((call, index) => ({ ...call, ...(index === 0 && signed) }));
      return [...made.map((call) => ({ type: 'tool-call', ...call }) as StreamPart), part];
    },
  };
}

export const loadCompatible: Provider['load'] = async ({ baseURL = '', apiKey }, modelId) => {
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  // The package files Gemini's thought signatures under `name`, but sends back only those under `google`.
  const server = createOpenAICompatible({ baseURL, apiKey, name: 'google', includeUsage: true });
  return corrected(server.chatModel(modelId), keepOnlyReasoningContent);
};

export const loadOpenRouter: Provider['load'] = async (connection, modelId) => {
  const { createOpenRouter } = await import('@openrouter/ai-sdk-provider');
  // The package fails a whole reply over usage with no total, which Skein does not read. A real total comes later, and wins.
  const withTotal = (json: string) => json.replace(/"usage":\s*\{(?=\s*")/, '$&"total_tokens":0,');
  const settings = { ...connection, fetch: rewritingJson(withTotal) };
  // Only in strict mode does it ask for usage.
  return corrected(createOpenRouter({ ...settings, compatibility: 'strict' }).chat(modelId), keepCallsAsWritten);
};
