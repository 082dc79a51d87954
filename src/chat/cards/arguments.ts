import { isMapping } from '../../common/json.ts';
import { withPlainLabels } from '../../common/secret-references.ts';
import { clip } from '../../common/text.ts';
import { MASK } from '../../config/secrets/index.ts';
import type { Args, Requirement } from '../../session/events.ts';
import type { Block, Line } from '../port.ts';
import { escapeHidden, flattened, plural, showJson, toText } from './text.ts';

// A call's arguments as labelled fields. A value is written as JSON, so that "5" and 5 do not look alike.

const SHORT_CHARS = 120;
const MAX_LABEL_CHARS = 100;
/** Each field repeats its path, and indenting repeats its depth, so neither is done for arguments longer than this. */
const MAX_SPREAD_CHARS = 50_000;
const MAX_SPREAD_DEPTH = 8;
const MAX_INDENTED_CHARS = 3000;
/** These say where a call acts, whatever the tool. */
const PLACES = /^(env|environment|cluster|context|namespace|region|service)$/i;

export interface ArgumentField {
  label: string;
  /** How far inside an argument it lies. */
  depth: number;
  /** One line for a short value. A long one has its label, and then a block. */
  lines: [Line] | [Line, { block: string }];
  /** Each a label and a block, which stand right under a short field. */
  blocks?: [Line, Block][];
}

export const childPath = (path: string, key: string | number): string =>
  typeof key === 'number' ? `${path}[${key}]` : `${path && `${path}.`}${/^[\w/-]+$/.test(key) ? key : showJson(key)}`;

export const isShort = ({ lines }: ArgumentField): boolean => lines.length === 1;

/** Whether a rule looks at this argument, or it says where the call acts. */
export const isKeyArgument = (label: string, needs: Requirement[]): boolean =>
  PLACES.test(label.split('.').at(-1) ?? '') ||
  needs.some(({ source }) => {
    const words = source.split(' when ')[1]?.split(/[^\w/-]+/);
    return label.split(/[^\w/-]+/).every((part) => /^\d*$/.test(part) || words?.includes(part));
  });

/** Short ones first, and otherwise in the call's own order. */
export function argumentFields(args: Args): ArgumentField[] {
  const spreads = JSON.stringify(args).length <= MAX_SPREAD_CHARS;

  function fieldsOf(label: string, value: unknown, depth: number): ArgumentField[] {
    const isFew = depth < 2 && isMapping(value) && Object.keys(value).length <= 50;
    const inner = (spreads || isFew) && depth < MAX_SPREAD_DEPTH ? partsOf(label, value) : [];
    if (inner.length > 0) return inner.flatMap(([path, part]) => fieldsOf(path, part, depth + 1));
    return [{ label, depth, lines: linesOf(label, value, spreads) }];
  }

  const fields = Object.entries(args).flatMap(([key, value]): ArgumentField[] => {
    const label = childPath('', key);
    if (label.length <= MAX_LABEL_CHARS) return fieldsOf(label, value, 0);
    return [{ label, depth: 0, lines: [['An argument with a long name:'], { block: showJson({ [key]: value }, 0) }] }];
  });
  return [...fields.filter(isShort), ...fields.filter((field) => !isShort(field))];
}

/** The parts of a mapping, or of a list that holds more than short plain values. */
function partsOf(label: string, value: unknown): [string, unknown][] {
  const isPlain = (item: unknown) => typeof item !== 'object' && !String(item).includes('\n');
  const list = Array.isArray(value) && !value.every(isPlain) ? [...value.entries()] : [];
  const entries: [string | number, unknown][] = isMapping(value) ? Object.entries(value) : list;
  const parts = entries.map(([key, part]): [string, unknown] => [childPath(label, key), part]);
  return parts.every(([path]) => path.length <= MAX_LABEL_CHARS) ? parts : [];
}

function linesOf(label: string, value: unknown, indents: boolean): ArgumentField['lines'] {
  if (typeof value === 'string' && value.trim().includes('\n')) {
    const lines = value.replace(/\n$/, '').split('\n');
    // Platforms drop the white space around a block.
    const edges = [/^\s*/.exec(value)?.[0], value.slice(value.trimEnd().length)].map(
      (space) => space && showJson(space),
    );
    const hasEscapes = escapeHidden(value) !== value && 'with invisible characters written as \\u escapes';
    const notes = [hasEscapes, edges[0] && `begins with ${edges[0]}`, edges[1] && `ends with ${edges[1]}`].filter(
      Boolean,
    );
    const about = ['text', plural(lines.length, 'line'), ...notes.map((note) => `${note}`.slice(0, 60))].join(', ');
    return [[{ strong: label }, ` (${about}):`], { block: escapeHidden(lines.join('\n')) }];
  }
  const json = showJson(value, 0);
  if (json.length <= SHORT_CHARS) return [[{ strong: label }, ': ', { code: json }]];
  return [
    [{ strong: label }, ':'],
    { block: indents && json.length <= MAX_INDENTED_CHARS ? showJson(value, 1) : json },
  ];
}

export const argumentLines = (args: Args): Line[] => argumentFields(args).flatMap(({ lines }) => lines);

/** On one line, with those first that tell one call from another. A long value has only its start. */
export function argumentSummary(args: Args, needs: Requirement[]): string {
  const rank = (field: ArgumentField) => (isKeyArgument(field.label, needs) && isShort(field) ? -1 : field.depth);
  const fields = argumentFields(args).toSorted((a, b) => rank(a) - rank(b));
  const textOf = ({ label, lines: [line, rest] }: ArgumentField) =>
    rest ? `${label}: ${flattened(rest.block, 150)}` : toText([line]);
  return clip(fields.slice(0, 50).map(textOf).join(', '), 300);
}

/** Masking hides text from the approver too, so the card says how much. */
export function hiddenLines(real: Args, masked: Args): Line[] {
  const [whole, shown] = [JSON.stringify(withPlainLabels(real)), JSON.stringify(masked)];
  if (whole === shown) return [];
  const count = shown.split(MASK).length - whole.split(MASK).length;
  const hidden = `${plural(count, 'value')}, ${whole.length - shown.length + count * MASK.length} characters`;
  return [[{ strong: `${MASK} hides ${hidden}.` }, ' The call gets them. Deny it if you expect no secret there.']];
}
