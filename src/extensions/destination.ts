import { resolve } from 'node:path';
import { mapValues } from '../common/json.ts';
import type { Extension, ExtensionOf } from '../config/extension.ts';
import { fillVariables } from '../config/variables.ts';
import { shortHash } from './short-hash.ts';
import type { Environment, ManagerOptions } from './types.ts';

/** By whole words, so that KEYSPACE is none. The key of a project or a tenant says where a call goes. */
const CREDENTIAL =
  /(token|secret|password|passwd|credentials?|cookie|signature|authorization|apikey)|(^|[_-])(auth|pat|pass|sig|jwt|(?<!(project|tenant|space|partition|routing)[_-])key)([_-]|$)/i;

/** A hash of what an extension runs or reaches. Its description, timeouts, filters and secrets are not in it. */
export function serverHash(extension: Extension, { cwd, env }: Pick<ManagerOptions, 'cwd' | 'env'>): string {
  switch (extension.type) {
    case 'stdio':
      return shortHash([
        'stdio',
        extension.cmd,
        extension.args,
        resolve(extension.dir ?? cwd, extension.cwd ?? '.'),
        extension.envs,
      ]);
    case 'inline_python':
      return shortHash([
        'inline_python',
        extension.code,
        extension.dependencies,
        extension.session_folder || resolve(extension.dir ?? cwd),
        extension.envs,
      ]);
    case 'streamable_http':
    case 'sse':
      return shortHash([extension.type, addressOf(extension, env), extension.envs]);
    case 'builtin':
    case 'platform':
      return shortHash(['builtin', extension.sandbox !== 'none', Boolean(extension.network)]);
    case 'custom': {
      const reach = Object.entries(extension.tools).map(([name, { run, stdin, http }]) => [
        ...[name, run, stdin],
        http && [
          http.method,
          addressOf({ ...extension, uri: http.url, headers: http.headers }, env),
          http.form ?? http.json,
        ],
      ]);
      return shortHash(['custom', reach, resolve(extension.dir ?? cwd), extension.envs]);
    }
    case 'frontend':
      return shortHash(['frontend']);
  }
}

/** A variable or a header may pick the cluster or the tenant, so only those named like a credential are left out. */
function addressOf(
  extension: Pick<ExtensionOf<'sse'>, 'uri' | 'headers' | 'envs' | 'env_keys' | 'optional_env_keys'>,
  env: Environment,
) {
  const keys = [...extension.env_keys, ...extension.optional_env_keys];
  const variables = keys.map((key) => [key, env[key] || env[key.toUpperCase()] || ''] as const);
  const fill = (text: string, hide: boolean) => {
    const values = variables.map(([key, value]) => [key, hide && CREDENTIAL.test(key) ? '' : value]);
    const taken = Object.fromEntries(values);
    const envs = mapValues(extension.envs, (written) => fillVariables(written, taken).text);
    return fillVariables(text, { ...taken, ...envs }).text;
  };
  const headers = Object.entries(extension.headers).filter(([name]) => !CREDENTIAL.test(name));
  return {
    origin: URL.parse(fill(extension.uri, false))?.origin,
    uri: fill(extension.uri, true),
    headers: Object.fromEntries(headers.map(([name, value]) => [name.toLowerCase(), fill(value, true)])),
  };
}
