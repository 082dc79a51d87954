import type { Requirement, Vote } from '../session/events.ts';

/** Who asked for a call. Whoever edited it asked for it too. */
export interface Askers {
  requester: string;
  editors: string[];
}

type Voter = Pick<Vote, 'by' | 'groups'>;

/** Every group that could make a vote count. */
export const votingGroups = (needs: Requirement[]): string[] => [
  ...new Set(needs.flatMap(({ by = [], breakGlass = [] }) => [...by, ...breakGlass])),
];

const inAny = (groups: string[] | undefined, voter: Voter) =>
  groups?.some((one) => voter.groups.includes(one)) ?? false;

/** Whether the need names this person, leaving aside who asked. Such a person may deny or edit the call. */
export const isNamed = (need: Requirement, voter: Voter, askers: Askers): boolean =>
  need.by ? inAny(need.by, voter) : voter.by.id === askers.requester;

export function mayApprove(need: Requirement, voter: Voter, askers: Askers): boolean {
  const asked = [askers.requester, ...askers.editors].includes(voter.by.id);
  return isNamed(need, voter, askers) && (need.requester || !asked);
}

export const mayBreakGlass = (need: Requirement, voter: Voter): boolean => inAny(need.breakGlass, voter);

/** Whether a vote does anything for a need. */
export const counts = (need: Requirement, vote: Vote, askers: Askers): boolean =>
  mayApprove(need, vote, askers) || (Boolean(vote.breakGlass) && mayBreakGlass(need, vote));

/** How many different people have approved under this need. */
export const approvals = (need: Requirement, votes: Vote[], askers: Askers): number =>
  new Set(votes.filter((vote) => mayApprove(need, vote, askers)).map(({ by }) => by.id)).size;

export const isMet = (need: Requirement, votes: Vote[], askers: Askers): boolean =>
  approvals(need, votes, askers) >= need.count || votes.some((vote) => vote.breakGlass && mayBreakGlass(need, vote));
