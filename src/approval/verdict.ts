// What the rules say of a call in a session, for everyone who asked for it.

import { decide, isHarmless, isTrustedReadOnly, relevantGroups, type Verdict } from '../policy/decide.ts';
import type { Agent } from '../session/agents.ts';
import type { Call, ToolCall } from '../session/calls.ts';
import { addressOf } from '../session/calls.ts';
import { cleanUpOf } from '../session/clean-up.ts';
import { type Args, type FreezePeriod, MAIN, type RecipeOutline, type Requirement } from '../session/events.ts';
import { channelOf } from '../session/session.ts';
import { mainAgent, type State } from '../session/state.ts';
import { callersAround, outlineAt } from '../session/step-tree.ts';
import type { JudgedTool } from './binding.ts';
import { changedDestination } from './binding.ts';
import { forCleanUp, groupsAtFirstWrite } from './clean-up.ts';
import type { ApprovalContext, SessionView } from './context.ts';
import { doubtsAbout } from './doubts.ts';
import { periodsOn } from './freezes.ts';
import { editorsOf, requestersOf } from './requesters.ts';
import { tokenProblem } from './tokens.ts';

export type Demands = Pick<Extract<Verdict, { kind: 'ask' }>, 'needs' | 'freezes' | 'noEdit'>;

/** A call must pass for each of its requesters, and the strictest verdict stands. */
export async function judgeCall(
  context: ApprovalContext,
  session: SessionView,
  call: ToolCall,
  tool: JudgedTool,
  args: Args,
  preview = call.approval?.preview,
): Promise<Verdict> {
  // "Allow for this thread" on a card with a preview is a vote for that preview like any other.
  const state = call.approval?.preview ? { ...session.state, grants: [] } : session.state;
  const verdict = await judgeUse(context, { ...session, state }, state.agents[call.agent] as Agent, tool, args, call);
  if (verdict.kind === 'deny') return verdict;
  const { via, recipe } = mainAgent(state).execution;
  // Clean-up belongs to the run, and goes on without its token.
  if (via && !cleanUpOf(state, call)) {
    const use = { tool: tool.name, recipe: recipe?.name ?? '', isWrite: isWrite(context, tool, args) };
    const reason = await tokenProblem(context, session, via, use);
    if (reason) return { kind: 'deny', why: 'token', reason };
  }
  const facts = {
    call,
    tool,
    args,
    preview,
    isWrite: isWrite(context, tool, args),
    isAllowed: verdict.kind === 'allow',
  };
  const confirmed = withConfirmations(state, verdict, doubtsAbout(state, facts));
  return cleanUpOf(state, call) ? forCleanUp(context, session, confirmed) : confirmed;
}

/** The run's requester settles a doubt, or else its trigger's group and whoever has its clean-up tried again. */
function withConfirmations(state: State, verdict: Verdict, reasons: string[]): Verdict {
  if (reasons.length === 0) return verdict;
  const asked = [mainAgent(state).execution.approvers ?? [], state.run?.cleansUp?.by.id ?? []].flat();
  const by = state.run?.unattended && asked.length > 0 ? asked : undefined;
  if (state.run?.unattended && !by) {
    const reason = `A person must confirm it, because ${reasons[0]}, and this unattended run has no "by" group to ask.`;
    return { kind: 'deny', why: 'confirmation', reason };
  }
  const needs = reasons.map((source) => ({
    source,
    words: `${source}.`,
    by,
    count: 1,
    requester: true,
    confirms: true,
  }));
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
  const called = calledRecipesOf(state, agent, call);
  const recipes = [...called, ...agents.flatMap(({ recipe }) => recipe ?? [])];
  const running = run ? [...called, ...agents.flatMap(({ execution }) => execution.recipe ?? [])] : [];
  const restricted = namesOf([...recipes, ...running].filter(({ isRestricted }) => isRestricted));
  if (tool.givesSecret && restricted[0]) {
    const reason = `It gives a secret value, and the recipe ${restricted[0]} may not use one.`;
    return { kind: 'deny', why: 'define_tools: false', reason };
  }
  const about = { tool: name, extension, recipes: namesOf(recipes), restricted };
  const groups = relevantGroups(config, about);
  const lookUp = (some: string[]) => directory.groupsOf(user, thread, some, { fresh });
  const facts = {
    ...{ ...about, args, harmless, harmlessWhen, alwaysAsks, threadOnly },
    running: namesOf(running),
    stepOf: authorOf(state, call),
    unattended: run?.unattended || approvers ? { by: approvers, byOperator: user === run?.trigger?.id } : undefined,
    groups: await (cleanUpOf(state, call)
      ? groupsAtFirstWrite(mainAgent(state).execution, user, groups, lookUp)
      : lookUp(groups)),
    granted: isGranted(state, run?.requester.id ?? user, tool),
    ...(freezes ? { freezes } : freezeFacts(await periodsOn(context, state, call))),
    sources: state.sources,
  };
  const channels = [channelOf(thread), (run && mainAgent(state).execution.trialFor) ?? []].flat();
  return strictest(channels.map((channel) => decide(config, { ...facts, channel })));
}

const namesOf = (recipes: RecipeOutline[]) => recipes.map(({ name }) => name);

const freezeFacts = (periods: FreezePeriod[]) => ({ periods, freezes: periods.map(({ name }) => name) });

/** The recipes that steps have called on the way to a call, or to the subagent that makes it. Their rules and access hold too. */
const calledRecipesOf = ({ agents, calls }: State, agent: Agent, call: Call | undefined): RecipeOutline[] =>
  [call, calls[agent.id]].flatMap((one) => {
    const [address, execution] = [addressOf(one), one && agents[one.agent]?.execution];
    const callers = address && execution ? callersAround(execution, address) : [];
    return callers.flatMap((caller) => outlineAt(execution?.recipe, caller)?.called ?? []);
  });

/** The recipe on offer in which a call is written. A model may have chosen what a subagent sends, and a person what is edited. */
function authorOf(state: State, call: Call | undefined): string | undefined {
  if ((call?.kind !== 'step' && call?.kind !== 'undo') || call.agent !== MAIN || call.edits.length > 0)
    return undefined;
  const { execution } = mainAgent(state);
  const caller = callersAround(execution, call.address).at(-1);
  const recipe = caller ? outlineAt(execution.recipe, caller)?.called : execution.recipe;
  return recipe?.isOffered ? recipe.name : undefined;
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
  const noEdit = asks.some((ask) => ask.noEdit) || undefined;
  return { kind: 'ask', ...mergeDemands(asks), byMode: asks.every(({ byMode }) => byMode), noEdit };
}

/** Every requirement that any of the verdicts has. Two are one only if they come from one rule and ask the same. */
export function mergeDemands(verdicts: Verdict[]): Demands {
  const asks = verdicts.filter((verdict) => verdict.kind === 'ask');
  const keyOf = ({ source, by, count, requester, expiresMs, breakGlass, reason }: Requirement) =>
    JSON.stringify([source, by, count, requester, expiresMs, breakGlass, reason]);
  const needs = new Map(asks.flatMap((ask) => ask.needs).map((need) => [keyOf(need), need]));
  return { needs: [...needs.values()], freezes: [...new Set(asks.flatMap((ask) => ask.freezes ?? []))] };
}

/** Whether a call may change something outside its thread and its sandbox. */
export const isWrite = ({ config }: ApprovalContext, tool: JudgedTool, args: Args): boolean =>
  !tool.threadOnly && !isTrustedReadOnly(config, tool.extension, isHarmless(tool, args));
