// From the bytes of a post to the `body` that templates see.

import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import { unzip } from 'node:zlib';
import { decodeText } from '../common/decode.ts';
import { isMapping, isTooDeep, MAX_DEPTH } from '../common/json.ts';
import { parseJsonAsWritten } from '../common/written-numbers.ts';
import { InputError, messageOf } from '../config/errors.ts';

const FORM = /^(application\/x-www-form-urlencoded|multipart\/form-data)/i;
const OBJECT_OR_LIST = /^\s*[{[]/;

/** Nothing, if there are more than `maxBytes`. */
export async function readBytes(request: IncomingMessage, maxBytes: number): Promise<Buffer | undefined> {
  if (Number(request.headers['content-length']) > maxBytes) return undefined;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Undoes `Content-Encoding`. Nothing, if that gives more than `maxBytes`. */
export async function unpack(bytes: Buffer, headers: IncomingHttpHeaders, maxBytes: number) {
  if (!/^((x-)?gzip|deflate)$/i.test(headers['content-encoding'] ?? '')) return bytes;
  return promisify(unzip)(bytes, { maxOutputLength: maxBytes }).catch((error) => {
    if (error.code === 'ERR_BUFFER_TOO_LARGE') return undefined;
    throw new InputError(`The body is not ${headers['content-encoding']}, as its header says: ${messageOf(error)}`);
  });
}

/** Throws an InputError for what cannot be read. */
export async function parseBody(bytes: Buffer, headers: IncomingHttpHeaders): Promise<unknown> {
  const body = await parse(bytes, headers);
  if (isTooDeep(body)) throw new InputError(`The body is nested over ${MAX_DEPTH} levels deep.`);
  return body;
}

async function parse(bytes: Buffer, headers: IncomingHttpHeaders): Promise<unknown> {
  const type = headers['content-type'] ?? '';
  const text = decodeText(bytes, type);
  if (!text.trim()) return {};
  if (headers['x-amz-sns-rawdelivery'] === 'true') return jsonOrText(text);
  if (headers['x-amz-sns-message-type'] === 'Notification') return openNotification(json(text));
  // `curl -d` calls its JSON a form.
  return FORM.test(type) && !OBJECT_OR_LIST.test(text) && text.includes('=') ? form(bytes, type) : json(text);
}

function json(text: string): unknown {
  try {
    return parseJsonAsWritten(text);
  } catch (error) {
    throw new InputError(`The body is not JSON or a form: ${messageOf(error)}`);
  }
}

function jsonOrText(text: string): unknown {
  try {
    return OBJECT_OR_LIST.test(text) ? json(text) : text;
  } catch {
    return text;
  }
}

/** Amazon SNS puts what was published in a string. Whoever opens its `UnsubscribeURL` ends the subscription, so no model gets that. */
function openNotification(envelope: unknown): unknown {
  if (!isMapping(envelope) || typeof envelope.Message !== 'string') return envelope;
  const { UnsubscribeURL: _url, ...kept } = envelope;
  return { ...kept, Message: jsonOrText(envelope.Message) };
}

/** GitHub puts its JSON in the field `payload`. Any other form is its fields, with a list for one that is repeated. */
async function form(bytes: Buffer, type: string): Promise<unknown> {
  const data = await new Response(new Uint8Array(bytes), { headers: { 'content-type': type } })
    .formData()
    .catch((error) => Promise.reject(new InputError(`The form cannot be read: ${messageOf(error)}`)));
  const part = data.get('payload') ?? '';
  const payload = typeof part === 'string' ? part : decodeText(new Uint8Array(await part.arrayBuffer()), part.type);
  if (OBJECT_OR_LIST.test(payload)) return json(payload);
  const fields = new Map<string, string[]>();
  for (const [name, value] of data) {
    if (!fields.has(name)) fields.set(name, []);
    fields.get(name)?.push(typeof value === 'string' ? value : value.name);
  }
  return Object.fromEntries([...fields].map(([name, values]) => [name, values.length > 1 ? values : values[0]]));
}
