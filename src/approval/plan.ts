import { rulesOf } from '../session/audit.ts';
import type { Draft, PlannedCall, Requirement } from '../session/events.ts';
import type { Call } from '../session/state.ts';
import { planKey } from '../session/step-tree.ts';
import { callHash } from './binding.ts';
import type { ApprovalContext, SessionView } from './context.ts';
import { deadlineFor, EXPIRED, hasExpired } from './expiry.ts';
import { type Review, weighVotes } from './review.ts';
import { lacksReason } from './tally.ts';

/** Whether a block may begin. Its votes bind to its list: each call's step, tool, arguments and destination. */
export async function reviewPlan(
  context: ApprovalContext,
  session: SessionView,
  call: Call,
  plan: PlannedCall[],
  needs: Requirement[],
): Promise<Exclude<Review, { kind: 'preview' }>> {
  const { approval } = call;
  const now = context.clock.now();
  if (plan.length === 0) return { kind: 'permit', why: 'none of its calls needs approval', args: {} };
  if (session.state.run?.unattended && lacksReason(session.state, needs, []))
    return { kind: 'deny', reason: 'It needs a reason, and no person asked for it.', ...rulesOf(needs) };
  const hash = callHash(call.tool, {
    calls: plan.map((one) => [planKey(one), one.hash, one.schemaHash, one.destination]),
  });
  if (approval?.hash !== hash) {
    const request: Draft = {
      ...{
        type: 'approval_requested',
        call: call.id,
        tool: call.tool,
        extension: '',
        args: {},
        schema: {},
        schemaHash: '',
      },
      ...{ hash, revision: (approval?.revision ?? 0) + 1, needs, byMode: false, plan },
      ...deadlineFor(needs, approval, now),
    };
    return { kind: 'wait', events: [request] };
  }
  if (hasExpired(approval, now, needs)) return { kind: 'deny', reason: EXPIRED };
  const { pending, permit } = await weighVotes(context, session, call, approval.votes, needs);
  return permit ? { kind: 'permit', ...permit, args: {} } : { kind: 'wait', events: pending };
}
