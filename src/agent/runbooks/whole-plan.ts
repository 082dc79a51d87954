// `approve: together` at the top of a recipe: its one card comes when its opening reads have run.

import type { Agent } from '../../session/agents.ts';
import type { StepAddress } from '../../session/events.ts';
import { nextCallId } from '../../session/state.ts';
import { blocksAround, callersAround, isInFinally, outlineAt, PLAN, partOf, stepAt } from '../../session/step-tree.ts';
import type { MoveContext } from '../context.ts';
import { agentAt, definitionAt } from './scope.ts';
import type { StepEvents } from './steps/beginning.ts';
import { onlyReads } from './tools.ts';

/** The events that ask for the plan of a recipe around a step, if that step may not begin without it. */
export async function startWholePlan(
  context: MoveContext,
  agent: Agent,
  address: StepAddress,
): Promise<StepEvents | undefined> {
  const { execution } = agent;
  if (isInFinally(address)) return undefined;
  for (const caller of [undefined, ...callersAround(execution, address)]) {
    const recipe = caller ? outlineAt(execution.recipe, caller)?.called : execution.recipe;
    const plan = partOf(caller, PLAN);
    if (!recipe?.approve || stepAt(execution, plan)?.status === 'done') continue;
    for (const place of [...blocksAround(address), address].slice(plan.within?.length ?? 0)) {
      if (await isOpening(context, agent, place)) continue;
      // Several iterations that a Retry goes on with may all ask for it.
      return (state) =>
        stepAt(execution, plan) ? [] : [{ type: 'plan_started', ...plan, agent: agent.id, call: nextCallId(state) }];
    }
  }
  return undefined;
}

/** A block that only groups its steps is entered, since the reads at its start are opening reads too. */
function isOpening(context: MoveContext, agent: Agent, address: StepAddress): Promise<boolean> | boolean {
  const step = definitionAt(agent, address);
  const { kind, for_each, at, lock, approve, called } = step;
  const onlyGroups = (kind === 'block' || kind === 'recipe') && !(for_each ?? at ?? lock ?? approve ?? called?.lock);
  return onlyGroups || onlyReads(context, agentAt(agent, address), step);
}
