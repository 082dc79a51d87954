// What every request passes first: whether the API is on, its token, and the size of its body.

import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { decodeText } from '../common/decode.ts';
import { findInexactNumber, inexactProblem, isTooDeep, MAX_DEPTH } from '../common/json.ts';
import { readBytes } from '../triggers/body.ts';
import { authenticate, type Caller, type WebhookToken } from './callers.ts';
import { type ApiContext, Refusal } from './context.ts';

export interface Admitted {
  caller: Caller | WebhookToken;
  request: IncomingMessage;
  response: ServerResponse;
  /** Aborts when the client has gone. */
  signal: AbortSignal;
}

export function respondWith(response: ServerResponse, status: number, body: unknown, headers = {}): void {
  const json = { 'content-type': 'application/json', 'cache-control': 'no-store' };
  response.writeHead(status, { ...json, ...headers }).end(JSON.stringify(body));
}

export const behindToken =
  (api: ApiContext, serve: (admitted: Admitted) => Promise<void>): RequestListener =>
  async (request, response) => {
    const gone = new AbortController();
    response.once('close', () => response.writableFinished || gone.abort());
    try {
      if (!api.settings.current.api) throw new Refusal(404, 'not found');
      await serve({ caller: await authenticate(api, request), request, response, signal: gone.signal });
    } catch (error) {
      const { status, message, headers } = asRefusal(api, error);
      if (response.headersSent) return void response.destroy();
      // Closing spares us the rest of a body that was refused unread.
      respondWith(
        response,
        status,
        { error: message },
        { ...headers, ...(!request.complete && { connection: 'close' }) },
      );
    }
  };

export function asRefusal({ log, secrets }: ApiContext, error: unknown): Refusal {
  if (error instanceof Refusal) return new Refusal(error.status, secrets.mask(error.message), error.headers);
  log.error({ err: error }, 'could not answer a caller');
  const message =
    'Skein could not answer just now, and its log says why. The request may have been stored. Send the same one again.';
  return new Refusal(503, message, { 'retry-after': '2' });
}

export function starter(caller: Caller | WebhookToken): Caller {
  if (caller.kind === 'webhook')
    throw new Refusal(403, "A webhook's token can only read the runs that its posts began.");
  return caller;
}

/** The body, and its text. */
export async function readJson(request: IncomingMessage, { reach }: Caller): Promise<{ body: unknown; text: string }> {
  const bytes = await readBytes(request, reach.max_bytes);
  if (!bytes) throw new Refusal(413, `The body is over the limit of ${reach.max_bytes} bytes.`);
  const text = decodeText(bytes, request.headers['content-type']);
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch {
    // The parser's own message would quote the body, which may hold a secret.
    throw new Refusal(400, 'The body is not JSON.');
  }
  if (isTooDeep(body)) throw new Refusal(400, `The body is nested over ${MAX_DEPTH} levels deep.`);
  return { body, text };
}

/** What would be sent must be what was written. */
export function refuseInexactNumbers(text: string): void {
  const inexact = findInexactNumber(text);
  if (inexact) throw new Refusal(422, inexactProblem(inexact));
}
