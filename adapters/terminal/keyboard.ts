import { statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { type Answers, type Field, meansStop } from '../../src/chat/port.ts';
import { literal } from './screen.ts';

export type Input = Readable & { isTTY?: boolean };

export interface Keyboard {
  /** The next line, or nothing once the input has ended. */
  ask(prompt: string): Promise<string | undefined>;
  /** Takes the lines that a person has typed or pasted ahead. Piped input has none: it is a script, read in order. */
  typedAhead(): string[];
  /** The answers to some fields, or nothing if the input ends or the person cancels. */
  fill(fields: Field[]): Promise<Answers | undefined>;
  ended(): boolean;
  close(): void;
}

const CANCEL = '/cancel';
const CLEAR = '/clear';
const FORMS: Partial<Record<Field['kind'], string>> = { boolean: 'yes or no', datetime: 'YYYY-MM-DD HH:MM' };

/** `interrupt` is called for Ctrl-C, or for a line that means stop, while nothing is being asked. */
export function createKeyboard(
  input: Input | undefined,
  output: Writable,
  interrupt: () => void,
  /** Called for Ctrl-C at a prompt, before the input ends. */
  leave: () => Promise<void>,
  setPrompting: (isPrompting: boolean) => void,
): Keyboard {
  let isSecret = false;
  const write: Writable['write'] = (...what: unknown[]) => isSecret || output.write(...(what as [string]));
  const echo: Writable = new Proxy(output, { get: (real, key) => (key === 'write' ? write : Reflect.get(real, key)) });
  const reader = input && createInterface({ input, output: input.isTTY ? echo : undefined, crlfDelay: Infinity });
  reader?.on('history', (history) => isSecret && history.shift());
  const lines: string[] = [];
  let ended = !reader;
  let filling = false;
  let waiting: (() => void) | undefined;

  // Before the key is echoed.
  if (input?.isTTY) input.prependListener('keypress', (_text, key) => key.ctrl || setPrompting(true));
  reader?.on('line', (line) => {
    setPrompting(false);
    if (input?.isTTY && !waiting && meansStop(line.replace(/^\s*\/(skein\s+)?/i, ''))) return interrupt();
    lines.push(line.replace(/^\ufeff/, ''));
    waiting?.();
  });
  reader?.on('SIGINT', () => {
    // With the reader closed, one more Ctrl-C is a signal, which can end the process.
    if (ended) reader.close();
    if (!waiting) return interrupt();
    if (!filling) return void leave().finally(end);
    output.write('\n');
    lines.push(CANCEL);
    waiting();
  });
  // A terminal that has hung up cannot be read, or put back in its mode. Its hang-up is dealt with by the command.
  reader?.on('error', () => {});
  reader?.on('close', end);

  function end() {
    ended = true;
    waiting?.();
  }

  async function ask(prompt: string, hides = false) {
    setPrompting(true);
    if (input?.isTTY && !ended) {
      reader?.setPrompt(prompt);
      reader?.prompt();
    }
    isSecret = hides;
    if (lines.length === 0 && !ended)
      await new Promise<void>((resume) => {
        waiting = resume;
      });
    [waiting, isSecret] = [undefined, false];
    if (hides && input?.isTTY) output.write('\n');
    const line = lines.shift();
    // Piped input is echoed, so that the output reads as the conversation that it was.
    if (!input?.isTTY && line !== undefined) output.write(`${prompt}${hides ? '' : literal(line)}\n`);
    setPrompting(false);
    return line;
  }

  async function fill(fields: Field[]) {
    const answers: Answers = {};
    for (const { key, label, hint, kind, options, titles = options, required, value } of fields) {
      const choices = titles && `${kind === 'multiselect' ? 'any of ' : ''}${titles.join(', ')}`;
      const clearing = value && !required && `${CLEAR} empties it`;
      const help = [hint, FORMS[kind] ?? choices, clearing].filter(Boolean).join('; ');
      filling = true;
      const typed = await ask(
        literal(`${label}${help && ` (${help})`}${value ? ` [${value}]` : ''}: `),
        kind === 'secret',
      );
      filling = false;
      if (typed === undefined || typed.trim() === CANCEL) return undefined;
      const text = typed.trim() === CLEAR ? '' : typed.trim() || value;
      if (text) answers[key] = kind === 'file' ? attach(text) : text;
    }
    return answers;
  }

  return {
    ask,
    fill,
    typedAhead: () => (input?.isTTY ? lines.splice(0) : []),
    ended: () => ended && lines.length === 0,
    close: () => reader?.close(),
  };
}

/** Whoever sits at the terminal uploads a file by naming it. */
function attach(path: string) {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  return { name: basename(path), mediaType: 'text/plain', size, url: resolve(path) };
}
