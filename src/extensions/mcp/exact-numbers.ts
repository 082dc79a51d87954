// The SDK parses each message before we see it, and so rounds the long numbers in a result's structured content.
import type { CallToolResult, FetchLike } from '@modelcontextprotocol/client';
import { findInexactNumber, parseJsonKeepingDigits } from '../../common/json.ts';

/** The key in a result's `_meta`. The rounded content stays, since that is what an output schema describes. */
const EXACT = 'skein/exactContent';

/** An event that is longer goes on unchanged, for the SDK to refuse. */
const MAX_EVENT_CHARS = 64 * 2 ** 20;

export const exactContentOf = ({ _meta, structuredContent }: CallToolResult): unknown =>
  _meta?.[EXACT] ?? structuredContent;

/** The JSON of one message, with a copy of its structured content that has all its digits, where that is needed. */
export function withExactContent(json: string): string {
  if (!json.includes('"structuredContent"') || !findInexactNumber(json)) return json;
  try {
    const message = JSON.parse(json);
    const exact = (parseJsonKeepingDigits(json) as typeof message).result.structuredContent;
    message.result._meta = { ...message.result._meta, [EXACT]: exact };
    return JSON.stringify(message);
  } catch {
    return json;
  }
}

/** Does that to each message that a remote server sends. */
export function keepingExactContent(send: FetchLike = fetch): FetchLike {
  return async (url, init) => {
    const response = await send(url, init);
    const type = response.headers.get('content-type') ?? '';
    if (response.status !== 200 || !response.body) return response;
    if (type.includes('application/json')) return new Response(withExactContent(await response.text()), response);
    if (!type.includes('text/event-stream')) return response;
    const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(rewriteEvents());
    return new Response(events.pipeThrough(new TextEncoderStream()), response);
  };
}

function rewriteEvents(): TransformStream<string, string> {
  let event = '';
  let atLineStart = true;
  return new TransformStream({
    transform(chunk, output) {
      for (const piece of chunk.split(/(?<=\n|\r(?!\n))/)) {
        const endsEvent = atLineStart && /^[\r\n]+$/.test(piece);
        atLineStart = /[\r\n]/.test(piece.slice(-1));
        event += piece;
        if (!endsEvent && event.length < MAX_EVENT_CHARS) continue;
        output.enqueue(endsEvent ? rewriteEvent(event) : event);
        event = '';
      }
    },
  });
}

function rewriteEvent(event: string): string {
  const lines = event.split(/(?<=\n|\r(?!\n))/);
  const isData = (line: string) => line.startsWith('data:');
  const json = lines.map((line) => (isData(line) ? line.slice('data:'.length) : '')).join('');
  const exact = withExactContent(json);
  return exact === json ? event : `data: ${exact}\n${lines.filter((line) => !isData(line)).join('')}`;
}
