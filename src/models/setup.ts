import type { Env } from '../config/environment.ts';
import { didYouMean } from '../config/errors.ts';
import { isFromFile } from '../config/file-variables.ts';
import { type Dialect, dialectOf } from './dialect.ts';
import { PROVIDERS, SUGGESTED_MODEL } from './providers/index.ts';
import { type Connection, firstSet, type Provider } from './providers/types.ts';

/** Where a model is reached, with the variables that said so, for messages that name the fix. */
export interface ModelTarget extends Connection {
  spec: string;
  provider: Provider;
  modelId: string;
  dialect: Dialect;
  keyVariable: string;
  keyIsFromFile: boolean;
  urlVariable: string;
}

const NO_MODEL =
  'No model is set up. Set SKEIN_MODEL to provider/model and set that provider’s key, ' +
  `such as SKEIN_MODEL=${SUGGESTED_MODEL} with ANTHROPIC_API_KEY.`;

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
  const { provider, modelId } = parsed;

  const [keyVariable, apiKey] = firstSet(env, provider.keyVariables);
  if (!apiKey && !provider.keyOptional) return `Set ${keyVariable} to use ${spec}.`;
  if (apiKey && /[^ -~]/.test(apiKey)) return `${keyVariable} holds a character that no key has. Copy the key again.`;

  const unset = provider.required?.(env, modelId).find((variables) => !firstSet(env, variables)[1]);
  if (unset) return `Set ${unset[0]} to use ${spec}.`;

  const [urlVariable, configured] = firstSet(env, provider.urlVariables);
  const url = (configured ?? provider.defaultUrl)?.replace(/\/+$/, '');
  const baseURL = url && (provider.completeUrl?.(url) ?? url);
  if (baseURL !== undefined && !isUsableUrl(baseURL))
    return `Set ${urlVariable} to an http:// or https:// URL with no user or password in it.`;

  const dialect = dialectOf(modelId, provider.dialect?.(modelId));
  return {
    ...parsed,
    spec,
    dialect,
    apiKey,
    keyVariable,
    keyIsFromFile: isFromFile(env, keyVariable),
    baseURL,
    urlVariable,
  };
}
