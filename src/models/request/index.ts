// The one step between a session and a provider. It is pure, and whatever it is given, what it returns is valid.
import type { LanguageModelV3CallOptions, LanguageModelV3Message } from '@ai-sdk/provider';
import type { Dialect } from '../dialect.ts';
import type { LeftOutTool, ModelInput } from '../types.ts';
import { validMessages } from './messages.ts';
import { replayReasoning } from './reasoning.ts';
import { offerTools } from './tools.ts';

export interface PreparedRequest {
  options: LanguageModelV3CallOptions;
  /** See `Origin`. */
  prefix?: string;
  leftOut: LeftOutTool[];
}

/** OpenRouter's package copies a message's marker to each of its results, and Claude takes only four markers. */
function withLastResultApart(messages: LanguageModelV3Message[]): LanguageModelV3Message[] {
  const last = messages.at(-1);
  if (last?.role !== 'tool' || last.content.length < 2) return messages;
  const halves = [last.content.slice(0, -1), last.content.slice(-1)];
  return [...messages.slice(0, -1), ...halves.map((content) => ({ ...last, content }))];
}

/** The caller's messages are shared, and never changed. */
export function prepareRequest(spec: string, dialect: Dialect, input: ModelInput): PreparedRequest {
  const { cacheMarker, maxTemperature = Infinity } = dialect;
  const system = input.system.toWellFormed();
  const { tools, leftOut } = offerTools(dialect, input.tools);
  const valid = validMessages(dialect, input.messages, tools.length > 0);
  const { messages, prefix } = replayReasoning(spec, dialect, { system, tools }, valid);
  const opening: LanguageModelV3Message[] = system.trim() ? [{ role: 'system', content: system }] : [];

  // Three prefixes: the tools are shared between threads, the system prompt between runs, the rest between model turns.
  const cached = <T extends object>(items: T[]) =>
    items.map((item, index) =>
      cacheMarker && index === items.length - 1 ? { ...item, providerOptions: cacheMarker } : item,
    );
  const temperature = dialect.refusesTemperature ? undefined : input.temperature;
  const options = {
    prompt: [...cached(opening), ...cached(cacheMarker ? withLastResultApart(messages) : messages)],
    tools: tools.length > 0 ? cached(tools) : undefined,
    temperature: temperature && Math.min(temperature, maxTemperature),
    maxOutputTokens: input.maxOutputTokens ?? dialect.outputTokens,
    providerOptions: dialect.callOptions,
  };
  return { options, prefix, leftOut };
}
