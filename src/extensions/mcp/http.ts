import {
  type FetchLike,
  isJSONRPCRequest,
  isJSONRPCResponse,
  type RequestId,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { rewritingJson } from '../../common/json-responses.ts';
import { CredentialError } from '../oauth/errors.ts';
import type { Endpoint } from './endpoint.ts';
import { mendMessage } from './incoming.ts';
import { createListings } from './listings.ts';
import type { ServerTransport } from './stdio.ts';

const END_SESSION_MS = 1000;

/** The code of the error that stands in for an answer whose stream ended. It never goes over the wire. */
export const STREAM_ENDED = -39_001;

/** With `sessionId` it goes on in a session of an earlier connection, which has tasks and so is of their protocol. */
export function httpTransport({ url, headers }: Endpoint, fetch?: FetchLike, sessionId?: string): Transport {
  const session = sessionId && { sessionId, protocolVersion: '2025-11-25' };
  return mending(
    fetch,
    (fetch) => new StreamableHTTPClientTransport(url, { requestInit: { headers }, fetch, ...session }),
  );
}

export function sseTransport({ url, headers }: Endpoint, fetch?: FetchLike): Transport {
  return mending(fetch, (fetch) => new SSEClientTransport(url, { requestInit: { headers }, fetch }));
}

function mending(fetch: FetchLike | undefined, create: (fetch: FetchLike) => Transport): ServerTransport {
  const listings = createListings();
  return Object.assign(create(rewritingJson((json) => mendMessage(json, listings.read), fetch)), { listings });
}

/** Left alone, a request whose stream broke waits out its whole timeout. Call this once the client is connected. */
export function noticeBrokenStreams(transport: Transport): void {
  if (transport instanceof SSEClientTransport) closeWithStream(transport);
  if (transport instanceof StreamableHTTPClientTransport) failWithStream(transport);
}

/** The stream is the session. The SDK would open another and carry on in a session that was never initialised. */
function closeWithStream(transport: Transport): void {
  const report = transport.onerror;
  transport.onerror = (error) => {
    report?.(error);
    // EventSource sets its timer to reconnect after this handler, and only a later close clears it.
    if (error instanceof SseError) queueMicrotask(() => void transport.close());
  };
}

function failWithStream(transport: Transport): void {
  const waiting = new Set<RequestId | undefined>();
  const deliver = transport.onmessage;
  const send = transport.send.bind(transport);
  transport.onmessage = (message, extra) => {
    if (isJSONRPCResponse(message)) waiting.delete(message.id);
    deliver?.(message, extra);
  };
  transport.send = (message, options) => {
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) return send(message, options);
    const { id } = message;
    const error = { code: STREAM_ENDED, message: 'the stream ended before the answer came.' };
    waiting.add(id);
    options?.requestSignal?.addEventListener('abort', () => waiting.delete(id));
    return send(message, {
      ...options,
      onRequestStreamEnd: () => waiting.delete(id) && deliver?.({ jsonrpc: '2.0', id, error }),
    });
  };
}

/** Lets the server free its session, without letting it hold up our exit. */
export async function endSession(transport: Transport): Promise<void> {
  if (!(transport instanceof StreamableHTTPClientTransport)) return;
  const deadline = setTimeout(() => void transport.close(), END_SESSION_MS);
  await transport.terminateSession().catch(() => {});
  clearTimeout(deadline);
}

export function statusOf(error: unknown): number | undefined {
  if (error instanceof SseError) return error.code;
  return error instanceof SdkHttpError ? error.status : undefined;
}

/** The specification says 404. Servers copied from the SDK's examples say 400 and name the session. */
export function isExpiredSession(error: unknown, transport: Transport): boolean {
  if (!transport.sessionId || !(error instanceof SdkHttpError)) return false;
  return error.status === 404 || (error.status === 400 && /session|not initialized/i.test(error.message));
}

/** Whether the server refused the request before any tool saw it. A 5xx proves nothing: a proxy may have given up waiting. */
export function wasNotTaken(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  if (error instanceof CredentialError) return true;
  const status = statusOf(error);
  if (status) return status < 500 && status !== 408;
  return wasNotTaken(error.cause);
}
