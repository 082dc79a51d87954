// A step of a called recipe has that recipe's values, extensions and previews, and runs in its caller's execution.

import { InputError } from '../../config/errors.ts';
import type { ResolvedRecipe, Step } from '../../recipes/index.ts';
import { resolveCalled } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import { addressOf } from '../../session/calls.ts';
import type { StepAddress } from '../../session/events.ts';
import { mainAgent, type State } from '../../session/state.ts';
import { callersAround, outlineAt, stepAt } from '../../session/step-tree.ts';

/** An agent at one of its steps. `called` has the recipes that the step is in, besides the agent's own, outermost first. */
export type AgentAt = Agent & { called?: ResolvedRecipe[] };

export const recipeIn = ({ execution }: Agent) => execution.recipe as ResolvedRecipe;

export function definitionAt(agent: Agent, address: StepAddress): Step {
  const step = outlineAt(recipeIn(agent), address);
  if (!step) throw new InputError('This run is at a step that its recipe does not have. Run the recipe anew.');
  return step;
}

export const calledAround = (agent: Agent, address: StepAddress): ResolvedRecipe[] =>
  callersAround(agent.execution, address).map((caller) =>
    resolveCalled(definitionAt(agent, caller), stepAt(agent.execution, caller)?.values ?? {}),
  );

/** The recipe that a step is written in. */
export const recipeAt = (agent: Agent, address: StepAddress): ResolvedRecipe =>
  calledAround(agent, address).at(-1) ?? recipeIn(agent);

export const agentAt = (agent: Agent, address: StepAddress | undefined): AgentAt => ({
  ...agent,
  called: address && calledAround(agent, address),
});

/** The recipes that an agent is under, innermost first. A subagent is also under those of the step that started it. */
export function recipesOver(state: State, agent: AgentAt): ResolvedRecipe[] {
  const main = mainAgent(state);
  const own = [...(agent.called ?? []).toReversed(), (agent.recipe as ResolvedRecipe | undefined) ?? []].flat();
  return agent.id === main.id ? own : [...own, ...recipesOver(state, agentAt(main, addressOf(state.calls[agent.id])))];
}
