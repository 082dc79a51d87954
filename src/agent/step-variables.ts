import { InputError } from '../config/errors.ts';
import { type FrozenRecipe, itemName, type RunVariables, type Step } from '../recipes/index.ts';
import type { StepAddress } from '../session/events.ts';
import { resultsOf } from '../session/fold-steps.ts';
import type { Agent, State } from '../session/state.ts';
import { blocksAround, isInFinally, outlineAt, stepAt } from '../session/step-tree.ts';

export const recipeIn = ({ execution }: Agent) => execution.recipe as FrozenRecipe;

export function definitionAt(agent: Agent, address: StepAddress): Step {
  const step = outlineAt(recipeIn(agent), address);
  if (!step) throw new InputError('This run is at a step that its recipe does not have. Run the recipe anew.');
  return step;
}

/** What templates see at a step, or with no `address`, after the steps. In a loop, the steps are those of its own turn. */
export function variablesAt({ run }: State, agent: Agent, address?: StepAddress): RunVariables {
  const { execution } = agent;
  const steps = resultsOf(execution.steps);
  const isLast = address && isInFinally(address) && !Object.hasOwn(recipeIn(agent).values, 'ending');
  const locals: Record<string, unknown> = isLast ? { ending: execution.closing?.ending } : {};
  for (const [depth, around] of (address ? blocksAround(address) : []).entries()) {
    const [definition, { block } = {}] = [definitionAt(agent, around), stepAt(execution, around)];
    const turn = address?.within?.[depth]?.[1] ?? 0;
    if (definition.for_each !== undefined) locals[itemName(definition)] = block?.items[turn];
    Object.assign(steps, resultsOf(block?.turns[turn] ?? []));
  }
  return { steps, locals, requester: run?.requester, now: new Date(run?.startedAt ?? 0).toISOString() };
}

/** Of a loop and the loops around it. */
export const MAX_TURNS = 10_000;
