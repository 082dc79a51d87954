import type { Tool } from '../extensions/index.ts';
import type { Verdict } from '../policy/decide.ts';
import { type Askers, counts, isMet, votingGroups } from '../policy/tally.ts';
import type { Args, Draft, Requirement, Vote } from '../session/events.ts';
import { digest } from '../session/session.ts';
import type { Call, State } from '../session/state.ts';
import type { Context } from './context.ts';
import { cutShort } from './endings.ts';

export const EXPIRED = 'The request for approval expired.';

export const askersOf = (state: State, call: Call): Askers => ({
  requester: state.run?.requester.id ?? '',
  editors: call.edits.map(({ by }) => by.id),
});

/** Says why a call that needs approval may run now, or else what to record while it waits. */
export async function reviewApproval(
  context: Context,
  call: Call,
  tool: Tool,
  args: Args,
  { needs, byMode }: Extract<Verdict, { kind: 'ask' }>,
): Promise<{ why: string } | { wait: Draft[] }> {
  const { approval } = call;
  const hash = digest(JSON.stringify([tool.name, args])).slice(0, 16);
  if (approval?.hash !== hash) {
    const revision = (approval?.revision ?? 0) + 1;
    const { name, extension, inputSchema: schema, schemaHash } = tool;
    const request = { call: call.id, tool: name, extension, args, hash, revision, schema, schemaHash, needs, byMode };
    return { wait: [{ type: 'approval_requested', ...request, ...deadline(needs, call, context.clock.now()) }] };
  }

  // The rules may have been given a shorter time since the card was posted.
  if (context.clock.now() >= approval.at + shortestTime(needs)) {
    return { wait: [{ ...cutShort(call, EXPIRED), outcome: 'denied' }] };
  }
  const askers = askersOf(context.session.state, call);
  const { votes, refused } = await recount(context, call, needs, askers);
  if (!needs.every((need) => isMet(need, votes, askers))) {
    return { wait: [...refused, { type: 'approval_pending', call: call.id, needs, votes }] };
  }
  return {
    why: `approved by ${votes.map(({ by }) => by.id).join(', ')} under ${needs.map((n) => n.source).join('; ')}`,
  };
}

const shortestTime = (needs: Requirement[]) => Math.min(...needs.map(({ expiresMs }) => expiresMs ?? Infinity));

/** An edit does not buy more time. */
function deadline(needs: Requirement[], { approval }: Call, now: number): { expiresAt?: number; remindAt?: number } {
  const allowed = shortestTime(needs);
  if (approval?.expiresAt && approval.expiresAt <= now + allowed) {
    return { expiresAt: approval.expiresAt, remindAt: approval.remindAt };
  }
  return allowed === Infinity ? {} : { expiresAt: now + allowed, remindAt: now + Math.round(allowed / 2) };
}

/** Looks each voter up again: a vote counts only while its voter is still entitled, and can be shown to be. */
async function recount({ session, groupsOf }: Context, call: Call, needs: Requirement[], askers: Askers) {
  const votes: Vote[] = [];
  const refused: Draft[] = [];
  for (const vote of [...(call.approval?.votes ?? [])]) {
    const groups = await groupsOf(vote.by.id, session.thread, votingGroups(needs)).catch(() => undefined);
    if (groups && needs.some((need) => counts(need, { ...vote, groups }, askers))) {
      votes.push({ ...vote, groups });
      continue;
    }
    const reason = groups
      ? `Your approval of ${call.tool} no longer counts: you are not among those who may approve it now.`
      : `Your approval of ${call.tool} was set aside, because your groups could not be looked up. Approve it again.`;
    refused.push({ type: 'vote_refused', call: call.id, by: vote.by, reason });
  }
  return { votes, refused };
}
