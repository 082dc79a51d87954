import { STATUS_CODES } from 'node:http';
import { clip } from '../common/text.ts';
import { messageOf } from '../config/errors.ts';
import { askedWaitMs } from './asked-wait.ts';
import { UnfinishedError } from './reply.ts';
import type { ModelTarget } from './setup.ts';
import type { ModelErrorKind } from './types.ts';

export interface Failure {
  kind: ModelErrorKind;
  /** A sentence without its full stop. */
  cause: string;
  fix: string;
  retryable?: boolean;
  retryAfterMs?: number;
}

/** The fields shared by the packages' HTTP errors and the bare objects that arrive inside a stream. */
interface ProviderError {
  name?: unknown;
  message?: unknown;
  type?: unknown;
  code?: unknown;
  statusCode?: number;
  isRetryable?: boolean;
  responseBody?: string;
  responseHeaders?: Record<string, string>;
  metadata?: unknown;
  Message?: unknown;
  detail?: unknown;
}

const MAX_DETAIL = 300;
const ABRIDGED_KEY = /\*{3}|\S(\.{3}|…)\w/;
const STATUS_OF_TYPE = new Map<unknown, number>([
  ['invalid_request_error', 400],
  ['authentication_error', 401],
  ['billing_error', 402],
  ['rate_limit_error', 429],
  ['rate_limit_exceeded', 429],
]);

// Providers give these cases no status of their own, so only their words tell them apart.
const BAD_KEY = /API[ _]key (not valid|expired)|API_KEY_INVALID/i;
const NO_CREDIT =
  /insufficient_quota|credit balance is too low|reached your (specified .{0,20}|API )usage limits|spend(ing)?[_ ](limit|cap)|credits are depleted|billing_(disabled|not_active|hard_limit)|blocked_api_access|key limit exceeded/i;
const OUTPUT_LIMIT =
  /maximum tokens you requested exceeds|max_?(output_?|completion_)?tokens\W{0,3}(is too large|must be less|value of|\d+ > \d+)/i;
const RETIRED =
  /model_decommissioned|model.{0,80}(decommissioned|retired|been deprecated|end of its life|does not exist)|model identifier is invalid|(invalid|not a valid) model/i;
const NO_CREDENTIALS = /credential|authenticat|token|invalid_grant|ENOENT/i;
const NO_IMAGES = /support(s|ed)? (image|vision)|image input is not supported/i;
const BOTCHED_CALL = /tool_use_failed/;
const FILTERED = /content[_ ](filter|policy|management policy)|flagged/i;
const OVERFLOW =
  /context[_ ](length|window|size|limit)|(prompt|input) (is )?too long|input token count.*exceeds|maximum (prompt|model) length/i;

function statusOf(error: ProviderError): number | undefined {
  if (error.statusCode !== undefined) return error.statusCode;
  if (error instanceof Error) return undefined;
  if (typeof error.code === 'number' && error.code >= 400 && error.code < 600) return error.code;
  return STATUS_OF_TYPE.get(error.code) ?? STATUS_OF_TYPE.get(error.type) ?? 500;
}

/** OpenRouter's own message is "Provider returned error". The cause is beside it, often as JSON in a string. */
function wordsOf(error: ProviderError): string {
  if (/^AI_(TypeValidation|JSONParse)Error$/.test(String(error.name)))
    return 'its answer was not in the form of its API';
  const own = error instanceof Error || typeof error.message !== 'string' ? messageOf(error) : error.message;
  const body = errorIn(error.responseBody);
  // A package that cannot read an error's body gives only the status's own words.
  const unread = own === STATUS_CODES[error.statusCode ?? 0] && (body?.message ?? body?.Message ?? body?.detail);
  const { raw = unread } = (error.metadata ?? body?.metadata ?? {}) as { raw?: unknown };
  if (!raw) return own;
  const text = typeof raw === 'string' ? raw : JSON.stringify(raw);
  return typeof errorIn(text)?.message === 'string' ? String(errorIn(text)?.message) : text;
}

function errorIn(body = ''): ProviderError | undefined {
  try {
    const [parsed] = [JSON.parse(body)].flat();
    return parsed.error ?? parsed;
  } catch {
    return undefined;
  }
}

/** The provider's own words in brackets, on one short line. Some providers quote the key back, or its start and its end. */
function quote(words: string, apiKey: string | undefined): string {
  const parts = apiKey ? [apiKey.slice(0, 6), apiKey.slice(-4)] : [];
  const line = (apiKey ? words.replaceAll(apiKey, '***') : words)
    .split(/\s+/)
    .map((word) => (parts.some((part) => word.includes(part)) || ABRIDGED_KEY.test(word) ? '***' : word))
    .join(' ')
    .trim()
    .replace(/\.$/, '');
  return line && ` (${clip(line, MAX_DETAIL)})`;
}

