// What a terminal would leave on its screen of a command's output: no escapes, and of each line only its last drawing.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: control characters are what this file reads.
import { stripVTControlCharacters } from 'node:util';

const CONTROLS = /[\x07\x08\r\x0e\x0f\x1b]/;

/** A line break, a return, a backspace, a bell, a shift of character sets, a control sequence with its parameters and its letter, or a window's title or a link. */
const TOKEN = /[\n\r\x08\x07\x0e\x0f]|\x1b\[([0-?]{0,64})[ -/]?([@-~])|\x1b\][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)/g;

/** The box at the start of a checklist's line, such as `[ ]` or `[....]`. */
const BOX = /^\[[^\]]{1,6}\]/;

export interface Screen {
  /** Takes whole lines, so that no escape is cut in two. */
  write(output: string): void;
  text(): string;
}

export const isPlain = (output: string): boolean => !CONTROLS.test(output);

export function createScreen(): Screen {
  /** Each line is a list of pieces, so that a backspace does not copy it. */
  const lines: string[][] = [[]];
  let row = 0;
  // What is written next replaces the line. A terminal would let the end of a longer line show, which could be half of a secret.
  let isAtStart = false;

  /** What the current line has replaced, unless that was erased. */
  let replaced: string[] | undefined;

  /** A script that ticks a box writes only the box, and counts on the words after it to stay. */
  function keepLabel() {
    if (!replaced) return;
    const [pieces, now] = [replaced, lines[row]?.join('').trimEnd() ?? ''];
    replaced = undefined;
    if (BOX.exec(now)?.[0] !== now) return;
    const fits = (text = '') => BOX.exec(text)?.[0].length === now.length;
    // From its first tick on, the box is a piece of its own, so that no later one copies the words.
    if (pieces[0]?.length === now.length && fits(pieces[0])) lines[row] = pieces.fill(now, 0, 1);
    else if (fits(pieces.join(''))) lines[row] = [now, pieces.join('').slice(now.length)];
  }

  function moveTo(target: number) {
    keepLabel();
    row = Math.max(0, Math.min(target, lines.length - 1));
    isAtStart = true;
  }

  function print(text: string) {
    const visible = text.includes('\x1b') ? stripVTControlCharacters(text).replace(/\x1b[0-~]?/g, '') : text;
    if (!visible) return;
    // A tab passes over what is there, as in `diff -y` of files with Windows line ends.
    if (isAtStart && !visible.startsWith('\t')) [replaced, lines[row]] = [lines[row], []];
    isAtStart = false;
    lines[row]?.push(visible);
  }

  function backspace() {
    const last = isAtStart ? undefined : lines[row]?.pop();
    const rest = last?.slice(0, last.slice(-1).isWellFormed() ? -1 : -2);
    if (rest) lines[row]?.push(rest);
  }

  function control(letter: string, parameter: string) {
    const count = Number(parameter) || 1;
    if (letter === 'K' || letter === 'J') replaced = undefined;
    if (letter === 'A' || letter === 'F') moveTo(row - count);
    else if (letter === 'B' || letter === 'E') moveTo(row + count);
    else if (letter === 'G' && count === 1) moveTo(row);
    else if (letter === 'K' && (isAtStart || parameter === '2')) lines[row] = [];
    else if (letter === 'J' && !Number(parameter)) lines.splice(row, Infinity, isAtStart ? [] : (lines[row] ?? []));
  }

  return {
    write(output) {
      let end = 0;
      for (const { 0: token, 1: parameter = '', 2: letter, index } of output.matchAll(TOKEN)) {
        print(output.slice(end, index));
        end = index + token.length;
        if (token === '\n' && row === lines.length - 1) lines.push([]);
        if (token === '\n') moveTo(row + 1);
        else if (token === '\r') moveTo(row);
        else if (token === '\b') backspace();
        else if (letter) control(letter, parameter);
      }
      print(output.slice(end));
    },
    text() {
      keepLabel();
      return lines.map((pieces) => pieces.join('')).join('\n');
    },
  };
}
