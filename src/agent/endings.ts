import { type Draft, type DraftOf, type Ending, MAIN } from '../session/events.ts';
import { describeEdit } from '../session/fold-calls.ts';
import { type Agent, type Call, openCalls, type State } from '../session/state.ts';

export const UNKNOWN_ADVICE = 'It may or may not have taken effect. Check before trying it again.';

export function begin({ queue: [first], run }: State): Draft[] {
  return first && !run ? [{ type: 'run_started', requester: first.from, actor: first.from.id }] : [];
}

/** Ends the run early. Every open call gets a result, so that the model's history still pairs them. */
export function halt(state: State, crash?: string): Draft[] {
  const reason = crash ?? `Stopped by ${state.run?.stoppedBy?.name}.`;
  // Last first, so that a subagent's calls end before the call that started it.
  const closed = openCalls(state)
    .map((call) => abortedResult(call, reason))
    .reverse();
  const ended = crash ? ({ ending: 'failed', crashed: true } as const) : ({ ending: 'stopped' } as const);
  return [...begin(state), ...closed, { type: 'run_ended', ...ended, reason }];
}

/** The result of a call that can go no further. */
export function abortedResult({ id: call, tool, phase, startedAt }: Call, reason: string): DraftOf<'call_finished'> {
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

/** The end of the thread's own agent ends the run. A subagent's is the result of the call that started it. */
export function end(state: State, agent: Agent, ending: Ending, reason?: string): Draft[] {
  if (agent.id === MAIN) return [{ type: 'run_ended', ending, reason }];
  const { id: call, tool } = state.calls[agent.id] as Call;
  const text = [`The subagent did not finish. ${reason}`, ...writesOf(state, agent)].join('\n');
  return [{ type: 'call_finished', call, tool, outcome: 'error', text }];
}

/** Its caller sees nothing else of its work, and would otherwise ask for all of it again. */
function writesOf({ calls }: State, agent: Agent): string[] {
  const made = Object.values(calls).filter((call) => call.agent === agent.id && !call.readOnly && call.sent);
  return made.flatMap((call) => {
    const { outcome } = call.result ?? {};
    if (outcome !== 'ok' && outcome !== 'unknown') return [];
    const did = outcome === 'ok' ? `It had run ${call.tool}.` : `It had sent ${call.tool}, whose outcome is unknown.`;
    return [did, describeEdit(call)].filter(Boolean).join(' ');
  });
}
