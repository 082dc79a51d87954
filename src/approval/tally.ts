import type { Requirement, Vote } from '../session/events.ts';
import type { Requesters } from './requesters.ts';

type Voter = Pick<Vote, 'by' | 'groups'>;

/** Every group that could make a vote count. */
export const votingGroups = (needs: Requirement[]): string[] => [
  ...new Set(needs.flatMap(({ by = [], breakGlass = [] }) => [...by, ...breakGlass])),
];

const inAny = (groups: string[] | undefined, voter: Voter) =>
  groups?.some((one) => voter.groups.includes(one)) ?? false;

/** Whether the requirement names this person, leaving aside who asked. Such a person may deny or edit the call. */
export const isNamed = (need: Requirement, voter: Voter, requesters: Requesters): boolean =>
  need.by ? inAny(need.by, voter) : voter.by.id === requesters.current;

export function mayApprove(need: Requirement, voter: Voter, requesters: Requesters): boolean {
  const asked = requesters.all.includes(voter.by.id);
  return isNamed(need, voter, requesters) && (need.requester || !asked);
}

export const mayBreakGlass = (need: Requirement, voter: Voter): boolean => inAny(need.breakGlass, voter);

/** Whether a vote does anything for a requirement. */
export const counts = (need: Requirement, vote: Vote, requesters: Requesters): boolean =>
  mayApprove(need, vote, requesters) || (Boolean(vote.breakGlass) && mayBreakGlass(need, vote));

/** How many different people have approved under this requirement. */
export const approvals = (need: Requirement, votes: Vote[], requesters: Requesters): number =>
  new Set(votes.filter((vote) => mayApprove(need, vote, requesters)).map(({ by }) => by.id)).size;

export const isMet = (need: Requirement, votes: Vote[], requesters: Requesters): boolean =>
  approvals(need, votes, requesters) >= need.count ||
  votes.some((vote) => vote.breakGlass && mayBreakGlass(need, vote));
