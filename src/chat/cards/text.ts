import { withoutMarks } from '../../common/secret-references.ts';
import { clip, onOneLine, withoutColours } from '../../common/text.ts';
import { formatTime } from '../../config/duration.ts';
import type { Card, Line, Span } from '../port.ts';

// Characters that cannot be seen, or that change how the ones around them are shown.
const HIDDEN = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

const SHORTEST_CUT = 40;

/** Platforms drop ordinary spaces at the start of a line. */
export const INDENT = '\u2003';

const toEscapes = (character: string) =>
  character
    .split('')
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .join('');

/** Masking could no longer find the marks of a reference once they were escaped. */
export const escapeHidden = (text: string): string => withoutMarks(text).replace(HIDDEN, toEscapes);

/** JSON with its invisible characters written as escapes. */
export const showJson = (value: unknown, indent = 2): string =>
  escapeHidden(JSON.stringify(value, null, indent) ?? 'nothing');

/** A card of one line. */
export const say = (...spans: Span[]): Card => ({ lines: [spans] });

export const oneLine = (text: string, max = 160): string => clip(text.trim().split('\n', 1)[0] ?? '', max);

const LAST_LINES = 10;
const NAMES_A_CAUSE = /error|exception|fatal|panic|fail|denied|refused/i;

/** Of an error. A command and a traceback give their cause near the end, where hints may follow it. Mask it first. */
export function causeLine(error: string, max = 160): string {
  const lines = error
    .slice(-100 * max)
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => /[\p{L}\d]/u.test(line));
  const exit = /^Exit code \d+\.$/.test(lines.at(-1) ?? '') ? lines.pop() : undefined;
  if (!exit && !error.startsWith('Traceback')) return oneLine(error, max);
  const cause = lines.slice(-LAST_LINES).findLast((line) => NAMES_A_CAUSE.test(line)) ?? lines.at(-1);
  return [cause && clip(cause, max), exit].filter(Boolean).join(' · ');
}

/** All of a text on one line. */
export const flattened = (text: string, max: number): string => clip(escapeHidden(onOneLine(text, max)), max);

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export function spanToText(span: Span): string {
  if (typeof span === 'string') return span;
  return 'time' in span ? formatTime(span.time) : (Object.values(span)[0] as string);
}

/** Skein's own words, with each time that `formatTime` wrote in them as a span. */
export const withTimes = (text: string): Span[] =>
  text.split(/(\d{4}-\d\d-\d\d \d\d:\d\d) UTC/).map((part, index) => {
    const time = Date.parse(`${part.replace(' ', 'T')}Z`);
    return index % 2 === 0 ? part : Number.isNaN(time) ? `${part} UTC` : { time };
  });

/** A sentence of a report, with what it is about in bold, so that the eye can find it. Mask it first. */
export function factLine(fact: string): Span[] {
  const [, subject, rest = fact] = /^([^:.\n]{1,80})(: .*)$/s.exec(fact) ?? [];
  return [...(subject ? [{ strong: subject }] : []), ...withTimes(forPeople(rest))];
}

/** A result's text, less its colours and what Skein added to it for the model. */
export const forPeople = (text: string): string =>
  withoutColours(text).replace(
    / (Page or search them with results__read, id "[^"]*"\.|Do not try it another way\.|Call the tool again\.)/g,
    '',
  );

// A span is drawn with some marks around it.
const spanSize = (span: Span) =>
  typeof span === 'string' ? span.length : spanToText(span).length + ('label' in span ? `${span.label}`.length : 0) + 4;

export const lineSize = (line: Line): number =>
  1 +
  ('block' in line
    ? line.block.length + 8 + (line.language?.length ?? 0)
    : line.reduce((sum, span) => sum + spanSize(span), 0));

export const cardSize = ({ lines }: Card): number => lines.reduce((sum, line) => sum + lineSize(line), 0);

function clipSpan(span: Span, max: number): Span {
  if (typeof span === 'string') return clip(span, max);
  if ('code' in span) return { code: clip(span.code, max) };
  return 'strong' in span ? { strong: clip(span.strong, max) } : span;
}

const clipLine = (line: Line, max: number): Line =>
  'block' in line ? { ...line, block: clip(line.block, max) } : line.map((span) => clipSpan(span, max));

/** Cuts the longest parts of a card until it fits, and then its last lines. */
export function fitCard(card: Card, limit: number): Card {
  // A line takes at least one character.
  let lines = card.lines.slice(0, limit);
  for (let max = limit; max >= SHORTEST_CUT && cardSize({ lines }) > limit; max = Math.floor(max * 0.9))
    lines = lines.map((line) => clipLine(line, max));
  let room = limit;
  const fits = (line: Line) => {
    room -= lineSize(line);
    return room >= 0;
  };
  return { ...card, lines: lines.filter(fits) };
}

/** Deals lines out over as many cards as they need. */
export function paginate(lines: Line[], limit: number): Card[] {
  const cards: Card[] = [];
  let room = 0;
  for (const line of lines.flatMap((one) => ('block' in one ? blockPages(one.block, limit - 200) : [one]))) {
    if (lineSize(line) > room) {
      cards.push({ lines: [] });
      room = limit;
    }
    cards.at(-1)?.lines.push(line);
    room -= lineSize(line);
  }
  return cards;
}

function blockPages(text: string, limit: number): Line[] {
  const pages: Line[] = [];
  let rest = text;
  while (rest.length > limit) {
    const end = rest.lastIndexOf('\n', limit) + 1 || limit;
    pages.push({ block: rest.slice(0, end).trimEnd() });
    rest = rest.slice(end);
  }
  return [...pages, { block: rest }];
}

export const toText = (lines: Line[]): string =>
  lines.map((line) => ('block' in line ? line.block : line.map(spanToText).join(''))).join('\n');
