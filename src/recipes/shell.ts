import { clip } from '../common/text.ts';
import { InputError } from '../config/errors.ts';
import { type Place, type Quoting, replaceValues } from './shell-syntax.ts';
import { printed, toText } from './template/data.ts';
import { namesIn, render, type TemplateContext } from './template/render.ts';

const ESCAPED_QUOTE = `'\\''`;
export const escapeSingleQuotes = (text: string) => text.replaceAll("'", () => ESCAPED_QUOTE);

/** Means the same to a shell however it is quoted. */
const PLAIN_WORD = /^[\p{L}\p{N}_@%+=:,./-]+$/u;

/** What goes around `${name}` to keep its text one word. */
const AROUND: Record<Quoting, [string, string]> = {
  '': ['"', '"'],
  "'": [`'"`, `"'`],
  '"': ['', ''],
  '<<': ['', ''],
  "<<'": ['', ''],
};

const reference = (number: string, quoting: Quoting) => AROUND[quoting].join(`\${skein_${number}}`);

/**
 * Renders a command for `sh -c`. An expression that reads a name outside `fixed` goes into a shell variable, and the
 * command refers to that. The shell does not parse what a variable holds, so the text is inert even where the quoting
 * around it is misjudged. Throws an InputError for a value that no quoting can keep inert in its place.
 */
export function renderCommand(template: string, context: TemplateContext, fixed: Set<string>): string {
  const { bound } = namesIn(template);
  const texts: string[] = [];
  const marked = render(template, context, (value, names) =>
    names.every((name) => fixed.has(name) && !bound.has(name)) ? toText(value) : `\0${texts.push(printed(value))}\0`,
  );
  const command = replaceValues(marked, (at, place) => {
    if (marked[at] !== '\0') return undefined;
    const number = marked.slice(at + 1, marked.indexOf('\0', at + 1));
    const text = texts[Number(number) - 1] ?? '';
    const problem = whyUnsafe(text, place);
    if (problem) throw new InputError(`${JSON.stringify(clip(text, 60))} ${problem}`);
    const isLiteral = place.quoting === "<<'" || place.inArithmetic;
    return { length: number.length + 2, replacement: isLiteral ? text : reference(number, place.quoting) };
  });
  return texts.map((text, index) => `skein_${index + 1}='${escapeSingleQuotes(text)}'; `).join('') + command;
}

function whyUnsafe(text: string, { quoting, delimiter, inArithmetic, parsedAgainBy }: Place): string | undefined {
  if (inArithmetic) return /^-?\d+$/.test(text) ? undefined : 'is not a whole number, and stands in $(( )).';
  if (text.split('\n').some((line) => line.trim() === delimiter))
    return `would end the <<${delimiter} that it stands in.`;
  if (!text || PLAIN_WORD.test(text)) return undefined;
  const cause = parsedAgainBy
    ? `${parsedAgainBy} would run it as code. Pass it as an argument, as in sh -c 'echo "$1"' _ {{ value }}.`
    : quoting === "<<'" && `<<'${delimiter}' expands no variable. Write <<${delimiter}, without quotes.`;
  return cause ? `is not one plain word, and ${cause}` : undefined;
}

/** Undoes `renderCommand`, for reading: the command as a person would type it. Any other comes back as it is. */
export function withValuesInPlace(command: string): string {
  const { texts, rest } = readAssignments(command);
  // A command that does more with the variables than read them would be misread.
  if (texts.length === 0 || /\bskein_\d+\b/.test(rest.replace(/\$\{skein_\d+\}/g, ''))) return command;
  return replaceValues(rest, (at, place) => {
    const start = at + AROUND[place.quoting][0].length;
    const [, number] = /^\$\{skein_(\d+)\}/.exec(rest.slice(start, start + 20)) ?? [];
    const written = number && place.quoting !== "<<'" && reference(number, place.quoting);
    if (!written || !rest.startsWith(written, at)) return undefined;
    const text = quoted(texts[Number(number) - 1] ?? '', place.quoting);
    return { length: written.length, replacement: place.inBackticks ? text.replace(/[\\`]/g, '\\$&') : text };
  });
}

function readAssignments(command: string): { texts: string[]; rest: string } {
  const texts: string[] = [];
  let at = 0;
  for (;;) {
    const head = `skein_${texts.length + 1}='`;
    if (!command.startsWith(head, at)) return { texts, rest: command.slice(at) };
    let end = command.indexOf("'", at + head.length);
    while (end > 0 && command.startsWith(ESCAPED_QUOTE, end)) end = command.indexOf("'", end + ESCAPED_QUOTE.length);
    if (end < 0 || !command.startsWith("'; ", end)) return { texts: [], rest: command };
    texts.push(command.slice(at + head.length, end).replaceAll(ESCAPED_QUOTE, "'"));
    at = end + "'; ".length;
  }
}

function quoted(text: string, quoting: Quoting): string {
  if (quoting === '"') return text.replace(/["$`\\]/g, '\\$&');
  if (quoting === '<<') return text.replace(/[$`\\]/g, '\\$&');
  return quoting || PLAIN_WORD.test(text) ? escapeSingleQuotes(text) : `'${escapeSingleQuotes(text)}'`;
}
