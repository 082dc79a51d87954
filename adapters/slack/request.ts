import { request as http, type IncomingMessage } from 'node:http';
import { request as https } from 'node:https';
import type { FetchFunction } from '@slack/web-api';

/** The SDK's `fetch`, for a call that sends a form and gets JSON. Node's own spends several times the CPU on web streams. */
export const request: FetchFunction = async (url, init = {}) => {
  const { method, headers, body, signal } = init;
  if (typeof body !== 'string') return fetch(url, init);
  const send = new URL(url).protocol === 'https:' ? https : http;
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    send(url, { method, headers, signal }, resolve).on('error', reject).end(body);
  });
  // Read at once: the SDK leaves a 429's body unread, which would hold its connection.
  const content = Buffer.concat(await response.toArray());
  const { statusCode: status = 0, statusMessage: statusText = '' } = response;
  const received = new Map(Object.entries(response.headers).map(([name, value]) => [name, `${value}`]));
  return {
    ...{ url: `${url}`, ok: status >= 200 && status < 300, status, statusText },
    headers: { get: (name) => received.get(name.toLowerCase()) ?? null, entries: () => received },
    text: async () => content.toString(),
    json: async () => JSON.parse(content.toString()),
    arrayBuffer: async () => Uint8Array.from(content).buffer,
  };
};