/** Says what an error from one attempt means for the people in the thread, and whether another attempt may help. */
export function diagnose(thrown: unknown, target: ModelTarget, now: number, mask = (text: string) => text): Failure {
  const { provider, modelId, apiKey, keyVariable, urlVariable } = target;
  const { label } = provider;
  const error: ProviderError = typeof thrown === 'object' && thrown ? thrown : { message: String(thrown) };
  const status = statusOf(error);
  const words = wordsOf(error);
  const signIn = apiKey ? undefined : provider.signInHint;
  const detail = quote(mask(words), apiKey);
  const evidence = `${words} ${error.code ?? ''} ${error.responseBody ?? ''}`;

  // Some packages let the socket's own error through.
  const isDropped =
    status === undefined &&
    !error.isRetryable &&
    /\bterminated\b|other side closed|ECONNRESET|incomplete .{0,30}event.stream/i.test(words);
  if (error instanceof UnfinishedError || error.name === 'AI_InvalidResponseDataError' || status === 200 || isDropped) {
    return { kind: 'cut', cause: `The model’s answer was cut off${detail}`, fix: 'Ask again.', retryable: true };
  }
  const isFromPackage = !(error instanceof Error) || error.name.startsWith('AI_');
  if (signIn && (isFromPackage ? status === 401 : NO_CREDENTIALS.test(`${error.name} ${words}`))) {
    return {
      kind: 'auth',
      cause: `Skein could not sign in to ${label}${detail}`,
      fix: `${signIn}, or set ${keyVariable}.`,
    };
  }
  if (status === undefined) {
    if (!error.isRetryable) {
      const fix = `If it happens again, check ${urlVariable} and the model’s name.`;
      return { kind: 'request', cause: `The request to the model failed${detail}`, fix };
    }
    const fix = `Check the network and ${urlVariable}.`;
    return { kind: 'unavailable', cause: `${label} could not be reached${detail}`, fix, retryable: true };
  }
  if (status === 401 || BAD_KEY.test(evidence)) {
    const cause = apiKey ? `${label} rejected the API key` : `${label} needs an API key`;
    const fix = target.keyIsFromFile
      ? `Write a valid key, without quotes, to the file that ${keyVariable}_FILE names.`
      : `Set ${keyVariable} to a valid key and restart Skein.`;
    return { kind: 'auth', cause: cause + detail, fix };
  }
  if (status === 402 || NO_CREDIT.test(evidence)) {
    const fix = `Add credit to the account${signIn ? '' : ` behind ${keyVariable}`}, or raise its spending limit.`;
    return { kind: 'credit', cause: `${label} says the account is out of credit${detail}`, fix };
  }
  if (NO_IMAGES.test(evidence))
    return { kind: 'request', cause: `${modelId} takes no images${detail}`, fix: 'Use another model.' };
  if (BOTCHED_CALL.test(evidence))
    return {
      kind: 'cut',
      cause: `The model wrote a call that ${label} could not read`,
      fix: 'Ask again.',
      retryable: true,
    };
  // Groq's answer to a request that is larger than a whole minute's allowance.
  if (status === 413 && /rate_limit/.test(evidence))
    return {
      kind: 'unavailable',
      cause: `${label} is rate limiting requests${detail}`,
      fix: 'Raise the limit of the account.',
    };
  if (status === 413 || (status !== 429 && OVERFLOW.test(evidence))) {
    const fix = 'Start a new thread, or use a model with a larger context window.';
    return { kind: 'overflow', cause: `This conversation is too long for ${modelId}`, fix };
  }
  if (status === 400 && OUTPUT_LIMIT.test(evidence)) {
    const fix = 'Set limits.max_output_tokens in skein.yaml to what the model allows.';
    return { kind: 'request', cause: `${modelId} cannot write as many tokens as were asked for${detail}`, fix };
  }
  if (status === 408 || status === 429 || status >= 500) {
    return {
      kind: 'unavailable',
      cause: `${label} ${status === 429 ? 'is rate limiting requests' : 'is unavailable'}, HTTP ${status}${detail}`,
      fix: 'Ask again later.',
      retryable: true,
      retryAfterMs: askedWaitMs(now, evidence, error.responseHeaders),
    };
  }
  if (FILTERED.test(evidence)) {
    return { kind: 'refusal', cause: `${label} refused the request under its content policy`, fix: 'Try other words.' };
  }
  if (status === 403) {
    const fix = `Check that ${signIn ? 'the identity that Skein runs as' : `the key in ${keyVariable}`} may use ${modelId}.`;
    return { kind: 'auth', cause: `${label} denied access${detail}`, fix };
  }
  if (status === 404 || status === 410 || RETIRED.test(evidence)) {
    const fix = `It may be retired. Check the model’s name and ${urlVariable}.`;
    return { kind: 'retired', cause: `${label} did not find the model ${modelId}${detail}`, fix };
  }
  const fix = 'If it happens again, start a new thread or try another model.';
  return { kind: 'request', cause: `${label} rejected the request, HTTP ${status}${detail}`, fix };
}
