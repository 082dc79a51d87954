import { InputError } from '../../../config/errors.ts';
import type { BlockStep, CallLoopStep } from '../../../recipes/index.ts';
import { itemsOf } from '../../../recipes/index.ts';
import { blocksAround, stepAt } from '../../../session/step-tree.ts';
import { MAX_TURNS } from '../variables.ts';
import type { Beginning, StepEvents } from './beginning.ts';

export async function startBlockStep(
  step: BlockStep | CallLoopStep,
  { agent, recipe, render, about }: Beginning,
): Promise<StepEvents> {
  const items = await render((variables) => itemsOf(recipe, step, variables));
  const sizes = blocksAround(about).map((block) => stepAt(agent.execution, block)?.block?.items.length ?? 1);
  if (sizes.reduce((product, size) => product * size, items.length) > MAX_TURNS)
    throw new InputError(
      `Step "${step.id}" and the loops around it are over the limit of ${MAX_TURNS} turns together.`,
    );
  return () => [{ type: 'block_started', ...about, items }];
}
