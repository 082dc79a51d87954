import { toText } from './template/data.ts';
import { render, type TemplateContext } from './template/render.ts';

/** The quotation mark that is open at some point of a command. */
type Quote = '' | '"' | "'";

const ESCAPED_QUOTE = `'\\''`;
const escapeSingleQuotes = (text: string) => text.replaceAll("'", () => ESCAPED_QUOTE);

/** A reference to a variable that keeps its text one word. */
const reference = (name: string, quote: Quote) => (quote === '"' ? `\${${name}}` : `${quote}"\${${name}}"${quote}`);

/**
 * Renders a command for `sh -c`. An expression that reads a name outside `fixed` goes into a shell variable, and the
 * command refers to that. The shell does not parse what a variable holds, so the text is inert even where the quoting
 * around it is misjudged.
 */
export function renderCommand(template: string, context: TemplateContext, fixed: Set<string>): string {
  const texts: string[] = [];
  const marked = render(template, context, (value, names) =>
    names.every((name) => fixed.has(name)) ? toText(value) : `\0${texts.push(toText(value))}\0`,
  );
  const command = replaceValues(
    marked,
    () => String.raw`\0(\d+)\0`,
    (number, quote) => reference(`skein_${number}`, quote),
  );
  return texts.map((text, index) => `skein_${index + 1}='${escapeSingleQuotes(text)}'; `).join('') + command;
}

/** Undoes `renderCommand`, for reading: the command as a person would type it. Any other comes back as it is. */
export function withValuesInPlace(command: string): string {
  const { texts, rest } = readAssignments(command);
  // A command that does more with the variables than read them would be misread.
  if (texts.length === 0 || rest.replace(/\$\{skein_\d+\}/g, '').includes('skein_')) return command;
  return replaceValues(
    rest,
    (quote) => reference(String.raw`skein_(\d+)`, quote).replace(/[${}]/g, '\\$&'),
    (number, quote) => quoted(texts[number - 1] ?? '', quote),
  );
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

function quoted(text: string, quote: Quote): string {
  if (quote === '"') return text.replace(/["$`\\]/g, '\\$&');
  return quote || /^[\p{L}\p{N}_@%+=:,./-]+$/u.test(text) ? escapeSingleQuotes(text) : `'${escapeSingleQuotes(text)}'`;
}

/** Follows a command's quoting, and replaces each value. `patternIn` finds one, and captures its number. */
function replaceValues(
  command: string,
  patternIn: (quote: Quote) => string,
  replace: (number: number, quote: Quote) => string,
): string {
  const tokensIn = (quote: Quote) => new RegExp(String.raw`${patternIn(quote)}|\\[^\0]|\$\(|['"()]|[^]`, 'y');
  const tokens = { '': tokensIn(''), '"': tokensIn('"'), "'": tokensIn("'") };
  // Quoting starts afresh inside parentheses.
  const outer: Quote[] = [];
  let quote: Quote = '';
  let result = '';
  for (let at = 0; at < command.length; ) {
    const next: RegExp = Object.assign(tokens[quote], { lastIndex: at });
    const [token, number] = next.exec(command) as RegExpExecArray;
    // Within single quotes a backslash escapes nothing.
    const taken: string = quote === "'" && token.startsWith('\\') ? '\\' : token;
    at += taken.length;
    result += number ? replace(Number(number), quote) : taken;
    if (taken === quote) quote = '';
    else if (taken === '$(' ? quote !== "'" : taken === '(' && !quote) {
      outer.push(quote);
      quote = '';
    } else if (!quote && taken === ')') quote = outer.pop() ?? '';
    else if (!quote && (taken === '"' || taken === "'")) quote = taken;
  }
  return result;
}
