import type { Agent, Execution } from '../session/agents.ts';
import type { Call } from '../session/calls.ts';
import { isToolCall, nameOf } from '../session/calls.ts';
import { canGoOn, isRunbook } from '../session/changes.ts';
import { cleanUpOf, hasCleanUpLeft } from '../session/clean-up.ts';
import type { StepAddress } from '../session/events.ts';
import { type Draft, type DraftOf, type Ending, EVENT_VERSION, isSuccess, MAIN } from '../session/events.ts';
import { callsFinally, isUnknownWrite, stoppedSteps, unknownWrite } from '../session/execution.ts';
import { fold } from '../session/fold.ts';
import { describeEdit } from '../session/fold-calls.ts';
import { holdsLock } from '../session/locks.ts';
import { describeChanges, describeLeft, describeTolerated } from '../session/report.ts';
import { mainAgent, openCalls, type State } from '../session/state.ts';
import { allStepsWithCalled } from '../session/step-tree.ts';
import { leaveNotes } from './runbooks/stranded-secrets.ts';

export const UNKNOWN_ADVICE = 'It may or may not have taken effect. Check before trying it again.';

const ANOTHER_FAILED = 'Another step has failed.';

export function begin({ queue: [first], run }: State): Draft[] {
  return first && !run ? [{ type: 'run_started', requester: first.from, actor: first.from.id }] : [];
}

export const hasBegun = ({ steps, position }: Execution) =>
  steps.length > 0 || position.at === 'think' || position.at === 'conclude';

export function needsClosing(state: State, agent: Agent, ending: Ending): boolean {
  const { recipe } = agent.execution;
  // A Retry has steps behind it before it has its lock, and may touch nothing until then.
  if (recipe?.lock && !holdsLock(state, agent, recipe.lock)) return false;
  if (!recipe || recipe.finally?.length || callsFinally(recipe)) return Boolean(recipe);
  return !isSuccess(ending) && allStepsWithCalled(recipe).some(({ undo, at_once = 1 }) => undo || at_once > 1);
}

/** Calls that have not begun never will, once their agent has its ending. */
export const withdrawCalls = (state: State, agent: Agent, isAmong?: (address: StepAddress) => boolean): Draft[] =>
  openCalls(state)
    .filter((call) => call.agent === agent.id && !cleanUpOf(state, call))
    .filter((call) => !isAmong || ('address' in call && isAmong(call.address)))
    .filter((call) => (isToolCall(call) ? !call.startedAt : call.kind === 'ask' || call.kind === 'plan'))
    .map((call) => notRun(call.id, nameOf(call), ANOTHER_FAILED));

/** The result of a call that can go no further. */
export function abortedResult(open: Call, reason: string): DraftOf<'call_finished'> {
  const { id: call, phase, startedAt } = open;
  const tool = nameOf(open);
  if (phase === 'started') {
    const text = `Outcome unknown. ${reason} ${UNKNOWN_ADVICE}`;
    return { type: 'call_finished', call, tool, outcome: 'unknown', text };
  }
  if (!startedAt) return notRun(call, tool, reason);
  return { type: 'call_finished', call, tool, outcome: 'error', text: `Not finished. ${reason}`, reason };
}

export function notRun(call: string, tool: string, reason: string): DraftOf<'call_finished'> {
  return { type: 'call_finished', call, tool, outcome: 'not_run', text: `Not run. ${reason}`, reason };
}

interface EndOptions {
  /** The model or its provider refused it. */
  filtered?: boolean;
  /** Its first step begins with these same events. */
  hasBegun?: boolean;
}

/** The events that close an agent's runbook, if it has anything to undo or clean up before it ends. */
export function beginClosing(
  state: State,
  agent: Agent,
  ending: Ending,
  reason?: string,
  options: EndOptions = {},
): Draft[] | undefined {
  const { execution } = agent;
  if (execution.closing || !(options.hasBegun || hasBegun(execution)) || !needsClosing(state, agent, ending))
    return undefined;
  return [
    ...withdrawCalls(state, agent),
    { type: 'closing_started', agent: agent.id, ending, reason, filtered: options.filtered },
  ];
}

/** An agent has its ending. It closes first if it has to, and one that is closing already keeps the ending that it has. */
export function end(state: State, agent: Agent, ending: Ending, reason?: string, options: EndOptions = {}): Draft[] {
  if (agent.execution.closing) return [];
  return (
    beginClosing(state, agent, ending, reason, options) ??
    finish(state, agent, { ending, reason, filtered: options.filtered })
  );
}

type Finish = Pick<DraftOf<'run_ended'>, 'reason' | 'filtered' | 'crashed'> & { ending: Ending };

