import { Lexer, type Token } from 'marked';
import { isTooComplex, withinLexingTime } from '../markdown.ts';

const FENCE_OR_TABLE = /```|~~~|\|/;

/** A fenced code block, by its offsets in the text. */
interface Fence {
  /** Where its opening line starts, where its content starts and ends, and where its closing line ends. */
  start: number;
  from: number;
  to: number;
  end: number;
  opening: string;
  closing: string;
  closed: boolean;
}

/** A table's rows by their offsets, and the two lines that make them a table. */
interface Table {
  from: number;
  to: number;
  header: string;
}

export interface MessagePiece {
  /** Stands alone: a code block or a table that began earlier is opened again, and a block that goes on is closed. */
  markdown: string;
  /** The same without that closing fence, for a piece that will grow. */
  growing: string;
  start: number;
  end: number;
}

export interface SplitOptions {
  limit: number;
  /** The most paragraphs, headings, tables and their like in one piece. */
  blocks?: number;
  /** What the limit applies to. */
  format(markdown: string): string;
  hasLinearFormat?: boolean;
  /** Offsets at which a piece must end. */
  breaks?: number[];
  /** Text up to here is on show in one piece, so no cut should come before it. */
  shown?: number;
}

/** Cuts Markdown into pieces that fit, at a paragraph, a line or a word where it can. No character is lost. */
export function split(text: string, options: SplitOptions): MessagePiece[] {
  if (options.limit === Infinity && !options.breaks?.length)
    return [{ markdown: text, growing: text, start: 0, end: text.length }];
  // A time limit starts a thread, which costs more than all the rest of laying out a usual answer.
  const needsNoLexer =
    options.hasLinearFormat && !FENCE_OR_TABLE.test(text) && mostBlocks(text) <= (options.blocks ?? Infinity);
  return needsNoLexer ? piecesOf(text, options) : withinLexingTime(text, () => piecesOf(text, options));
}

function piecesOf(text: string, options: SplitOptions): MessagePiece[] {
  const { limit, blocks, format, breaks = [], shown = 0 } = options;
  const tokens = FENCE_OR_TABLE.test(text) && !isTooComplex(text) ? new Lexer().blockTokens(`${text}\n`) : [];
  const fences = findFences(text, tokens);
  const tables = findTables(text, tokens).filter(({ header }) => header.length < limit / 4);
  const pieces: MessagePiece[] = [];
  for (let start = 0; start < text.length; ) {
    const last = breaks.find((offset) => offset > start) ?? text.length;
    let piece = cut(text, fences, tables, start, last);
    for (
      let room = Math.min(limit, last - start), excess = excessOf(piece);
      room > 1 && excess > 1;
      excess = excessOf(piece)
    ) {
      if (piece.markdown.length <= limit) room = Math.max(2, Math.ceil(room / excess));
      piece = cut(text, fences, tables, start, boundary(text, fences, start, start + room, shown));
      room = Math.floor(room * 0.9);
    }
    pieces.push(piece);
    start = piece.end;
  }
  return pieces;

  /** How many times too big it is. Too many characters give only just over 1, since a cut may take few of them away. */
  function excessOf({ markdown }: MessagePiece): number {
    if (markdown.length > limit || format(markdown).length > limit) return 1 + Number.EPSILON;
    return blocks ? Math.min(4, countBlocks(markdown, blocks) / blocks) : 1;
  }
}

/** An image counts as a block, and so does the text after it. */
const imageBlocks = (markdown: string) => 2 * (markdown.split('![').length - 1);
const mostBlocks = (markdown: string) => imageBlocks(markdown) + markdown.split('\n').length;

/** Exact only when it may be over `limit`. */
function countBlocks(markdown: string, limit: number): number {
  const most = mostBlocks(markdown);
  if (most <= limit || isTooComplex(markdown)) return most;
  return imageBlocks(markdown) + new Lexer().blockTokens(markdown).filter(({ type }) => type !== 'space').length;
}

function cut(text: string, fences: Fence[], tables: Table[], start: number, end: number): MessagePiece {
  const before = fences.find((fence) => fence.from <= start && start < fence.end);
  const after = fences.find((fence) => fence.start < end && (end < fence.end || (end === fence.end && !fence.closed)));
  const table = text[start - 1] === '\n' && tables.find(({ from, to }) => from <= start && start < to);
  const growing = (before ? `${before.opening}\n` : table ? table.header : '') + text.slice(start, end);
  const markdown = after ? `${growing}${growing.endsWith('\n') ? '' : '\n'}${after.closing}` : growing;
  return { markdown, growing, start, end };
}

function boundary(text: string, fences: Fence[], start: number, max: number, shown: number): number {
  const earliest = Math.max(start + (max - start) / 2, shown <= max ? shown : 0);
  const natural = ['\n\n', '\n', ' '].map((gap) => text.lastIndexOf(gap, max - gap.length) + gap.length);
  // A piece that starts indented would be read as code, so a nested list is cut between its outer items.
  let outer = natural[1] as number;
  while (outer > earliest && /^[ \t]/.test(text.charAt(outer))) outer = text.lastIndexOf('\n', outer - 2) + 1;
  const usable = natural.toSpliced(1, 0, outer).filter((offset) => offset >= earliest && offset > start + 1);
  let end =
    usable.find((offset) => text[offset - 1] === '\n' && !/^[ \t]/.test(text.charAt(offset))) ?? usable[0] ?? max;
  // Not inside a fence's own lines, which would leave an empty block or half a marker.
  const fence = fences.find((one) => (one.start < end && end <= one.from) || (one.to <= end && end < one.end));
  const clear = fence && (end <= fence.from || fence.to - 2 <= fence.from ? fence.start : fence.to - 2);
  if (clear && clear > start) end = clear;
  // Marks from the middle of a line would be a fence at the start of the next piece.
  while (end - 1 > start && text[end - 1] !== '\n' && /^ *(```|~~~)/.test(text.slice(end, end + 8))) end--;
  const splitsPair = (text.codePointAt(end - 1) ?? 0) > 0xffff;
  return splitsPair && end - 1 > start ? end - 1 : end;
}

