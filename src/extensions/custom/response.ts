// What the answer to an HTTP tool's request means.
import { pipeline, type Readable } from 'node:stream';
import { constants, createBrotliDecompress, createUnzip } from 'node:zlib';
import { decodeText } from '../../common/decode.ts';
import type { CallTimer } from '../call-timer.ts';
import { failure, parseJson, success, unknownOutcome } from '../results.ts';
import type { ToolResult } from '../types.ts';

const MAX_BODY_BYTES = 10_000_000;

/**
 * A gateway says these when it has lost the server behind it, which may have done the work. Those from 520 are Cloudflare's,
 * whose 521, 523, 525, 526 and 530 say that it never reached the server.
 */
const LOST_BY_GATEWAY = [408, 499, 502, 504, 520, 522, 524, 527, 596, 597, 598, 599];
/** A 503 is a refusal, except in the words of Envoy, Heroku, Varnish and Fastly for a server that they have lost. */
const LOST_IN_503 =
  /disconnect\/reset before headers|error-pages\/application-error|backend (fetch failed|read error)|byte timeout/i;

const PAGING = /(^|-)(next|prev|previous|pages?|paging|pagination|cursor|continuation)(-|$|page|token)/;
/** Where a result is, which version it is, how much more there is, and when to ask again. */
const ANSWERING =
  /^(link|etag|last-modified|content-(type|range|disposition)|warning|deprecation|sunset|allow|azure-asyncoperation)$|location$|retry-after|rate-?limit|total|count|offset|more|truncated|[-y]id$|-(index|digest|version|revision|size|limit)$/;
const CREDENTIAL = /cookie|auth|session|[cx]srf|secret|passw|credential|signature|jwt|key|nonce/;

// With these settings an empty body is no error. The answer to a HEAD names its encoding too.
const unzip = () => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
const unbrotli = () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH });
const UNPACKERS = new Map(Object.entries({ gzip: unzip, 'x-gzip': unzip, deflate: unzip, br: unbrotli }));

export interface Answer {
  statusCode: number;
  headers: Record<string, string | string[] | undefined>;
  body: Readable;
}

/** Such as the token for the next page, but no other token. */
const carriesAnswer = (name: string) =>
  !CREDENTIAL.test(name) && (PAGING.test(name) || (ANSWERING.test(name) && !name.includes('token')));

export function httpOf({ statusCode, headers }: Answer): NonNullable<ToolResult['http']> {
  const kept = Object.entries(headers).filter(([name]) => carriesAnswer(name));
  return {
    status: statusCode,
    headers: Object.fromEntries(kept.map(([name, value]) => [name, [value].flat().join(', ')])),
  };
}

export async function resultOf(answer: Answer, timer: CallTimer): Promise<ToolResult> {
  const http = httpOf(answer);
  const { status, headers } = http;
  const bytes = await bodyOf(answer, timer);
  const type = headers['content-type'] ?? 'application/octet-stream';
  const decoded = decodeText(bytes, type);
  const isBinary = decoded.includes('\0');
  const text = isBinary ? `The answer is not text (${type}).` : decoded;

  if (LOST_BY_GATEWAY.includes(status) || (status === 503 && LOST_IN_503.test(text)))
    return { ...unknownOutcome(`HTTP ${status}.`), output: text, http };
  if (status >= 300) return { ...failure(`HTTP ${status}. ${text}`.trimEnd()), data: parseJson(text), http };
  if (bytes.length > MAX_BODY_BYTES) {
    const warning = 'The answer is over 10 MB, and only its start was read.';
    return { outcome: 'ok', text, warning, overLimit: 'the answer is over the limit of 10 MB', http };
  }
  if (!isBinary) return { ...success(text), http };
  const file = { name: 'answer', mediaType: type.replace(/\s*;.*/, ''), bytes };
  return { outcome: 'ok', text, files: [file], overLimit: 'the answer is not text', http };
}

/** Stops reading once it has more than the limit. */
async function bodyOf({ headers, body }: Answer, timer: CallTimer): Promise<Buffer> {
  const unpacker = UNPACKERS.get(`${headers['content-encoding']}`.toLowerCase());
  // An error in either stream surfaces in the loop.
  const unpacked: Readable = unpacker ? pipeline(body, unpacker(), () => {}) : body;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of unpacked) {
    timer.renew();
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BODY_BYTES) break;
  }
  return Buffer.concat(chunks);
}
