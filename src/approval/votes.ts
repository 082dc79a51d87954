// The buttons of an approval card: which there are, who may press each, and what a press means.

import { holdsSecret } from '../common/secret-references.ts';
import { argumentsOnCard } from '../session/audit.ts';
import type { Approval, Call } from '../session/calls.ts';
import { awaitsApproval, failedPreviewsOn, isToolCall, nameOf, previewsOn } from '../session/calls.ts';
import { cleanUpOf } from '../session/clean-up.ts';
import type { Draft, Requirement } from '../session/events.ts';
import { mainAgent, type State } from '../session/state.ts';
import { editedArguments } from './binding.ts';
import { NO_ACCESS, type UserAccess } from './context.ts';
import { hasExpired } from './expiry.ts';
import type { ButtonTarget, CARD_VERBS, Press } from './press.ts';
import { isAmong } from './press.ts';
import { requestersOf } from './requesters.ts';
import { withShifts } from './shifts.ts';
import { awaitsReason, isMet, isNamed, mayApprove, mayBreakGlass } from './tally.ts';

export type CardVerb = (typeof CARD_VERBS)[number];

const VOTES = ['approve', 'approveBlind', 'always'] as const;

export const NOT_ANSWERING = 'That is for those who answer for this run: its approvers, or an admin.';

export function offeredVerbs(state: State, approval: Approval): CardVerb[] {
  const { needs, postponed } = approval;
  const call = state.calls[approval.call];
  const first = goAheadVerbs(state, approval);
  const verbs: (CardVerb | false)[] = [
    ...first,
    call?.kind === 'undo' && call.otherInput !== undefined && 'otherValues',
    'deny',
    approval.kind === 'call' && !hasSecret(call) && !approval.noEdit && 'edit',
    'denyWithReason',
    first[0] === 'approve' && !approval.ready && allowsGrant(needs, approval) && 'always',
    needs.some(({ breakGlass }) => breakGlass) && (!postponed || previewsOn(approval).length > 0) && 'glass',
  ];
  return verbs.filter((verb) => verb !== false);
}

const hasSecret = (call: Call | undefined) => call?.approval?.kind === 'call' && holdsSecret(call.approval.args);

function goAheadVerbs(state: State, approval: Approval): CardVerb[] {
  if (approval.postponed) return ['resend'];
  if (awaitsReason(state, approval)) return ['giveReason'];
  const failed = failedPreviewsOn(approval);
  if (failed.length === 0 || approval.ready) return ['approve'];
  return failed.some(({ required }) => required) ? ['resend'] : ['resend', 'approveBlind'];
}

/** Only where the mode asked, and the requester's own word is all that it asked for. */
const allowsGrant = (requirements: Requirement[], approval: Approval) =>
  approval.kind === 'call' && approval.byMode && requirements.every(({ by, reason }) => !by && !reason);

/** Who could still give a vote that is missing. `members` turns groups into ids. */
export function awaitedVoters(state: State, call: Call, members: (groups: string[]) => string[]): string[] {
  const { needs = [], votes = [] } = call.approval ?? {};
  const requesters = requestersOf(state, call);
  if (call.approval && awaitsReason(state, call.approval)) return [requesters.current];
  return needs
    .filter((requirement) => !isMet(requirement, votes, requesters))
    .flatMap(({ by, requester }) =>
      by ? members(by).filter((id) => requester || !requesters.involved.includes(id)) : requesters.current,
    )
    .filter((id) => !votes.some(({ by }) => by.id === id));
}