/** The parser says which lines open a code block, and the text says where they are, since it drops indentation. */
function findFences(text: string, tokens: Token[]): Fence[] {
  const fences: Fence[] = [];
  let at = 0;
  for (const raw of fencedBlocks(tokens)) {
    const lines = raw.replace(/\n$/, '').split('\n');
    const opener = (lines[0] as string).trim();
    const marker = opener.match(/^(`+|~+)/)?.[0] as string;
    const start = lineStarting(text, opener, at);
    if (start < 0) continue;
    const closer = lines.length > 1 ? (lines.at(-1) as string).trim() : '';
    const closed = closer.startsWith(marker) && closer.replaceAll(marker.charAt(0), '') === '';
    const end = skipLines(text, start, lines.length);
    const to = closed ? skipLines(text, start, lines.length - 1) : end;
    const indent = text.slice(start, text.indexOf(opener, start)).replace(/[^>\s]/g, ' ');
    const opening = (indent.includes('>') ? indent : '') + opener.slice(0, marker.length + 20).toWellFormed();
    fences.push({ start, from: skipLines(text, start, 1), to, end, opening, closing: indent + marker, closed });
    at = end;
  }
  return fences;
}

function findTables(text: string, tokens: Token[]): Table[] {
  let at = 0;
  return tokens.flatMap(({ type, raw }) => {
    const start = type === 'table' ? text.indexOf(raw.trimEnd(), at) : -1;
    if (start < 0) return [];
    at = start + raw.trimEnd().length;
    const from = skipLines(text, start, 2);
    return { from, to: at, header: text.slice(start, from) };
  });
}

function fencedBlocks(tokens: Token[]): string[] {
  return tokens.flatMap((token) => {
    if (token.type === 'code') return token.codeBlockStyle === 'indented' ? [] : [token.raw];
    if (token.type === 'list') return fencedBlocks(token.items);
    return token.type === 'list_item' || token.type === 'blockquote' ? fencedBlocks(token.tokens ?? []) : [];
  });
}

/** The start of the first line from `at` that holds `opener` after nothing but indentation and list or quote marks. */
function lineStarting(text: string, opener: string, at: number): number {
  for (let found = text.indexOf(opener, at); found >= 0; found = text.indexOf(opener, found + 1)) {
    const start = found === 0 ? 0 : text.lastIndexOf('\n', found - 1) + 1;
    if (/^[\s>*+\-\d.)]*$/.test(text.slice(start, found))) return start;
  }
  return -1;
}

function skipLines(text: string, start: number, count: number): number {
  let offset = start;
  for (let line = 0; line < count; line++) offset = text.indexOf('\n', offset) + 1 || text.length;
  return offset;
}

/** `text` as one code block, whatever it holds. */
export function codeBlock(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const marker = '`'.repeat(longest + 1);
  return `${marker}\n${text}\n${marker}`;
}
