import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { decodeEntities, isTooComplex } from '../../src/chat/port.ts';
import { codeBlock, inlineCode, literal } from './text.ts';

const RULE = '─'.repeat(20);

// The lexer has no extensions, so it makes only its own kinds of token.
const known = (tokens: Token[]) => tokens as MarkedToken[];

/** Turns standard Markdown into the part of it that Discord draws. */
export const format = (markdown: string): string =>
  isTooComplex(markdown) ? literal(markdown) : blocks(Lexer.lex(markdown), '', '\n\n');

function blocks(tokens: Token[], indent: string, gap: string): string {
  return known(tokens)
    .map((token) => block(token, indent))
    .filter(Boolean)
    .join(gap);
}

/** Fences are never indented, because Discord would show the indentation as part of the code. */
function block(token: MarkedToken, indent: string): string {
  const indented = (text: string) => text.replace(/^(?=.)/gm, indent);
  switch (token.type) {
    case 'space':
    case 'def':
      return '';
    case 'code':
      return codeBlock(token.text, /^[\w+#.-]+/.exec(token.lang ?? '')?.[0]);
    case 'table':
      return codeBlock(table(token));
    case 'list':
      return token.items.map((item, index) => listItem(item, bullet(token, index), indent)).join('\n');
    case 'blockquote':
      return indented(blocks(token.tokens, '', '\n\n').replace(/^/gm, '> '));
    case 'heading':
      return indented(`${'#'.repeat(Math.min(token.depth, 3))} ${inline(token.tokens)}`);
    case 'hr':
      return indented(RULE);
    case 'paragraph':
      return indented(inline(token.tokens));
    default:
      return indented(span(token).trimEnd());
  }
}

const bullet = ({ ordered, start }: Tokens.List, index: number) => (ordered ? `${Number(start) + index}. ` : '- ');

function listItem({ tokens, task, checked }: Tokens.ListItem, marker: string, indent: string): string {
  const box = task ? (checked ? '☑ ' : '☐ ') : '';
  const body = blocks(tokens, indent + ' '.repeat(marker.length), '\n').trimStart();
  return `${indent}${marker}${box}${body.startsWith('```') ? '\n' : ''}${body}`;
}

const inline = (tokens: Token[]): string => known(tokens).map(span).join('');

function span(token: MarkedToken): string {
  switch (token.type) {
    case 'strong':
      return `**${inline(token.tokens)}**`;
    case 'em':
      return `*${inline(token.tokens)}*`;
    case 'del':
      return `~~${inline(token.tokens)}~~`;
    case 'codespan':
      return inlineCode(token.text);
    case 'link':
    case 'image':
      return link(token);
    case 'br':
      return '\n';
    case 'escape':
      return literal(token.text);
    case 'text':
      return token.tokens ? inline(token.tokens) : literal(decodeEntities(token.text));
    default:
      return literal(token.raw);
  }
}

/** Discord masks only web links, and not behind a label that is itself an address. */
function link(token: Tokens.Link | Tokens.Image): string {
  const text = plain(token.tokens);
  if (!/^https?:\/\//.test(token.href)) return literal(plain([token]));
  const target = `<${token.href.replace(/[\s<>`]/g, encodeURIComponent)}>`;
  if (text === '' || text === token.href) return target;
  return text.includes('://') ? `${literal(text)} (${target})` : `[${inline(token.tokens)}](${target})`;
}

function plain(tokens: Token[]): string {
  const texts = known(tokens).map((token) => {
    if (token.type === 'link' || token.type === 'image') {
      const text = plain(token.tokens);
      return token.href === `mailto:${text}` || token.href === text ? text : `${text} (${token.href})`;
    }
    if ('tokens' in token && token.tokens) return plain(token.tokens);
    if (token.type === 'text') return decodeEntities(token.text);
    return 'text' in token ? token.text : ' ';
  });
  return texts.join('');
}

/** Columns in a fixed-width font, where ideographs and emoji take two and combining marks none. */
function widthOf(text: string): number {
  const wide = text.match(/[\p{Emoji_Presentation}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/gu);
  return [...text.replace(/\p{M}/gu, '')].length + (wide?.length ?? 0);
}

function table({ header, rows, align }: Tokens.Table): string {
  const grid = [header, ...rows].map((row) => row.map((cell) => plain(cell.tokens)));
  const widths = header.map((_, column) => grid.reduce((most, row) => Math.max(most, widthOf(row[column] ?? '')), 1));
  const pad = (cell: string, column: number) => {
    const space = ' '.repeat((widths[column] ?? 0) - widthOf(cell));
    return align[column] === 'right' ? space + cell : cell + space;
  };
  const rule = widths.map((width) => '-'.repeat(width));
  return grid
    .toSpliced(1, 0, rule)
    .map((row) => row.map(pad).join('  ').trimEnd())
    .join('\n');
}
