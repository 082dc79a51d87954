import { awaitsApproval, type Call } from '../session/calls.ts';
import { escalationKey, escalationsOf } from '../session/escalations.ts';
import type { Escalation } from '../session/events.ts';
import type { State } from '../session/state.ts';
import { hasExpired } from './expiry.ts';
import { requestersOf } from './requesters.ts';
import { awaitsReason, isMet } from './tally.ts';

/** By key: those whose time has come, of the rules that still want a vote. A page that has no result yet is among them. */
export function dueEscalations(state: State, call: Call, now: number): Map<string, Escalation> {
  if (!call.escalations || call.phase !== 'waiting' || !awaitsApproval(call)) return new Map();
  const { approval, escalations } = call;
  if (approval.ready || hasExpired(approval, now) || awaitsReason(state, approval)) return new Map();
  const requesters = requestersOf(state, call);
  const unmet = approval.needs.filter((need) => !isMet(need, approval.votes, requesters));
  const isDue = (status: (typeof escalations)[string] = 'done') =>
    status === 'started' || (status !== 'done' && now >= status);
  return new Map(
    escalationsOf(unmet)
      .map((step) => [escalationKey(step), step] as const)
      .filter(([key]) => isDue(escalations[key])),
  );
}
