import type { Readable } from 'node:stream';
import { parseJSONRPCMessage, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { yieldIfBusy } from '../../common/event-loop.ts';
import { MAX_MESSAGE_MB } from '../../common/json-responses.ts';
import { clipAtWord, inWholeLines } from '../../common/text.ts';
import { type ProcessCommand, type ProcessGroup, startGroup } from '../processes.ts';
import { createListings, type Listings } from './listings.ts';

const STDERR_KEPT = 4000;

export type ServerTransport = Transport & {
  whyClosed?: string;
  /** Of a server whose messages come as text. */
  listings?: Listings;
  /**
   * It was sent a call whose result is a secret. The server may print that before its result comes, or after a failure that
   * gave none, when nothing could recognise it. So what it says outside a call's answer is no longer passed on.
   */
  mayPrintSecret?: boolean;
};

/** The SDK's own stdio transport ends only its direct child. This one ends the whole process group. */
export function stdioTransport(command: ProcessCommand, onStderr: (text: string) => void): ServerTransport {
  let starting: Promise<ProcessGroup> | undefined;
  const listings = createListings();
  let closing = false;
  let stderr = '';

  async function receive(stdout: Readable): Promise<void> {
    let [pieces, length] = [[] as string[], 0];
    for await (const chunk of stdout.setEncoding('utf8') as AsyncIterable<string>) {
      for (const [index, piece] of chunk.split('\n').entries()) {
        if (index > 0) {
          await yieldIfBusy();
          const line = pieces.join('');
          [pieces, length] = [[], 0];
          await yieldIfBusy();
          deliver(line);
        }
        pieces.push(piece);
        length += piece.length;
      }
      if (length <= MAX_MESSAGE_MB * 2 ** 20) continue;
      transport.whyClosed ??= `the server sent a message of over ${MAX_MESSAGE_MB} MB.`;
      return void transport.close();
    }
  }

  function deliver(json: string): void {
    try {
      transport.onmessage?.(parseJSONRPCMessage(listings.read(json)));
    } catch (error) {
      // Servers do print other things on stdout. One such line must not cost the lines after it.
      transport.onerror?.(error as Error);
    }
  }

  // The SDK knows a stdio transport by `pid` and `stderr`, and only then takes silence for a 2025 server's answer.
  const transport: ServerTransport & { pid: null; stderr: null } = {
    listings,
    pid: null,
    stderr: null,

    async start() {
      starting = startGroup(command);
      const { child, exited, stop } = await starting;
      // It fails only when the pipe is destroyed, as the process is ended.
      const received = receive(child.stdout).catch(() => {});
      child.stderr.setEncoding('utf8').on('data', (text: string) => {
        stderr = (stderr + text).slice(-STDERR_KEPT);
      });
      const onLines = (text: string) => transport.mayPrintSecret || onStderr(text);
      child.stderr.on('data', inWholeLines(onLines));
      child.once('exit', (code, signal) => {
        if (closing) return;
        transport.whyClosed = signal ? `the server was ended by ${signal}.` : `the server exited with code ${code}.`;
      });
      void Promise.all([exited.then(() => stop()), received]).then(() => {
        const cause = !transport.mayPrintSecret && likelyCause(stderr);
        if (transport.whyClosed && cause) transport.whyClosed += ` It said: ${cause}`;
        transport.onclose?.();
      });
    },

    async send(message) {
      (await starting)?.child.stdin.write(serializeMessage(message));
    },

    async close() {
      closing = true;
      const group = await starting?.catch(() => undefined);
      await group?.stop();
    },
  };
  return transport;
}

/** The lines that most likely name the cause. After a crash, Node's last ones are a stack and its version. */
function likelyCause(stderr: string): string {
  // The first line may have lost its start, and with it half of a secret.
  const whole = stderr.length < STDERR_KEPT ? stderr : stderr.replace(/^.*/, '');
  const lines = whole.split('\n').filter((line) => line.trim() && !/^(\s+at |Node\.js v)/.test(line));
  const start = lines.findLastIndex((line) => /^[\w.]*(error|exception)\b.*:/i.test(line));
  return clipAtWord(lines.slice(start).join(' ').replace(/\s+/g, ' ').trim(), 300);
}
