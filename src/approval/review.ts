// Whether a call may be sent now. All of a call's requirements are checked here, afresh each time.

import type { Verdict } from '../policy/decide.ts';
import type { Agent } from '../session/agents.ts';
import { previewForAudit, rulesOf } from '../session/audit.ts';
import type { Approval, Call, ToolCall } from '../session/calls.ts';
import { cleanUpOf } from '../session/clean-up.ts';
import type { CallCard, DraftOf, Requirement } from '../session/events.ts';
import {
  type Args,
  type Destination,
  type Draft,
  FAILED_PREVIEW,
  type PlannedCall,
  type PlanVotes,
  type Preview,
  type Vote,
} from '../session/events.ts';
import { plansAround } from '../session/fold-calls.ts';
import type { State } from '../session/state.ts';
import { planKey } from '../session/step-tree.ts';
import { timeOf } from '../session/windows.ts';
import {
  callHash,
  changedDestination,
  haveFilesChanged,
  isCallOn,
  isSamePreview,
  type ReviewedTool,
  traitsOf,
} from './binding.ts';
import type { ApprovalContext, SessionView } from './context.ts';
import { deadlineFor, EXPIRED, hasExpired } from './expiry.ts';
import { comingFreeze } from './freezes.ts';
import { recount } from './recount.ts';
import { requesterProblem, requestersOf } from './requesters.ts';
import { isMet, lacksReason } from './tally.ts';
import type { Demands } from './verdict.ts';
import { isWrite } from './verdict.ts';

/** A use of a tool that was found, with arguments that fit it, and what the rules say of it. */
export interface Examined<Found extends ReviewedTool = ReviewedTool> {
  tool: Found;
  /** As they would be sent, with a reference for each secret. */
  args: Args;
  /** With the values of those. Absent while one is still to come. */
  revealed?: Args;
  /** As rules and people see them. */
  shown: Args;
  /** It counts as a call that only reads. */
  readOnly: boolean;
  /** The parts of the tool's schema that could not be read, and are left to its server. */
  unchecked?: string[];
  verdict: Verdict;
}

export interface Proposal extends Examined {
  call: ToolCall;
  /** Why it cannot be sent just now. If its server is away, `tool` is only what the card recorded. */
  outage?: string;
  /** `due` where the tool has a preview that has not been taken for this review. */
  preview?: Preview | 'due';
  undo?: CallCard['undo'];
  tries?: CallCard['tries'];
}

/** `args` are as rules and people saw them. */
export type Review =
  | { kind: 'permit'; why: string; ruleName?: string; args: Args; previewChecked?: boolean; planned?: PlanVotes }
  /** Take the preview, and ask again. */
  | { kind: 'preview' }
  | { kind: 'deny'; reason: string; rule?: string; ruleName?: string; frozen?: boolean; args?: Args }
  /** Nothing is wrong with the call, and it cannot run. */
  | { kind: 'refuse'; reason: string }
  | { kind: 'wait'; events: Draft[] };

export async function reviewCall(context: ApprovalContext, session: SessionView, proposal: Proposal): Promise<Review> {
  const { call, tool, shown: args, verdict } = proposal;
  if (verdict.kind === 'deny')
    return {
      kind: 'deny',
      reason: verdict.reason,
      rule: verdict.why,
      ruleName: verdict.name,
      frozen: verdict.frozen,
      args,
    };
  // Its preview says whether an undo has to ask.
  if (call.kind === 'undo' && proposal.preview === 'due') return { kind: 'preview' };
  if (verdict.kind === 'allow')
    return lastCheck(context, session, proposal, { why: verdict.why, ruleName: verdict.name, args });

  if (session.state.run?.unattended && lacksReason(session.state, verdict.needs, []))
    return { kind: 'deny', reason: 'It needs a reason, and no person asked for it.', ...rulesOf(verdict.needs), args };

  const { preview } = proposal;
  const { needs } = verdict;
  const card = call.approval ?? plannedAs(session.state, call, tool.schemaHash, needs);
  function ask(what?: CallCard['sincePlan']): Review {
    if (preview === 'due') return { kind: 'preview' };
    const changed = call.approval && what !== 'arguments' ? what : undefined;
    const request = newRevision(
      context,
      { ...proposal, preview },
      args,
      verdict as Extract<Verdict, { kind: 'ask' }>,
      changed,
    );
    return { kind: 'wait', events: [{ ...request, sincePlan: !call.approval && card ? what : undefined }] };
  }

  const moved = changedDestination(card?.destination, tool.destination);
  if (!card || !isCallOn(card, tool.name, proposal.args) || moved) return ask(moved ?? 'arguments');
  if (call.approval && hasExpired(call.approval, context.clock.now(), needs)) return { kind: 'deny', reason: EXPIRED };
  const isRetaken = call.approval?.isRetried && card.preview?.hash === FAILED_PREVIEW;
  if (isRetaken && (preview === 'due' || preview?.hash !== FAILED_PREVIEW)) return ask('preview');
  const { votes, pending, permit } = await weighVotes(context, session, call, card.votes, verdict, tool.destination);
  // A plan's votes that no longer do leave the call to ask for itself.
  if (!permit) return call.approval ? { kind: 'wait', events: pending } : ask();

  if (card.preview && !preview) return ask('preview');

  // Whoever breaks the glass is not held up by a preview that keeps changing.
  const glass = votes.filter(({ breakGlass }) => breakGlass);
  const requesters = requestersOf(session.state, call);
  // A plan has no preview of an undo, which has been compared with the one taken after its step.
  const isPlannedUndo = call.kind === 'undo' && !call.approval;
  const looksAgain =
    preview !== undefined && !isPlannedUndo && !proposal.outage && !needs.every((one) => isMet(one, glass, requesters));
  if (looksAgain && (preview === 'due' || !isSamePreview(preview, card.preview))) {
    if (!call.approval) return ask('preview');
    if (preview === 'due' || preview.hash !== FAILED_PREVIEW || !card.preview) return ask('preview');
    const reason = `The preview could not be taken again: ${preview.text}`;
    return { kind: 'wait', events: [...pending, { type: 'call_postponed', call: call.id, reason }] };
  }

  const retaken = looksAgain ? (preview as Preview) : undefined;
  if (haveFilesChanged(card.preview?.files, retaken?.files)) return ask('files');
  if (retaken?.required)
    return card.preview?.required && call.approval ? { kind: 'wait', events: pending } : ask('preview');

  const shown = card.preview && previewForAudit(card.preview);
  const planned = call.approval ? undefined : { votes, preview: shown };
  const review = await lastCheck(context, session, proposal, {
    ...permit,
    args,
    previewChecked: looksAgain || undefined,
    planned,
  });
  return review.kind === 'wait' ? { kind: 'wait', events: [...pending, ...review.events] } : review;
}

