import { resolve } from 'node:path';
import { inherited } from './inherited.ts';
import type { Environment, ManagerOptions } from './types.ts';

/** With these, an extension could speak as the bot, approve its own calls or read people’s tokens. */
const RESERVED = /^(SLACK_.*|DISCORD_TOKEN|DATABASE_URL|SKEIN_ENCRYPTION_KEY)$/i;

interface VariableSettings {
  envs?: Record<string, string>;
  env_keys?: string[];
  optional_env_keys?: string[];
}

/** The variables that an extension asks for. Throws if one is missing or is not for extensions. */
export function variablesOf(wanted: VariableSettings, env: Environment): Record<string, string> {
  const { envs = {}, env_keys = [], optional_env_keys = [] } = wanted;
  const variables = { ...envs };
  for (const key of [...env_keys, ...optional_env_keys]) {
    if (Object.hasOwn(envs, key)) continue;
    if (RESERVED.test(key)) {
      throw new Error(`${key} is Skein's own, and no extension gets it. Give the server a credential of its own.`);
    }
    const value = env[key] || env[key.toUpperCase()];
    if (value) variables[key] = value;
    else if (env_keys.includes(key)) throw new Error(`${key} is not set. Add it to the environment or to .env.`);
  }
  return variables;
}

/** All that a program of an extension gets. */
export function programEnvironment(
  wanted: VariableSettings,
  { env, dataDir }: Pick<ManagerOptions, 'env' | 'dataDir'>,
) {
  return { ...inherited(env), SKEIN_DATA_DIR: resolve(dataDir), ...variablesOf(wanted, env) };
}

/** Fills in `$NAME` and `${NAME}`. As in goose, an unknown name stays as it is written. */
export function expand(text: string, variables: Record<string, string>): string {
  const values = new Map(Object.entries(variables));
  return text.replace(/\$\{\s*(\w+)\s*\}|\$(\w+)/g, (written, braced, bare) => values.get(braced ?? bare) ?? written);
}
