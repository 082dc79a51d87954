import type { LanguageModelV3CallOptions, LanguageModelV3StreamPart as StreamPart } from '@ai-sdk/provider';
import type { Env } from '../../config/environment.ts';
import type { Dialect } from '../dialect.ts';

/** The first of them that is set counts. */
export type Variables = [string, ...string[]];

/** Puts a stream's parts right as they are read, which costs far less than another stream. */
export type Corrector = (part: StreamPart) => StreamPart[];

export interface StreamingModel {
  doStream(
    options: LanguageModelV3CallOptions,
  ): PromiseLike<{ stream: ReadableStream<StreamPart>; correct?: Corrector }>;
}

export interface Connection {
  /** Absent where the package works it out from the other settings. */
  baseURL: string | undefined;
  apiKey: string | undefined;
}

export interface Provider {
  /** The name as it reads at the start of a sentence. */
  label: string;
  keyVariables: Variables;
  urlVariables: Variables;
  keyOptional?: true;
  /** How to give a cloud's own credential chain something to find. It is used when there is no key. */
  signInHint?: string;
  /** What must be set besides a key, given what is set so far. Throws an InputError if that cannot be used. */
  required?(env: Env, modelId: string): Variables[];
  defaultUrl?: string;
  /** Turns an address as the vendor's own tools take it into the one that the package takes. */
  completeUrl?(url: string): string;
  dialect?(modelId: string): Partial<Dialect>;
  /** The package must send through `fetch`, or its server is taken for silent. */
  load(connection: Connection & { fetch: typeof fetch }, modelId: string, env: Env): Promise<StreamingModel>;
}

export function firstSet(env: Env, variables: Variables): [variable: string, value: string | undefined] {
  const variable = variables.find((name) => env[name]?.trim()) ?? variables[0];
  return [variable, env[variable]?.trim() || undefined];
}
