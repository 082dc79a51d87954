import type { Range } from './search.ts';

// Secrets that Skein has not been told of, and knows by their look.

/** `prefix` at the start of a word, or after an escape such as `\n`, `%3D` or a colour's. */
const starting = (prefix: RegExp, rest: RegExp) =>
  new RegExp(
    String.raw`(?:${prefix.source})(?<=(?:^|\W|\\[nrt]|%[0-9A-F]{2}|[\d[]m)(?:${prefix.source}))${rest.source}`,
  );

/** What a group captures stays visible. */
const TOKEN_SHAPES = [
  starting(/xox[abeprs]-|xapp-/, /[\w-]{10,}/),
  starting(/gh[opsur]_|github_pat_|glpat-|glsa_|npm_|skein_pt_|hvs\./, /[\w-]{20,}/),
  starting(/sk-|[sr]k_live_/, /(?=[\w-]{0,80}[A-Za-z0-9]{20})[\w-]+/),
  starting(/AKIA|ASIA/, /[A-Z0-9]{16}\b/),
  starting(/AIza/, /[\w-]{35}/),
  /eyJ(?<=(?:^|[^\w-]|\\[nrt]|%[0-9A-F]{2})eyJ)[\w-]{10,4096}\.[\w-]{10,65536}\.[\w-]{10,4096}/,
  /(\bBearer )[\w.~+/-]{20,}=*/,
  /(:\/\/[^\s:/@"]{1,100}:)[\w%+=.~!*^-]{1,200}(?=@)/,
  // Only whole lines of base64, so that nothing else can hide behind the header. It needs no end, as in a stream.
  /-----BEGIN [A-Z ]*PRIVATE KEY-----(?:(?:\s|\\[nr])+[A-Za-z0-9+/]{60,}=*)+(?:(?:\s|\\[nr])+[A-Za-z0-9+/=]+(?=\s|\\[nr]))?(?:(?:\s|\\[nr])+-----END [A-Z ]*PRIVATE KEY-----)?/,
];

const ANY_SHAPE = new RegExp(TOKEN_SHAPES.map(({ source }) => source).join('|'), 'g');

export function findShapes(text: string): Range[] {
  const ranges: Range[] = [];
  for (let match = ANY_SHAPE.exec(text); match; match = ANY_SHAPE.exec(text))
    ranges.push([match.index + match.slice(1).join('').length, ANY_SHAPE.lastIndex]);
  return ranges;
}
