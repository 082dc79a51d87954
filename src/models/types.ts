import type { LanguageModelV3Message, SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { JsonSchema } from '../common/json-schema.ts';

export interface ModelTool {
  name: string;
  description: string | undefined;
  /** A JSON Schema, as the extension wrote it. */
  inputSchema: JsonSchema;
}

export interface LeftOutTool {
  name: string;
  reason: string;
}

/** Who wrote a reply, and after what. */
export interface Origin {
  model: string;
  /** A hash of the request that it answered, for a model whose reasoning is bound to that. */
  prefix?: string;
}

type PackageMessage<Role> = Extract<LanguageModelV3Message, { role: Role }>;

/** A tool's message has one result for each call of the reply before it, in order. */
export type Message = PackageMessage<'user' | 'tool'> | (PackageMessage<'assistant'> & { origin?: Origin });
export type MessageOf<Role> = Extract<Message, { role: Role }>;

export interface ModelInput {
  system: string;
  messages: Message[];
  tools: ModelTool[];
  temperature?: number;
  maxOutputTokens?: number;
}

export interface ModelRequest extends ModelInput {
  /** For the words of a provider's error, before they are shortened. */
  mask?(text: string): string;
  /** Fewer attempts than usual, for a model that has just been failing. */
  attempts?: number;
  signal: AbortSignal;
  /** Absent when nobody reads the text as it comes, so that a reply that breaks off can be asked for again. */
  onText?(delta: string): void;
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

export interface StreamedReply {
  parts: ReplyPart[];
  /** Tokens. Of `input`, `cached` were read from the provider's cache, and `cacheWrite` were written to it. */
  usage: { input: number; output: number; cached: number; cacheWrite?: number };
  /** The reply hit the model's output limit. */
  truncated: boolean;
}

export interface ModelReply extends StreamedReply, Origin {
  leftOut: LeftOutTool[];
}

export interface Models {
  /** The one line of set-up that is missing before `spec` can be asked, if any. */
  missingSetup(spec: string | undefined): string | undefined;
  /** Rejects with a `ModelError`, or with the signal's reason. */
  ask(spec: string, request: ModelRequest): Promise<ModelReply>;
  /** The tools that `spec` cannot be offered. */
  leftOut(spec: string | undefined, tools: ModelTool[]): LeftOutTool[];
  /** What is wrong, if the server would cut a prompt of `tokens` in silence. It may have to load the model to know. */
  windowProblem(spec: string, tokens: number): Promise<string | undefined>;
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

export type ModelErrorKind =
  'setup' | 'retired' | 'auth' | 'credit' | 'overflow' | 'refusal' | 'cut' | 'unavailable' | 'request';

/** The message is fit for a chat thread: it names the cause and the fix, and holds no key. */
export class ModelError extends Error {
  override name = 'ModelError';
  readonly kind: ModelErrorKind;
  /** The message without its fix. */
  readonly reason: string;

  constructor(kind: ModelErrorKind, reason: string, fix = '') {
    super(`${reason} ${fix}`.trim());
    this.kind = kind;
    this.reason = reason;
  }
}
