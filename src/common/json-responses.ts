// An SDK parses a response before Skein sees it. This is the place to change the JSON first.

type Fetch = (input: string | URL, init?: RequestInit) => Promise<Response>;

/** An event that is longer goes on unchanged, for the SDK to refuse. */
const MAX_EVENT_CHARS = 64 * 2 ** 20;

/** Passes the body of each response, or the data of each of its server-sent events, through `rewrite`. */
export function rewritingJson(rewrite: (json: string) => string, send?: Fetch): typeof fetch {
  return async (url, init) => {
    const response = await (send ?? fetch)(url as string | URL, init);
    const type = response.headers.get('content-type') ?? '';
    if (!response.ok || !response.body) return response;
    if (type.includes('application/json')) return new Response(rewrite(await response.text()), response);
    if (!type.includes('text/event-stream')) return response;
    const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(rewriteEvents(rewrite));
    return new Response(events.pipeThrough(new TextEncoderStream()), response);
  };
}

function rewriteEvents(rewrite: (json: string) => string): TransformStream<string, string> {
  let event = '';
  let atLineStart = true;
  return new TransformStream({
    transform(chunk, output) {
      for (const piece of chunk.split(/(?<=\n|\r(?!\n))/)) {
        const endsEvent = atLineStart && /^[\r\n]+$/.test(piece);
        atLineStart = /[\r\n]/.test(piece.slice(-1));
        event += piece;
        if (!endsEvent && event.length < MAX_EVENT_CHARS) continue;
        output.enqueue(endsEvent ? rewriteEvent(event, rewrite) : event);
        event = '';
      }
    },
  });
}

function rewriteEvent(event: string, rewrite: (json: string) => string): string {
  const lines = event.split(/(?<=\n|\r(?!\n))/);
  const isData = (line: string) => line.startsWith('data:');
  const json = lines.map((line) => (isData(line) ? line.slice('data:'.length) : '')).join('');
  const rewritten = rewrite(json);
  return rewritten === json ? event : `data: ${rewritten}\n${lines.filter((line) => !isData(line)).join('')}`;
}
