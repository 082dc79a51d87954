import { yieldIfBusy } from './event-loop.ts';

// An SDK parses a response before Skein sees it. This is the place to change the JSON first.

type Fetch = (input: string | URL, init?: RequestInit) => Promise<Response>;

export const MAX_MESSAGE_MB = 64;

/** Of a body that is no message, such as an error's. */
const MAX_OTHER_BYTES = 1_000_000;
const LINE = /[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n/g;

/** Passes the body of each response, or the data of each of its server-sent events, through `rewrite`. */
export function rewritingJson(rewrite: (json: string) => string, send?: Fetch): typeof fetch {
  return async (url, init) => {
    const response = await (send ?? fetch)(url as string | URL, init);
    const type = response.headers.get('content-type') ?? '';
    if (!response.body) return response;
    const isJson = type.includes('application/json');
    if (!response.ok || !(isJson || type.includes('text/event-stream')))
      return new Response(response.body.pipeThrough(firstBytes(MAX_OTHER_BYTES)), response);
    const messages = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(rewriteMessages(rewrite, isJson));
    return new Response(messages, response);
  };
}

/** With `isJson`, the whole stream is one message. */
function rewriteMessages(rewrite: (json: string) => string, isJson: boolean): TransformStream<string, Uint8Array> {
  let lines: string[] = [];
  let line = '';
  let length = 0;

  async function pass(output: TransformStreamDefaultController<Uint8Array>) {
    await yieldIfBusy();
    output.enqueue(Buffer.from(isJson ? rewrite(line) : rewriteEvent(lines, rewrite)));
    [lines, line, length] = [[], '', 0];
    await yieldIfBusy();
  }

  return new TransformStream({
    async transform(chunk, output) {
      for (const piece of isJson ? [chunk] : (chunk.match(LINE) ?? [])) {
        const isBlank = !line && /^[\r\n]/.test(piece);
        line += piece;
        length += piece.length;
        if (length > MAX_MESSAGE_MB * 2 ** 20)
          throw new Error(`the server sent a message of over ${MAX_MESSAGE_MB} MB.`);
        if (isJson || !/[\r\n]/.test(piece.slice(-1))) continue;
        lines.push(line);
        line = '';
        if (isBlank) await pass(output);
      }
    },
    flush: (output) => (isJson ? pass(output) : undefined),
  });
}

function rewriteEvent(lines: string[], rewrite: (json: string) => string): string {
  const isData = (line: string) => line.startsWith('data:');
  const json = lines.filter(isData).reduce((data, line) => data + line.slice('data:'.length), '');
  const rewritten = rewrite(json);
  return rewritten === json ? lines.join('') : `data: ${rewritten}\n${lines.filter((line) => !isData(line)).join('')}`;
}

function firstBytes(max: number): TransformStream<Uint8Array, Uint8Array> {
  let length = 0;
  return new TransformStream({
    transform(chunk, output) {
      output.enqueue(chunk);
      length += chunk.length;
      if (length > max) output.terminate();
    },
  });
}
