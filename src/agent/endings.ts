import type { Call, ToolCall } from '../session/calls.ts';
import { isToolCall, nameOf } from '../session/calls.ts';
import { describeChanges, isRunbook } from '../session/changes.ts';
import { type Draft, type DraftOf, type Ending, MAIN } from '../session/events.ts';
import { describeEdit } from '../session/fold-calls.ts';
import { type Agent, type Execution, lockHolder, mainAgent, openCalls, type State } from '../session/state.ts';
import { allSteps, isInFinally, isPast } from '../session/step-tree.ts';

export const UNKNOWN_ADVICE = 'It may or may not have taken effect. Check before trying it again.';

export function begin({ queue: [first], run }: State): Draft[] {
  return first && !run ? [{ type: 'run_started', requester: first.from, actor: first.from.id }] : [];
}

/**
 * Ends the run early. Every open call gets a result, so that the model's history still pairs them. After a first Stop,
 * a runbook still offers its undo and runs its `finally`.
 */
export function halt(state: State, crash?: string): Draft[] {
  const reason = crash ?? `Stopped by ${state.run?.stoppedBy?.name}.`;
  const main = mainAgent(state);
  const { closing } = main.execution;
  const mayClose = (agent: Agent) =>
    !isPast(agent.execution.finally) && hasBegun(agent.execution) && needsClosing(state, agent, 'stopped');
  const closers = crash || closing?.stopped ? [] : Object.values(state.agents).filter(mayClose);
  // Last first, so that a subagent's calls end before the call that started it.
  const closed = openCalls(state)
    .filter(({ id }) => !closers.some((agent) => agent.id === id))
    .filter((call) => closers.length === 0 || call.startedAt || !('address' in call && isInFinally(call.address)))
    .map((call) => abortedResult(call, reason))
    .reverse();
  if (closers.length > 0) {
    const started = { type: 'closing_started', ending: 'stopped', reason, asks: true, stopped: true } as const;
    return [...closed, ...[...new Set([main, ...closers])].map(({ id }) => ({ ...started, agent: id }))];
  }
  const ended = crash ? ({ ending: 'failed', crashed: true } as const) : { ending: closing?.ending ?? 'stopped' };
  const skipped =
    closing &&
    `${closing.reason ?? ''} ${crash ?? `${state.run?.stoppedBy?.name} stopped the rest of its undo and clean-up.`}`.trim();
  return [...begin(state), ...closed, { type: 'run_ended', ...ended, reason: skipped ?? reason }];
}

const hasBegun = ({ steps, position }: Execution) =>
  steps.length > 0 || position.at === 'think' || position.at === 'conclude';

export const isSuccess = (ending: Ending): boolean => ending === 'finished' || ending === 'passed';

function needsClosing(state: State, { id, execution: { recipe } }: Agent, ending: Ending): boolean {
  // A Retry has steps behind it before it has its lock, and may touch nothing until then.
  if (recipe?.lock && ![id, MAIN].includes(lockHolder(state, recipe.lock) ?? '')) return false;
  if (!recipe || recipe.finally?.length) return Boolean(recipe);
  return !isSuccess(ending) && allSteps(recipe).some(({ undo, at_once = 1 }) => undo || at_once > 1);
}

/** Calls that have not begun never will, once their agent has its ending. */
export const withdrawCalls = (state: State, agent: Agent): Draft[] =>
  openCalls(state)
    .filter((call) => call.agent === agent.id && call.kind !== 'offer' && (!isToolCall(call) || !call.startedAt))
    .map((call) => notRun(call.id, nameOf(call), 'Another step has failed.'));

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

/** The end of the thread's own agent ends the run. A subagent's is the result of the call that started it. */
export function end(state: State, agent: Agent, ending: Ending, reason?: string, options: EndOptions = {}): Draft[] {
  const closing = beginClosing(state, agent, ending, reason, options);
  if (closing) return closing;
  if (agent.id === MAIN) return [{ type: 'run_ended', ending, reason, filtered: options.filtered }];
  const { id: call, tool } = state.calls[agent.id] as ToolCall;
  const changes = isRunbook(agent.execution) ? describeChanges(agent.execution) : writesOf(state, agent);
  return [
    {
      type: 'call_finished',
      call,
      tool,
      outcome: 'error',
      text: [`The subagent did not finish. ${reason}`, ...changes].join('\n'),
    },
  ];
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
