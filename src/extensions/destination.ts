import { resolve } from 'node:path';
import { mapValues } from '../common/json.ts';
import type { Extension, ExtensionOf } from '../config/extension.ts';
import { latestValue } from '../config/file-variables.ts';
import { credentialsWithin, isCredential } from '../config/secrets/names.ts';
import { fillVariables } from '../config/variables.ts';
import { fileVariablesOf } from './environment.ts';
import { shortHash } from './short-hash.ts';
import type { Environment, ManagerOptions } from './types.ts';

/** By whole words, so that KEYSPACE is none. The key of a project or a tenant says where a call goes. */
const CREDENTIAL =
  /(token|secret|password|passwd|credentials?|cookie|signature|authorization|apikey)|(^|[_-])(auth|pat|pass|sig|jwt|(?<!(project|tenant|space|partition|routing)[_-])key)([_-]|$)/i;

/** Of a variable from a file. Vault makes a new user with each password, and a new certificate with each key. */
const IDENTITY = /(user|username|login|cert|certificate|creds)$/i;
const SIGN_IN_PART = /(?<=:\/\/)[^/\s]*@|\b(password|pwd|token|user|username|user id|uid)=[^\s;&]*/gi;
/** In an address, or as a field of a file that is named like a credential. */
const HOST = /(?::\/\/|\b(?:host|hostname|server|endpoint)["']? ?[:=] ?["']?(?!\w{1,20}:\/\/))([\w.:-]+)/gi;

type Setting = Pick<ManagerOptions, 'cwd' | 'env'>;

/** A hash of what an extension runs or reaches. Its description, timeouts, filters and secrets are not in it. */
export function serverHash(extension: Extension, setting: Setting): string {
  const written = hashOfSettings(extension, setting);
  // A file can send a program elsewhere while a card waits. A request's own address shows where that goes.
  const runsProgram =
    extension.type === 'custom' ? Object.values(extension.tools).some(({ run }) => run) : !('uri' in extension);
  const places = runsProgram ? placesFromFiles(extension, setting.env).filter(([, place]) => place) : [];
  return places.length > 0 ? shortHash([written, places]) : written;
}

/** Each variable that comes from a file, less what only says who is calling. A file that is being rewritten counts as unchanged. */
function placesFromFiles(extension: Extension, env: Environment): [key: string, place: string][] {
  return fileVariablesOf(extension, env).map(([key]) => {
    const value = lastValueOf(env, key);
    const isWho = CREDENTIAL.test(key) || IDENTITY.test(key) || isCredential(key, value);
    const place = value.replace(SIGN_IN_PART, '');
    // A connection string says where it leads, whatever its name is.
    if (!isWho || (place !== value && !CREDENTIAL.test(key)))
      return [key, credentialsWithin(place).reduce((left, part) => left.replaceAll(part, ''), place)];
    return [key, [...place.matchAll(HOST)].map(([, host]) => host).join(' ')];
  });
}

const lastValueOf = (env: Environment, key: string): string =>
  latestValue(env, key) || latestValue(env, key.toUpperCase()) || '';

function hashOfSettings(extension: Extension, { cwd, env }: Setting): string {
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
      return shortHash([extension.type, addressOf(extension, extension, env), extension.envs]);
    case 'builtin':
    case 'platform':
      return shortHash(['builtin', extension.sandbox !== 'none', Boolean(extension.network)]);
    case 'custom': {
      const reach = Object.entries(extension.tools).map(([name, { run, stdin, http }]) => [
        ...[name, run, stdin],
        http && [
          http.method,
          addressOf(extension, { uri: http.url, headers: http.headers }, env),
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
  extension: ExtensionOf<'sse' | 'streamable_http' | 'custom'>,
  request: Pick<ExtensionOf<'sse'>, 'uri' | 'headers'>,
  env: Environment,
) {
  const keys = [...extension.env_keys, ...extension.optional_env_keys];
  const variables = keys.map((key) => [key, lastValueOf(env, key)] as const);
  const places = new Map(placesFromFiles(extension, env));
  const placeOf = (key: string, value: string) => places.get(key) ?? (CREDENTIAL.test(key) ? '' : value);
  const fill = (text: string, hide: boolean) => {
    const values = variables.map(([key, value]) => [key, hide ? placeOf(key, value) : value]);
    const taken = Object.fromEntries(values);
    const envs = mapValues(extension.envs, (written) => fillVariables(written, taken).text);
    return fillVariables(text, { ...taken, ...envs }).text;
  };
  const headers = Object.entries(request.headers).filter(([name]) => !CREDENTIAL.test(name));
  return {
    origin: URL.parse(fill(request.uri, false))?.origin,
    uri: fill(request.uri, true),
    headers: Object.fromEntries(headers.map(([name, value]) => [name.toLowerCase(), fill(value, true)])),
  };
}
