import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { listenOnOwnPort } from '../ports.ts';
import { callMethod } from './api.ts';
import { download, receiveUpload } from './files.ts';
import { receiveResponse } from './responses.ts';

const ROUTES = { api: callMethod, files: download, upload: receiveUpload, respond: receiveResponse };

async function route(state, { url, headers }, body) {
  const [, area, name] = new URL(url, state.origin).pathname.split('/');
  try {
    return Object.hasOwn(ROUTES, area) ? await ROUTES[area](state, name, { headers, body }) : { status: 404 };
  } catch (error) {
    state.violations.push(`${url}: unreadable request: ${error.message}`);
    return { status: 400 };
  }
}

function write(response, { drop, status = 200, headers = {}, body = '' }) {
  if (drop) return response.destroy();
  const isRaw = typeof body === 'string' || Buffer.isBuffer(body);
  const bytes = isRaw ? body : JSON.stringify(body);
  const type = isRaw ? 'text/plain' : 'application/json';
  response.writeHead(status, { 'content-type': type, 'content-length': Buffer.byteLength(bytes), ...headers });
  response.end(bytes);
}

export async function listen(state) {
  const server = createServer((request, response) => {
    buffer(request).then(
      async (body) => write(response, await route(state, request, body)),
      () => response.destroy(),
    );
  });
  // Closing idle connections would race with a client that is about to reuse one.
  server.keepAliveTimeout = 0;
  await listenOnOwnPort(server);
  state.origin = `http://127.0.0.1:${server.address().port}`;
  return server;
}
