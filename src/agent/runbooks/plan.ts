// `approve: together`: one card for all the calls of a block that need approval. Each still passes the gate at its turn.

import { callHash, isCallOn, traitsOf } from '../../approval/binding.ts';
import { callToCome, planDemands, reviewPlan } from '../../approval/plan.ts';
import type { Demands } from '../../approval/verdict.ts';
import { mergeDemands } from '../../approval/verdict.ts';
import { yieldIfBusy } from '../../common/event-loop.ts';
import { formatTime } from '../../config/duration.ts';
import { InputError } from '../../config/errors.ts';
import type { Tool } from '../../extensions/index.ts';
import type { Verdict } from '../../policy/decide.ts';
import type { ResolvedRecipe, RunVariables } from '../../recipes/index.ts';
import { stepArguments } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { PlanCall } from '../../session/calls.ts';
import { failedPreviewsOn } from '../../session/calls.ts';
import type { PlanCard } from '../../session/events.ts';
import { type Draft, FAILED_PREVIEW, type PlannedCall, type StepAddress } from '../../session/events.ts';
import { plansAround } from '../../session/fold-calls.ts';
import { mayGoOn } from '../../session/iterations.ts';
import { nextCallId } from '../../session/state.ts';
import { addressIn, planKey } from '../../session/step-tree.ts';
import type { Resolved } from '../calls/examine.ts';
import { examine } from '../calls/examine.ts';
import { previewFor, takePreview } from '../calls/previews.ts';
import { secretInTheClear } from '../calls/secret-arguments.ts';
import type { MoveContext } from '../context.ts';
import { notRun } from '../endings.ts';
import { activeExtensions } from '../tools/active-extensions.ts';
import { type KnownCall, knownCalls, withSecrets } from './known-calls.ts';
import type { AgentAt } from './scope.ts';
import { recipeIn } from './scope.ts';
import { withResults } from './step-results.ts';
import { refuseIfPast } from './too-late.ts';
import { resolveTools } from './tools.ts';
import { readingStored, withVariables } from './variables.ts';

const MAX_PREVIEWS_CHARS = 2_000_000;

export async function planBlock({ session }: MoveContext, agent: Agent, address: StepAddress): Promise<void> {
  await session.append((state) =>
    !mayGoOn(agent.execution, address)
      ? []
      : [{ type: 'plan_started', ...address, agent: agent.id, call: nextCallId(state) }],
  );
}

/** Puts each known call of the block through the rules, afresh at each vote, and says what follows. */
export async function gatePlan(context: MoveContext, agent: Agent, call: PlanCall): Promise<Draft[]> {
  const { session } = context;
  const {
    calls: known,
    waits,
    unknownUndos,
  } = await withResults(session, agent.execution, (read) =>
    knownCalls(agent, call.address, readingStored(read), Object.values(context.config.extensions)),
  );
  for (const wait of waits)
    if ('window' in wait && !wait.isOptional) refuseIfPast(wait.window, wait.label, context.clock.now());
  const resolve = resolverFor(context, agent, known);
  const plan: Listed[] = [];
  const verdicts: Verdict[] = [];
  for (const one of known) {
    await yieldIfBusy();
    const name = `${one.undo ? 'the undo of ' : ''}${one.label}`;
    const resolved = await resolve(one);
    // While a server is away its calls stand as they are on the card, and each is decided again at its turn.
    if ('error' in resolved.found && call.approval) {
      const { plan: listed, waits, unlistedUndos } = call.approval;
      const demands = await planDemands(context, session, call, call.approval);
      return reviewed(
        context,
        agent,
        call,
        listed.map((entry) => ({ entry })),
        demands,
        { waits, unlistedUndos },
      );
    }
    const examined = await examineKnown(context, agent, call, one, resolved);
    if ('problem' in examined) {
      if (one.isOptional) continue;
      return [notRun(call.id, 'plan', `It could not call ${one.tool} for ${name}: ${examined.problem}`)];
    }
    const { tool, args, shown, verdict } = examined;
    if (verdict.kind === 'deny') {
      const { why: rule, name: ruleName, frozen } = verdict;
      const isLater = frozen && one.earliest && one.earliest > context.clock.now();
      const when = isLater ? `, as judged for ${formatTime(one.earliest ?? 0)}` : '';
      const refused = notRun(call.id, tool.name, `None of it ran, because of ${name}${when}. ${verdict.reason}`);
      return [{ ...refused, outcome: 'denied', rule, ruleName, frozen, args: shown }];
    }
    const hash = callHash(tool.name, args);
    const isCovered = plansAround(session.state, call).some(({ calls }) => {
      const entry = calls[planKey(one, one.undo)];
      return entry && isCallOn(entry, tool.name, args) && entry.at === one.at;
    });
    if (verdict.kind === 'allow' || isCovered) continue;
    verdicts.push(verdict);
    const { extension, schemaHash, destination, where } = tool;
    const about = {
      ...addressIn(one),
      undo: one.undo,
      label: one.label,
      inLoop: one.inLoop,
      traits: traitsOf(tool),
      tries: one.tries,
      at: one.at,
    };
    const entry = { ...about, tool: tool.name, extension, where, args: shown, hash, schemaHash, destination };
    plan.push({ entry, called: one.called });
  }
  return reviewed(context, agent, call, plan, mergeDemands(verdicts), {
    waits: waits.length > 0 ? waits.map(({ isOptional: _isOptional, ...wait }) => wait) : undefined,
    unlistedUndos: unknownUndos,
  });
}

