import type { Call } from '../session/calls.ts';
import { nameOf } from '../session/calls.ts';
import type { Draft, Requirement, Vote } from '../session/events.ts';
import type { ApprovalContext, SessionView } from './context.ts';
import type { Requesters } from './requesters.ts';
import { counts, votingGroups } from './tally.ts';

/** Looks each voter up again: a vote counts only while its voter is still entitled, and can be shown to be. */
export async function recount(
  { directory }: ApprovalContext,
  { thread }: SessionView,
  call: Call,
  cast: Vote[],
  requirements: Requirement[],
  requesters: Requesters,
) {
  const votes: Vote[] = [];
  const refusals: Draft[] = [];
  for (const vote of [...cast]) {
    const where = { channel: vote.channel ?? thread.channel };
    const found = await directory
      .accessOf(vote.by.id, where, votingGroups(requirements), { fresh: true })
      .catch(() => {});
    const now = { ...vote, groups: found?.groups ?? [] };
    if (found?.active && requirements.some((requirement) => counts(requirement, now, requesters))) {
      votes.push(now);
      continue;
    }
    const cause = found?.active ? 'you are not among those who may approve it now' : 'your account is not active';
    const reason = found
      ? `Your approval of ${nameOf(call)} no longer counts: ${cause}.`
      : `Your approval of ${nameOf(call)} was set aside, because your groups could not be looked up. Approve it again.`;
    refusals.push({ type: 'vote_refused', call: call.id, by: vote.by, reason });
  }
  return { votes, refusals };
}
