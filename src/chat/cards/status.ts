import { EXPIRED } from '../../approval/expiry.ts';
import { isCleaningUp } from '../../approval/run-presses.ts';
import { formatDuration, formatTime } from '../../config/duration.ts';
import { awaitsPerson, type Call, isToolCall, type ToolCall } from '../../session/calls.ts';
import type { Outcome, RunEnding } from '../../session/events.ts';
import { pausedSteps } from '../../session/execution.ts';
import { pausedExecutions } from '../../session/pauses.ts';
import { mainAgent, openCalls, type Run, type State } from '../../session/state.ts';
import { isChecklist, labelOf } from '../../session/step-tree.ts';
import { button } from '../buttons.ts';
import type { Card, Line, Span } from '../port.ts';
import { skipButton } from './attention.ts';
import { type ChecklistRow, checklist, isLongWait } from './checklist.ts';
import type { CardContext } from './context.ts';
import { wasCutShort } from './marks.ts';
import { causeLine, flattened, forPeople, oneLine, plural, withTimes } from './text.ts';

const MAX_CALLS = 8;
const BAR_CELLS = 10;

/** What a running call last reported. */
export interface CallProgress {
  progress?: number;
  total?: number;
  line?: string;
}

const OUTCOMES: Record<Outcome, string> = {
  ok: 'Done',
  error: 'Failed',
  unknown: 'Outcome unknown',
  denied: 'Denied',
  not_run: 'Not run',
};

export const ENDINGS: Record<RunEnding, string> = {
  needs_attention: 'Needs attention',
  finished: 'Finished',
  passed: 'Checked and passed',
  check_failed: 'Checked and failed',
  failed: 'Failed',
  denied: 'Denied',
  stopped: 'Stopped',
};

export function outcomeOf(call: Call): string {
  if (call.result?.reason === EXPIRED) return 'Expired';
  if (call.result && wasCutShort(call.result)) return 'Stopped';
  if (call.result) return OUTCOMES[call.result.outcome] + (call.result.by ? ` by ${call.result.by.name}` : '');
  if (awaitsPerson(call)) return 'Waiting';
  return call.startedAt ? 'Running' : 'Checking';
}

/** What to tell people of a call that did not succeed. An unknown outcome has a message of its own. */
export function problemOf({ outcome, by, reason, text }: NonNullable<Call['result']>): string | undefined {
  if (outcome === 'ok' || outcome === 'unknown') return undefined;
  return by ? reason && `Reason for denying: ${flattened(reason, 500)}` : forPeople(reason ?? text);
}

/** Nothing can happen until a person acts. */
export function isWaiting(state: State): boolean {
  const calls = openCalls(state).filter(({ id }) => !state.agents[id]);
  return Boolean(state.run?.signIn || state.restored) || (calls.length > 0 && calls.every(awaitsPerson));
}

/** A poll or a try is work that goes on, while a `wait` or an `at` is not. */
function onlyWaitsForTime(state: State): boolean {
  const paused = pausedExecutions(state).flatMap(pausedSteps);
  const isIdle = !state.run?.stoppedBy && openCalls(state).every(({ id }) => state.agents[id]);
  return isIdle && paused.length > 0 && paused.every(({ polling }) => polling && isLongWait(polling));
}

/** The one message that follows a run. `activity` is by call, and under '' for the model. */
export function statusCard(
  state: State,
  run: Run,
  { session, mask, listsCalls }: CardContext,
  activity: Map<string, CallProgress>,
  now: number,
): Card {
  const executions = Object.values(state.agents).map(({ execution }) => execution);
  const queued = executions.flatMap(({ queues = [] }) => queues)[0];
  const title = queued
    ? 'Queued'
    : isWaiting(state)
      ? 'Waiting for a person'
      : onlyWaitsForTime(state)
        ? 'Waiting'
        : `${run.stoppedBy && !isCleaningUp(state) ? 'Stopping' : 'Working'} · ${formatDuration(now - run.startedAt)}`;
  // A checklist has these in its rows.
  const { polling } =
    executions.flatMap((one) =>
      one === mainAgent(state).execution && isChecklist(one.recipe) ? [] : pausedSteps(one),
    )[0] ?? {};
  const pause =
    polling &&
    (polling.why
      ? `Polling since ${formatTime(polling.since)}. ${polling.why}`
      : `Waiting until ${formatTime(polling.until)}.`);
  const note = queued
    ? `Waiting for ${queued.holder}, until ${formatTime(queued.until)}.`
    : (activity.get('')?.line ?? pause);
  const notes = note ? [{ id: 'note', line: withTimes(oneLine(mask(note), 240)), state: 'running' as const }] : [];
  const { lines, calls } = progressOf(state, activity, mask);
  return {
    lines: [[{ strong: title }], ...lines, ...notes.map(({ line }) => line)],
    ...(listsCalls && { calls: [...calls(), ...notes] }),
    buttons: [
      button('Stop', { verb: 'stop', session, subject: run.id }, 'danger'),
      ...(isCleaningUp(state) ? [skipButton(session, run)] : []),
    ],
  };
}

