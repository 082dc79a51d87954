import { isDeepStrictEqual } from 'node:util';
import { diffArrays } from 'diff';
import { isMapping } from '../../common/json.ts';
import { clip } from '../../common/text.ts';
import { MASK } from '../../config/secrets.ts';
import type { Args } from '../../session/events.ts';
import type { Line } from '../port.ts';
import { escapeHidden, plural, showJson } from './text.ts';

const BLOCK_LINES = 4;
const MAX_CHANGES = 12;
/** Comparing takes time by the square of this. */
const MAX_DIFF_LINES = 500;

const childPath = (path: string, key: string) => `${path && `${path}.`}${showJson(key).slice(1, -1)}`;

/** A call's arguments as JSON. Text of many lines, which nobody can read as JSON, follows in blocks of its own. */
export function argumentLines(args: Args): Line[] {
  const blocks: Line[] = [];
  function extractBlocks(value: unknown, path: string): unknown {
    if (Array.isArray(value)) return value.map((item, index) => extractBlocks(item, childPath(path, `${index}`)));
    if (isMapping(value))
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [key, extractBlocks(item, childPath(path, key))]),
      );
    if (typeof value !== 'string' || value.split('\n').length < BLOCK_LINES) return value;
    blocks.push([{ code: path }], { block: escapeHidden(value) });
    return `(${value.split('\n').length} lines, below)`;
  }
  return [{ block: showJson(extractBlocks(args, '')) }, ...blocks];
}

/** Masking hides text from the approver too, so the card says how much. */
export function hiddenLines(real: Args, masked: Args): Line[] {
  const [whole, shown] = [JSON.stringify(real), JSON.stringify(masked)];
  if (whole === shown) return [];
  const count = shown.split(MASK).length - whole.split(MASK).length;
  const hidden = `${plural(count, 'value')}, ${whole.length - shown.length + count * MASK.length} characters`;
  return [[{ strong: `${MASK} hides ${hidden}.` }, ' The call gets them. Deny it if you expect no secret there.']];
}

/** One line for each value that differs and, in text of many lines, for each line that does. */
export function changeLines(before: Args, after: Args): Line[] {
  const all = changes(before, after, '');
  const more = all.length > MAX_CHANGES ? [`and ${all.length - MAX_CHANGES} more`] : [];
  return [{ block: [...all.slice(0, MAX_CHANGES), ...more].join('\n') || `a value hidden as ${MASK}` }];
}

function changes(before: unknown, after: unknown, path: string): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  if ((isMapping(before) && isMapping(after)) || (Array.isArray(before) && Array.isArray(after))) {
    const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
    return [...keys].flatMap((key) => changes((before as Args)[key], (after as Args)[key], childPath(path, key)));
  }
  if (typeof before === 'string' && typeof after === 'string' && (before + after).includes('\n')) {
    const parts = diffArrays(before.split('\n'), after.split('\n'), { maxEditLength: MAX_DIFF_LINES });
    if (!parts) return [`${path}: over ${MAX_DIFF_LINES} lines differ`];
    return parts
      .filter(({ added, removed }) => added || removed)
      .flatMap(({ added, value }) =>
        value.map((line) => `${path}: ${added ? '+' : '-'} ${clip(escapeHidden(line), 120)}`),
      );
  }
  return [`${path}: ${clip(showJson(before, 0), 120)} → ${clip(showJson(after, 0), 120)}`];
}
