// What events hold of a model's work.

export interface Usage {
  input: number;
  output: number;
  cached: number;
  /** The share of `input` that was written to the provider's cache. */
  cacheWrite?: number;
}

/** Text or reasoning, with whatever its provider needs to see again. */
export interface TextPart {
  type: 'text' | 'reasoning';
  text: string;
  providerOptions?: unknown;
}

export interface ModelCall {
  type: 'tool-call';
  /** Ours, and unique in the session, which a provider's need not be. */
  call: string;
  toolCallId: string;
  toolName: string;
  /** As the model wrote it, which may not be JSON. */
  input: string;
  providerOptions?: unknown;
  /** Of the schema that the model saw. */
  schemaHash?: string;
}

export interface ToolSnapshot {
  name: string;
  schemaHash: string;
}

export interface AgentSettings {
  model?: string;
  temperature?: number;
  maxSteps?: number;
  /** Narrows its extensions to these. */
  extensions?: string[];
  /** Subagents with the same value run one after another. */
  serial?: string;
}
