import type { CallApproval } from '../../session/calls.ts';
import { FAILED_PREVIEW, type Preview } from '../../session/events.ts';
import type { Block, Line } from '../port.ts';
import { changedLines } from './changes.ts';
import { diffCounts } from './diff-counts.ts';
import { escapeHidden } from './text.ts';

const MAX_MOVED_LINES = 20;

/** All that a decided card keeps of its preview. */
export function previewHeading(preview: Preview): Line {
  const { tool, hash } = preview;
  if (hash === FAILED_PREVIEW)
    return [{ strong: 'The preview failed' }, ', so the effect is not known: ', { code: tool }];
  const counts = diffCounts(preview);
  return [{ strong: 'Preview' }, ...(counts ? [` +${counts.added} -${counts.removed}`] : []), ' by ', { code: tool }];
}

/** The preview and, if it took the place of another, what moved. */
export function previewBlocks({ preview, earlier }: Pick<CallApproval, 'preview' | 'earlier'>): [Line, Block][] {
  if (!preview) return [];
  const block = escapeHidden(withoutCommonReturns(preview.text).replace(/^\n+/, '')).trimEnd() || '(no output)';
  const isDiff = preview.hash !== FAILED_PREVIEW && diffCounts(preview);
  const own: [Line, Block] = [previewHeading(preview), { block, ...(isDiff && { language: 'diff' }) }];
  const stdoutOf = (one: Preview | undefined) => one?.stdoutHash ?? one?.hash;
  const hint =
    stdoutOf(earlier?.preview) === stdoutOf(preview)
      ? ': only its standard error, which "stderr: ignore" in the preview leaves out'
      : '';
  return earlier
    ? [own, [[{ strong: 'What moved since the last preview' }, hint], { block: movedSince(earlier.preview, preview) }]]
    : [own];
}

/** Windows line ends are no news, unless only some of the changed lines have them. */
function withoutCommonReturns(text: string): string {
  const changed = text.split('\n').filter((line) => /^(?!--- |\+\+\+ )[-+]/.test(line));
  const endings = new Set(changed.map((line) => line.endsWith('\r')));
  return endings.size > 1 && diffCounts({ text }) ? text : text.replaceAll('\r\n', '\n');
}

function movedSince(before: Preview | undefined, now: Preview): string {
  if (!before || before.hash === FAILED_PREVIEW) return before ? 'That one had failed.' : 'There was none.';
  const lines = changedLines(boundText(before), boundText(now));
  // The preview's own marks follow, and two in a row would be misread.
  const shown = lines.slice(0, MAX_MOVED_LINES).map((line) => line.replace(/^- /, 'was: ').replace(/^\+ /, 'now: '));
  const more = lines.length > MAX_MOVED_LINES ? [`and ${lines.length - MAX_MOVED_LINES} more lines`] : [];
  return escapeHidden([...shown, ...more].join('\n')) || 'Something that is hidden as a secret.';
}

function boundText({ text, ignored }: Preview): string {
  const skipped = new Set(ignored);
  return text
    .split('\n')
    .filter((_, index) => !skipped.has(index))
    .join('\n');
}
