import { rulesOf } from '../session/audit.ts';
import type { Draft, PlannedCall } from '../session/events.ts';
import type { Call } from '../session/state.ts';
import { planKey } from '../session/step-tree.ts';
import { callHash } from './binding.ts';
import type { ApprovalContext, SessionView } from './context.ts';
import { EXPIRED, hasExpired } from './expiry.ts';
import { type Demands, type Review, timesOnCard, weighVotes } from './review.ts';
import { lacksReason } from './tally.ts';

/** Whether a block may begin. Its votes bind to its list: each call's step, tool, arguments and destination. */
export async function reviewPlan(
  context: ApprovalContext,
  session: SessionView,
  call: Call,
  plan: PlannedCall[],
  demands: Demands,
): Promise<Exclude<Review, { kind: 'preview' }>> {
  const { approval } = call;
  const { needs } = demands;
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
      ...timesOnCard(context, demands, approval),
    };
    return { kind: 'wait', events: [request] };
  }
  if (hasExpired(approval, now, needs)) return { kind: 'deny', reason: EXPIRED };
  const { pending, permit } = await weighVotes(context, session, call, approval.votes, demands);
  return permit ? { kind: 'permit', ...permit, args: {} } : { kind: 'wait', events: pending };
}
