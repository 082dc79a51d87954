// `/mcp`: the API for coding agents. It keeps no session, so any replica answers any request.

import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';
import { every } from '../common/clock.ts';
import { messageOf } from '../config/errors.ts';
import { VERSION } from '../config/files.ts';
import type { Caller } from './callers.ts';
import { type ApiContext, Refusal } from './context.ts';
import { type Admitted, asRefusal, readJson, refuseInexactNumbers, starter } from './door.ts';
import { callTool, listTools } from './mcp-tools.ts';

/** Comments on a stream reset no client's timer, and progress does. */
const PROGRESS_MS = 10_000;

const INSTRUCTIONS =
  'These tools go through Skein, which may ask people to approve a call. A call that has not finished goes on by itself: wait for it with skein__wait.';

/** What a server for one request is told. */
interface Exchange {
  caller: Caller;
  text: string;
  signal: AbortSignal;
}

export function createMcpService(api: ApiContext): (admitted: Admitted) => Promise<void> {
  const handler = createMcpHandler(({ authInfo }) => serverFor(api, authInfo?.extra?.exchange as Exchange), {
    responseMode: 'sse',
    onerror: (error) => api.log.debug(`/mcp: ${messageOf(error)}`),
  });

  return async ({ caller: given, request, response, signal }) => {
    const caller = starter(given);
    const { method, headers } = request;
    if (headers.origin && !isOwnSite(api, headers.origin, headers.host))
      throw new Refusal(403, 'Pages of other sites may not call this.');
    if (method !== 'POST') throw new Refusal(405, 'Use POST.', { allow: 'POST' });
    const { body, text } = await readJson(request, caller);
    const { authorization: _token, ...passed } = headers;
    const answer = await handler.fetch(
      new Request('http://skein/mcp', { method, headers: passed as Record<string, string>, signal }),
      {
        parsedBody: body,
        authInfo: {
          token: '',
          clientId: caller.token,
          scopes: [],
          extra: { exchange: { caller, text, signal } satisfies Exchange },
        },
      },
    );
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    // It fails only when the client has gone, which stops no run.
    await pipeline(Readable.from(answer.body ?? []), response).catch(() => {});
  };
}

/** A page that reached us by a rebound name has that name as its `Host` too, so only names that cannot be rebound count. */
function isOwnSite({ settings }: ApiContext, origin: string, host?: string): boolean {
  const page = URL.parse(origin);
  if (!page) return false;
  if (page.origin === URL.parse(settings.current.env.SKEIN_PUBLIC_URL ?? '')?.origin) return true;
  return page.host === host && ['localhost', '127.0.0.1', '[::1]'].includes(page.hostname);
}

function serverFor(api: ApiContext, { caller, text, signal }: Exchange): Server {
  const server = new Server(
    { name: 'skein', version: VERSION },
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
  );
  server.setRequestHandler('tools/list', async () => ({ tools: await listTools(api, caller) }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq: { _meta, notify } }) => {
    let progress = 0;
    const stopProgress = every(api.clock, PROGRESS_MS, () => {
      const params = { progressToken: _meta?.progressToken, progress: ++progress, message: 'Waiting for the run.' };
      if (params.progressToken !== undefined) notify({ method: 'notifications/progress', params }).catch(() => {});
    });
    try {
      refuseInexactNumbers(text);
      const { text: said, isError } = await callTool(api, caller, params.name, params.arguments ?? {}, signal);
      return { content: [{ type: 'text', text: said }], isError };
    } catch (error) {
      const { status, message } = asRefusal(api, error);
      // Here a token is refused only after it has waited for its run.
      const isPlain = [401, 404, 503].includes(status) || message.startsWith('Nothing was run.');
      return { content: [{ type: 'text', text: isPlain ? message : `Nothing was run. ${message}` }], isError: true };
    } finally {
      stopProgress();
    }
  });
  return server;
}
