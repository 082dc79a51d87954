import { once } from 'node:events';
import { readdir, readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type InboundHandler, InputError, messageOf, PACKAGE_ROOT } from '../../src/chat/port.ts';
import { createPlaygroundAuth, LOOPBACK } from './auth.ts';

export interface RouteRequest {
  query: URLSearchParams;
  response: ServerResponse;
  body(maxBytes: number): Promise<Buffer>;
}

/** By `METHOD /path`. What a route returns is sent as JSON, unless it has begun an answer of its own. */
export type Routes = Record<string, (request: RouteRequest) => unknown>;

export interface Server {
  link: string;
  close(): void;
}

const MAX_TOKEN_BYTES = 100;
const LOCKED = 'This needs the link that "skein playground" printed, which works once. Restart it for a new one.';

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // Makes the browser refuse innerHTML and its kin.
    "require-trusted-types-for 'script'",
  ].join('; '),
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

const MEDIA_TYPES: Record<string, string> = { '.html': 'text/html', '.css': 'text/css', '.js': 'text/javascript' };

// The page's scripts are compiled. The compiler leaves the rest where it is.
const ASSET_FOLDERS = ['dist/adapters/web/page/', 'adapters/web/static/'].map((path) =>
  pathToFileURL(PACKAGE_ROOT + path),
);

/** Serves the page to anyone on this machine, and `routes` only to the browser that opened the link. */
export async function serve(port: number, routes: Routes, log: InboundHandler['log']): Promise<Server> {
  const assets = await findAssets();
  const server = createServer();
  try {
    await once(server.listen(port, LOOPBACK), 'listening');
  } catch (error) {
    throw new InputError(`Cannot listen on ${LOOPBACK}:${port}: ${messageOf(error)}. Give another --port.`);
  }
  const auth = createPlaygroundAuth((server.address() as AddressInfo).port);

  async function handle(request: IncomingMessage, response: ServerResponse) {
    if (!auth.isOurs(request)) return respond(response, 403, { error: 'The playground answers only its own page.' });
    const { pathname, searchParams: query } = new URL(request.url ?? '/', auth.link);
    const key = `${request.method} ${pathname}`;
    const body = (maxBytes: number) => readBody(request, maxBytes);

    const asset = assets.get(key);
    if (asset) {
      response.setHeader('content-type', `${MEDIA_TYPES[extname(asset.pathname)]}; charset=utf-8`);
      return response.end(await readFile(asset));
    }
    if (key === 'POST /session') {
      const cookie = auth.redeem(String(await body(MAX_TOKEN_BYTES)));
      if (!cookie) return respond(response, 401, { error: LOCKED });
      return respond(response.setHeader('set-cookie', cookie), 200, {});
    }
    const route = routes[key];
    if (!route) return respond(response, 404, { error: 'There is no such page.' });
    if (!auth.admits(request)) return respond(response, 401, { error: LOCKED });
    const result = await route({ query, response, body });
    if (!response.headersSent) respond(response, 200, result);
  }

  server.on('request', (request, response) => {
    for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
    handle(request, response).catch((error) => {
      if (error instanceof InputError) return respond(response, 400, { error: error.message });
      log.error({ err: error }, 'a request to the playground failed');
      respond(response, 500, { error: 'That failed. The terminal that runs the playground says why.' });
    });
  });

  return {
    link: auth.link,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** A fixed table, so that no part of a request ever names a file. */
async function findAssets(): Promise<Map<string, URL>> {
  const assets = new Map<string, URL>();
  for (const folder of ASSET_FOLDERS) {
    for (const name of await readdir(folder)) {
      assets.set(`GET /${name === 'index.html' ? '' : name}`, new URL(name, folder));
    }
  }
  return assets;
}

function respond(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

/** Reads to the end even past the limit, since a browser that is cut off while sending shows no answer. */
async function readBody(request: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= maxBytes) chunks.push(chunk);
  }
  if (size > maxBytes) throw new InputError(`That is over the limit of ${maxBytes.toLocaleString('en')} bytes.`);
  return Buffer.concat(chunks);
}
