// `approve: together`: one card for all the calls of a block that need approval. Each still passes the gate at its turn.

import { callHash, shownArguments } from '../approval/binding.ts';
import type { Directory } from '../approval/context.ts';
import { reviewPlan } from '../approval/plan.ts';
import type { Demands } from '../approval/review.ts';
import { judgeCall } from '../approval/verdict.ts';
import { yieldIfBusy } from '../common/event-loop.ts';
import { InputError } from '../config/errors.ts';
import { stepArguments } from '../recipes/index.ts';
import { type Draft, FAILED_PREVIEW, type PlannedCall, type Requirement, type StepAddress } from '../session/events.ts';
import { plansAround } from '../session/fold-calls.ts';
import type { Agent, Call } from '../session/state.ts';
import { isInFinally, planKey, stepAt } from '../session/step-tree.ts';
import { readArguments } from './arguments.ts';
import type { MoveContext } from './context.ts';
import { notRun } from './endings.ts';
import { type KnownCall, knownCalls } from './known-calls.ts';
import { previewFor, takePreview } from './previews.ts';
import { recipeIn } from './step-variables.ts';
import { resolveTools } from './steps.ts';

const PLAN = 'plan';
const MAX_PREVIEWS_CHARS = 2_000_000;

export async function planBlock({ session }: MoveContext, agent: Agent, address: StepAddress): Promise<void> {
  await session.append(({ seq }) =>
    agent.execution.closing && !isInFinally(address)
      ? []
      : [{ type: 'step_called', ...address, agent: agent.id, call: `c${seq + 1}`, tool: PLAN, args: {}, own: 'plan' }],
  );
}

/** Puts each known call of the block through the rules, afresh at each vote, and says what follows. */
export async function gatePlan(given: MoveContext, agent: Agent, call: Call): Promise<Draft[]> {
  const context = { ...given, directory: askingOnce(given.directory) };
  const { state } = context.session;
  const { calls: known, unknownUndos } = knownCalls(state, agent, { step: call.step ?? '', within: call.within });
  const resolve = await resolveTools(context, agent, [...new Set(known.map(({ tool }) => tool))]);
  const plan: PlannedCall[] = [];
  const needs = new Map<string, Requirement>();
  const freezes = new Set<string>();
  for (const one of known) {
    await yieldIfBusy();
    const { step, within, undo, label } = one;
    const name = `${undo ? 'the undo of ' : ''}${label}`;
    const tool = resolve(one.tool);
    // While a server is away its calls stand as they are on the card, and each is decided again at its turn.
    if ('error' in tool && call.approval) return reviewed(given, call, call.approval.plan ?? [], call.approval);
    const written = 'error' in tool ? {} : argumentsOf(agent, one, tool.shellArgument);
    const checked =
      'error' in tool
        ? { problem: tool.error }
        : written instanceof InputError
          ? { problem: written.message }
          : await readArguments(JSON.stringify(written), tool, false);
    if ('problem' in checked || 'error' in tool) {
      if (one.isOptional) continue;
      return [
        notRun(call.id, PLAN, `It could not call ${one.tool} for ${name}: ${'problem' in checked && checked.problem}`),
      ];
    }
    const { cardTraits } = stepAt(agent.execution, one) ?? {};
    const asCall = {
      ...call,
      step,
      within,
      undo,
      own: undefined,
      approval: undefined,
      cardTraits,
      input: JSON.stringify(written),
    };
    const args = shownArguments(asCall, tool, checked.args);
    const verdict = await judgeCall(context, context.session, asCall, tool, args);
    if (verdict.kind === 'deny') {
      const { why: rule, name: ruleName, frozen } = verdict;
      return [
        {
          ...notRun(call.id, tool.name, `None of it ran, because of ${name}. ${verdict.reason}`),
          outcome: 'denied',
          rule,
          ruleName,
          frozen,
          args,
        },
      ];
    }
    const hash = callHash(tool.name, checked.args);
    const isCovered = plansAround(state, call).some(({ calls }) => calls[planKey(one)]?.hash === hash);
    if (verdict.kind === 'allow' || isCovered) continue;
    for (const need of verdict.needs) needs.set(need.source, need);
    for (const name of verdict.freezes ?? []) freezes.add(name);
    const { schemaHash, destination, where } = tool;
    plan.push({ step, within, undo, label, tool: tool.name, where, args, hash, schemaHash, destination });
  }
  return reviewed(given, call, plan, { needs: [...needs.values()], freezes: [...freezes] }, unknownUndos);
}

async function reviewed(
  context: MoveContext,
  call: Call,
  plan: PlannedCall[],
  demands: Demands,
  unlistedUndos?: number,
): Promise<Draft[]> {
  const review = await reviewPlan(context, context.session, call, plan, demands);
  if (review.kind === 'permit') {
    const permitted: Draft = {
      type: 'call_permitted',
      call: call.id,
      tool: PLAN,
      args: {},
      why: review.why,
      ruleName: review.ruleName,
    };
    return [permitted, { type: 'call_finished', call: call.id, tool: PLAN, outcome: 'ok', text: review.why }];
  }
  if (review.kind !== 'wait')
    return [{ ...notRun(call.id, PLAN, review.reason), ...(review.kind === 'deny' && { outcome: 'denied' }) }];
  const [request] = review.events;
  if (request?.type === 'approval_requested')
    Object.assign(request, {
      unlistedUndos,
      plan: await withPreviews(context, context.session.state.agents[call.agent] as Agent, plan),
    });
  return review.events;
}

/** All that its templates read is known, so one that fails now would fail at its turn. */
function argumentsOf(agent: Agent, { step, templates, fixed, variables }: KnownCall, shellArgument?: string) {
  try {
    return fixed ?? stepArguments(recipeIn(agent), { id: step, args: templates }, variables, shellArgument);
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

async function withPreviews(context: MoveContext, agent: Agent, plan: PlannedCall[]): Promise<PlannedCall[]> {
  const previewed: PlannedCall[] = [];
  let room = MAX_PREVIEWS_CHARS;
  for (const one of plan) {
    const source = one.undo ? undefined : previewFor(context.config, context.session.state, agent, one.tool);
    const tooLong = {
      tool: source?.spec.tool ?? '',
      hash: FAILED_PREVIEW,
      text: `A plan's previews are over the limit of ${MAX_PREVIEWS_CHARS} characters.`,
    };
    const preview = source && (room > 0 ? await takePreview(context, agent, source, one.args) : tooLong);
    room -= preview?.text.length ?? 0;
    previewed.push({ ...one, preview });
  }
  return previewed;
}

/** A thousand calls have the same requesters, and the platform would not answer a thousand look-ups. */
function askingOnce(directory: Directory): Directory {
  const answers = new Map<string, Promise<string[]>>();
  return {
    ...directory,
    groupsOf(user, where, groups) {
      const key = JSON.stringify([user, groups]);
      if (!answers.has(key)) answers.set(key, directory.groupsOf(user, where, groups, { fresh: true }));
      return answers.get(key) as Promise<string[]>;
    },
  };
}
