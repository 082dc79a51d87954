// Whether a call may be sent now. All of a call's requirements are checked here, afresh each time.

import { messageOf } from '../config/errors.ts';
import type { Verdict } from '../policy/decide.ts';
import { rulesOf } from '../session/audit.ts';
import {
  type Args,
  type Draft,
  type DraftOf,
  FAILED_PREVIEW,
  type Preview,
  type Requirement,
  type Vote,
} from '../session/events.ts';
import type { Call } from '../session/state.ts';
import { callHash, changedDestination, type ReviewedTool, shownArguments, traitsFor } from './binding.ts';
import type { ApprovalContext, SessionView } from './context.ts';
import { deadlineFor, EXPIRED, hasExpired } from './expiry.ts';
import { type Requesters, requesterProblem, requestersOf } from './requesters.ts';
import { counts, isMet, lacksReason, votingGroups } from './tally.ts';
import { isWrite, judgeCall } from './verdict.ts';

export interface Proposal {
  call: Call;
  tool: ReviewedTool;
  /** As they would be sent. */
  args: Args;
  /** Why the tool's server cannot be reached, when `tool` is only what the card recorded. */
  outage?: string;
  /** `due` where the tool has a preview that has not been taken for this review. */
  preview?: Preview | 'due';
}

/** `args` are as rules and people saw them. */
export type Review =
  | { kind: 'permit'; why: string; ruleName?: string; args: Args; previewChecked?: boolean }
  /** Take the preview for these arguments, and ask again. */
  | { kind: 'preview'; args: Args }
  | { kind: 'deny'; reason: string; rule?: string; ruleName?: string; args?: Args }
  /** Nothing is wrong with the call, and it cannot run. */
  | { kind: 'refuse'; reason: string }
  | { kind: 'wait'; events: Draft[] };

export async function reviewCall(context: ApprovalContext, session: SessionView, given: Proposal): Promise<Review> {
  const { call } = given;
  const proposal = { ...given, tool: { ...given.tool, ...traitsFor(call, given.tool) } };
  const { tool } = proposal;
  const args = shownArguments(call, tool, proposal.args);
  const verdict = await judgeCall(context, session, call, tool, args);
  if (verdict.kind === 'deny')
    return { kind: 'deny', reason: verdict.reason, rule: verdict.why, ruleName: verdict.name, args };
  if (verdict.kind === 'allow')
    return lastCheck(context, session, proposal, { why: verdict.why, ruleName: verdict.name, args });

  if (session.state.run?.unattended && lacksReason(session.state, verdict.needs, []))
    return { kind: 'deny', reason: 'It needs a reason, and no person asked for it.', ...rulesOf(verdict.needs), args };

  const { preview } = proposal;
  const ask = (changed: Change): Review =>
    preview === 'due'
      ? { kind: 'preview', args }
      : { kind: 'wait', events: [newRevision({ ...proposal, preview }, args, verdict, changed, context.clock.now())] };
  const moved = changedDestination(call.approval?.destination, tool.destination);
  if (call.approval?.hash !== callHash(tool.name, proposal.args) || moved) return ask(moved);
  const { needs } = verdict;
  if (hasExpired(call.approval, context.clock.now(), needs)) return { kind: 'deny', reason: EXPIRED };
  const requesters = requestersOf(session.state, call);
  const { votes, refusals } = await recount(context, session, call, needs, requesters);
  // A card of format 1 is bound to its destination from here on.
  const { destination } = tool;
  const pending: Draft[] = [...refusals, { type: 'approval_pending', call: call.id, needs, votes, destination }];
  const isApproved = needs.every((requirement) => isMet(requirement, votes, requesters));
  if (!isApproved || lacksReason(session.state, needs, votes)) return { kind: 'wait', events: pending };

  // Whoever breaks the glass is not held up by a preview that keeps changing.
  const glass = votes.filter(({ breakGlass }) => breakGlass);
  const looksAgain = preview !== undefined && !proposal.outage && !needs.every((one) => isMet(one, glass, requesters));
  if (looksAgain && (preview === 'due' || preview.hash !== call.approval.preview?.hash)) {
    if (preview === 'due' || preview.hash !== FAILED_PREVIEW || !call.approval.preview) return ask('preview');
    const reason = `The preview could not be taken again: ${preview.text}`;
    return { kind: 'wait', events: [...pending, { type: 'call_postponed', call: call.id, reason }] };
  }

  const voters = votes.map(({ by }) => by.id).join(', ');
  const { rule, ruleName } = rulesOf(needs);
  const review = await lastCheck(context, session, proposal, {
    why: `approved by ${voters} under ${rule}`,
    ruleName,
    args,
    previewChecked: looksAgain || undefined,
  });
  return review.kind === 'wait' ? { kind: 'wait', events: [...pending, ...review.events] } : review;
}

type Change = DraftOf<'approval_requested'>['changed'];

/** The request for a card, in place of any that people see now. */
function newRevision(
  { call, tool, args: sent, preview }: Proposal & { preview?: Preview },
  args: Args,
  { needs, byMode }: Extract<Verdict, { kind: 'ask' }>,
  changed: Change,
  now: number,
): Draft {
  const { approval } = call;
  const hash = callHash(tool.name, sent);
  return {
    type: 'approval_requested',
    ...{ call: call.id, tool: tool.name, extension: tool.extension, title: tool.title, where: tool.where, args, hash },
    ...{ revision: (approval?.revision ?? 0) + 1, schema: tool.inputSchema, schemaHash: tool.schemaHash },
    ...{ needs, byMode, traits: traitsFor(call, tool), destination: tool.destination, changed, preview },
    ...deadlineFor(needs, approval, now),
  };
}

/** Looks each voter up again: a vote counts only while its voter is still entitled, and can be shown to be. */
async function recount(
  { directory }: ApprovalContext,
  { thread }: SessionView,
  call: Call,
  requirements: Requirement[],
  requesters: Requesters,
) {
  const votes: Vote[] = [];
  const refusals: Draft[] = [];
  for (const vote of [...(call.approval?.votes ?? [])]) {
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
      ? `Your approval of ${call.tool} no longer counts: ${cause}.`
      : `Your approval of ${call.tool} was set aside, because your groups could not be looked up. Approve it again.`;
    refusals.push({ type: 'vote_refused', call: call.id, by: vote.by, reason });
  }
  return { votes, refusals };
}

/** The rules are met. The people who asked must still be there, and so must the server. */
async function lastCheck(
  context: ApprovalContext,
  session: SessionView,
  { call, tool, outage }: Proposal,
  permit: Omit<Extract<Review, { kind: 'permit' }>, 'kind'>,
): Promise<Review> {
  const { approval } = call;
  let obstacle = outage;
  try {
    const problem =
      (approval || isWrite(context, tool, permit.args)) && (await requesterProblem(context, session, call));
    if (problem) return { kind: 'deny', reason: problem, rule: 'access', args: permit.args };
  } catch (error) {
    obstacle = `Those who asked for it could not be looked up: ${messageOf(error)}`;
  }
  if (approval && hasExpired(approval, context.clock.now())) return { kind: 'deny', reason: EXPIRED };
  if (!obstacle) return { kind: 'permit', ...permit };
  const postponed = postponement(call, obstacle);
  return postponed ? { kind: 'wait', events: [postponed] } : { kind: 'refuse', reason: obstacle };
}

/** An approved call that could not be sent keeps its votes. One that was edited out of needing any has none to keep. */
export const postponement = ({ id, approval }: Call, reason: string): Draft | undefined =>
  approval?.hash ? { type: 'call_postponed', call: id, reason } : undefined;
