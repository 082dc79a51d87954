// Stop, and the two things that end a run without its clean-up: a person who skips that, and workers that keep dying.

import type { Agent } from '../session/agents.ts';
import type { Call } from '../session/calls.ts';
import { cleanUpOf, servesCleanUp } from '../session/clean-up.ts';
import type { Draft } from '../session/events.ts';
import type { State } from '../session/state.ts';
import { mainAgent, openCalls } from '../session/state.ts';
import { answerOf } from './calls/questions.ts';
import { begin, cutCalls, finishRun, hasBegun, needsClosing } from './endings.ts';

/** Whether a Stop leaves a call alone. An undo that has not been sent is withdrawn, to be offered again. */
export function outlastsStop(state: State, call: Call): boolean {
  if (state.run?.skipReason) return false;
  if (call.kind === 'undo') return call.startedAt !== undefined;
  return call.kind === 'offer' || Boolean(cleanUpOf(state, call));
}

/** Ends the run's work. After a Stop, a runbook still offers its undo and runs its `finally`. */
export function halt(state: State, crash?: string): Draft[] {
  const { stoppedBy, skipReason } = state.run ?? {};
  const main = mainAgent(state);
  const reason = crash ?? `Stopped by ${stoppedBy?.name}.`;
  const mustClose = (agent: Agent) =>
    agent.execution.closing || (hasBegun(agent.execution) && needsClosing(state, agent, 'stopped'));
  const own = Object.values(state.agents).filter(
    (agent) => state.run && !servesCleanUp(state, agent) && mustClose(agent),
  );
  const closers = own.length > 0 ? [...new Set([main, ...own])] : [];
  const ending = crash ? 'failed' : 'stopped';
  const closing = ({ id }: Agent): Draft => ({
    type: 'closing_started',
    agent: id,
    ending,
    reason,
    asks: true,
    stopped: true,
  });

  if (closers.length > 0 && !crash && !skipReason) {
    const cut = openCalls(state).filter(
      (call) => !outlastsStop(state, call) && !closers.some(({ id }) => id === call.id),
    );
    // An Undo that was pressed just before is taken in first, or it would begin after the Stop.
    const answered = openCalls(state).flatMap((call) => {
      const answer = call.kind === 'offer' && call.questions[0]?.answer;
      return answer ? answerOf(call, answer) : [];
    });
    return [...cutCalls(state, cut, reason), ...answered, ...closers.map(closing)];
  }
  const earlier = state.run && main.execution.closing;
  const cause = crash ?? (skipReason ? `${stoppedBy?.name} skipped the rest of its clean-up: ${skipReason}` : reason);
  const how = {
    ending: crash ? ending : (earlier?.ending ?? ending),
    reason: [earlier?.reason ?? [], cause].flat().join(' '),
  } as const;
  const before = [...begin(state), ...closers.filter(({ execution }) => !execution.closing).map(closing)];
  return finishRun(state, before, { ...how, crashed: crash ? true : undefined }, cause);
}
