import type { Preview } from '../../session/events.ts';

export interface DiffCounts {
  added: number;
  removed: number;
}

const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;

/** A plan's marks for a change that is neither an addition nor a removal. */
const OTHER_MARK = /^\s*(~|!|-\/\+|\+\/-|<=) /m;

/**
 * The lines that a preview adds and removes, where it is surely a diff. Plans, lists, tables and `ls -l` have lines that start with
 * `+` or `-` too, and a wrong count is worse than none.
 */
export function diffCounts({ text, ignored }: Pick<Preview, 'text' | 'ignored'>): DiffCounts | undefined {
  const lines = text.split('\n');
  const skipped = new Set(ignored);
  const hasHunks = lines.some((line) => HUNK.test(line));
  const body = (hasHunks ? inHunks(lines) : [...lines.keys()])
    .filter((at) => !skipped.has(at))
    .map((at) => lines[at] ?? '');
  const count = (mark: string) => body.filter((line) => line.startsWith(mark)).length;
  const counts = { added: count('+'), removed: count('-') };
  if (hasHunks) return counts;
  const isAllMarked = body.every((line) => /^([+-](?![+-])|\s*$|\s+[^\s+-])/.test(line));
  // A shell's trace has only `+ ` lines, and a list only `- ` lines.
  const isChange = counts.added > 0 && (counts.removed > 0 || /^\+\S/m.test(text));
  return isAllMarked && isChange && !OTHER_MARK.test(text) ? counts : undefined;
}

/** The positions of the lines that stand in a hunk of a unified diff. */
function inHunks(lines: string[]): number[] {
  const found: number[] = [];
  let [before, after] = [0, 0];
  for (const [at, line] of lines.entries()) {
    const header = HUNK.exec(line);
    // A filter may have taken lines out of a hunk, which then ends sooner than its header says.
    const startsFile = line.startsWith('--- ') && lines[at + 1]?.startsWith('+++ ') && HUNK.test(lines[at + 2] ?? '');
    if (header) [before, after] = [Number(header[1] ?? 1), Number(header[2] ?? 1)];
    else if (startsFile || !/^([-+ \\]|$)/.test(line)) [before, after] = [0, 0];
    else if (!line.startsWith('\\') && (before > 0 || after > 0)) {
      found.push(at);
      if (!line.startsWith('+')) before--;
      if (!line.startsWith('-')) after--;
    }
  }
  return found;
}
