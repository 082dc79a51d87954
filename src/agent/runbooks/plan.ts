// `approve: together`: one card for all the calls of a block that need approval. Each still passes the gate at its turn.

import { callHash, traitsOf } from '../../approval/binding.ts';
import { callToCome, planDemands, reviewPlan } from '../../approval/plan.ts';
import type { Demands } from '../../approval/verdict.ts';
import { mergeDemands } from '../../approval/verdict.ts';
import { yieldIfBusy } from '../../common/event-loop.ts';
import { InputError } from '../../config/errors.ts';
import type { Tool } from '../../extensions/index.ts';
import type { Verdict } from '../../policy/decide.ts';
import type { RunVariables } from '../../recipes/index.ts';
import { stepArguments } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { PlanCall } from '../../session/calls.ts';
import { failedPreviewsOn } from '../../session/calls.ts';
import { type Draft, FAILED_PREVIEW, type PlannedCall, type StepAddress } from '../../session/events.ts';
import { plansAround } from '../../session/fold-calls.ts';
import { nextCallId } from '../../session/state.ts';
import { addressIn, isInFinally, planKey } from '../../session/step-tree.ts';
import type { MoveContext } from '../context.ts';
import { notRun } from '../endings.ts';
import type { Resolved } from '../examine.ts';
import { examine } from '../examine.ts';
import { previewFor, takePreview } from '../previews.ts';
import { type KnownCall, knownCalls } from './known-calls.ts';
import { withResults } from './step-results.ts';
import { resolveTools } from './tools.ts';
import { readingStored, recipeIn, withVariables } from './variables.ts';

const MAX_PREVIEWS_CHARS = 2_000_000;

export async function planBlock({ session }: MoveContext, agent: Agent, address: StepAddress): Promise<void> {
  await session.append((state) =>
    agent.execution.closing && !isInFinally(address)
      ? []
      : [{ type: 'plan_started', ...address, agent: agent.id, call: nextCallId(state) }],
  );
}

/** Puts each known call of the block through the rules, afresh at each vote, and says what follows. */
export async function gatePlan(context: MoveContext, agent: Agent, call: PlanCall): Promise<Draft[]> {
  const { session } = context;
  const { calls: known, unknownUndos } = await withResults(session, agent.execution, (read) =>
    knownCalls(agent, call.address, readingStored(read)),
  );
  const resolve = await resolveTools(context, agent, [...new Set(known.map(({ tool }) => tool))]);
  const plan: PlannedCall[] = [];
  const verdicts: Verdict[] = [];
  for (const one of known) {
    await yieldIfBusy();
    const name = `${one.undo ? 'the undo of ' : ''}${one.label}`;
    const resolved = resolve(one.tool);
    // While a server is away its calls stand as they are on the card, and each is decided again at its turn.
    if ('error' in resolved.found && call.approval)
      return reviewed(
        context,
        agent,
        call,
        call.approval.plan,
        await planDemands(context, session, call, call.approval),
      );
    const examined = await examineKnown(context, agent, call, one, resolved);
    if ('problem' in examined) {
      if (one.isOptional) continue;
      return [notRun(call.id, 'plan', `It could not call ${one.tool} for ${name}: ${examined.problem}`)];
    }
    const { tool, args, shown, verdict } = examined;
    if (verdict.kind === 'deny') {
      const { why: rule, name: ruleName, frozen } = verdict;
      const refused = notRun(call.id, tool.name, `None of it ran, because of ${name}. ${verdict.reason}`);
      return [{ ...refused, outcome: 'denied', rule, ruleName, frozen, args: shown }];
    }
    const hash = callHash(tool.name, args);
    const isCovered = plansAround(session.state, call).some(
      ({ calls }) => calls[planKey(one, one.undo)]?.hash === hash,
    );
    if (verdict.kind === 'allow' || isCovered) continue;
    verdicts.push(verdict);
    const { extension, schemaHash, destination, where } = tool;
    const about = { ...addressIn(one), undo: one.undo, label: one.label, traits: traitsOf(tool) };
    plan.push({ ...about, tool: tool.name, extension, where, args: shown, hash, schemaHash, destination });
  }
  return reviewed(context, agent, call, plan, mergeDemands(verdicts), unknownUndos);
}

/** All that its templates read is known, so one that fails now would fail at its turn. */
async function examineKnown(
  context: MoveContext,
  agent: Agent,
  plan: PlanCall,
  one: KnownCall,
  resolved: Resolved<Tool>,
) {
  const { found } = resolved;
  if ('error' in found) return { problem: found.error };
  const render = (variables: RunVariables) =>
    stepArguments(
      recipeIn(agent),
      { id: one.step, args: one.templates },
      { ...variables, locals: one.locals },
      found.shellArgument,
    );
  try {
    const args = one.fixed ?? (await withVariables(context, agent, one, render));
    return await examine(context, callToCome(context.session.state, plan, one, args), resolved);
  } catch (error) {
    if (error instanceof InputError) return { problem: error.message };
    throw error;
  }
}

async function reviewed(
  context: MoveContext,
  agent: Agent,
  call: PlanCall,
  plan: PlannedCall[],
  demands: Demands,
  unlistedUndos?: number,
): Promise<Draft[]> {
  const { approval } = call;
  const failures = approval?.isRetried ? failedPreviewsOn(approval).length : 0;
  const retaken = failures > 0 ? await withPreviews(context, agent, plan) : undefined;
  const hasMore = retaken && retaken.filter(({ preview }) => preview?.hash === FAILED_PREVIEW).length < failures;
  const review = await reviewPlan(context, context.session, call, plan, demands, hasMore);
  const about = { call: call.id, tool: 'plan' };
  if (review.kind === 'permit') {
    const { kind: _kind, ...permit } = review;
    return [
      { type: 'call_permitted', ...about, ...permit },
      { type: 'call_finished', ...about, outcome: 'ok', text: review.why },
    ];
  }
  if (review.kind !== 'wait')
    return [{ ...notRun(call.id, 'plan', review.reason), ...(review.kind === 'deny' && { outcome: 'denied' }) }];
  const [request] = review.events;
  if (request?.type === 'approval_requested')
    Object.assign(request, { unlistedUndos, plan: retaken ?? (await withPreviews(context, agent, plan)) });
  return review.events;
}

async function withPreviews(context: MoveContext, agent: Agent, plan: PlannedCall[]): Promise<PlannedCall[]> {
  const previewed: PlannedCall[] = [];
  let room = MAX_PREVIEWS_CHARS;
  for (const one of plan) {
    const source = one.undo ? undefined : previewFor(context.config, context.session.state, agent, one.tool);
    const tooLong = {
      tool: source?.spec.tool ?? '',
      hash: FAILED_PREVIEW,
      required: source?.spec.required,
      text: `A plan's previews are over the limit of ${MAX_PREVIEWS_CHARS} characters.`,
    };
    const preview = source && (room > 0 ? await takePreview(context, agent, source, one.args) : tooLong);
    room -= preview?.text.length ?? 0;
    previewed.push({ ...one, preview });
  }
  return previewed;
}
