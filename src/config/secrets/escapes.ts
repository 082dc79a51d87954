// Programs differ in which characters they escape, so no list of forms is whole. This searches the text with its escapes undone.
import querystring from 'node:querystring';
import type { Range } from './search.ts';

/** JSON in JSON in a URL. */
const MAX_LAYERS = 3;

const ENTITIES = new Map(
  Object.entries({
    ...{ amp: '&', lt: '<', gt: '>', quot: '"', apos: "'", sol: '/', bsol: '\\', plus: '+', equals: '=', num: '#' },
    ...{ excl: '!', dollar: '$', percnt: '%', ast: '*', commat: '@', colon: ':', semi: ';', quest: '?', lowbar: '_' },
    ...{ period: '.', comma: ',', lpar: '(', rpar: ')' },
  }),
);
const CONTROLS = new Map(Object.entries({ n: '\n', r: '\r', t: '\t' }));

/** The bytes of one character in UTF-8, each after `mark`. */
const utf8 = (mark: string) => {
  const next = `(?:${mark}[89ab][\\da-f])`;
  return `${mark}(?:[0-7][\\da-f]|[cd][\\da-f]${next}|e[\\da-f]${next}{2}|f[0-4]${next}{3})`;
};

const ESCAPE = new RegExp(
  [
    utf8('%'),
    utf8('\\\\x'),
    /\\u[\da-f]{4}|\\x[\da-f]{2}|\\[ -/:-@[-`{-~nrt]|&#x[\da-f]{1,6};|&#\d{1,7};|&[a-z]{2,6};/.source,
  ].join('|'),
  'gi',
);

function characterOf(written: string): string {
  const [mark, kind = ''] = written;
  if (mark === '&') {
    if (kind !== '#') return ENTITIES.get(written.slice(1, -1)) ?? written;
    const code = Number(`0${written.slice(2, -1)}`);
    return code <= 0x10ffff ? String.fromCodePoint(code) : written;
  }
  if (written.length === 2) return CONTROLS.get(kind) ?? (/[NRT]/.test(kind) ? written : kind);
  if (written.length > 4 && !/u/i.test(kind)) return querystring.unescape(written.replace(/\\x/gi, '%'));
  return String.fromCharCode(Number.parseInt(written.slice(mark === '%' ? 1 : 2), 16));
}

/** The text with one layer of escapes undone. */
export const unescaped = (text: string): string => text.replace(ESCAPE, characterOf);

/** What `find` finds in the text, and under each layer of its escapes. In order of their starts. */
export function findUnderEscapes(text: string, find: (text: string) => Range[], layers = MAX_LAYERS): Range[] {
  const found = find(text);
  const inner = layers > 0 ? unescaped(text) : text;
  const below = inner.length < text.length ? findUnderEscapes(inner, find, layers - 1) : [];
  if (below.length === 0) return found.sort(byStart);
  const places = placesIn(text, inner.length);
  return [...found, ...below.map(([start, end]) => [places[start], places[end]] as Range)].sort(byStart);
}

const byStart = ([a]: Range, [b]: Range) => a - b;

/** For each place in the unescaped text, and for its end, the place in `text` that it came from. */
function placesIn(text: string, unescapedLength: number): Uint32Array {
  const places = new Uint32Array(unescapedLength + 1);
  let [to, from] = [0, 0];
  for (const { 0: written, index } of text.matchAll(ESCAPE)) {
    const character = characterOf(written);
    if (character === written) continue;
    while (from < index) places[to++] = from++;
    places.fill(from, to, to + character.length);
    to += character.length;
    from += written.length;
  }
  while (to < places.length) places[to++] = from++;
  return places;
}
