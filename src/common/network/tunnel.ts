import { once } from 'node:events';
import { request, STATUS_CODES } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { unescape as percentDecoded } from 'node:querystring';
import { connect as connectTls } from 'node:tls';
import { withDeadline } from '../abort.ts';
import { currentNetwork, isSecure, portOf, withoutBrackets } from './routes.ts';

const TUNNEL_MS = 10_000;

/** The proxy passed nothing on. The message names it by its origin, which holds no password. */
export class ProxyError extends Error {
  override name = 'ProxyError';
}

export function refusedBy(proxy: URL, target: string, status: number): ProxyError {
  const fix = [401, 407].includes(status)
    ? 'Check its user and password in HTTPS_PROXY and HTTP_PROXY. They go before the host, as user:password@.'
    : 'Have the proxy allow that host, or list it in NO_PROXY.';
  const answer = `${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
  return new ProxyError(`The proxy ${proxy.origin} answered ${answer} for ${target}. ${fix}`);
}

export function noAnswerFrom(proxy: URL, target: string, { message, code }: NodeJS.ErrnoException): ProxyError {
  const fix = 'Check HTTPS_PROXY and HTTP_PROXY.';
  return new ProxyError(`The proxy ${proxy.origin} gave no connection to ${target} (${message || code}). ${fix}`);
}

export function signInTo({ username, password }: URL): Record<string, string> {
  const basic = Buffer.from(`${percentDecoded(username)}:${percentDecoded(password)}`).toString('base64');
  return username || password ? { 'proxy-authorization': `Basic ${basic}` } : {};
}

/** A connection to the host of `url`, with TLS if that asks for it. It runs over `tunnel`, if one is given. */
export function socketTo(url: URL, tunnel?: Socket): Socket {
  const [host, port] = [withoutBrackets(url.hostname), portOf(url)];
  if (!isSecure(url)) return tunnel ?? connect({ host, port });
  const { secureContext } = currentNetwork();
  return connectTls({ host, port, socket: tunnel, servername: isIP(host) ? undefined : host, secureContext });
}

/** Has the proxy connect to `target`, which is a host and a port. */
export function openTunnel(proxy: URL, target: string, signals: AbortSignal[] = []): Promise<Socket> {
  return withDeadline(TUNNEL_MS, signals, async (signal) => {
    const headers = { host: target, connection: 'keep-alive', ...signInTo(proxy) };
    const asked = request({
      method: 'CONNECT',
      path: target,
      headers,
      signal,
      createConnection: () => socketTo(proxy),
    });
    const [{ statusCode }, socket] = await once(asked.end(), 'connect').catch((error) => {
      throw noAnswerFrom(proxy, target, signal.reason ?? error);
    });
    if (statusCode >= 200 && statusCode < 300) return socket;
    socket.destroy();
    throw refusedBy(proxy, target, statusCode);
  });
}
