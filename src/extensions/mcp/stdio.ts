import { deserializeMessage, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { clipAtWord } from '../../common/text.ts';
import { type ProcessCommand, type ProcessGroup, startGroup } from '../processes.ts';
import { mendMessage } from './incoming.ts';

const MAX_MESSAGE_MB = 64;
const STDERR_KEPT = 4000;

/** A transport that may know why it closed. */
export type ServerTransport = Transport & { whyClosed?: string };

/** The SDK's own stdio transport ends only its direct child. This one ends the whole process group. */
export function stdioTransport(command: ProcessCommand, onStderr: (text: string) => void): ServerTransport {
  let line = '';
  let starting: Promise<ProcessGroup> | undefined;
  let closing = false;
  let stderr = '';

  function receive(chunk: string): void {
    for (const [index, piece] of chunk.split('\n').entries()) {
      if (index > 0) deliver(line);
      line = index > 0 ? piece : line + piece;
    }
    if (line.length <= MAX_MESSAGE_MB * 2 ** 20) return;
    line = '';
    transport.whyClosed ??= `the server sent a message of over ${MAX_MESSAGE_MB} MB.`;
    void transport.close();
  }

  function deliver(json: string): void {
    try {
      transport.onmessage?.(deserializeMessage(mendMessage(json)));
    } catch (error) {
      // Servers do print other things on stdout. One such line must not cost the lines after it.
      transport.onerror?.(error as Error);
    }
  }

  // The SDK knows a stdio transport by `pid` and `stderr`, and only then takes silence for a 2025 server's answer.
  const transport: ServerTransport & { pid: null; stderr: null } = {
    pid: null,
    stderr: null,

    async start() {
      starting = startGroup(command);
      const { child, ended } = await starting;
      child.stdout.setEncoding('utf8').on('data', receive);
      child.stderr.setEncoding('utf8').on('data', (text: string) => {
        stderr = (stderr + text).slice(-STDERR_KEPT);
        onStderr(text.trimEnd());
      });
      child.once('exit', (code, signal) => {
        if (closing) return;
        transport.whyClosed = signal ? `the server was ended by ${signal}.` : `the server exited with code ${code}.`;
      });
      void ended.then(() => {
        const cause = likelyCause(stderr);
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
  const lines = stderr.split('\n').filter((line) => line.trim() && !/^(\s+at |Node\.js v)/.test(line));
  const start = lines.findLastIndex((line) => /^[\w.]*(error|exception)\b.*:/i.test(line));
  return clipAtWord(lines.slice(start).join(' ').replace(/\s+/g, ' ').trim(), 300);
}
