import { didYouMean } from '../config/errors.ts';
import { PROVIDERS, type Provider } from './providers.ts';

export type Env = Record<string, string | undefined>;

/** Where a model is reached, with the variables that said so, for messages that name the fix. */
export interface ModelTarget {
  provider: Provider;
  modelId: string;
  apiKey: string | undefined;
  keyVariable: string;
  baseURL: string;
  urlVariable: string;
}

const NO_MODEL =
  'No model is set up. Set SKEIN_MODEL to provider/model and set that provider’s key, ' +
  'such as SKEIN_MODEL=anthropic/claude-sonnet-4-5 with ANTHROPIC_API_KEY.';

function parseName(spec: string): Pick<ModelTarget, 'provider' | 'modelId'> | string {
  // The model's own name may hold slashes, as all of OpenRouter's do.
  const [, name, modelId] = /^([^/\s]+)\/(\S+)$/.exec(spec) ?? [];
  const known = `The providers are ${[...PROVIDERS.keys()].join(', ')}.`;
  if (!name || !modelId) return `"${spec}" is not of the form provider/model. ${known}`;
  const provider = PROVIDERS.get(name);
  if (!provider) return `"${name}" is not a model provider.${didYouMean(name, PROVIDERS.keys()) || ` ${known}`}`;
  return { provider, modelId };
}

/** What is wrong with the `provider/model` form of `spec`, if anything. */
export function checkModelName(spec: string): string | undefined {
  const parsed = parseName(spec);
  return typeof parsed === 'string' ? parsed : undefined;
}

function firstSet(env: Env, variables: [string, ...string[]]): [variable: string, value: string | undefined] {
  const variable = variables.find((name) => env[name]?.trim()) ?? variables[0];
  return [variable, env[variable]?.trim() || undefined];
}

function isUsableUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, username, password } = new URL(text);
  return /^https?:$/.test(protocol) && !username && !password;
}

/** The target for `spec`, or the line of set-up that is missing. */
export function resolveTarget(spec: string | undefined, env: Env): ModelTarget | string {
  if (!spec) return NO_MODEL;
  const parsed = parseName(spec);
  if (typeof parsed === 'string') return parsed;
  const { provider } = parsed;

  const [keyVariable, apiKey] = firstSet(env, provider.keyVariables);
  if (!apiKey && !provider.keyOptional) return `Set ${keyVariable} to use ${spec}.`;
  if (apiKey && /[^ -~]/.test(apiKey)) return `${keyVariable} holds a character that no key has. Copy the key again.`;

  const [urlVariable, configured] = firstSet(env, provider.urlVariables);
  const url = (configured ?? provider.defaultUrl)?.replace(/\/+$/, '');
  if (url === undefined) return `Set ${urlVariable} to use ${spec}, such as http://127.0.0.1:8000/v1.`;
  const baseURL = provider.completeUrl?.(url) ?? url;
  if (!isUsableUrl(baseURL)) return `Set ${urlVariable} to an http:// or https:// URL with no user or password in it.`;

  return { ...parsed, apiKey, keyVariable, baseURL, urlVariable };
}
