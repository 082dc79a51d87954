// A runbook as one list that changes in place. However long a loop is, only a few of its turns are drawn.

import type { Step } from '../../recipes/index.ts';
import type { Agent, BlockState, StepState } from '../../session/agents.ts';
import { awaitsPerson } from '../../session/calls.ts';
import type { StepAddress } from '../../session/events.ts';
import { holdsWrite } from '../../session/execution.ts';
import { failedIteration } from '../../session/iterations.ts';
import { openCalls, type State } from '../../session/state.ts';
import { filled, itemLabel } from '../../session/step-names.ts';
import {
  addressKey,
  bodyOf,
  FINALLY,
  finallyBlock,
  inside,
  isBlock,
  isInFinally,
  labelParts,
  scopeAt,
} from '../../session/step-tree.ts';
import type { Span } from '../port.ts';
import { combined, countsOf, MARKS, type Mark, markOfEndedIteration, markOfStep } from './marks.ts';
import { flattened, INDENT } from './text.ts';

const MAX_ITERATIONS_SHOWN = 8;
const MAX_LINES = 30;

export interface ChecklistRow {
  id: string;
  mark: Mark;
  line: Span[];
  /** It stands for other rows. */
  isHeading: boolean;
}

/** A step or an iteration, and what is listed under it. */
interface Entry {
  id: string;
  mark: Mark;
  name: string;
  /** What follows its name. */
  words: Span[];
  problem?: string;
  inner?: Entry[];
}

/** A time is shown to the minute, which says nothing of a shorter wait. A poll or a try has a `why` to show. */
export const isLongWait = ({ since, until, why }: NonNullable<StepState['polling']>): boolean =>
  !why && until - since >= 2 * 60_000;

const wordsFor = (mark: Mark): Span[] => (mark === 'to do' ? [] : [` · ${mark}`]);

