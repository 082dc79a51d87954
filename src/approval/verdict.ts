// What the rules say of a call in a session, for everyone who asked for it.

import { decide, isHarmless, isTrustedReadOnly, relevantGroups, type Verdict } from '../policy/decide.ts';
import type { Call, ToolCall, UndoCall } from '../session/calls.ts';
import type { Args, Destination, Requirement, ToolTraits } from '../session/events.ts';
import { isSameCall } from '../session/fold-calls.ts';
import { channelOf } from '../session/session.ts';
import { type Agent, mainAgent, type State } from '../session/state.ts';
import { stepAt } from '../session/step-tree.ts';
import { changedDestination } from './binding.ts';
import type { ApprovalContext, SessionView } from './context.ts';
import { freezesOn } from './freezes.ts';
import { editorsOf, requestersOf } from './requesters.ts';

export type Demands = Pick<Extract<Verdict, { kind: 'ask' }>, 'needs' | 'freezes'>;

type JudgedTool = ToolTraits & { name: string; extension: string; destination?: Destination };

/** A call must pass for each of its requesters, and the strictest verdict stands. */
export async function judgeCall(
  context: ApprovalContext,
  session: SessionView,
  call: ToolCall,
  tool: JudgedTool,
  args: Args,
): Promise<Verdict> {
  // "Allow for this thread" on a card with a preview is a vote for that preview like any other.
  const state = call.approval?.preview ? { ...session.state, grants: [] } : session.state;
  const verdict = await judgeUse(context, { ...session, state }, state.agents[call.agent] as Agent, tool, args, call);
  const reasons = verdict.kind === 'deny' ? [] : reasonsToConfirm(context, state, call, tool, args, verdict);
  if (reasons.length === 0) return verdict;
  const by = state.run?.unattended ? mainAgent(state).execution.approvers : undefined;
  if (state.run?.unattended && !by) {
    const reason = `A person must confirm it, because ${reasons[0]}, and this unattended run has no "by" group to ask.`;
    return { kind: 'deny', why: 'confirmation', reason };
  }
  const needs = reasons.map((source) => ({ source, words: `${source}.`, by, count: 1, requester: true }));
  return strictest([verdict, { kind: 'ask', needs, byMode: false }]);
}

/** The same, for a use of an extension that has no call of its own, or that only serves `call`. */
export async function judgeUse(
  context: ApprovalContext,
  session: SessionView,
  agent: Agent,
  tool: JudgedTool,
  args: Args,
  call?: Call,
): Promise<Verdict> {
  const { run } = session.state;
  const { current, all } = requestersOf(session.state);
  const editors = call ? editorsOf(session.state, call).map(({ id }) => id) : [];
  // A trigger acts with the operator's rights, also when a person has set it off by hand.
  const users = new Set([...(current === run?.trigger?.id ? [current] : all), ...editors]);
  const fresh = isWrite(context, tool, args);
  return strictest(
    await Promise.all([...users].map((user) => judgeFor(user, context, session, agent, tool, args, { fresh, call }))),
  );
}

/** What the rules say to one person, at this moment. Whoever sorts many tools hands in the `freezes`, read once. */
export async function judgeFor(
  user: string,
  context: ApprovalContext,
  { state, thread }: SessionView,
  agent: Agent,
  tool: JudgedTool,
  args: Args,
  { fresh = false, call, freezes }: { fresh?: boolean; call?: Call; freezes?: string[] } = {},
): Promise<Verdict> {
  const { config, directory } = context;
  const { run } = state;
  const agents = [agent, mainAgent(state)];
  const approvers = run && mainAgent(state).execution.approvers;
  const { name, extension, harmless, harmlessWhen, alwaysAsks, threadOnly } = tool;
  const about = { tool: name, extension, recipes: agents.flatMap(({ recipe }) => recipe?.name ?? []) };
  const facts = {
    ...{ ...about, args, harmless, harmlessWhen, alwaysAsks, threadOnly },
    running: run ? agents.flatMap(({ execution }) => execution.recipe?.name ?? []) : [],
    unattended: run?.unattended || approvers ? { by: approvers, byOperator: user === run?.trigger?.id } : undefined,
    groups: await directory.groupsOf(user, thread, relevantGroups(config, about), { fresh }),
    granted: isGranted(state, run?.requester.id ?? user, tool),
    freezes: freezes ?? (await freezesOn(context, state, call)),
    sources: state.sources,
  };
  const channels = [channelOf(thread), (run && mainAgent(state).execution.trialFor) ?? []].flat();
  return strictest(channels.map((channel) => decide(config, { ...facts, channel })));
}

