import { toolGroupNamed } from '../config/groups.ts';
import type { Call } from '../session/calls.ts';
import { nameOf } from '../session/calls.ts';
import { cleanUpOf } from '../session/clean-up.ts';
import type { Draft, Requirement, Vote, Where } from '../session/events.ts';
import type { ApprovalContext, SessionView } from './context.ts';
import type { Requesters } from './requesters.ts';
import { shiftsStillGood, withShifts } from './shifts.ts';
import { counts, votingGroups } from './tally.ts';

/** Looks each voter up again: a vote counts only while its voter is still entitled. */
export async function recount(
  context: ApprovalContext,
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
    const { now, active } = await lookUpVoter(context, vote, where, requirements, requesters);
    if (active && requirements.some((requirement) => counts(requirement, now, requesters))) {
      votes.push(now);
      continue;
    }
    const cause = active ? 'you are not among those who may approve it now' : 'your account is not active';
    const reason = `Your approval of ${nameOf(call)} no longer counts: ${cause}.`;
    refusals.push({ type: 'vote_refused', call: call.id, by: vote.by, reason });
  }
  return { votes, refusals };
}

/** A group's tool is asked again only for a requirement that the vote does not count for without it. */
async function lookUpVoter(
  { directory, config }: ApprovalContext,
  vote: Vote,
  where: Where,
  requirements: Requirement[],
  requesters: Requesters,
): Promise<{ now: Vote; active: boolean }> {
  const held = shiftsStillGood(config.groups, vote);
  const hasTool = (name: string) => Boolean(toolGroupNamed(config.groups, name));
  async function lookUp(groups: string[], lenient: boolean) {
    const found = await directory.accessOf(vote.by.id, where, groups, { fresh: true, lenient });
    const shifts = { ...found.shifts, ...held };
    const now = { ...vote, groups: [...new Set([...found.groups, ...Object.keys(held)])], ...withShifts(shifts) };
    return { ...found, now };
  }
  const listed = votingGroups(requirements).filter((name) => !hasTool(name));
  const first = await lookUp(listed, true);
  const open = requirements.filter((one) => !counts(one, first.now, requesters));
  const toAsk = votingGroups(open).filter((name) => hasTool(name) && !Object.hasOwn(held, name));
  if (!first.active || toAsk.length === 0) return first;
  const second = await lookUp([...listed, ...toAsk], true);
  const isInDoubt = second.unknown.length > 0 && !requirements.some((one) => counts(one, second.now, requesters));
  // A vote is not thrown away over a look-up that failed, so this one must give an answer or reject.
  return isInDoubt ? lookUp([...listed, ...toAsk], false) : second;
}
