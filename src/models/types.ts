import type { LanguageModelV3Message, SharedV3ProviderOptions } from '@ai-sdk/provider';

export interface ModelTool {
  name: string;
  description: string | undefined;
  /** A JSON Schema, as the extension wrote it. */
  inputSchema: object;
}

export interface ModelRequest {
  system: string;
  messages: LanguageModelV3Message[];
  tools: ModelTool[];
  temperature?: number;
  signal: AbortSignal;
  onText(delta: string): void;
  /** Called before each wait between attempts. */
  onRetry(note: string): void;
}

/** `providerOptions` holds the signatures of reasoning, which a provider demands back unchanged. */
export type ReplyPart =
  | { type: 'text' | 'reasoning'; text: string; providerOptions?: SharedV3ProviderOptions }
  | {
      type: 'tool-call';
      toolCallId: string;
      toolName: string;
      /** The text the model wrote, which may not be valid JSON. */
      input: string;
      providerOptions?: SharedV3ProviderOptions;
    };

export interface ModelReply {
  parts: ReplyPart[];
  /** Tokens. `cached` is the share of `input` that was read from the provider's cache. */
  usage: { input: number; output: number; cached: number };
  /** The reply hit the model's output limit. */
  truncated: boolean;
}

export interface Models {
  /** The one line of set-up that is missing before `spec` can be asked, if any. */
  missingSetup(spec: string | undefined): string | undefined;
  /** Rejects with a `ModelError`, or with the signal's reason. */
  ask(spec: string, request: ModelRequest): Promise<ModelReply>;
  /** Loads the provider's package ahead of the first request. Does nothing while set-up is missing. */
  warm(spec: string | undefined): Promise<void>;
}

export interface RetryLimits {
  attempts: number;
  firstWaitMs: number;
  /** A provider that asks for a longer wait than this is not tried again. */
  maxWaitMs: number;
  silenceMs: number;
}

export type ModelErrorKind = 'setup' | 'auth' | 'overflow' | 'refusal' | 'cut' | 'unavailable' | 'request';

/** The message is fit for a chat thread: it names the cause and the fix, and holds no key. */
export class ModelError extends Error {
  override name = 'ModelError';
  readonly kind: ModelErrorKind;

  constructor(kind: ModelErrorKind, message: string) {
    super(message);
    this.kind = kind;
  }
}
