export const clip = (text: string, max: number): string =>
  text.length <= max ? text : `${text.slice(0, Math.max(0, max - 1)).toWellFormed()}…`;

/** For text that is masked only later, where half of a secret would no longer be found. */
export const clipAtWord = (text: string, max: number): string =>
  text.length <= max ? text : `${text.slice(0, Math.max(0, text.lastIndexOf(' ', max)))}…`;

/** Only so much of a long text is read as is likely to fill `max` characters. */
export const onOneLine = (text: string, max: number): string =>
  text
    .slice(0, 4 * max)
    .trim()
    .replace(/\s+/g, ' ');

const MAX_LINE = 20_000;

/** Takes text in chunks, and reports the lines that each completes. A secret that two chunks share then stays whole. */
export function inWholeLines(report: (lines: string) => void): (chunk: string) => void {
  let line = '';
  return (chunk) => {
    const end = Math.max(chunk.lastIndexOf('\n'), chunk.lastIndexOf('\r'));
    if (end >= 0) report(line + chunk.slice(0, end));
    line = end >= 0 ? chunk.slice(end + 1) : clip(line + chunk, MAX_LINE);
  };
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: colours are made of them.
const COLOUR = /\x1b\[(?:[\d;:]{0,64}[mK]\x0f?|\?25[hl])|\x1b\(B/g;

/** Without the escapes that only say how it looks. No text is lost with them. */
export const withoutColours = (text: string): string => text.replace(COLOUR, '');
