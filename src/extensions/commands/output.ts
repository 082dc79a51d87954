// The one place where a command's output becomes text, before masking, previews, templates and cards see it.
import type { Readable } from 'node:stream';
import { decodeText } from '../../common/decode.ts';
import { yieldIfBusy } from '../../common/event-loop.ts';
import { clipAtWord } from '../../common/text.ts';
import { createScreen, isPlain } from './screen.ts';

export const MAX_OUTPUT_BYTES = 10_000_000;
const MAX_LINE_BYTES = 20_000;
const MAX_WAIT_MS = 2000;
const SLICE_CHARS = 100_000;

export interface Output {
  /** As a terminal would have left it. */
  text: string;
  bytes: Buffer;
  /** Only its end was kept. */
  isCut: boolean;
}

interface OutputListener {
  onData(): void;
  onLine(line: string): void;
}

/** Reports a stream's latest line as it comes, and keeps its end, where errors are. Call the result once the command has ended. */
export function collect(stream: Readable, { onData, onLine }: OutputListener): () => Promise<Output> {
  const chunks: Buffer[] = [];
  const reportLatest = latestLines(onLine);
  let [kept, dropped] = [0, 0];
  stream.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    kept += chunk.length;
    while (kept > MAX_OUTPUT_BYTES) {
      const { length = 0 } = chunks.shift() ?? {};
      kept -= length;
      dropped += length;
    }
    onData();
    reportLatest(chunk);
  });
  const closed = new Promise((resolve) => stream.on('error', () => {}).once('close', resolve));
  return async () => {
    // A process that could not be found or killed may still hold the pipe.
    const cutOff = setTimeout(() => stream.destroy(), MAX_WAIT_MS);
    await closed;
    clearTimeout(cutOff);
    const bytes = Buffer.concat(chunks);
    const text = await onScreen(decodeText(bytes));
    if (dropped === 0) return { text, bytes, isCut: false };
    // Its first word may be half of a secret.
    return {
      text: `[The first ${dropped} bytes were dropped.]\n${text.replace(/^\S{1,4096}/, '')}`,
      bytes,
      isCut: true,
    };
  };
}

async function onScreen(output: string): Promise<string> {
  if (isPlain(output)) return output;
  const screen = createScreen();
  const lineEnd = /[\r\n]|$/g;
  for (let start = 0, end = 0; start < output.length; start = end) {
    await yieldIfBusy();
    lineEnd.lastIndex = start + SLICE_CHARS;
    end = lineEnd.exec(output)?.index ?? output.length;
    screen.write(output.slice(start, end));
  }
  return screen.text();
}

/** Reports the last whole line of each chunk. A part of a line could end in half of a secret. */
function latestLines(onLine: (line: string) => void): (chunk: Buffer) => void {
  let unfinished: Buffer | undefined = Buffer.alloc(0);
  return (chunk) => {
    const end = Math.max(chunk.lastIndexOf('\n'), chunk.lastIndexOf('\r')) + 1;
    if (end > 0) {
      const lines = decodeText(Buffer.concat([unfinished ?? Buffer.alloc(0), chunk.subarray(0, end)])).split(/[\r\n]/);
      const line = lines.slice(unfinished ? 0 : 1).findLast((one) => visible(one).trim());
      if (line) onLine(clipAtWord(visible(line), MAX_LINE_BYTES));
      unfinished = chunk.subarray(end);
    } else if (unfinished) {
      // A line that is longer is not reported.
      unfinished = unfinished.length > MAX_LINE_BYTES ? undefined : Buffer.concat([unfinished, chunk]);
    }
  };
}

function visible(line: string): string {
  const screen = createScreen();
  screen.write(line);
  return screen.text();
}
