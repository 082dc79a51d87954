// All that Skein asks of undici. It is slow to load, so this module is imported only when it is needed.

import http, { type ClientRequestArgs } from 'node:http';
import https from 'node:https';
import { syncBuiltinESMExports } from 'node:module';
import { addAbortSignal } from 'node:stream';
import { urlToHttpOptions } from 'node:url';
import { Agent, buildConnector, type Dispatcher, Pool, request as send, setGlobalDispatcher } from 'undici';
import { withAuthorityHint } from './authority-hint.ts';
import { proxyPageError } from './proxy-pages.ts';
import { currentNetwork, isSecure, portOf, proxyFor, withBrackets, withoutBrackets } from './routes.ts';
import { noAnswerFrom, openTunnel, signInTo } from './tunnel.ts';

const connectDirectly: buildConnector.connector = (options, done) =>
  buildConnector({ secureContext: currentNetwork().secureContext })(options, (error, socket) =>
    error ? done(withAuthorityHint(error, options.hostname), null) : done(null, socket),
  );

/** Opens a connection directly, or through a tunnel of the proxy that serves its host. */
const connect: buildConnector.connector = (options, done) => {
  const url = new URL(`${options.protocol}//${withBrackets(options.hostname)}:${options.port}`);
  const proxy = proxyFor(url);
  if (!proxy) return connectDirectly(options, done);
  openTunnel(proxy, `${url.hostname}:${portOf(url)}`)
    .then((httpSocket) =>
      url.protocol === 'https:' ? connectDirectly({ ...options, httpSocket }, done) : done(null, httpSocket),
    )
    .catch((error) => done(error, null));
};

/** Most proxies open tunnels only to port 443, so a request without TLS is handed to the proxy whole, as curl does. */
function forwarderTo(proxy: URL, target: URL, options: Pool.Options): Dispatcher {
  const pool = new Pool(proxy.origin, {
    ...options,
    connect: (to, done) =>
      connectDirectly({ ...to, servername: undefined }, (error, socket) =>
        error ? done(noAnswerFrom(proxy, target.host, error), null) : done(null, socket),
      ),
  });
  return pool.compose((dispatch) => (request, handler) => {
    const headers = { host: target.host, ...request.headers, ...signInTo(proxy) } as Record<string, string>;
    return dispatch(
      { ...request, origin: proxy.origin, path: target.origin + request.path, headers },
      {
        onRequestStart: (...event) => handler.onRequestStart?.(...event),
        onResponseStart(controller, status, headers, reason) {
          const error = proxyPageError(proxy, target.host, { status, reason, headers });
          return error ? controller.abort(error) : handler.onResponseStart?.(controller, status, headers, reason);
        },
        onResponseData: (...event) => handler.onResponseData?.(...event),
        onResponseEnd: (...event) => handler.onResponseEnd?.(...event),
        onResponseError: (...event) => handler.onResponseError?.(...event),
      },
    );
  });
}

function createDispatcher(limits: Agent.Options = {}): Dispatcher {
  return new Agent({
    ...limits,
    connect,
    factory(origin, options) {
      const url = new URL(origin);
      const proxy = url.protocol === 'http:' && proxyFor(url);
      return proxy ? forwarderTo(proxy, url, options) : new Pool(origin, options);
    },
  });
}

/** A tool has timeouts of its own, and some servers send far more headers than Node's limit. */
const forTools = createDispatcher({ headersTimeout: 0, bodyTimeout: 0, maxHeaderSize: 2 ** 17 });

/** Unlike `fetch`, this sends a `Host` header, reaches any port and waits until `signal` aborts. It follows no redirect. */
export const sendAsWritten = (
  url: string,
  request: { method: string; headers: Record<string, string>; body?: string; signal: AbortSignal },
) => send(url, { ...request, dispatcher: forTools });

/** Connects as a WebSocket to `url` would, and hangs up before anything is said. */
export function trySocketHost(url: URL): Promise<void> {
  const protocol = isSecure(url) ? 'https:' : 'http:';
  const to = { protocol, host: url.host, hostname: withoutBrackets(url.hostname), port: url.port };
  return new Promise((resolve, reject) =>
    connect(to, (error, socket) => (error ? reject(error) : resolve(void socket.destroy()))),
  );
}

/** For one WebSocket, which always needs a tunnel. `cut` ends it even when its peer no longer answers. */
export const socketDispatcher = (cut: AbortSignal): Dispatcher =>
  new Agent({
    connect: (options, done) =>
      connect(options, (error, socket) => (error ? done(error, null) : done(null, addAbortSignal(cut, socket)))),
  });

/** From now on, every request of this process takes its route. */
export function routeAllRequests(): void {
  setGlobalDispatcher(createDispatcher());
  // discord.js has no option for its socket's route, and the clouds' credential clients each bring an agent of their own.
  https.request = routed(https.request, 'https:', () => true);
  // Without TLS, those clients ask only this machine's metadata service, which no proxy can reach for them.
  http.request = routed(http.request, 'http:', ({ headers = {} }) => 'Upgrade' in headers);
  syncBuiltinESMExports();
}

function routed(request: typeof http.request, protocol: string, applies: (options: ClientRequestArgs) => boolean) {
  const defaultPort = protocol === 'https:' ? 443 : 80;
  const createConnection: ClientRequestArgs['createConnection'] = ({ host, port }, done) => {
    const hostname = withoutBrackets(host ?? 'localhost');
    connect({ protocol, hostname, host: withBrackets(hostname), port: `${port}` }, done as buildConnector.Callback);
    return undefined;
  };
  return (...args: unknown[]) => {
    const parts = args.map((one) =>
      typeof one === 'string' || one instanceof URL ? urlToHttpOptions(new URL(one)) : one,
    );
    const options: ClientRequestArgs = Object.assign({}, ...parts.filter((one) => typeof one === 'object'));
    const onResponse = args.find((one) => typeof one === 'function') as (() => void) | undefined;
    const route = applies(options) && { agent: undefined, defaultPort, createConnection };
    return request({ ...options, ...route }, onResponse);
  };
}
