import type { Tool } from '../extensions/index.ts';
import { decide, groupsThatMatter, type Verdict } from '../policy/decide.ts';
import type { Args } from '../session/events.ts';
import { channelOf, type Session } from '../session/session.ts';
import { type Agent, type Call, mainAgent } from '../session/state.ts';
import { OWN_EXTENSIONS } from './active-extensions.ts';
import { runningRecipe, type Services } from './context.ts';

type Judged = Pick<Tool, 'name' | 'extension' | 'harmless' | 'frontend'>;

/** An editor counts as a requester, so a call must pass for each of them too, and the strictest verdict stands. */
export async function judgeCall(
  services: Services,
  session: Pick<Session, 'state' | 'thread'>,
  call: Call,
  tool: Judged,
  args: Args,
): Promise<Verdict> {
  const agent = session.state.agents[call.agent] as Agent;
  const askers = [undefined, ...new Set(call.edits.map(({ by }) => by.id))];
  const verdicts = await Promise.all(askers.map((asker) => judge(services, session, agent, tool, args, asker)));
  const asks = verdicts.filter((verdict) => verdict.kind === 'ask');
  const needs = [...new Map(asks.flatMap((ask) => ask.needs).map((need) => [need.source, need])).values()];
  const strictest = verdicts.find(({ kind }) => kind === 'deny');
  return (
    strictest ??
    (asks.length > 0 ? { kind: 'ask', needs, byMode: asks.every(({ byMode }) => byMode) } : (verdicts[0] as Verdict))
  );
}

/** What policy says of one person's call in this session, at this moment. */
export async function judge(
  { settings: { current: config }, groupsOf }: Services,
  { state, thread }: Pick<Session, 'state' | 'thread'>,
  agent: Agent,
  { name: tool, extension, harmless, frontend }: Judged,
  args: Args,
  requester = state.run?.requester.id ?? '',
): Promise<Verdict> {
  const { run } = state;
  const agents = [agent, mainAgent(state)];
  const about = { tool, extension, recipes: agents.flatMap(({ recipe }) => recipe?.name ?? []) };
  return decide(config, {
    ...about,
    args,
    harmless,
    inert: frontend || OWN_EXTENSIONS.includes(extension),
    channel: channelOf(thread),
    running: agents.flatMap((one) => runningRecipe(state, one)?.name ?? []),
    unattended:
      run?.unattended || run?.approvers ? { by: run.approvers, byOperator: requester === run.trigger?.id } : undefined,
    groups: await groupsOf(requester, thread, groupsThatMatter(config, about)),
    granted: state.grants.some((grant) => grant.user === requester && grant.tool === tool),
  });
}
