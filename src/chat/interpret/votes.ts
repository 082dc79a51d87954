import { askersOf } from '../../agent/approvals.ts';
import { isNamed, mayApprove, mayBreakGlass } from '../../policy/tally.ts';
import type { Draft, Requirement } from '../../session/events.ts';
import { awaitsApproval, type Call, type State } from '../../session/state.ts';
import type { Target, Verb } from '../buttons.ts';
import { offersGrant } from '../cards/approval.ts';
import { NO_ACCESS, type UserAccess } from '../directory.ts';
import type { Press } from './input.ts';

export const APPROVAL_VERBS: Verb[] = ['approve', 'always', 'glass', 'deny', 'reason', 'edit'];

/** Why this person may not press this button of an approval card. `needs` are those of the rules as they stand. */
export function voteRefusal(
  state: State,
  target: Target,
  access: UserAccess,
  needs: Requirement[],
  now: number,
): string | undefined {
  const call = state.calls[target.subject];
  if (!call || !awaitsApproval(call) || state.run?.stoppedBy) return 'That request has been settled already.';
  const { approval } = call;
  if (approval.revision !== target.version || approval.hash !== target.tag) {
    return 'That call has been edited since. Look at the card again.';
  }
  if (now >= (approval.expiresAt ?? Infinity)) return 'That request has expired.';

  const voter = { by: access.person, groups: access.groups };
  const askers = askersOf(state, call);
  // Being named in a rule is right enough. Being the requester is so only while one has access.
  const theirs = needs.filter((need) => need.by || access.admitted);
  const named = theirs.some((need) => isNamed(need, voter, askers));
  const who = [...new Set(needs.flatMap(({ by }) => by ?? state.run?.requester.name ?? []))].join(' or ');

  if (target.verb === 'glass') {
    return needs.some((need) => mayBreakGlass(need, voter))
      ? undefined
      : 'You are not among those who may break the glass.';
  }
  if (target.verb !== 'approve' && target.verb !== 'always') {
    const isOwn = access.admitted && voter.by.id === askers.requester;
    if (!named && !isOwn) return `Only ${who} can decide this call.`;
    // An edit is a request of one's own.
    return target.verb === 'edit' && !access.admitted ? NO_ACCESS : undefined;
  }
  if (!theirs.some((need) => mayApprove(need, voter, askers))) {
    return named
      ? 'You asked for this call or edited it, so someone else must approve it.'
      : `Only ${who} can approve this call.`;
  }
  if (target.verb === 'always' && !offersGrant({ needs, byMode: approval.byMode }))
    return 'A rule asks for each such call.';
  return approval.votes.some(({ by }) => by.id === voter.by.id)
    ? 'You have approved this already. It counts once.'
    : undefined;
}

/** What an entitled press means. Whether the call may now run is for the gate to say. */
export function voteEvents(
  { id: call, tool, approval }: Call,
  { target, text, args }: Press,
  { person: by, groups }: UserAccess,
): Draft[] {
  const cast = { type: 'vote_cast', call, revision: target.version, actor: by.id } as const;
  switch (target.verb) {
    case 'approve':
      return [{ ...cast, vote: { by, groups } }];
    case 'always':
      return [{ ...cast, vote: { by, groups }, forThread: true }];
    case 'glass':
      return text ? [{ ...cast, vote: { by, groups, breakGlass: text } }] : [];
    case 'edit':
      return args ? [{ type: 'call_edited', call, by, args }] : [];
    default: {
      if (target.verb === 'reason' && text === undefined) return [];
      const said = `Denied by ${by.name}${text ? `, who said: ${JSON.stringify(text)}` : '.'} It did not run. Do not try it another way.`;
      return [
        {
          type: 'call_finished',
          call,
          tool,
          outcome: 'denied',
          by,
          reason: text || undefined,
          args: approval?.args,
          text: said,
        },
      ];
    }
  }
}