export function finalStatusCard(
  state: State,
  run: Run,
  { mask, listsCalls }: CardContext,
  ending: RunEnding,
  now: number,
): Card {
  const calls = plural(
    Object.values(state.calls).filter(isToolCall).length + (state.lastRun?.droppedCalls ?? 0),
    'call',
  );
  const hasExpired = ending === 'denied' && Object.values(state.calls).some(({ result }) => result?.reason === EXPIRED);
  const title = `${hasExpired ? 'Expired' : ENDINGS[ending]} · ${calls} · ${formatDuration(now - run.startedAt)}`;
  const progress = progressOf(state, new Map(), mask);
  return { lines: [[{ strong: title }], ...progress.lines], ...(listsCalls && { calls: progress.calls() }) };
}

/** The run's calls or, for a runbook that has one, its checklist and then the calls that are none of its steps. */
export function progressOf(state: State, activity: Map<string, CallProgress>, mask: CardContext['mask']) {
  const main = mainAgent(state);
  const detailOf = (call: string) => {
    const { progress, total, line } = activity.get(call) ?? {};
    return mask([bar(progress, total), line].filter(Boolean).join(' · '));
  };
  const rows = isChecklist(main.execution.recipe) ? checklist(state, main, detailOf, mask) : undefined;
  const others = Object.values(state.calls)
    .filter(isToolCall)
    .filter((call) => !(rows && 'address' in call && call.agent === main.id));
  const stateOf = ({ mark }: ChecklistRow) =>
    mark === 'to do' ? 'waiting' : ['running', 'undoing', 'waiting'].includes(mark) ? 'running' : 'ended';
  return {
    lines: [...(rows ?? []).map(({ line }) => line), ...callLines(state, others, activity, mask)],
    calls: (): NonNullable<Card['calls']> => [
      ...(rows ?? []).map((row) => ({ id: row.id, line: row.line, state: stateOf(row) }) as const),
      ...listed(state, others, activity, mask),
    ],
  };
}

const listed = (
  state: State,
  calls: ToolCall[],
  activity: Map<string, CallProgress>,
  mask: CardContext['mask'],
): NonNullable<Card['calls']> =>
  calls.map((call) => ({
    id: call.id,
    line: callLine(call, state, mask, activity.get(call.id)),
    state: call.result ? 'ended' : call.startedAt && !awaitsPerson(call) ? 'running' : 'waiting',
  }));

function callLines(
  state: State,
  all: ToolCall[],
  activity: Map<string, CallProgress>,
  mask: CardContext['mask'],
): Line[] {
  const calls = all.filter((call) => call.phase !== 'new' || call.approval);
  // Those that still run matter more than those that ended later.
  const shown = new Set(calls.toSorted((a, b) => Number(!a.result) - Number(!b.result)).slice(-MAX_CALLS));
  const lines = calls
    .filter((call) => shown.has(call))
    .map((call) => callLine(call, state, mask, activity.get(call.id)));
  return calls.length > shown.size ? [[`… ${plural(calls.length - shown.size, 'more call')}`], ...lines] : lines;
}

function callLine(
  call: ToolCall,
  state: State,
  mask: CardContext['mask'],
  { progress, total, line }: CallProgress = {},
): Span[] {
  const { result } = call;
  const details = result ? [problemOf(result)] : [state.agents[call.id]?.title, bar(progress, total), line];
  const { execution } = state.agents[call.agent] ?? {};
  const indent = state.calls[call.agent] ? '↳ ' : '';
  const rest = details.flatMap((detail) =>
    detail?.trim() ? ` · ${result?.outcome === 'denied' ? flattened(mask(detail), 500) : causeLine(mask(detail))}` : [],
  );
  return [
    `${indent}${outcomeOf(call)}: `,
    { code: call.tool },
    call.kind === 'undo' && execution ? ` · undo of ${flattened(mask(labelOf(execution, call.address)), 100)}` : '',
    ...rest,
  ];
}

function bar(progress: number | undefined, total: number | undefined): string | undefined {
  if (progress === undefined) return undefined;
  if (!total || total < 0) return String(progress);
  const share = Math.min(1, Math.max(0, progress / total));
  const filled = Math.floor(share * BAR_CELLS);
  return `${'█'.repeat(filled)}${'░'.repeat(BAR_CELLS - filled)} ${Math.floor(share * 100)}%`;
}
