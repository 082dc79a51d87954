// What the table of runs says of a thread, from its events and its state.

import { requestersOf } from '../approval/requesters.ts';
import { approvals, awaitsReason, isMet } from '../approval/tally.ts';
import { formatTime } from '../config/duration.ts';
import type { Execution } from '../session/agents.ts';
import { awaitsAnswer, awaitsApproval, type Call, isToolCall, nameOf } from '../session/calls.ts';
import { changedSteps, innerExecutions } from '../session/changes.ts';
import { type Event, isSuccess, type Person } from '../session/events.ts';
import { isUnsettled, pausedSteps, unknownWrite } from '../session/execution.ts';
import { mainAgent, openCalls, type Run, type State } from '../session/state.ts';
import { firstRunOf, type RunChange } from '../store/runs.ts';

type Row = Extract<RunChange, { kind: 'row' }>['row'];

export const runIdOf = (thread: string, { firstRequestSeq }: State, requestSeq = 0): string =>
  requestSeq === firstRequestSeq ? firstRunOf(thread) : `${thread}-${requestSeq}`;

function rowOf(thread: string, state: State, requestSeq: number | undefined, execution: Execution, by: Person) {
  const { recipe, via, owner, onBehalfOf } = execution;
  // A slash command's tool runs as a recipe that has no file.
  const tool = via?.tool ?? ((recipe as { source?: string })?.source === '' ? recipe?.steps[0]?.tool : undefined);
  return {
    id: runIdOf(thread, state, requestSeq),
    thread_id: thread,
    recipe: tool ? null : (recipe?.name ?? null),
    tool: tool ?? null,
    requester: by.id,
    requester_name: by.name,
    on_behalf_of: onBehalfOf?.id ?? null,
    link: execution.link ?? state.link ?? null,
    owner: owner ?? null,
    fingerprint: via?.fingerprint ?? null,
  };
}

/** Nothing for a conversation, until it makes a write or waits for someone. It is then listed under that call's tool. */
function begunRow(thread: string, state: State, run: Run): Omit<Row, 'state'> | undefined {
  const row = rowOf(thread, state, run.requestSeq, mainAgent(state).execution, run.requester);
  const matters = (call: Call) => call.approval || call.questions.length > 0 || (isToolCall(call) && call.write);
  const call = row.recipe || row.tool ? undefined : Object.values(state.calls).find(matters);
  if (!row.recipe && !row.tool && !call) return undefined;
  return {
    ...row,
    ...(call && { tool: nameOf(call) }),
    // Trying a clean-up again does not repeat the request.
    ...(run.cleansUp && { fingerprint: null }),
    run: run.id,
    started: run.startedAt,
  };
}

/** The run that is going, and the requests behind it. */
export function openRows(thread: string, state: State): Row[] {
  const { run, queue } = state;
  const queued = queue.flatMap(({ seq, at = 0, execution, from, cleansUp }): Row[] => {
    const row = { ...rowOf(thread, state, seq, execution, from), ...(cleansUp && { fingerprint: null }) };
    return execution.recipe ? [{ ...row, state: 'queued', started: at }] : [];
  });
  const row = run && begunRow(thread, state, run);
  if (!row) return queued;
  const waiting = waitingFor(state, run);
  const lock = run.locks.map(({ key }) => key).join(', ') || null;
  const now = { waiting_for: waiting ?? null, lock, is_unknown: Number(isInDoubt(state, run, false)) };
  return [{ ...row, state: waiting ? 'waiting' : 'running', ...now }, ...queued];
}

/** Whether a write for its request may have taken effect unseen. A repeat settles that only once it has got through. */
const isInDoubt = (state: State, run: Run, hasSucceeded: boolean): boolean =>
  Boolean(mainAgent(state).execution.via?.followsUnknown && !hasSucceeded) || hasUnknownWrite(state, run);

