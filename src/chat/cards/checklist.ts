// A runbook as one list that changes in place. However long a loop is, only a few of its turns are drawn.

import type { Step } from '../../recipes/index.ts';
import type { Agent, StepState } from '../../session/agents.ts';
import { awaitsPerson } from '../../session/calls.ts';
import type { StepAddress } from '../../session/events.ts';
import { effectOf } from '../../session/execution.ts';
import { openCalls, type State } from '../../session/state.ts';
import { addressKey, bodyOf, FINALLY, finallyBlock, inside, isBlock, itemLabel } from '../../session/step-tree.ts';
import type { Span } from '../port.ts';
import { flattened } from './text.ts';

const MARKS = {
  done: '✓',
  running: '▶',
  waiting: '…',
  failed: '✗',
  denied: '✗',
  'undo failed': '✗',
  'partly done': '◐',
  unknown: '?',
  undone: '↩',
  undoing: '▶',
  skipped: '–',
  'to do': '○',
};
type Mark = keyof typeof MARKS;

/** The first of these that any step of a block has is the block's. */
const PRECEDENCE: Mark[] = ['undoing', 'unknown', 'undo failed', 'failed', 'denied', 'waiting', 'running', 'undone'];
const MAX_TURNS_SHOWN = 8;
const MAX_LINES = 30;
// Platforms drop ordinary spaces at the start of a line.
const INDENT = '\u2003';

export interface ChecklistRow {
  id: string;
  mark: Mark;
  line: Span[];
  /** It stands for other rows. */
  isHeading: boolean;
}

