import { withTimeLimit } from '../common/event-loop.ts';

// Enough of a POSIX shell's grammar to tell how it reads each place in a command.

/** `<<` is the body of a here-document, and `<<'` of one whose delimiter is quoted, where nothing is expanded. */
export type Quoting = '' | '"' | "'" | '<<' | "<<'";

export interface Place {
  quoting: Quoting;
  inBackticks: boolean;
  inArithmetic: boolean;
  /** The line that ends the here-document. */
  delimiter?: string;
  /** The command, such as `eval`, that hands this word to a shell once more. */
  parsedAgainBy?: string;
}

/** The length of the value that stands at this index, and what to put in its place. */
export type ValueReader = (at: number, place: Place) => { length: number; replacement: string } | undefined;

interface HereDocument {
  delimiter: string;
  quoting: Quoting;
  stripsTabs: boolean;
}

/** Quoting starts afresh inside parentheses and backticks. */
interface Level {
  opener: string;
  quoting: Quoting;
  inComment?: boolean;
  /** Those of the simple command so far. The last is still being read. */
  words: string[];
  hereDocuments: HereDocument[];
}

const TOKEN = /\\[^\0]|\$?\(\(|\$\(|\)\)|<<<|<<-?[ \t]*(?:'[^'\n]*'|"[^"\n]*"|[^\s;&|()<>\0])+|./sy;

const PARSES_ALL = /^(eval|ssh|watch)$/;
const RUNS_THE_REST =
  /^(\w+=.*|sudo|doas|exec|command|env|timeout|time|nice|nohup|xargs|sshpass|if|then|elif|else|while|until|do|[!{])$/;
const SHELL = /^((ba|da|z|k|a)?sh|su)$/;

function parsedAgainBy(words: string[]): string | undefined {
  const before = words.slice(0, -1).map((word) => word.slice(word.lastIndexOf('/') + 1));
  const program = (RUNS_THE_REST.test(before[0] ?? '') ? before : before.slice(0, 1)).find((word) =>
    PARSES_ALL.test(word),
  );
  const shell = /^-[a-z]*c$/.test(before.at(-1) ?? '') && before.findLast((word) => SHELL.test(word));
  return shell ? `${shell} -c` : program;
}

const MAX_MS = 1000;

/** Each place depends on all the words and brackets around it, so a command of any length has a limit of time. */
export const replaceValues = (command: string, readValue: ValueReader): string =>
  withTimeLimit(MAX_MS, `The shell command takes over ${MAX_MS} ms to read. Shorten it.`, () =>
    replaceEach(command, readValue),
  );

function replaceEach(command: string, readValue: ValueReader): string {
  const levels: Level[] = [{ opener: '', quoting: '', words: [''], hereDocuments: [] }];
  let result = '';
  for (let at = 0; at < command.length; ) {
    const level = levels.at(-1) as Level;
    const value = readValue(at, {
      quoting: level.quoting,
      inBackticks: levels.some(({ opener }) => opener === '`'),
      inArithmetic: level.opener === '$((',
      delimiter: level.quoting.startsWith('<<') ? level.hereDocuments[0]?.delimiter : undefined,
      parsedAgainBy: levels
        .map(({ inComment, quoting, words }) =>
          inComment || quoting.startsWith('<<') ? undefined : parsedAgainBy(words),
        )
        .find(Boolean),
    });
    const text = value ? command.slice(at, at + value.length) : advance(levels, command, at);
    if (value) level.words.push(`${level.words.pop()}_`);
    result += value?.replacement ?? text;
    at += text.length;
  }
  return result;
}

/** Takes the next token into account, and returns it. */
function advance(levels: Level[], command: string, at: number): string {
  const level = levels.at(-1) as Level;
  const { quoting, words, hereDocuments } = level;
  const char = command.charAt(at);
  const token = Object.assign(TOKEN, { lastIndex: at }).exec(command)?.[0] ?? char;
  const addToWord = (text: string) => {
    words.push(words.pop() + text);
    return text;
  };

  const lastLine = quoting.startsWith('<<') && command[at - 1] === '\n' && endOf(hereDocuments[0], command, at);
  if (lastLine) {
    hereDocuments.shift();
    level.quoting = hereDocuments[0]?.quoting ?? '';
    return lastLine;
  }
  if (level.inComment && char !== '\n') return char;
  if (quoting === "<<'") return char;
  if (char === quoting) level.quoting = '';
  if (char === quoting) return char;
  if (quoting === "'") return addToWord(char);
  if (char === '\\') return token === '\\\n' ? token : addToWord(token);

  if (char === '`' && level.opener === '`') levels.pop();
  else if (char === '`' || token.startsWith('$(') || (char === '(' && !quoting)) {
    levels.push({ opener: token, quoting: '', words: [''], hereDocuments: [] });
    return token;
  } else if (quoting) addToWord(char);
  else return advanceUnquoted(levels, token, addToWord);
  return char;
}

function advanceUnquoted(levels: Level[], token: string, addToWord: (text: string) => string): string {
  const level = levels.at(-1) as Level;
  const inArithmetic = level.opener.endsWith('((');
  if (token.startsWith(')')) {
    if (level.opener.endsWith('(')) levels.pop();
    return inArithmetic ? token : ')';
  }
  if (token.startsWith('<<') && token !== '<<<') {
    if (inArithmetic) return '<<';
    const word = token.replace(/^<<-?\s*/, '');
    const delimiter = word.replace(/['"\\]/g, '');
    level.hereDocuments.push({ delimiter, quoting: word === delimiter ? '<<' : "<<'", stripsTabs: token[2] === '-' });
  } else if (token === '"' || token === "'") level.quoting = token;
  else if (token === '#' && !level.words.at(-1) && !inArithmetic) level.inComment = true;
  else if (token === '\n')
    Object.assign(level, { inComment: false, words: [''], quoting: level.hereDocuments[0]?.quoting ?? '' });
  else if (/^[;&|]$/.test(token)) level.words = [''];
  else if (!/^\s$/.test(token)) addToWord(token);
  else if (level.words.at(-1)) level.words.push('');
  return token;
}

/** The line at this index, if it is the one that ends the here-document. */
function endOf(document: HereDocument | undefined, command: string, at: number): string | undefined {
  const line = command.slice(at, command.indexOf('\n', at) + 1 || undefined);
  const text = line.replace(document?.stripsTabs ? /^\t+|\n$/g : /\n$/, '');
  return text === document?.delimiter ? line : undefined;
}
