import { once } from 'node:events';
import { createServer, type RequestListener, type Server, type ServerResponse } from 'node:http';
import type { HttpAddress } from '../config/environment.ts';
import { InputError, messageOf } from '../config/errors.ts';

/** By exact path, or by `/name/*` for all that is under that. */
export type Routes = Map<string, RequestListener>;

export function respond(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

export function routeFor(routes: Routes, url = ''): RequestListener | undefined {
  const [path = ''] = url.split('?');
  return routes.get(path) ?? routes.get(`/${path.split('/')[1]}/*`);
}

/** Skein's one HTTP server. Routes may be added while it listens. */
export async function listen({ host, port }: HttpAddress, routes: Routes): Promise<Server> {
  const server = createServer((request, response) => {
    const route = routeFor(routes, request.url);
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
