import type { Approval } from '../session/calls.ts';
import type { Requirement, Vote } from '../session/events.ts';
import { mainAgent, type State } from '../session/state.ts';
import type { Requesters } from './requesters.ts';

type Voter = Pick<Vote, 'by' | 'groups'>;

/** Every group that could make a vote count. */
export const votingGroups = (requirements: Requirement[]): string[] => [
  ...new Set(requirements.flatMap(({ by = [], breakGlass = [] }) => [...by, ...breakGlass])),
];

const inAny = (groups: string[] | undefined, voter: Voter) =>
  groups?.some((one) => voter.groups.includes(one)) ?? false;

/** Whether the requirement names this person, leaving aside who asked. Such a person may deny or edit the call. */
export const isNamed = (requirement: Requirement, voter: Voter, requesters: Requesters): boolean =>
  requirement.by ? inAny(requirement.by, voter) : voter.by.id === requesters.current;

export function mayApprove(requirement: Requirement, voter: Voter, requesters: Requesters): boolean {
  const asked = requesters.involved.includes(voter.by.id);
  return isNamed(requirement, voter, requesters) && (requirement.requester || !asked);
}

export const mayBreakGlass = (requirement: Requirement, voter: Voter): boolean => inAny(requirement.breakGlass, voter);

/** Whether a vote does anything for a requirement. */
export const counts = (requirement: Requirement, vote: Vote, requesters: Requesters): boolean =>
  mayApprove(requirement, vote, requesters) || (Boolean(vote.breakGlass) && mayBreakGlass(requirement, vote));

/** How many different people have approved under this requirement. */
export const approvals = (requirement: Requirement, votes: Vote[], requesters: Requesters): number =>
  new Set(votes.filter((vote) => mayApprove(requirement, vote, requesters)).map(({ by }) => by.id)).size;

export const isMet = (requirement: Requirement, votes: Vote[], requesters: Requesters): boolean =>
  approvals(requirement, votes, requesters) >= requirement.count ||
  votes.some((vote) => vote.breakGlass && mayBreakGlass(requirement, vote));

/** Whether a requirement still wants the requester's reason. Whoever breaks the glass gives their own. */
export const lacksReason = (state: State, requirements: Requirement[], votes: Vote[]): boolean =>
  !mainAgent(state).execution.reason &&
  requirements.some((one) => one.reason && !votes.some((vote) => vote.breakGlass && mayBreakGlass(one, vote)));

/** Whether a card can take no vote yet. */
export const awaitsReason = (state: State, { needs, votes, ready }: Approval): boolean =>
  !ready && lacksReason(state, needs, votes);
