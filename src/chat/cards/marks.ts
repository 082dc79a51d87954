// How a step, an iteration or a block stands, in one word.

import type { StepState } from '../../session/agents.ts';
import type { CallResult } from '../../session/calls.ts';
import type { StepOutline } from '../../session/events.ts';
import { effectOf } from '../../session/execution.ts';

export const MARKS = {
  done: '✓',
  running: '▶',
  waiting: '…',
  failed: '✗',
  denied: '✗',
  'undo failed': '✗',
  'partly done': '◐',
  unchanged: '○',
  unknown: '?',
  undone: '↩',
  undoing: '▶',
  stopped: '■',
  cancelled: '■',
  'not answered': '■',
  skipped: '–',
  'to do': '○',
};
export type Mark = keyof typeof MARKS;

/** The first of these that any step of a block has is the block's. */
const PRECEDENCE: Mark[] = [
  'undoing',
  'unknown',
  'undo failed',
  'failed',
  'denied',
  'waiting',
  'running',
  'undone',
  'cancelled',
  'not answered',
  'stopped',
];

const UNDOS: Record<NonNullable<StepState['undo']>, Mark> = {
  calling: 'undoing',
  ok: 'undone',
  unknown: 'unknown',
  error: 'undo failed',
  denied: 'undo failed',
  not_run: 'done',
};

/** A subagent that a Stop ended has an error for its result, though nothing in it went wrong. */
export const wasCutShort = ({ outcome, reason }: Pick<CallResult, 'outcome' | 'reason'>): boolean =>
  outcome === 'error' && Boolean(reason?.startsWith('Stopped by '));

/** Of a step that has no open call. `isOver`: it will get no further. */
export function markOfStep({ kind }: StepOutline, step: StepState | undefined, isOver: boolean): Mark {
  if (!step) return 'to do';
  const { status, result, polling } = step;
  const effect = effectOf(step);
  if (step.undo) return UNDOS[step.undo];
  if (status === 'skipped') return 'skipped';
  if (effect === 'unknown' && !step.call?.readOnly) return 'unknown';
  if (effect === 'denied') return kind !== 'ask' ? 'denied' : result?.by ? 'cancelled' : 'not answered';
  if (status === 'done') return step.problem === undefined ? 'done' : 'failed';
  if (status === 'failed') return 'failed';
  if (!isOver) return polling ? 'waiting' : status === 'pending' ? 'to do' : 'running';
  if (polling) return 'stopped';
  if (status !== 'returned' || !result) return 'to do';
  if (effect === 'not_run') return kind === 'ask' ? 'stopped' : 'to do';
  return effect === 'ok' ? 'done' : effect === 'unknown' || wasCutShort(result) ? 'stopped' : 'failed';
}

export function combined(marks: Mark[], isDone: boolean, isOver: boolean): Mark {
  const hasBegun = marks.includes('done') || marks.includes('partly done');
  const otherwise = isDone ? 'done' : !hasBegun ? 'to do' : isOver ? 'partly done' : 'running';
  return PRECEDENCE.find((mark) => marks.includes(mark)) ?? otherwise;
}

/** From its states alone, which is cheap enough for every iteration of a long loop. */
export function markOfEndedIteration(steps: StepState[] = []): Mark {
  const marks = steps.map((step): Mark => {
    if (step.undo) return UNDOS[step.undo];
    if (step.problem !== undefined) return 'failed';
    return step.block
      ? markOfEndedIteration([...step.block.iterations.flat(), ...(step.finally ? [step.finally] : [])])
      : 'done';
  });
  const isSkipped = steps.length > 0 && steps.every(({ status }) => status === 'skipped');
  return isSkipped ? 'skipped' : combined(marks, true, true);
}

/** Each iteration of a loop is counted once: `10 of 30 done, 5 running, 1 failed`. */
export function countsOf(marks: Mark[]): string {
  const count = (mark: Mark) => marks.filter((one) => one === mark).length;
  const others = (Object.keys(MARKS) as Mark[]).filter(
    (mark) => mark !== 'done' && mark !== 'to do' && count(mark) > 0,
  );
  const words = others.map((mark) => `${count(mark)} ${mark === 'undo failed' ? 'with a failed undo' : mark}`);
  const isGoing = others.length === 0 || others.some((mark) => mark === 'running' || mark === 'waiting');
  if (isGoing || count('done') > 0) return [`${count('done')} of ${marks.length} done`, ...words].join(', ');
  return [...words, ...(count('to do') > 0 ? [`${count('to do')} not begun`] : [])].join(', ');
}
