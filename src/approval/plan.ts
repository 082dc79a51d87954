import { yieldIfBusy } from '../common/event-loop.ts';
import type { Verdict } from '../policy/decide.ts';
import type { Agent } from '../session/agents.ts';
import { rulesOf } from '../session/audit.ts';
import type { PlanApproval, PlanCall, ToolCall } from '../session/calls.ts';
import type { Args, Draft, PlannedCall } from '../session/events.ts';
import { newCall } from '../session/fold-calls.ts';
import type { State } from '../session/state.ts';
import { addressIn, planKey, stepAt } from '../session/step-tree.ts';
import { callHash, changedDestination } from './binding.ts';
import type { ApprovalContext, SessionView } from './context.ts';
import { EXPIRED, hasExpired } from './expiry.ts';
import { type Review, timesOnCard, weighVotes } from './review.ts';
import { lacksReason } from './tally.ts';
import type { Demands } from './verdict.ts';
import { judgeCall, mergeDemands } from './verdict.ts';

/** Whether a block may begin. Its votes bind to its list: each call's step, tool, arguments and destination. */
export async function reviewPlan(
  context: ApprovalContext,
  session: SessionView,
  call: PlanCall,
  plan: PlannedCall[],
  demands: Demands,
  /** Its previews have changed, so it needs a new card even for the same calls. */
  isOutdated = false,
): Promise<Exclude<Review, { kind: 'preview' }>> {
  const { approval } = call;
  const { needs } = demands;
  const now = context.clock.now();
  if (plan.length === 0) return { kind: 'permit', why: 'none of its calls needs approval', args: {} };
  if (session.state.run?.unattended && lacksReason(session.state, needs, []))
    return { kind: 'deny', reason: 'It needs a reason, and no person asked for it.', ...rulesOf(needs) };
  // Files are compared apart from the hash, since one that its own command writes may differ.
  const hash = callHash('plan', {
    calls: plan.map((one) => [
      planKey(one, one.undo),
      one.hash,
      one.schemaHash,
      one.destination && { ...one.destination, files: undefined },
      ...(one.at === undefined ? [] : [one.at]),
    ]),
  });
  const hasMoved = plan.some((one, index) => changedDestination(approval?.plan[index]?.destination, one.destination));
  if (approval?.hash !== hash || hasMoved || isOutdated) {
    const card = { call: call.id, hash, revision: (approval?.revision ?? 0) + 1, needs, plan };
    const request: Draft = {
      type: 'approval_requested',
      kind: 'plan',
      ...card,
      ...timesOnCard(context, demands, approval),
    };
    return { kind: 'wait', events: [request] };
  }
  if (hasExpired(approval, now, needs)) return { kind: 'deny', reason: EXPIRED };
  const { pending, permit } = await weighVotes(context, session, call, approval.votes, demands);
  return permit ? { kind: 'permit', ...permit, args: {} } : { kind: 'wait', events: pending };
}

/** A call of a plan, as it will come to the gate at its turn. */
export function callToCome(
  state: State,
  plan: PlanCall,
  entry: Pick<PlannedCall, 'step' | 'within' | 'undo' | 'tool'>,
  args: Args,
): ToolCall {
  const agent = state.agents[plan.agent] as Agent;
  const address = addressIn(entry);
  const call = { ...newCall(state, agent, plan.id), address, tool: entry.tool, input: JSON.stringify(args), edits: [] };
  if (entry.undo) return { ...call, kind: 'undo' };
  return { ...call, kind: 'step', cardTraits: stepAt(agent.execution, address)?.cardTraits };
}

/** What the rules in force ask for the calls on a plan's card, whose tools are taken as the card recorded them. */
export async function planDemands(
  context: ApprovalContext,
  session: SessionView,
  call: PlanCall,
  { plan, needs }: PlanApproval,
): Promise<Demands> {
  const verdicts: Verdict[] = [];
  for (const entry of plan) {
    await yieldIfBusy();
    const { tool: name, extension, traits, destination, args } = entry;
    const tool = { ...traits, name, extension, destination };
    verdicts.push(await judgeCall(context, session, callToCome(session.state, call, entry, args), tool, args));
  }
  const demands = mergeDemands(verdicts);
  return demands.needs.length > 0 ? demands : { needs };
}