/** A call for the card, and the called recipes that it is in. */
interface Listed {
  entry: PlannedCall;
  called?: ResolvedRecipe[];
}

/** Connects once for each set of extensions that the calls' recipes have. */
function resolverFor(context: MoveContext, agent: Agent, known: KnownCall[]) {
  const keys = new Map<ResolvedRecipe[], string>();
  function keyOf({ called }: KnownCall): string {
    const key = keys.get(called) ?? JSON.stringify(called.map((one) => [one.name, one.extensions]));
    keys.set(called, key);
    return key;
  }
  const resolvers = new Map<string, ReturnType<typeof resolveTools>>();
  return async (one: KnownCall) => {
    const tools = () => [...new Set(known.filter((other) => keyOf(other) === keyOf(one)).map(({ tool }) => tool))];
    const resolver = resolvers.get(keyOf(one)) ?? resolveTools(context, { ...agent, called: one.called }, tools());
    resolvers.set(keyOf(one), resolver);
    return (await resolver)(one.tool);
  };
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
      one.called.at(-1) ?? recipeIn(agent),
      { id: one.step, args: one.templates },
      { ...withSecrets(variables, one.secrets), locals: one.locals },
      found.shellArgument,
    );
  try {
    const args = one.fixed ?? (await withVariables(context, agent, one, render));
    const at: AgentAt = { ...agent, called: one.called };
    const exposed = secretInTheClear(activeExtensions(context.config, context.session.state, at), found, args);
    if (exposed) return { problem: exposed };
    return await examine(atTime(context, one.earliest), callToCome(context.session.state, plan, one, args), resolved);
  } catch (error) {
    if (error instanceof InputError) return { problem: error.message };
    throw error;
  }
}

/** Freezes are judged for the time at which a call will be sent. */
const atTime = (context: MoveContext, earliest = 0): MoveContext => ({
  ...context,
  clock: { ...context.clock, now: () => Math.max(context.clock.now(), earliest) },
});

async function reviewed(
  context: MoveContext,
  agent: Agent,
  call: PlanCall,
  listed: Listed[],
  demands: Demands,
  notes: Pick<PlanCard, 'waits' | 'unlistedUndos'>,
): Promise<Draft[]> {
  const { approval } = call;
  const plan = listed.map(({ entry }) => entry);
  const failures = approval?.isRetried ? failedPreviewsOn(approval).length : 0;
  const retaken = failures > 0 ? await withPreviews(context, agent, call, listed) : undefined;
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
    Object.assign(request, { ...notes, plan: retaken ?? (await withPreviews(context, agent, call, listed)) });
  return review.events;
}

async function withPreviews(
  context: MoveContext,
  running: Agent,
  plan: PlanCall,
  listed: Listed[],
): Promise<PlannedCall[]> {
  const previewed: PlannedCall[] = [];
  let room = MAX_PREVIEWS_CHARS;
  for (const { entry: one, called } of listed) {
    const agent = { ...running, called };
    const source = one.undo ? undefined : previewFor(context.config, context.session.state, agent, one.tool);
    const tooLong = {
      tool: source?.spec.tool ?? '',
      hash: FAILED_PREVIEW,
      required: source?.spec.required,
      text: `A plan's previews are over the limit of ${MAX_PREVIEWS_CHARS} characters.`,
    };
    const serves = () => callToCome(context.session.state, plan, one, one.args);
    const preview = source && (room > 0 ? await takePreview(context, agent, source, one.args, serves()) : tooLong);
    room -= preview?.text.length ?? 0;
    previewed.push({ ...one, preview });
  }
  return previewed;
}
