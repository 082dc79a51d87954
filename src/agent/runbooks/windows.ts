// A block with `at`: it is refused when its time is past, waits until that comes, and fails if it is missed.

import type { Agent } from '../../session/agents.ts';
import type { StepAddress } from '../../session/events.ts';
import { mayGoOn } from '../../session/iterations.ts';
import { allStepsWithCalled, labelOf, PLAN, stepAt } from '../../session/step-tree.ts';
import type { MoveContext } from '../context.ts';
import { knownCalls } from './known-calls.ts';
import { recipeIn } from './scope.ts';
import { withResults } from './step-results.ts';
import { missed, refuseIfPast } from './too-late.ts';
import { readingStored } from './variables.ts';
import { failStep } from './verdict.ts';

/** Before anyone is asked, and before any step writes, as far as the times are known by then. */
export async function refusePastTimes({ config, session, clock }: MoveContext, agent: Agent): Promise<void> {
  if (!allStepsWithCalled(recipeIn(agent)).some(({ at }) => at)) return;
  const { waits } = await withResults(session, agent.execution, (read) =>
    knownCalls(agent, { step: PLAN }, readingStored(read), Object.values(config.extensions)),
  );
  for (const wait of waits)
    if ('window' in wait && !wait.isOptional) refuseIfPast(wait.window, wait.label, clock.now());
}

export async function enterBlock(context: MoveContext, agent: Agent, address: StepAddress): Promise<void> {
  const { execution } = agent;
  const { window } = stepAt(execution, address) ?? {};
  await context.session.append((state) => {
    if (agent.execution !== execution || !mayGoOn(execution, address)) return [];
    if (!window || context.clock.now() < window.until) return [{ type: 'block_entered', ...address, agent: agent.id }];
    const why = `Step "${labelOf(execution, address)}" did not begin. ${missed(window)}`;
    return failStep(context, state, agent, address, { ending: 'failed', why, problem: missed(window), isFinal: true });
  });
}
