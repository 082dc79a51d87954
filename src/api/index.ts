import type { RequestListener } from 'node:http';
import type { ApiContext } from './context.ts';
import { type Admitted, behindToken } from './door.ts';

/** Each way in is loaded at its first request, so a Skein that has no callers pays nothing for them. */
export function apiRoutes(api: ApiContext): [string, RequestListener][] {
  let mcp: Promise<(admitted: Admitted) => Promise<void>> | undefined;
  const serveMcp = behindToken(api, async (admitted) => {
    mcp ??= import('./mcp.ts').then(({ createMcpService }) => createMcpService(api));
    await (await mcp)(admitted);
  });
  const serveHttp = behindToken(api, async (admitted) => (await import('./http.ts')).serveHttp(api, admitted));
  return [
    ['/mcp', serveMcp],
    ['/mcp/', serveMcp],
    ['/api/*', serveHttp],
  ];
}
