import { once } from 'node:events';
import { createServer, type RequestListener, type Server, type ServerResponse } from 'node:http';
import type { Connections } from '../config/environment.ts';
import { InputError, messageOf } from '../config/errors.ts';

export type Routes = Map<string, RequestListener>;

export function respond(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

/** Skein's one HTTP server. Routes may be added while it listens. */
export async function listen({ host, port }: Connections['http'], routes: Routes): Promise<Server> {
  const server = createServer((request, response) => {
    const route = routes.get(request.url?.split('?')[0] ?? '');
    if (route) route(request, response);
    else respond(response, 404, { error: 'not found' });
  });
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new InputError(`Cannot listen on ${host}:${port}: ${messageOf(error)}. Set HOST or PORT.`);
  }
  return server;
}