/** The entry for this step's call on a plan that was approved, with that plan's votes, unless it has been used. */
function plannedAs(state: State, call: ToolCall, schemaHash: string, needs: Requirement[]) {
  const key = 'address' in call ? planKey(call.address, call.kind === 'undo') : '';
  const at = call.kind === 'step' ? timeOf((state.agents[call.agent] as Agent).execution, call.address) : undefined;
  const plan = plansAround(state, call).findLast(
    ({ calls }) => calls[key]?.schemaHash === schemaHash && calls[key].at === at,
  );
  // Its voters have not settled a doubt that has come up since.
  if (needs.some(({ confirms, source }) => confirms && !plan?.needs.some((one) => one.source === source)))
    return undefined;
  return plan && { ...(plan.calls[key] as PlannedCall), votes: plan.votes };
}

/** `permit` is set if those of `cast` that still count are enough. `pending` records which those are. */
export async function weighVotes(
  context: ApprovalContext,
  session: SessionView,
  call: Call,
  cast: Vote[],
  { needs, freezes, noEdit }: Demands,
  destination?: Destination,
) {
  const requesters = requestersOf(session.state, call);
  // For clean-up, a plan's vote stays good though its voter has had a hand in the run since.
  if (!call.approval && cleanUpOf(session.state, call))
    requesters.involved = plansAround(session.state, call).flatMap(({ involved }) => involved);
  const { votes, refusals } = await recount(context, session, call, cast, needs, requesters);
  const freeze = comingFreeze(context, freezes, context.clock.now(), call.approval?.expiresAt);
  const pending: Draft[] = [
    ...refusals,
    { type: 'approval_pending', call: call.id, needs, votes, destination, freeze, noEdit },
  ];
  const isApproved = needs.every((one) => isMet(one, votes, requesters)) && !lacksReason(session.state, needs, votes);
  const { rule, ruleName } = rulesOf(needs);
  const why = `approved by ${votes.map(({ by }) => by.id).join(', ')}${call.approval ? '' : ' as part of a plan'} under ${rule}`;
  return { votes, pending, permit: isApproved ? { why, ruleName } : undefined };
}

type Change = CallCard['changed'];

/** The request for a card, in place of any that people see now. */
function newRevision(
  context: ApprovalContext,
  { call, tool, args: sent, preview, undo, tries }: Proposal & { preview?: Preview },
  args: Args,
  verdict: Extract<Verdict, { kind: 'ask' }>,
  changed: Change,
): DraftOf<'approval_requested'> & CallCard {
  const { approval } = call;
  const { needs, byMode, noEdit } = verdict;
  const hash = callHash(tool.name, sent);
  return {
    type: 'approval_requested',
    kind: 'call',
    ...{ call: call.id, tool: tool.name, extension: tool.extension, title: tool.title, where: tool.where, args, hash },
    ...{ revision: (approval?.revision ?? 0) + 1, schema: tool.inputSchema, schemaHash: tool.schemaHash },
    ...{ needs, byMode, noEdit, traits: traitsOf(tool), destination: tool.destination, changed, preview, undo, tries },
    ...timesOnCard(context, verdict, approval),
  };
}

export function timesOnCard(context: ApprovalContext, { needs, freezes }: Demands, before: Approval | undefined) {
  const now = context.clock.now();
  const deadline = deadlineFor(needs, before, now);
  return { ...deadline, freeze: comingFreeze(context, freezes, now, deadline.expiresAt) };
}

/** The rules are met. The people who asked must still be there, and so must the server. */
async function lastCheck(
  context: ApprovalContext,
  session: SessionView,
  { call, tool, outage }: Proposal,
  permit: Omit<Extract<Review, { kind: 'permit' }>, 'kind'>,
): Promise<Review> {
  const { approval } = call;
  const matters = approval || permit.planned || isWrite(context, tool, permit.args);
  const problem = matters && (await requesterProblem(context, session, call));
  if (problem) return { kind: 'deny', reason: problem, rule: 'access', args: permit.args };
  if (approval && hasExpired(approval, context.clock.now())) return { kind: 'deny', reason: EXPIRED };
  if (!outage) return { kind: 'permit', ...permit };
  const postponed = postponement(call, outage);
  return postponed ? { kind: 'wait', events: [postponed] } : { kind: 'refuse', reason: outage };
}

/** An approved call that could not be sent keeps its votes. One that was edited out of needing any has none to keep. */
export const postponement = ({ id, approval }: Call, reason: string): Draft | undefined =>
  approval?.hash ? { type: 'call_postponed', call: id, reason } : undefined;
