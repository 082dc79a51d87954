import { lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import {
  decodeEntities,
  isTooComplex,
  type Line,
  type Principal,
  type Span,
  withinLexingTime,
} from '../../src/chat/port.ts';
import type { Markup, Tag } from './wire.ts';

const SAFE_LINK = /^(https?:\/\/|mailto:)/i;

const node = (tag: Tag, children: Markup[] = []) => ({ tag, children });

export const fromText = (text: string): Markup[] => (text ? [node('p', [text])] : []);

export function fromMarkdown(markdown: string): Markup[] {
  try {
    return isTooComplex(markdown) ? fromText(markdown) : withinLexingTime(markdown, () => fromTokens(lexer(markdown)));
  } catch {
    return fromText(markdown);
  }
}

export function fromLines(lines: Line[], nameOf: (user: Principal) => string): Markup[] {
  function fromSpan(span: Span): Markup {
    if (typeof span === 'string') return span;
    if ('mention' in span) return node('mark', [`@${nameOf(span.mention)}`]);
    if ('link' in span) return link({ href: span.link, raw: span.link }, [span.label ?? span.link]);
    if ('time' in span) return { ...node('time'), time: span.time };
    return 'code' in span ? node('code', [span.code]) : node('strong', [span.strong]);
  }
  return lines.map((line) =>
    'block' in line ? node('pre', line.language ? diffLines(line.block) : [line.block]) : node('p', line.map(fromSpan)),
  );
}

const diffLines = (diff: string): Markup[] =>
  diff.split(/^/m).map((line) => (/^[+-]/.test(line) ? node(line.startsWith('+') ? 'ins' : 'del', [line]) : line));

// With no extensions in use, the lexer yields only marked's own tokens.
const fromTokens = (tokens: Token[]): Markup[] => (tokens as MarkedToken[]).flatMap(fromToken);

function fromToken(token: MarkedToken): Markup | Markup[] {
  switch (token.type) {
    case 'space':
    case 'def':
      return [];
    case 'text':
      return token.tokens ? fromTokens(token.tokens) : decodeEntities(token.text);
    case 'escape':
      return token.text;
    case 'br':
    case 'hr':
      return node(token.type);
    case 'strong':
    case 'em':
    case 'del':
    case 'blockquote':
      return node(token.type, fromTokens(token.tokens));
    case 'paragraph':
      return node('p', fromTokens(token.tokens));
    case 'heading':
      return node('h3', fromTokens(token.tokens));
    case 'code':
      return node('pre', [token.text]);
    case 'codespan':
      return node('code', [token.text]);
    case 'link':
      return link(token, fromTokens(token.tokens));
    // Loading an image would send its address, and whatever a model put in it, to another host.
    case 'image':
      return link(token, [token.text || token.href]);
    case 'list': {
      const items = token.items.map(listItem);
      return token.ordered ? { ...node('ol', items), start: Number(token.start) } : node('ul', items);
    }
    case 'table':
      return node('table', [tableRow('th', token.header), ...token.rows.map((cells) => tableRow('td', cells))]);
    case 'html':
      return token.block ? fromText(token.raw.trimEnd()) : token.raw;
    default:
      return token.raw;
  }
}

const link = ({ href, raw }: Pick<Tokens.Link, 'href' | 'raw'>, label: Markup[]): Markup =>
  SAFE_LINK.test(href) ? { ...node('a', label), href } : raw;

const listItem = ({ task, checked, tokens }: Tokens.ListItem): Markup =>
  node('li', [...(task ? [checked ? '☑ ' : '☐ '] : []), ...fromTokens(tokens)]);

function tableRow(tag: 'th' | 'td', cells: Tokens.TableCell[]): Markup {
  const children = cells.map(({ tokens }) => node(tag, fromTokens(tokens)));
  return node('tr', children);
}
