// What became of a runbook's steps, in sentences for people and for the model.

import { groupBy } from '../common/group.ts';
import type { Execution, StepState } from './agents.ts';
import { changedSteps, toleratedIn, undoableSteps } from './changes.ts';
import { failedInFinally, hasOwnFinallyLeft, hasUndosLeft, isFinallyLeft, undeliveredSecrets } from './clean-up.ts';
import type { StepAddress } from './events.ts';
import { isSuccess } from './events.ts';
import { callersWithFinally, effectOf, effectOnTarget, isUnsettled } from './execution.ts';
import {
  begunSteps,
  FINALLY,
  inside,
  isInFinally,
  isPast,
  labelOf,
  labelParts,
  outlineAt,
  partOf,
  stepAt,
} from './step-tree.ts';

const MAX_NAMED = 12;

export interface Wording {
  /** Its changes were meant to stay. */
  succeeded?: boolean;
  /** How many steps a sentence names. */
  maxNamed?: number;
  /** Masks and cuts an error. The fold cannot mask, and so cuts nothing. */
  shorten?(text: string): string;
}

const someOf = (names: string[], max: number, between = ', ') =>
  names.slice(0, max).join(between) + (names.length > max ? ` and ${names.length - max} more` : '');

const listed = (start: string, names: string[], maxNamed = MAX_NAMED): string[] =>
  names.length > 0 ? [`${start}: ${someOf(names, maxNamed)}.`] : [];

/** Many steps are named once each, with the items that they share: `drain, boot, each for web-01, web-02`. */
function listedSteps(start: string, execution: Execution, addresses: StepAddress[], maxNamed = MAX_NAMED): string[] {
  if (addresses.length <= MAX_NAMED)
    return listed(
      start,
      addresses.map((address) => labelOf(execution, address)),
      maxNamed,
    );
  const itemsByName = new Map<string, string[]>();
  for (const address of addresses.toSorted(byIteration)) {
    const { name, items } = labelParts(execution, address);
    const own = itemsByName.get(name) ?? [];
    itemsByName.set(name, own);
    if (items.length > 0) own.push(items.join(' '));
  }
  const groups = [...groupBy(itemsByName, ([, items]) => items.join('\n')).values()].map((group) => {
    const [names, items = []] = [group.map(([name]) => name), group[0]?.[1]];
    if (items.length === 0) return someOf(names, maxNamed);
    return `${someOf(names, maxNamed)}, ${names.length > 1 ? 'each ' : ''}for ${someOf(items, maxNamed)}`;
  });
  return [`${start}: ${someOf(groups, maxNamed, '; ')}.`];
}

function byIteration({ within: a = [] }: StepAddress, { within: b = [] }: StepAddress): number {
  const depths = [...(a.length > b.length ? a : b).keys()];
  return depths.map((depth) => (a[depth]?.[1] ?? 0) - (b[depth]?.[1] ?? 0)).find(Boolean) ?? 0;
}

