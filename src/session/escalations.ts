// How far the escalations of a card have come.

import type { Call } from './calls.ts';
import type { Escalation, EventOf, Requirement } from './events.ts';
import { sha256 } from './session.ts';
import { mainAgent, type State } from './state.ts';

/** Two rules that escalate alike do so once. */
export const escalationKey = (step: Escalation): string => sha256(JSON.stringify(step)).slice(0, 12);

export const escalationsOf = (needs: Requirement[]): Escalation[] => needs.flatMap(({ escalate = [] }) => escalate);

/** Each is timed from when approvers first saw a card that had it, so an edit neither delays nor repeats one. */
export function scheduleEscalations(state: State, call: Call, needs: Requirement[], at: number): void {
  if (needs.some(({ reason }) => reason) && !mainAgent(state).execution.reason) return;
  for (const step of escalationsOf(needs))
    call.escalations = { [escalationKey(step)]: at + step.afterMs, ...call.escalations };
}

/** It leaves the rest of the call alone, so a vote that the gate is weighing goes on. */
export function foldEscalation(state: State, event: EventOf<'approval_escalated' | 'page_started' | 'page_finished'>) {
  const call = state.calls[event.call];
  if (!call) return;
  const { key } = event;
  call.escalations = { ...call.escalations, [key]: event.type === 'page_started' ? 'started' : 'done' };
  if (event.type === 'page_started' || event.againAt === undefined) return;
  call.escalations[key] = event.againAt;
  const told = event.type === 'approval_escalated' ? event.told : [];
  call.escalationTries = { ...call.escalationTries, [key]: [...(call.escalationTries?.[key] ?? []), told] };
}