/** "Allow for this thread" was a vote, and binds to the tool's destination as any vote does. */
const isGranted = ({ grants }: State, user: string, { name, destination }: JudgedTool) =>
  grants.some(
    (grant) => grant.user === user && grant.tool === name && !changedDestination(grant.destination, destination),
  );

function strictest(verdicts: Verdict[]): Verdict {
  const denial = verdicts.find(({ kind }) => kind === 'deny');
  const asks = verdicts.filter((verdict) => verdict.kind === 'ask');
  if (denial || asks.length === 0) return denial ?? (verdicts[0] as Verdict);
  return { kind: 'ask', ...mergeDemands(asks), byMode: asks.every(({ byMode }) => byMode) };
}

/** Every requirement that any of the verdicts has. Two are one only if they come from one rule and ask the same. */
export function mergeDemands(verdicts: Verdict[]): Demands {
  const asks = verdicts.filter((verdict) => verdict.kind === 'ask');
  const keyOf = ({ source, by, count, requester, expiresMs, breakGlass, reason }: Requirement) =>
    JSON.stringify([source, by, count, requester, expiresMs, breakGlass, reason]);
  const needs = new Map(asks.flatMap((ask) => ask.needs).map((need) => [keyOf(need), need]));
  return { needs: [...needs.values()], freezes: [...new Set(asks.flatMap((ask) => ask.freezes ?? []))] };
}

/** Why the run's requester must agree to a call themselves, whatever the rules say. */
function reasonsToConfirm(
  context: ApprovalContext,
  state: State,
  call: ToolCall,
  tool: JudgedTool,
  args: Args,
  verdict: Verdict,
): string[] {
  const { execution } = mainAgent(state);
  const owner = tool.actsAsRequester ? state.run?.requester.id : tool.destination?.account?.owner;
  const editor = editorsOf(state, call).at(-1);
  const sent = call.kind !== 'model' && tool.shellArgument ? JSON.parse(call.input) : args;
  const runsUnasked = verdict.kind === 'allow' && isWrite(context, tool, args);
  // Whoever asked after hearing of the unknown outcome has given their word already.
  const isRepeat = state.unknownWrites.some((write) => write.seq > execution.seq && isSameCall(write, tool.name, sent));
  const reasons = [
    owner && editor && editor.id !== owner && 'someone else edited a call on their account',
    runsUnasked && execution.predatesStop && 'it was asked for before a stop',
    call.kind === 'undo' && editOfUndoneStep(state, call),
    isRepeat && 'the same call was sent before, and may have taken effect',
  ];
  return reasons.filter((reason): reason is string => Boolean(reason));
}

/** An undo is written for its step as the recipe has it, and may aim at what the edited call never touched. */
function editOfUndoneStep({ agents }: State, { agent, address }: UndoCall): string | undefined {
  const { edits = [], input = '' } = stepAt((agents[agent] as Agent).execution, address)?.call ?? {};
  return edits.length > 0
    ? `its step was edited, and this undo was not. Check it against what ran: ${input}`
    : undefined;
}

/** Whether a call may change something outside its thread and its sandbox. */
export const isWrite = ({ config }: ApprovalContext, tool: JudgedTool, args: Args): boolean =>
  !tool.threadOnly && !isTrustedReadOnly(config, tool.extension, isHarmless(tool, args));
