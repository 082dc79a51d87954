import { resolve } from 'node:path';
import { proxyVariables } from '../config/network.ts';
import { authorityBundle } from './authorities.ts';
import type { Environment } from './types.ts';

/** What a program needs to run at all. None of it is secret. */
const INHERITED = ['PATH', 'HOME', 'USER', 'LOGNAME', 'SHELL', 'TERM', 'TMPDIR', 'TZ', 'LANG', 'LC_ALL'];

/** The variables by which Node, OpenSSL and Go, curl, git and Python's requests find their authorities. */
const BUNDLES = ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'CURL_CA_BUNDLE', 'GIT_SSL_CAINFO', 'REQUESTS_CA_BUNDLE'];

const picked = (env: Environment, keys: string[]): [string, string][] =>
  keys.flatMap((key) => (env[key] === undefined ? [] : [[key, env[key]]]));

export function inherited(env: Environment): Record<string, string> {
  // A program starts in another folder than Skein did.
  const paths = picked(env, ['SSL_CERT_FILE', 'SSL_CERT_DIR']).map(([key, list]) => [
    key,
    list.replace(/[^:]+/g, (path) => resolve(path)),
  ]);
  return { ...Object.fromEntries([...picked(env, INHERITED), ...paths]), ...networkVariables(env) };
}

/** What makes a program reach the network as Skein does. A proxy's address may hold a password. */
export function networkVariables(env: Environment): Record<string, string> {
  const proxies = proxyVariables(env);
  const bundle = authorityBundle(env);
  return {
    ...proxies,
    // Without it, Node's own clients ignore the others.
    ...(proxies.HTTPS_PROXY && { NODE_USE_ENV_PROXY: '1' }),
    ...(bundle && Object.fromEntries(BUNDLES.map((key) => [key, bundle]))),
  };
}
