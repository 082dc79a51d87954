import type { Call } from '../session/calls.ts';
import { nameOf } from '../session/calls.ts';
import { cleanUpOf } from '../session/clean-up.ts';
import type { Draft, Requirement, Vote } from '../session/events.ts';
import type { ApprovalContext, SessionView } from './context.ts';
import type { Requesters } from './requesters.ts';
import { counts, votingGroups } from './tally.ts';

/** Looks each voter up again: a vote counts only while its voter is still entitled. */
export async function recount(
  { directory }: ApprovalContext,
  { state, thread }: SessionView,
  call: Call,
  cast: Vote[],
  requirements: Requirement[],
  requesters: Requesters,
) {
  const votes: Vote[] = [];
  const refusals: Draft[] = [];
  // Clean-up runs on its plan's votes as they were, whoever has left since.
  if (!call.approval && cleanUpOf(state, call)) return { votes: cast, refusals };
  for (const vote of [...cast]) {
    const where = { channel: vote.channel ?? thread.channel };
    const found = await directory.accessOf(vote.by.id, where, votingGroups(requirements), { fresh: true });
    const now = { ...vote, groups: found.groups };
    if (found.active && requirements.some((requirement) => counts(requirement, now, requesters))) {
      votes.push(now);
      continue;
    }
    const cause = found.active ? 'you are not among those who may approve it now' : 'your account is not active';
    const reason = `Your approval of ${nameOf(call)} no longer counts: ${cause}.`;
    refusals.push({ type: 'vote_refused', call: call.id, by: vote.by, reason });
  }
  return { votes, refusals };
}
