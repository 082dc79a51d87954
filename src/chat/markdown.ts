import { withTimeLimit } from '../common/event-loop.ts';

const MAX_NESTING = 32;
const MAX_OPEN_LINKS = 16;
const MAX_LEXING_MS = 200;
const MARKS = /[*_`~|<[]/;

const NESTED = new RegExp(String.raw`^(?:[ \t]{0,8}(?:>|[-+*][ \t]|\d{1,9}[.)][ \t])){${MAX_NESTING + 1}}`, 'gm');

/** The Markdown lexer recurses for each quote or list, and searches the whole text for each link that is left open. */
export function isTooComplex(markdown: string): boolean {
  if (markdown.search(NESTED) >= 0) return true;
  const openLinks = markdown.split('](').filter((rest, index) => index > 0 && !rest.includes(')'));
  return openLinks.length > MAX_OPEN_LINKS;
}

/** Turns the rest of a line into text, where its quotes and lists nest too deep for a platform to draw. */
export const withoutDeepNesting = (markdown: string): string => markdown.replace(NESTED, '$&\u200b');

/** Many other runs of marks take the lexer quadratic or exponential time. Throws when `work`, which reads `markdown`, takes too long. */
export const withinLexingTime = <T>(markdown: string, work: () => T): T =>
  markdown.length <= 300 && !MARKS.test(markdown)
    ? work()
    : withTimeLimit(MAX_LEXING_MS, `its Markdown takes over ${MAX_LEXING_MS} ms to read`, work);

const ENTITIES = new Map(
  Object.entries({
    ...{ amp: '&', lt: '<', gt: '>', quot: '"', apos: "'", nbsp: '\u00a0', ndash: '–', mdash: '—', hellip: '…' },
    ...{ larr: '←', rarr: '→', le: '≤', ge: '≥', ne: '≠', times: '×', deg: '°', micro: 'µ', copy: '©', euro: '€' },
  }),
);

/** The lexer leaves entities as they are written, for a browser to read. */
export const decodeEntities = (text: string): string =>
  text.replace(/&(?:([a-z]{2,6})|#(\d{2,5}|x[\da-f]{2,5}));/gi, (written, name, number) =>
    name ? (ENTITIES.get(name) ?? written) : String.fromCodePoint(Number(`0${number}`)).toWellFormed(),
  );
