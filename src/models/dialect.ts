// What a request must look like. It depends on the model as well as on the provider, since most serve several makers.
import type { SharedV3ProviderOptions } from '@ai-sdk/provider';

export interface Dialect {
  callId: RegExp;
  imageTypes: RegExp;
  /** The latest images go to the model, and earlier ones are only named. */
  maxImages: number;
  maxTools: number;
  /** What the name of each of a tool's arguments must match. */
  argumentName?: RegExp;
  /** It takes only a small part of JSON Schema. */
  simpleSchemas?: true;
  /** Its reasoning is valid only after the very prompt, tools and messages that led to it. */
  bindsReasoning?: true;
  /** Stands for the signature that it demands of a call, on one that another model made. */
  foreignCall?: SharedV3ProviderOptions;
  /** If it sends reasoning at all, it may demand some with every call, also with another model's. */
  reasonsBeforeCalls?: true;
  maxTemperature?: number;
  refusesTemperature?: true;
  /** The output limit to send when none is set, where the provider's or its package's own does not fit. */
  outputTokens?: number;
  /** Marks the end of a prefix to cache, for a provider that caches only when told to. */
  cacheMarker?: SharedV3ProviderOptions;
  /** Said aloud where the API would assume strict mode, which makes every optional argument required. */
  strictTools?: false;
  callOptions?: SharedV3ProviderOptions;
}

const USUAL: Dialect = {
  callId: /^[\w-]{1,40}$/,
  imageTypes: /^image\/(png|jpeg|gif|webp)$/,
  maxImages: 8,
  maxTools: Infinity,
};

export const CLAUDE: Partial<Dialect> = { argumentName: /^[\w.-]{1,64}$/, bindsReasoning: true, maxTemperature: 1 };
export const GEMINI: Partial<Dialect> = {
  // Its ids hold the tool's name, and its signatures refer to them.
  callId: /^[\w-]{1,128}$/,
  simpleSchemas: true,
  imageTypes: /^image\/(png|jpeg|webp)$/,
  maxTools: 512,
};
export const MISTRAL: Partial<Dialect> = { callId: /^[a-z0-9]{9}$/i };

export const isClaude = (modelId: string) => /claude/i.test(modelId);

const BY_MODEL: [RegExp, Partial<Dialect>][] = [
  [/claude/i, CLAUDE],
  [/claude-([a-z]+-([5-9]|4[-.][7-9]))/i, { refusesTemperature: true }],
  [/gemini/i, GEMINI],
  [/gemini-[3-9]/i, { foreignCall: { google: { thoughtSignature: 'skip_thought_signature_validator' } } }],
  [/[a-z]stral|mixtral|pixtral/i, MISTRAL],
];

export const dialectOf = (modelId: string, ofProvider?: Partial<Dialect>): Dialect =>
  Object.assign({}, USUAL, ...BY_MODEL.map(([name, dialect]) => name.test(modelId) && dialect), ofProvider);