/** `detailOf` says what a running call last reported. */
export function checklist(
  state: State,
  { id: agent, execution }: Agent,
  detailOf: (call: string) => string | undefined,
  mask: (text: string) => string,
): ChecklistRow[] {
  const calls = new Map(
    openCalls(state).flatMap((call) =>
      call.agent === agent && 'address' in call ? [[addressKey(call.address), call]] : [],
    ),
  );
  const isOver = (address: StepAddress) =>
    !state.run || (!isInFinally(address) && Boolean(execution.closing ?? failedIteration(execution, address)));

  function nameOf({ ask, title }: Step, address: StepAddress): string {
    const question = ask && !title && filled(ask, scopeAt(execution, address).values);
    return question || labelParts(execution, address).name;
  }

  function stepEntry(definition: Step, step: StepState | undefined, address: StepAddress): Entry {
    const id = addressKey(address);
    const call = calls.get(id);
    const ofCall = call && (awaitsPerson(call) ? 'waiting' : call.kind === 'undo' ? 'undoing' : 'running');
    const mark = ofCall ?? markOfStep(definition, step, isOver(address));
    const own = { id, mark, name: nameOf(definition, address), problem: step?.problem };
    const { polling } = step ?? {};
    if (mark === 'waiting' && !call && polling && (step?.block || isLongWait(polling))) {
      const isToCome = step?.block && definition.for_each === undefined;
      const inner = isToCome ? stepsOfIteration(definition, step.block as BlockState, address, 0) : undefined;
      return { ...own, words: [' · waiting until ', { time: polling.until }], inner };
    }
    if (!isBlock(definition) || !step?.block || mark === 'stopped') {
      const detail = (call && detailOf(call.id)) || (mark === 'waiting' && polling?.why);
      return { ...own, words: [...wordsFor(mark), ...(detail ? [` · ${flattened(mask(detail), 120)}`] : [])] };
    }
    const hasOwnMark = step.status !== 'running' && step.status !== 'done';
    if (definition.for_each !== undefined) {
      const loop = loopParts(definition, step, step.block, address);
      return { ...own, ...loop, ...(hasOwnMark && { mark, words: wordsFor(mark) }) };
    }
    const inner = stepsOfIteration(definition, step.block, address, 0);
    const last = definition.called?.finally?.length
      ? [finallyEntry(definition.called as Steps, step.finally, inside(address, 0, FINALLY))]
      : [];
    const marks = [...inner, ...last].map((one) => one.mark);
    const whole = hasOwnMark ? mark : combined(marks, step.status === 'done', isOver(address));
    return { ...own, mark: whole, words: wordsFor(whole), inner: [...inner, ...last] };
  }

  const finallyEntry = (recipe: Steps, step: StepState | undefined, address: StepAddress) =>
    stepEntry(finallyBlock(recipe), step, address);

  const stepsOfIteration = (block: Step, { iterations }: BlockState, address: StepAddress, index: number) =>
    bodyOf(block).map((one, place) => stepEntry(one, iterations[index]?.[place], inside(address, index, one.id)));

  function iterationEntry(loop: Step, block: BlockState, address: StepAddress, index: number): Entry {
    const name = itemLabel(block.items[index]);
    const steps = stepsOfIteration(loop, block, address, index);
    const orUnchanged = (iterationAsIs: Entry): Entry =>
      iterationAsIs.mark === 'partly done' && !block.iterations[index]?.some(holdsWrite)
        ? { ...iterationAsIs, mark: 'unchanged', words: wordsFor('unchanged') }
        : iterationAsIs;
    // Its one step is the whole iteration.
    if (!loop.steps) return orUnchanged({ ...(steps[0] as Entry), name });
    const hasEnded = index < block.next && !block.open.includes(index);
    const marks = steps.map((one) => one.mark);
    const mark = combined(marks, hasEnded, isOver(inside(address, index, '')));
    const inner = block.iterations[index]?.length ? steps : [];
    return orUnchanged({ id: `${addressKey(address)}/${index}`, mark, name, words: wordsFor(mark), inner });
  }

  /** A short loop has a row for each iteration, and a long one for those that are under way or have gone wrong. */
  function loopParts(loop: Step, step: StepState, block: BlockState, address: StepAddress) {
    const { items, iterations, open, next } = block;
    const entries = new Map(open.map((index) => [index, iterationEntry(loop, block, address, index)]));
    const marks = items.map(
      (_, index) => entries.get(index)?.mark ?? (index < next ? markOfEndedIteration(iterations[index]) : 'to do'),
    );
    const isLong = items.length > MAX_ITERATIONS_SHOWN;
    const isNews = (index: number) => !['done', 'undone', 'skipped', 'to do'].includes(marks[index] as Mark);
    const isGoing = (index: number) => entries.has(index) || marks[index] === 'undoing';
    const news = [...items.keys()].filter((index) => !isLong || isNews(index));
    const shown = [...news.filter(isGoing), ...news.filter((index) => !isGoing(index))]
      .slice(0, MAX_ITERATIONS_SHOWN)
      .sort((a, b) => a - b)
      .map((index) => entries.get(index) ?? iterationEntry(loop, block, address, index));
    const isCrowded = shown.length * Math.max(0, ...shown.map((one) => rowsOf(one).length)) > MAX_LINES;
    const inner = shown.map((one) => (isLong || (isCrowded && isSettled(one)) ? inOneRow(one) : one));

    // The loop has gone on from the iterations that ended with a failure.
    const standing = marks.map((mark, index) => (mark === 'failed' && !open.includes(index) ? 'partly done' : mark));
    const isGoingOn = !isOver(address) && step.status === 'running';
    const whole = combined(standing, step.status === 'done' && !marks.includes('failed'), !isGoingOn);
    const mark = isGoingOn && (whole === 'failed' || whole === 'to do') ? 'running' : whole;
    return { mark, words: [` · ${countsOf(marks)}`], inner };
  }

  const recipe = execution.recipe as unknown as Steps;
  const entries = [
    ...recipe.steps.map((one, index) => stepEntry(one, execution.steps[index], { step: one.id })),
    ...(recipe.finally?.length ? [finallyEntry(recipe, execution.finally, { step: FINALLY })] : []),
  ];
  return withinLines(entries.flatMap((one) => rowsOf(one, mask)));
}

type Steps = { steps: Step[]; finally?: Step[] };

const isSettled = ({ mark }: Entry) => mark === 'done' || mark === 'undone';

/** An iteration, with the one step that gives it its mark. */
function inOneRow(iteration: Entry): Entry {
  const causeIn = (one: Entry): Entry => {
    const inner = one.inner?.find(({ mark }) => mark === iteration.mark);
    return inner ? causeIn(inner) : one;
  };
  const cause = isSettled(iteration) ? iteration : causeIn(iteration);
  const name = cause === iteration ? iteration.name : `${iteration.name} · ${cause.name}`;
  const lines = cause.mark === 'failed' ? cause.problem?.split('\n').filter((line) => line.trim()) : undefined;
  const problem = lines?.length ? [`: ${flattened(lines.join(' · '), 80)}`] : [];
  return { ...iteration, name, words: [...cause.words, ...problem], inner: undefined };
}

function rowsOf(
  { id, mark, name, words, inner }: Entry,
  mask: (text: string) => string = String,
  depth = 0,
): ChecklistRow[] {
  const line = [`${INDENT.repeat(depth)}${MARKS[mark]} ${flattened(mask(name), 100)}`, ...words];
  return [
    { id, mark, line, isHeading: Boolean(inner) },
    ...(inner ?? []).flatMap((one) => rowsOf(one, mask, depth + 1)),
  ];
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
