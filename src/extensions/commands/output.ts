// The one place where a command's output becomes text, before masking, previews, templates and cards see it.
import type { Readable } from 'node:stream';
import { decodeNamingBytes, decodeText } from '../../common/decode.ts';
import { yieldIfBusy } from '../../common/event-loop.ts';
import { clipAtWord, withoutColours } from '../../common/text.ts';
import { createScreen, isPlain } from './screen.ts';

export const MAX_OUTPUT_BYTES = 10_000_000;
const MAX_LINE_BYTES = 20_000;
const MAX_WAIT_MS = 2000;
const SLICE_CHARS = 100_000;
const PROGRESS_MS = 200;

const HUNK = /^@@ -\d+(,\d+)? \+\d+(,\d+)? @@/;

export interface Output {
  /** As a terminal would have left it. */
  text: string;
  /** With nothing drawn over, and only its colours gone. Absent if `text` is the same. */
  whole?: string;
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
  const progress = paced(onLine);
  const reportLatest = latestLines(progress.report);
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
    progress.end();
    const bytes = Buffer.concat(chunks);
    const decoded = decodeNamingBytes(bytes);
    const [text, whole] = [await withDiffsWhole(decoded), withoutColours(decoded)];
    // Its first word may be half of a secret.
    const noted = (end: string) =>
      dropped === 0 ? end : `[The first ${dropped} bytes were dropped.]\n${end.replace(/^\S{1,4096}/, '')}`;
    return { text: noted(text), whole: whole === text ? undefined : noted(whole), bytes, isCut: dropped > 0 };
  };
}

/** In the hunks of a diff, a return or an escape is a part of the file. Obeyed, it would hide a change from those who approve it. */
async function withDiffsWhole(output: string): Promise<string> {
  if (isPlain(output) || !output.includes('@@ -')) return onScreen(output);
  let [text, drawnFrom] = ['', 0];
  let header = '';
  for (const { 0: line, index } of output.matchAll(/[^\n]*\n|[^\n]+/g)) {
    await yieldIfBusy();
    const plain = withoutColours(line);
    if (HUNK.test(plain)) header = plain;
    else if (!/^([-+ \\]|\r?\n)/.test(plain)) header = '';
    if (!header) continue;
    // `ssh -t` and `docker run -t` add a return to every line, the header too.
    text +=
      (await onScreen(output.slice(drawnFrom, index))) +
      (header.endsWith('\r\n') ? plain.replace('\r\n', '\n') : plain);
    drawnFrom = index + line.length;
  }
  return text + (await onScreen(output.slice(drawnFrom)));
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

/** Passes on a line at once, and after each pause the latest that came during it. */
function paced(onLine: (line: string) => void): { report(line: string): void; end(): void } {
  let pause: NodeJS.Timeout | undefined;
  let latest: string | undefined;
  function pass() {
    pause = latest === undefined ? undefined : setTimeout(pass, PROGRESS_MS);
    if (latest !== undefined) onLine(latest);
    latest = undefined;
  }
  return {
    report(line) {
      latest = line;
      if (!pause) pass();
    },
    end() {
      clearTimeout(pause);
      if (latest !== undefined) onLine(latest);
    },
  };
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