/** The end of the thread's own agent ends the run. A subagent's is the result of the call that started it. */
export function finish(state: State, agent: Agent, how: Finish): Draft[] {
  if (agent.id === MAIN) return finishRun(state, [], how, how.reason ?? 'The run has ended.');
  const call = state.calls[agent.id] as Call;
  const notes = leaveNotes(agent);
  const { execution } = notes.length > 0 ? (foreseen(structuredClone(state), notes).agents[agent.id] as Agent) : agent;
  const changes = isRunbook(execution)
    ? [...describeChanges(execution), ...describeLeft(execution)]
    : [...writesOf(state, agent), ...describeTolerated(execution)];
  const why = `The subagent did not finish. ${how.reason}`;
  const text = [why, ...changes].join('\n');
  // The run's ending lists what is left as it is by then, and keeps this reason when that has been cleaned up.
  const reason = hasCleanUpLeft(execution) ? why : undefined;
  const isClean = call.kind === 'revisit' && !hasCleanUpLeft(execution);
  const result = isClean
    ? ({ outcome: 'ok', text: 'Its clean-up is done.' } as const)
    : ({ outcome: 'error', text, reason } as const);
  return [...notes, { type: 'call_finished', call: call.id, tool: nameOf(call), ...result }];
}

/** Changes `state` as `events` will. */
function foreseen(state: State, events: Draft[]): State {
  for (const event of events) fold(state, { ...event, v: EVENT_VERSION, seq: state.seq + 1, at: 0, actor: 'skein' });
  return state;
}

/** Ends the run after the events `before`. Every open call gets a result, so that the model's history still pairs them. */
export function finishRun(state: State, before: Draft[], { ending, ...how }: Finish, whyCut: string): Draft[] {
  const after = before.length + openCalls(state).length > 0 ? structuredClone(state) : state;
  foreseen(after, before);
  const cut = cutCalls(after, openCalls(after), whyCut);
  const main = mainAgent(foreseen(after, cut));
  // Such a run asks what became of an unknown write, and then goes on to its note.
  const mayGoOn = ending === 'failed' && canGoOn(main.execution);
  const notes = leaveNotes(main, (write) => !(mayGoOn && isUnknownWrite(write)));
  const isUnclean = notes.length > 0 || hasCleanUpLeft(main.execution) || Boolean(after.run?.unclean?.length);
  return [
    ...before,
    ...cut,
    ...notes,
    { type: 'run_ended', ...(isUnclean ? { ending: 'needs_attention', otherwise: ending } : { ending }), ...how },
  ];
}

/** The results of open calls that go no further. Last first, so that a subagent's calls end before the call that started it. */
export function cutCalls(state: State, calls: Call[], why: string): Draft[] {
  const after = calls.some(({ id }) => state.agents[id]) ? structuredClone(state) : undefined;
  return calls.toReversed().flatMap((call) => {
    const subagent = after?.agents[call.id];
    const events = [...(subagent ? leaveNotes(subagent) : []), abortedResult(call, why)];
    if (after) foreseen(after, events);
    return events;
  });
}

/** Whether it stopped at a freeze, or at a write whose outcome is unknown. Nothing is then undone unasked. */
export function isInDoubt({ calls }: State, execution: Execution): boolean {
  const isUnknown = (call: Call) => call.kind === 'model' && !call.readOnly && call.result?.outcome === 'unknown';
  const isFrozen = stoppedSteps(execution).some(({ result }) => result?.frozen);
  return isFrozen || Boolean(unknownWrite(execution)) || Object.values(calls).some(isUnknown);
}

/** A subagent gives up between two of its steps, since the run that it works for has failed. */
export function abandon(state: State, agent: Agent): Draft[] {
  const { execution } = mainAgent(state);
  const isBusy = openCalls(state).some((call) => call.agent === agent.id && call.phase === 'started');
  if (!execution.closing || agent.execution.closing || !state.agents[agent.id] || isBusy) return [];
  const how = { ending: 'failed', reason: ANOTHER_FAILED } as const;
  const withdrawn = openCalls(state).flatMap((call) =>
    call.agent === agent.id ? notRun(call.id, nameOf(call), ANOTHER_FAILED) : [],
  );
  if (!hasBegun(agent.execution) || !needsClosing(state, agent, 'failed'))
    return [...withdrawn, ...finish(state, agent, how)];
  return [...withdrawn, { type: 'closing_started', agent: agent.id, ...how, asks: isInDoubt(state, execution) }];
}

/** Its caller sees nothing else of its work, and would otherwise ask for all of it again. */
function writesOf({ calls }: State, agent: Agent): string[] {
  const made = Object.values(calls)
    .filter(isToolCall)
    .filter((call) => call.agent === agent.id && !call.readOnly && call.sent);
  return made.flatMap((call) => {
    const { outcome } = call.result ?? {};
    if (outcome !== 'ok' && outcome !== 'unknown') return [];
    const did = outcome === 'ok' ? `It had run ${call.tool}.` : `It had sent ${call.tool}, whose outcome is unknown.`;
    return [did, describeEdit(call)].filter(Boolean).join(' ');
  });
}
