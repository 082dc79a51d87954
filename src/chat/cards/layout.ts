import { clip } from '../../common/text.ts';
import type { Block, Line } from '../port.ts';
import { type ArgumentField, isShort } from './arguments.ts';
import { cardSize, plural } from './text.ts';

/** A block with less room than this is not worth starting. */
const MIN_BLOCK_CHARS = 60;
/** When not all short fields fit, more than this would only push the head off a phone's screen. */
const MAX_OF_MANY = 20;

/** A card that has parts that must be seen, and parts that may have to be read in a file. */
export interface CardParts {
  head: Line[];
  fields: ArgumentField[];
  /** The labels of the fields that matter most, should not all of the short ones fit. */
  key?: string[];
  /** Each a label and a block. They come before the long fields, and share their room. */
  blocks?: [Line, Block][];
  foot: Line[];
}

export interface FittedLines {
  lines: Line[];
  /** Set when `lines` leave something out. */
  whole?: Line[];
}

/** Its start, and those of its last lines that fit in a quarter of the room, since a plan or a dry run sums up at its end. */
function keepEnds(text: string, room: number): string {
  if (text.length <= room) return text;
  const lastLines = text.indexOf('\n', text.length - Math.floor(room / 4));
  const end = lastLines < 0 ? '' : text.slice(lastLines);
  return clip(text, room - end.length) + end;
}

/** The head and the foot always stay. Short fields then get room, each whole or not at all, and blocks share the rest. */
export function layOut(
  { head, fields, key = [], blocks = [], foot }: CardParts,
  limit: number,
  file?: string,
): FittedLines {
  const short = fields.filter(isShort);
  const long = [...blocks, ...fields.filter((field) => !isShort(field)).map(({ lines }) => lines)] as [Line, Block][];
  const whole = [
    ...head,
    ...short.flatMap(({ lines, blocks = [] }) => [...lines, ...blocks.flat()]),
    ...long.flat(),
    ...foot,
  ];
  if (cardSize({ lines: whole }) <= limit) return { lines: whole };

  const note = (count: number): Line => {
    const cut = count > 0 ? `${plural(count, 'more value')} not shown.` : 'This is cut short.';
    return [{ strong: file ? `${cut} The whole of it is in ${file}.` : cut }];
  };
  let room = limit - cardSize({ lines: [...head, note(whole.length), ...foot] });
  const take = (lines: Line[]) => {
    const fits = cardSize({ lines }) <= room;
    if (fits) room -= cardSize({ lines });
    return fits;
  };

  // One of many that are numbered alike says less than one with a name of its own.
  const stemOf = (label: string) => label.replace(/\d+/g, '');
  const alike = new Map<string, number>();
  for (const { label } of short) alike.set(stemOf(label), (alike.get(stemOf(label)) ?? 0) + 1);
  const rank = ({ label, depth }: ArgumentField) =>
    key.includes(label) ? -1 : depth + Number(alike.get(stemOf(label)) !== 1) / 2;
  const byRank = short.toSorted((a, b) => rank(a) - rank(b));
  const allFit = cardSize({ lines: short.flatMap(({ lines }) => lines) }) <= room;
  const kept = new Set(byRank.filter(({ lines }, index) => (allFit || index < MAX_OF_MANY) && take(lines)));
  const attached = short.flatMap((field) => (kept.has(field) && field.blocks) || []);
  const started = [...attached, ...long].filter(([label, block]) =>
    take([label, { ...block, block: ' '.repeat(MIN_BLOCK_CHARS) }]),
  );
  // The shortest first, so that what one does not need goes to the others.
  const shares = new Map<object, number>();
  for (const [index, one] of started.toSorted(([, a], [, b]) => a.block.length - b.block.length).entries()) {
    const share = Math.min(one[1].block.length, MIN_BLOCK_CHARS + Math.floor(room / (started.length - index)));
    shares.set(one, share);
    room -= share - MIN_BLOCK_CHARS;
  }
  const cut = (one: [Line, Block]): Line[] =>
    shares.has(one) ? [one[0], { ...one[1], block: keepEnds(one[1].block, shares.get(one) ?? 0) }] : [];
  const lines = [
    ...head,
    ...short.flatMap((field) => (kept.has(field) ? [...field.lines, ...(field.blocks ?? []).flatMap(cut)] : [])),
    ...long.flatMap(cut),
    note(short.length - kept.size + attached.length + long.length - started.length),
    ...foot,
  ];
  return { lines, whole };
}
