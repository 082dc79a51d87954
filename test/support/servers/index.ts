import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type RequestListener } from 'node:http';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { onTestFinished } from 'vitest';
import { listenOnOwnPort } from '../ports.ts';
import { createLegacyServer } from './legacy.mjs';
import { createModernServer } from './modern.mjs';

const pathOf = (file: string) => fileURLToPath(new URL(file, import.meta.url));

export const STDIO_SERVER = pathOf('stdio.mjs');

/** The configuration of one of our stdio servers. */
export function stdioServer(kind: 'legacy' | 'modern' | 'fragile' | 'deaf' = 'legacy') {
  return { type: 'stdio', name: 'ops', cmd: process.execPath, args: [STDIO_SERVER, kind] };
}

export const everything = {
  type: 'stdio',
  name: 'everything',
  cmd: process.execPath,
  args: [pathOf('../../../node_modules/@modelcontextprotocol/server-everything/dist/index.js'), 'stdio'],
};

/** Serves on loopback until the test ends. */
export async function listen(listener: RequestListener) {
  const requests: IncomingHttpHeaders[] = [];
  const server = createServer((request, response) => {
    requests.push(request.headers);
    listener(request, response);
  });
  const port = await listenOnOwnPort(server);
  const stop = () =>
    new Promise<void>((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  onTestFinished(stop);
  /** After `stop`, at the same address. */
  const start = () => once(server.listen(port, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${port}`, requests, stop, start };
}

/** The 2025 server, over Streamable HTTP with sessions at /mcp and over the older transport at /sse. */
export async function serveLegacy() {
  const calls: string[] = [];
  const sessions = new Map<string, StreamableHTTPServerTransport>();
  const streams = new Map<string, SSEServerTransport>();
  const newServer = () => createLegacyServer((line: string) => calls.push(line));

  const http = await listen(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://localhost');
    if (pathname === '/sse') {
      const stream = new SSEServerTransport('/messages', response);
      streams.set(stream.sessionId, stream);
      return newServer().connect(stream);
    }
    if (pathname === '/messages')
      return streams.get(searchParams.get('sessionId') ?? '')?.handlePostMessage(request, response);

    const id = request.headers['mcp-session-id'] as string | undefined;
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    });
    await newServer().connect(transport);
    return transport.handleRequest(request, response);
  });
  return { ...http, calls, sessions };
}

export function serveModern() {
  const handler = createMcpHandler(createModernServer);
  return listen(async (request, response) => {
    const { method, headers, url } = request;
    const body = method === 'POST' ? await buffer(request) : undefined;
    const answer = await handler.fetch(new Request(`http://127.0.0.1${url}`, { method, headers, body } as RequestInit));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    Readable.from(answer.body ?? []).pipe(response);
  });
}