/** `detailOf` says what a running call last reported. */
export function checklist(
  state: State,
  { id: agent, execution }: Agent,
  detailOf: (call: string) => string | undefined,
): ChecklistRow[] {
  const calls = new Map(
    openCalls(state).flatMap((call) =>
      call.agent === agent && 'address' in call ? [[addressKey(call.address), call]] : [],
    ),
  );
  const isOver = Boolean(execution.closing) || !state.run;

  function markOf(step: StepState | undefined, address: StepAddress): Mark {
    if (!step) return 'to do';
    const call = calls.get(addressKey(address));
    if (call) return awaitsPerson(call) ? 'waiting' : call.kind === 'undo' ? 'undoing' : 'running';
    if (step.undo)
      return step.undo === 'ok'
        ? 'undone'
        : step.undo === 'unknown'
          ? 'unknown'
          : step.undo === 'not_run'
            ? 'done'
            : 'undo failed';
    if (step.status === 'skipped') return 'skipped';
    if (effectOf(step) === 'unknown' && !step.call?.readOnly) return 'unknown';
    if (effectOf(step) === 'denied') return 'denied';
    if (step.status === 'done') return step.problem === undefined ? 'done' : 'failed';
    if (step.status === 'returned' && isOver)
      return effectOf(step) === 'ok' ? 'done' : effectOf(step) === 'not_run' ? 'to do' : 'failed';
    if (step.status === 'failed') return 'failed';
    return step.polling && (!isOver || address.within?.[0]?.[0] === FINALLY)
      ? 'waiting'
      : isOver || step.status === 'pending'
        ? 'to do'
        : 'running';
  }

  function combined(rows: ChecklistRow[], isDone: boolean): Mark {
    const has = (mark: Mark) => rows.some((one) => one.mark === mark);
    return (
      PRECEDENCE.find(has) ??
      (isDone ? 'done' : has('done') || has('partly done') ? (isOver ? 'partly done' : 'running') : 'to do')
    );
  }

  const row = (
    id: string,
    depth: number,
    mark: Mark,
    text: string,
    more: Span[] = [],
    isHeading = false,
  ): ChecklistRow => {
    const word = mark === 'to do' ? '' : ` · ${mark}`;
    return {
      id,
      mark,
      isHeading,
      line: [`${INDENT.repeat(depth)}${MARKS[mark]} ${flattened(text, 100)}${word}`, ...more],
    };
  };

  function rowsOf(
    definition: Step,
    step: StepState | undefined,
    address: StepAddress,
    depth: number,
    name?: string,
  ): ChecklistRow[] {
    const id = addressKey(address);
    const text = name ?? step?.title ?? nameOf(definition);
    const mark = markOf(step, address);
    if (!isBlock(definition) || !step?.block) {
      const call = calls.get(id);
      const detail = (call && detailOf(call.id)) || (mark === 'waiting' && step?.polling?.why);
      const until = mark === 'waiting' && definition.wait && step?.polling?.until;
      return [
        row(
          id,
          depth,
          mark,
          text,
          until ? [' until ', { time: until }] : detail ? [` · ${flattened(detail, 120)}`] : [],
        ),
      ];
    }
    if (step.polling && !isOver) return [row(id, depth, 'waiting', text, [' until ', { time: step.polling.until }])];
    const { items, turns, open, next } = step.block;
    const isLoop = definition.for_each !== undefined;
    const undoing = [...calls.values()].flatMap((call) => {
      const [block, turn] = (call.kind === 'undo' && call.address.within?.[address.within?.length ?? 0]) || [];
      return block === step.id && turn !== undefined ? turn : [];
    });
    const shown =
      items.length <= MAX_TURNS_SHOWN
        ? [...items.keys()]
        : [...new Set([...undoing, ...open])].slice(0, MAX_TURNS_SHOWN);
    const inner = shown.flatMap((turn) =>
      turnRows(
        definition,
        turns[turn],
        address,
        turn,
        depth + 1,
        isLoop ? itemLabel(items[turn]) : undefined,
        items.length,
      ),
    );
    const undone = turns.filter((turn) => turn.some(({ undo }) => undo === 'ok')).length;
    const hasFailed = (one: StepState): boolean =>
      one.problem !== undefined || Boolean(one.block?.turns.flat().some(hasFailed));
    const failed = turns.filter((turn, index) => !open.includes(index) && turn.some(hasFailed)).length;
    const counts = [
      `${next - open.length - failed} of ${items.length}`,
      failed > 0 && `${failed} failed`,
      undone > 0 && `${undone} undone`,
    ];
    const count = isLoop ? [` · ${counts.filter(Boolean).join(', ')}`] : [];
    const whole =
      isLoop && step.status === 'done' && failed > 0 && undone === 0
        ? 'partly done'
        : combined(inner, step.status === 'done');
    const own = step.status === 'running' || step.status === 'done' ? whole : mark;
    return [row(id, depth, own === 'done' && undone > 0 ? 'undone' : own, text, count, true), ...inner];
  }

  /** A turn's steps are listed if they are few, or if it is under way or has gone wrong. */
  function turnRows(
    block: Step,
    states: StepState[] = [],
    address: StepAddress,
    turn: number,
    depth: number,
    item: string | undefined,
    turns: number,
  ): ChecklistRow[] {
    const body = bodyOf(block);
    const isOneRow = !block.steps || item === undefined;
    const rows = body.flatMap((one, index) =>
      rowsOf(
        one,
        states[index],
        inside(address, turn, one.id),
        depth + Number(!isOneRow),
        block.steps ? undefined : item,
      ),
    );
    if (isOneRow) return rows;
    const mark = combined(
      rows,
      rows.every((one) => one.mark === 'done' || one.mark === 'skipped'),
    );
    const isListed =
      states.length > 0 && (turns * (rows.length + 1) <= MAX_LINES || (mark !== 'done' && mark !== 'undone'));
    return [row(`${addressKey(address)}/${turn}`, depth, mark, item, [], true), ...(isListed ? rows : [])];
  }

  const recipe = execution.recipe as unknown as { steps: Step[]; finally?: Step[] };
  const rows = [
    ...recipe.steps.flatMap((one, index) => rowsOf(one, execution.steps[index], { step: one.id }, 0)),
    ...(recipe.finally?.length ? rowsOf(finallyBlock(recipe), execution.finally, { step: FINALLY }, 0, 'finally') : []),
  ];
  return withinLines(rows);
}

/** A title is known only once its step has begun. */
function nameOf({ id, title, tool, recipe, wait, ask, assert }: Step): string {
  const fixed = [title, ask].find((text) => text && !/\{[{%]/.test(text));
  const isNumbered = /^(step|finally|.*_)\d+$/.test(id);
  return fixed ?? ((isNumbered && (tool ?? recipe ?? (wait ? `wait ${wait}` : ask ? 'ask' : assert && 'check'))) || id);
}

/** Keeps the rows around where the run is. */
function withinLines(rows: ChecklistRow[]): ChecklistRow[] {
  const current = rows.findIndex(({ mark, isHeading }) => !isHeading && mark !== 'done' && mark !== 'skipped');
  const start = Math.max(0, Math.min((current < 0 ? rows.length : current) - 5, rows.length - MAX_LINES));
  const gap = (id: string, count: number): ChecklistRow[] =>
    count > 0 ? [{ id, mark: 'to do', isHeading: true, line: [`${count} more`] }] : [];
  return [
    ...gap('before', start),
    ...rows.slice(start, start + MAX_LINES),
    ...gap('after', rows.length - start - MAX_LINES),
  ];
}
