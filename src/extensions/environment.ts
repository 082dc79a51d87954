import { resolve } from 'node:path';
import { mapValues } from '../common/json.ts';
import { InputError } from '../config/errors.ts';
import type { Extension } from '../config/extension.ts';
import { BASIC_VARIABLES } from '../config/extension-variables.ts';
import { isFromFile, valueIfReadable } from '../config/file-variables.ts';
import { isReservedByPlatform } from '../config/platform-variables.ts';
import { fillVariables } from '../config/variables.ts';
import { inherited } from './inherited.ts';
import type { Environment, ManagerOptions } from './types.ts';

/** With these, an extension could speak as the bot, approve its own calls or read people’s tokens. */
const RESERVED = /^(DATABASE_URL|SKEIN_ENCRYPTION_KEY)(_FILE)*$/i;

const isReserved = (key: string, env: Environment) => RESERVED.test(key) || isReservedByPlatform(env, key);

interface VariableSettings {
  envs?: Record<string, string>;
  env_keys?: string[];
  optional_env_keys?: string[];
}

/** The variables that an extension asks for. Throws if one is missing or is not for extensions. */
export function variablesOf(wanted: VariableSettings, env: Environment): Record<string, string> {
  const { envs = {}, env_keys = [], optional_env_keys = [] } = wanted;
  const taken = Object.fromEntries([
    ...optional_env_keys.map((key) => [key, takenValue(key, envs, env)] as const),
    ...env_keys.map((key) => [key, variableOf(key, envs, env)] as const),
  ]);
  const readable = { ...Object.fromEntries(BASIC_VARIABLES.map((name) => [name, env[name]])), ...taken };
  const written = mapValues(envs, (value) => {
    const { text, unfilled } = fillVariables(value, readable);
    // One that is made of an optional variable is optional too.
    const missing = unfilled.find((name) => !optional_env_keys.includes(name));
    if (missing) throw notSet(missing);
    return unfilled.length === 0 ? text : undefined;
  });
  return Object.fromEntries(
    Object.entries({ ...taken, ...written }).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])),
  );
}

/** The value of one of `env_keys`. Throws if it has none. */
export function variableOf(key: string, envs: Record<string, string>, env: Environment): string {
  const value = takenValue(key, envs, env);
  if (value === undefined) throw notSet(key);
  return value;
}

/** A value that is written under `envs` wins over Skein's environment, unless it reads a variable. */
function takenValue(key: string, envs: Record<string, string>, env: Environment): string | undefined {
  const written = Object.hasOwn(envs, key) ? fillVariables(envs[key] as string, { [key]: undefined }) : undefined;
  if (written && !written.unfilled.includes(key)) return written.text;
  if (isReserved(key, env)) {
    throw new Error(`${key} is Skein's own, and no extension gets it. Give the server a credential of its own.`);
  }
  return env[key] || env[key.toUpperCase()] || undefined;
}

/** Those of its variables that come from files, as they are now. One whose file cannot be read is empty. */
export function fileVariablesOf(extension: Extension, env: Environment): [key: string, value: string][] {
  const { env_keys = [], optional_env_keys = [] } = extension as VariableSettings;
  return [...env_keys, ...optional_env_keys].flatMap((key): [string, string][] => {
    const name = key in env ? key : key.toUpperCase();
    return isFromFile(env, name) && !isReserved(key, env) ? [[key, valueIfReadable(env, name) ?? '']] : [];
  });
}

const notSet = (name: string) => new InputError(`${name} is not set. Add it to the environment or to .env.`);

/** All that a program of an extension gets. */
export function programEnvironment(
  wanted: VariableSettings,
  { env, dataDir }: Pick<ManagerOptions, 'env' | 'dataDir'>,
) {
  return { ...inherited(env), SKEIN_DATA_DIR: resolve(dataDir), ...variablesOf(wanted, env) };
}

/** Fills in `$NAME` and `${NAME}`. Throws for one that has no value, so that it is never sent as it is written. */
export function expand(written: string, variables: Record<string, string>): string {
  const { text, unfilled } = fillVariables(written, variables);
  if (unfilled[0]) throw notSet(unfilled[0]);
  return text;
}