/** Why this person may not press this button. `requirements` are those of the rules as they stand. */
export function voteRefusal(
  state: State,
  { verb, subject, version, tag }: ButtonTarget,
  access: UserAccess,
  requirements: Requirement[],
  now: number,
  answersForRun = false,
): string | undefined {
  const call = state.calls[subject];
  if (!call || !awaitsApproval(call) || state.run?.stoppedBy) return 'That request has been settled already.';
  const { approval } = call;
  const { earlier, changed } = approval.kind === 'call' ? approval : {};
  // Only these do not rest on the preview.
  const oldest = ['glass', 'deny', 'denyWithReason', 'edit', 'giveReason'].includes(verb)
    ? earlier?.firstRevision
    : undefined;
  if (version < (oldest ?? approval.revision) || version > approval.revision || approval.hash !== tag) {
    const what = changed && approval.hash === tag ? 'changed' : 'been edited';
    return `That call has ${what} since. Look at the card again.`;
  }
  if (verb === 'edit' && approval.kind === 'plan')
    return 'A plan cannot be edited. Deny it, and run it with other values.';
  // An editor could send the secret elsewhere.
  if (verb === 'edit' && hasSecret(call)) return 'A call that holds a secret cannot be edited.';
  if (verb === 'edit' && approval.noEdit)
    return 'A rule allows this call only as its recipe wrote it. Deny it, and run the recipe with other values.';
  if (hasExpired(approval, now)) return 'That request has expired.';

  const voter = { by: access.person, groups: access.groups };
  const requesters = requestersOf(state, call);
  // Someone whom a rule names may vote without access to Skein. A requester needs that access.
  const theirs = requirements.filter((requirement) => requirement.by || access.admitted);
  const named = theirs.some((requirement) => isNamed(requirement, voter, requesters));
  const who = [...new Set(requirements.flatMap(({ by }) => by ?? state.run?.requester.name ?? []))].join(' or ');

  if (verb === 'glass') {
    const may = requirements.some((requirement) => mayBreakGlass(requirement, voter));
    return may ? undefined : 'You are not among those who may break the glass.';
  }
  if (verb === 'giveReason') {
    if (!awaitsReason(state, approval)) return 'A reason has been given already.';
    const hasAsked = access.admitted && requestersOf(state).all.includes(voter.by.id);
    return hasAsked ? undefined : `The reason is for ${state.run?.requester.name} to give.`;
  }
  const hasVoted = approval.votes.some(({ by }) => by.id === voter.by.id);
  const cleanUp = cleanUpOf(state, call);
  if (cleanUp && cleanUp.kind !== 'undo' && ['deny', 'denyWithReason', 'edit'].includes(verb)) {
    if (!answersForRun) return NOT_ANSWERING;
    return verb === 'edit' && !access.admitted ? NO_ACCESS : undefined;
  }
  if (!isAmong(VOTES, verb) || approval.ready) {
    const isOwn = access.admitted && requesters.all.includes(voter.by.id);
    if (!named && !isOwn && !(verb === 'resend' && hasVoted)) return `Only ${who} can decide this call.`;
    if (verb === 'resend' && !offeredVerbs(state, approval).includes(verb))
      return 'That call is being tried already, or waits for a vote.';
    // An edit is a request of one's own.
    return verb === 'edit' && !access.admitted ? NO_ACCESS : undefined;
  }
  if (awaitsReason(state, approval)) return `${state.run?.requester.name} has yet to give a reason.`;
  if (!theirs.some((requirement) => mayApprove(requirement, voter, requesters))) {
    if (!named) return `Only ${who} can approve this call.`;
    const part = requesters.all.includes(voter.by.id)
      ? 'You asked for this call or edited it'
      : mainAgent(state).execution.onBehalfOf?.id === voter.by.id
        ? 'This run was started for you'
        : 'You gave this run a value';
    return `${part}, so someone else must approve it.`;
  }
  const [failed] = failedPreviewsOn(approval).toSorted((a, b) => Number(!a.required) - Number(!b.required));
  if (failed?.required) return 'Its preview failed, and it cannot be approved without one.';
  if (failed && verb !== 'approveBlind') return 'Its preview failed. Try that again, or approve without a preview.';
  if (verb === 'always' && !allowsGrant(requirements, approval)) return 'A rule asks for each such call.';
  return hasVoted ? 'You have approved this already. It counts once.' : undefined;
}

/** What an entitled press means. Whether the call may now run is for the gate to say. */
export function voteEvents(
  call: Call,
  { target, where, text, args }: Press,
  { person: by, groups, shifts }: UserAccess,
): Draft[] {
  const event = { type: 'vote_cast', call: call.id, revision: target.version, actor: by.id } as const;
  const vote = { by, groups, ...withShifts(shifts), channel: where.channel };
  // A card that new rules have satisfied takes no more votes.
  switch (call.approval?.ready && isAmong(VOTES, target.verb) ? 'resend' : target.verb) {
    case 'approve':
      return [{ ...event, vote }];
    case 'always':
      return [{ ...event, vote, forThread: true }];
    case 'approveBlind':
      return text ? [{ ...event, vote: { ...vote, withoutPreview: text } }] : [];
    case 'otherValues':
      return [{ type: 'undo_switched', call: call.id, by }];
    case 'glass':
      return text ? [{ ...event, vote: { ...vote, breakGlass: text } }] : [];
    case 'edit':
      return args && isToolCall(call)
        ? [{ type: 'call_edited', call: call.id, by, args: editedArguments(call, args) }]
        : [];
    case 'giveReason':
      return text ? [{ type: 'reason_given', call: call.id, by, text }] : [];
    case 'resend':
      return [{ type: 'call_resumed', call: call.id, by }];
    default: {
      if (target.verb === 'denyWithReason' && text === undefined) return [];
      const said = `Denied by ${by.name}${text ? `, who said: ${JSON.stringify(text)}` : '.'} It did not run. Do not try it another way.`;
      const denied = { outcome: 'denied', by, reason: text || undefined, text: said } as const;
      return [
        { type: 'call_finished', call: call.id, tool: nameOf(call), args: argumentsOnCard(call.approval), ...denied },
      ];
    }
  }
}
