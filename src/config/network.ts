// The proxies and the company's own authority, as the environment and `.env` name them.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { unescape as percentDecoded } from 'node:querystring';
import type { Network } from '../common/network/routes.ts';
import type { Env } from './environment.ts';
import { InputError, messageOf } from './errors.ts';
import { expandHome } from './files.ts';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Lower case wins, as in curl. */
const eitherCase = (env: Env, name: string) => (env[name.toLowerCase()] || env[name])?.trim() || undefined;

const withScheme = (proxy: string | undefined) => (proxy && !proxy.includes('://') ? `http://${proxy}` : proxy);

/** Those that are set, in both cases, since programs differ in which they read. */
export function proxyVariables(env: Env): Record<string, string> {
  const plain = withScheme(eitherCase(env, 'HTTP_PROXY'));
  const secure = withScheme(eitherCase(env, 'HTTPS_PROXY')) ?? plain;
  const values = Object.entries({ HTTP_PROXY: plain, HTTPS_PROXY: secure, NO_PROXY: eitherCase(env, 'NO_PROXY') });
  return Object.fromEntries(
    values.flatMap(([name, value]) => (value ? [name, name.toLowerCase()].map((one) => [one, value]) : [])),
  );
}

export function readProxies(env: Env): Network {
  const { HTTP_PROXY, HTTPS_PROXY, NO_PROXY = '' } = proxyVariables(env);
  return {
    httpProxy: readProxy('HTTP_PROXY', HTTP_PROXY),
    httpsProxy: readProxy('HTTPS_PROXY', HTTPS_PROXY),
    noProxy: NO_PROXY.split(/[,\s]+/).filter(Boolean),
  };
}

/** The error does not quote the value, which may hold a password. */
function readProxy(name: string, value: string | undefined): URL | undefined {
  if (!value) return undefined;
  const url = URL.parse(value);
  if (url && /^https?:$/.test(url.protocol) && url.pathname + url.search + url.hash === '/') return url;
  throw new InputError(
    `${name} is not the address of an HTTP proxy. Write http://host:port or http://user:password@host:port. ` +
      'In a password, write # as %23, / as %2F and ? as %3F. SOCKS is not supported.',
  );
}

/** Each proxy's password as it is written and as it is meant, and the pair that it forms with its user. */
export function proxySecrets(env: Env): string[] {
  return Object.entries(env).flatMap(([name, value = '']) => {
    const [, pair, password] = (/^https?_proxy$/i.test(name) && /^(?:\w+:\/\/)?([^:]*:(.+))@/.exec(value.trim())) || [];
    return pair && password ? [pair, password].flatMap((one) => [one, percentDecoded(one)]) : [];
  });
}

export const authorityFile = ({ NODE_EXTRA_CA_CERTS: file }: Env): string | undefined =>
  file ? resolve(expandHome(file)) : undefined;

/** The certificates in the file that NODE_EXTRA_CA_CERTS names. */
export function readAuthorities(file: string): string[] {
  try {
    const found = readFileSync(file, 'latin1').match(CERTIFICATE);
    if (!found) throw new Error(`${file} holds no certificate`);
    return found.map((text) => new X509Certificate(text).toString());
  } catch (error) {
    throw new InputError(`NODE_EXTRA_CA_CERTS: ${messageOf(error)}. Name a file of certificates in PEM format.`);
  }
}