/** Whether a write of this run itself may have taken effect unseen. */
export function hasUnknownWrite(state: State, { requestSeq = 0 }: Run): boolean {
  const { execution } = mainAgent(state);
  const all = [...Object.values(state.agents).map((agent) => agent.execution), ...innerExecutions(execution)];
  if (all.some((one) => one.hasRepeated && changedSteps(one).some(({ step }) => isUnsettled(step)))) return true;
  return Boolean(unknownWrite(execution)) || state.unknownWrites.some(({ seq }) => seq > requestSeq);
}

/** What an event changes besides the open rows. `state` is as it is just after the event. */
export function runChangesOf(thread: string, event: Event, state: State): RunChange[] {
  // It names its runs, since after a crash it is read again beside those that came later.
  function unbegun(ending: 'stopped' | 'failed', reason: string, queued: number[] = []): RunChange[] {
    const ids =
      state.firstRequestSeq === event.seq ? [firstRunOf(thread)] : queued.map((seq) => runIdOf(thread, state, seq));
    return ids.length > 0 ? [{ kind: 'ended', ids, ending, reason, at: event.at }] : [];
  }
  switch (event.type) {
    case 'run_ended': {
      const { lastRun } = state;
      const row = lastRun && begunRow(thread, state, lastRun);
      if (!row) {
        // A conversation may have been listed for a call that a loop has dropped since.
        const ids = lastRun?.droppedCalls ? [runIdOf(thread, state, lastRun.requestSeq)] : [];
        return ids.length > 0 ? [{ kind: 'ended', ids, ending: event.ending, reason: '', at: event.at }] : [];
      }
      const is_unknown = Number(isInDoubt(state, lastRun, isSuccess(event.ending)));
      const ended = { state: 'ended', ending: event.ending, ended: event.at, waiting_for: null, lock: null } as const;
      return [{ kind: 'row', row: { ...row, ...ended, is_unknown } }];
    }
    case 'retry_requested':
      return [{ kind: 'retried', run: event.of, as: runIdOf(thread, state, event.seq) }];
    case 'requests_withdrawn':
      return unbegun('stopped', `Stopped by ${event.by.name} before it began.`, event.queued);
    case 'request_failed':
    case 'trigger_failed':
      return unbegun('failed', event.reason);
    default:
      return [];
  }
}

/** In words that follow "It waits for". */
function waitingFor(state: State, run: Run): string | undefined {
  if (state.restored) return 'someone to check it after a restore';
  if (run.signIn) return `${run.requester.name} to sign in to ${run.signIn}`;
  const calls = openCalls(state);
  const people = calls.map((call) => awaitedBy(state, run, call)).find(Boolean);
  if (people || calls.some(({ phase }) => phase !== 'waiting')) return people;
  const executions = Object.values(state.agents).map(({ execution }) => execution);
  const [queue] = executions.flatMap(({ queues = [] }) => queues);
  if (queue) return `the lock ${queue.key}`;
  const times = executions.flatMap(pausedSteps).flatMap(({ polling }) => polling?.until ?? []);
  return times.length > 0 ? formatTime(Math.min(...times)) : undefined;
}

function awaitedBy(state: State, { requester }: Run, call: Call): string | undefined {
  const named = (groups: string[] | undefined, otherwise: string) =>
    groups?.map((one) => (one === requester.id ? requester.name : one)).join(' or ') ?? otherwise;
  const question = call.questions.find((_, index) => awaitsAnswer(call, index));
  if (question)
    return `${call.kind === 'offer' ? 'a decision whether to undo' : 'an answer'} from ${named(question.askedOf, 'the thread')}`;
  if (call.phase === 'waiting' && (call.stalled || call.approval?.postponed)) return 'someone to press Try again';
  if (!awaitsApproval(call)) return undefined;
  const { needs, votes, ready } = call.approval;
  if (awaitsReason(state, call.approval)) return `a reason from ${requester.name}`;
  const requesters = requestersOf(state, call);
  const missing = needs
    .filter((need) => !isMet(need, votes, requesters))
    .map((need) => `${named(need.by, requester.name)} (${approvals(need, votes, requesters)} of ${need.count})`);
  if (ready) return 'someone to press Approve';
  return missing.length > 0 ? `approval from ${[...new Set(missing)].join(' and ')}` : undefined;
}
