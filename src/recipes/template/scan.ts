import { isInexactNumber } from '../../common/json.ts';
import { foreignBraces } from './foreign.ts';
import { descendants, parse } from './syntax.ts';

export interface TemplatePiece {
  kind: 'text' | 'raw' | 'comment' | 'tag' | 'expression';
  /** As written, delimiters included. */
  source: string;
}

const MAX_EXPRESSION_LENGTH = 2000;
const MAX_ENDS_TRIED = 8;

/** `{%s` and `{%-8d` are printf's, and `{#}` is GNU parallel's. A word or a space after `{%` makes a tag, also a misspelt one. */
const OPENING = /\{\{|\{%(?=[-+]?(\s+[a-z]{2}|if\b|[a-z]{3}))|(?<!\$)\{#(?!\})/gi;
const RAW = /\{%(-?)\s*raw\s*(-?)%\}([\s\S]*?)\{%(-?)\s*endraw\s*(-?)%\}/y;
const NAME = /^[\p{L}_][\p{L}\p{N}_]*$/u;

/** Splits a template. Braces that are not Jinja, such as `{{json .State}}` and `${#list[@]}`, are text. */
export function scan(template: string): TemplatePiece[] {
  const pieces: TemplatePiece[] = [];
  const opening = new RegExp(OPENING);
  const isForeign = foreignBraces(template);
  let done = 0;
  for (let match = opening.exec(template); match; match = opening.exec(template)) {
    const piece = pieceAt(template, match.index);
    if ((match[0] === '{{' && isForeign(match.index, Boolean(piece))) || !piece) continue;
    if (match.index > done) pieces.push({ kind: 'text', source: template.slice(done, match.index) });
    pieces.push(piece);
    done = opening.lastIndex = match.index + piece.source.length;
  }
  if (done < template.length) pieces.push({ kind: 'text', source: template.slice(done) });
  return pieces;
}

function pieceAt(template: string, start: number): TemplatePiece | undefined {
  const mark = template[start + 1];
  if (mark === '{') return expressionIn(template.slice(start, start + MAX_EXPRESSION_LENGTH));
  RAW.lastIndex = start;
  const raw = RAW.exec(template);
  if (raw) return { kind: 'raw', source: raw[0] };
  const end = template.indexOf(`${mark}}`, start + 2);
  return end < 0 ? undefined : { kind: mark === '#' ? 'comment' : 'tag', source: template.slice(start, end + 2) };
}

/** The first `}}` may stand inside a string or a mapping, so later ones are tried too. */
function expressionIn(text: string): TemplatePiece | undefined {
  let end = text.indexOf('}}');
  for (let tries = 0; end >= 0 && tries < MAX_ENDS_TRIED; tries++) {
    const source = text.slice(0, end + 2);
    if (isExpression(source)) return { kind: 'expression', source };
    end = text.indexOf('}}', end + 1);
  }
  return undefined;
}

function isExpression(source: string): boolean {
  try {
    const root = parse(withSlices(source));
    // nunjucks takes almost any run of characters, `$x` or `@index`, for a name.
    const named = descendants(root).every((node) => node.typename !== 'Symbol' || NAME.test(String(node.value)));
    return named && root.children?.length === 1;
  } catch {
    return false;
  }
}

/** The template in a form that nunjucks reads as `scan` does. */
export function toNunjucks(template: string): string {
  return scan(template)
    .map(({ kind, source }) => {
      if (kind === 'text') return source.replace(/\{(?=[{%#]|$)|#(?=\})/g, '{{"$&"}}');
      return kind === 'raw' ? rawAsString(source) : withSlices(withNumbersAsWritten(source));
    })
    .join('');
}

/** nunjucks has no `text[1:3]`, so that becomes a look-up by a pair of bounds. Strings are passed over. */
function withSlices(source: string): string {
  return source.replace(
    /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?<=[\w)\]])\[([\w. -]*):([\w. -]*)\]/g,
    (all, from?: string, to?: string) =>
      from === undefined ? all : `[[${from.trim() || 0}, ${to?.trim() || 'none'}]]`,
  );
}

/** nunjucks would round a long number, and read 1.30 as 1.3. */
function withNumbersAsWritten(source: string): string {
  return source.replace(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w.]+/g, (token) => {
    if (isInexactNumber(token)) return `"${token}"`;
    return /^\d+(\.\d+)?$/.test(token) && String(Number(token)) !== token ? `("${token}" | $written)` : token;
  });
}

function rawAsString(source: string): string {
  RAW.lastIndex = 0;
  const [, before, trimStart, body = '', trimEnd, after] = RAW.exec(source) ?? [];
  const started = trimStart ? body.trimStart() : body;
  const text = trimEnd ? started.trimEnd() : started;
  return `{{${before} "${text.replace(/["\\]/g, '\\$&')}" ${after}}}`;
}