/** One that has no name of its own is labelled `note`, with perhaps a number and items. */
const noteName = (label: string) => (/^note( #\d+)?( \(.*\))?$/s.test(label) ? `The ${label}` : `The note ${label}`);

export function describeChanges(
  execution: Execution,
  { succeeded, maxNamed, shorten = String }: Wording = {},
): string[] {
  const all = changedSteps(execution);
  function sentence(start: string, test: (step: StepState, address: StepAddress) => boolean): string[] {
    const found = all.filter(({ step, address }) => test(step, address));
    return listedSteps(
      start,
      execution,
      found.map(({ address }) => address),
      maxNamed,
    );
  }
  const isUnknown = (step: StepState) =>
    step.undo === 'unknown' || (step.undo !== 'ok' && effectOf(step) === 'unknown') || isUnsettled(step);
  const stands = (step: StepState) => effectOf(step) === 'ok' && step.undo !== 'ok' && !isUnknown(step);
  const hasFailed = (step: StepState, address: StepAddress) =>
    effectOnTarget(step) === 'error' && step.undo !== 'ok' && !isInFinally(address);
  const lines = [
    ...sentence('Undone', ({ undo }) => undo === 'ok'),
    ...sentence(
      succeeded ? 'Changed' : 'Changed, and left in place',
      (step, address) => stands(step) && !isInFinally(address),
    ),
    ...sentence('Outcome unknown', isUnknown),
    ...sentence('Failed, and not undone', (step, address) => hasFailed(step, address) && !step.inner),
    // What a subagent has left, it says itself.
    ...sentence('Did not finish', (step, address) => hasFailed(step, address) && Boolean(step.inner)),
  ];
  const { failedUndo } = execution.closing ?? {};
  return [
    ...(failedUndo
      ? [`The undo stopped at ${labelOf(execution, failedUndo.address)}. ${shorten(failedUndo.why)}`]
      : []),
    ...failedInFinally(execution).map(
      ({ step, address }) => `Finally, ${labelOf(execution, address)} did not succeed. ${shorten(step.problem ?? '')}`,
    ),
    ...describeTolerated(execution, shorten),
    ...(lines.length > 0 ? lines : ['Its steps changed nothing.']),
    ...(execution.unposted ?? [])
      .slice(0, MAX_NAMED)
      .map(({ address, refusal }) => `${noteName(labelOf(execution, address))} was not posted. ${shorten(refusal)}`),
    ...sentence('Finally', (step, address) => stands(step) && isInFinally(address)),
  ];
}

export function describeTolerated(execution: Execution, shorten: Wording['shorten'] = String): string[] {
  const all = toleratedIn(execution);
  if (all.length === 0) return [];
  const hasStopped = [...begunSteps(execution.steps)].some(({ step }) =>
    step.block?.failed?.some((one) => !one.isClosed),
  );
  const count = all.length === 1 ? '1 step' : `${all.length} steps`;
  const hasEndedEarly = execution.closing && !isSuccess(execution.closing.ending);
  const wentOn = hasEndedEarly
    ? `Before that, ${count} had failed, and the run had gone on.`
    : `${count} failed, and the run went on.`;
  return [
    hasStopped ? `${count} failed.` : wentOn,
    ...all.slice(0, MAX_NAMED).map(({ label, problem }) => `${label}: ${shorten(problem)}`),
    ...listed(
      'Also failed',
      all.slice(MAX_NAMED).map(({ label }) => label),
      10 * MAX_NAMED,
    ),
  ];
}

/** The clean-up that has not been done. */
export function describeLeft(execution: Execution): string[] {
  const { closing, recipe } = execution;
  const undos = hasUndosLeft(execution) ? undoableSteps(execution).toReversed() : [];
  const isLeft = (step: StepState | undefined): boolean =>
    !isPast(step) || step?.problem !== undefined || Boolean(step?.block?.iterations.flat().some(isLeft));
  const callers = closing ? callersWithFinally(execution).filter(({ step }) => isFinallyLeft(step)) : [];
  const blocks = [...callers.map(({ address }) => address), ...(hasOwnFinallyLeft(execution) ? [undefined] : [])];
  const unfinished = blocks
    .map((caller) => partOf(caller, FINALLY))
    .flatMap((block) => (outlineAt(recipe, block)?.steps ?? []).map(({ id }) => inside(block, 0, id)))
    .filter((address) => isLeft(stepAt(execution, address)));
  const isUnanswered = hasUndosLeft(execution) && closing?.offer === 'unanswered';
  return [
    ...(isUnanswered ? ['Nobody said whether to undo.'] : []),
    ...listedSteps('Still to undo', execution, undos, Infinity),
    ...listedSteps('Still to do in finally', execution, unfinished, Infinity),
    ...listedSteps(
      'Still to hand over, with a secret in it',
      execution,
      undeliveredSecrets(execution).map(({ address }) => address),
      Infinity,
    ),
  ];
}

/** What became of a subagent's runbook, under its name and its values. */
export function describeInner(execution: Execution, wording: Wording = {}): string {
  const { recipe, closing } = execution;
  const values = Object.values(recipe?.values ?? {})
    .filter((value) => value.length <= 60)
    .slice(0, 5);
  const succeeded = closing && isSuccess(closing.ending);
  const sentences = [...describeChanges(execution, { ...wording, succeeded }), ...describeLeft(execution)];
  return `In ${recipe?.name}${values.length > 0 ? ` (${values.join(', ')})` : ''}: ${sentences.join(' ')}`;
}
