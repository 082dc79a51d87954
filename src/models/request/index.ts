// The one step between a session and a provider. It is pure, and whatever it is given, what it returns is valid.
import type { LanguageModelV3CallOptions, LanguageModelV3Message } from '@ai-sdk/provider';
import type { Dialect } from '../dialect.ts';
import type { LeftOutTool, ModelInput } from '../types.ts';
import { replayReasoning } from './reasoning.ts';
import { offerTools } from './tools.ts';
import { validTurns } from './turns.ts';

export interface PreparedRequest {
  options: LanguageModelV3CallOptions;
  /** See `Origin`. */
  prefix?: string;
  leftOut: LeftOutTool[];
}

/** The caller's messages are shared, and never changed. */
export function prepareRequest(spec: string, dialect: Dialect, input: ModelInput): PreparedRequest {
  const { cacheMarker, maxTemperature = Infinity } = dialect;
  const system = input.system.toWellFormed();
  const { tools, leftOut } = offerTools(dialect, input.tools);
  const turns = validTurns(dialect, input.messages, tools.length > 0);
  const { messages, prefix } = replayReasoning(spec, dialect, { system, tools }, turns);
  const opening: LanguageModelV3Message[] = system.trim() ? [{ role: 'system', content: system }] : [];

  // Three prefixes: the tools are shared between threads, the system prompt between turns, the rest between steps.
  const cached = <T extends object>(items: T[]) =>
    items.map((item, index) =>
      cacheMarker && index === items.length - 1 ? { ...item, providerOptions: cacheMarker } : item,
    );
  const temperature = dialect.refusesTemperature ? undefined : input.temperature;
  const options = {
    prompt: [...cached(opening), ...cached(messages)],
    tools: tools.length > 0 ? cached(tools) : undefined,
    temperature: temperature && Math.min(temperature, maxTemperature),
    providerOptions: dialect.callOptions,
  };
  return { options, prefix, leftOut };
}
