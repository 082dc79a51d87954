import { isDeepStrictEqual } from 'node:util';
import { diffArrays } from 'diff';
import { isMapping } from '../../common/json.ts';
import { clip } from '../../common/text.ts';
import { MASK } from '../../config/secrets/index.ts';
import type { Args } from '../../session/events.ts';
import { childPath } from './arguments.ts';
import { escapeHidden, showJson } from './text.ts';

const MAX_CHANGES = 12;
const VALUE_CHARS = 120;
/** What is shown of a long value before the place where it changed. */
const CONTEXT_CHARS = 30;
/** Comparing takes time by the square of this. */
const MAX_DIFF_LINES = 500;

/** One line for each value that differs and, in text of many lines, for each line that does. */
export function describeChanges(before: Args, after: Args): string {
  const all = changes(before, after, '');
  const more = all.length > MAX_CHANGES ? [`and ${all.length - MAX_CHANGES} more`] : [];
  return [...all.slice(0, MAX_CHANGES), ...more].join('\n') || `a value hidden as ${MASK}`;
}

function changes(before: unknown, after: unknown, path: string): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  if ((isMapping(before) && isMapping(after)) || (Array.isArray(before) && Array.isArray(after))) {
    const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])];
    const inner = (key: string) => clip(childPath(path, Array.isArray(before) ? Number(key) : key), VALUE_CHARS);
    return keys.flatMap((key) => changes((before as Args)[key], (after as Args)[key], inner(key)));
  }
  if (typeof before === 'string' && typeof after === 'string' && (before + after).includes('\n'))
    return changedLines(before, after).map((line) => `${path}: ${line}`);
  const [old, now] = [showJson(before, 0), showJson(after, 0)];
  return [`${path}: ${whereItDiffers(old, now)} → ${whereItDiffers(now, old)}`];
}

/** The lines that went, after a `-`, and those that came, after a `+`. */
export function changedLines(before: string, after: string): string[] {
  const parts = diffArrays(before.split('\n'), after.split('\n'), { maxEditLength: MAX_DIFF_LINES });
  if (!parts) return [`over ${MAX_DIFF_LINES} lines differ`];
  return parts.flatMap(({ added, removed, value }, index) => {
    const other = parts[added ? index - 1 : index + 1];
    const replaced = other?.added || other?.removed ? other.value : [];
    const show = (line: string, at: number) => whereItDiffers(escapeHidden(line), escapeHidden(replaced[at] ?? ''));
    return added || removed ? value.map((line, at) => `${added ? '+' : '-'} ${show(line, at)}`) : [];
  });
}

/** As much of `text` as fits, from shortly before it first differs from `other`. */
function whereItDiffers(text: string, other: string): string {
  let same = 0;
  while (same < text.length && text[same] === other[same]) same++;
  const isLong = Math.max(text.length, other.length) > VALUE_CHARS;
  const rest = isLong && same > CONTEXT_CHARS ? `…${text.slice(same - CONTEXT_CHARS).toWellFormed()}` : text;
  let sameEnd = 0;
  while (sameEnd < rest.length && rest.at(-1 - sameEnd) === other.at(-1 - sameEnd)) sameEnd++;
  const end = rest.length - sameEnd;
  // It differs further on too.
  const last =
    end > VALUE_CHARS
      ? clip(rest.slice(Math.max(VALUE_CHARS - 1, end - CONTEXT_CHARS)).toWellFormed(), 2 * CONTEXT_CHARS)
      : '';
  return clip(rest, VALUE_CHARS) + last;
}
