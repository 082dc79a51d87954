import { InputError } from '../../../config/errors.ts';
import type { BlockStep, CallLoopStep, RecipeLoopStep } from '../../../recipes/index.ts';
import { itemsOf, stepText, windowOf } from '../../../recipes/index.ts';
import { blocksAround, FINALLY, labelOf, stepAt } from '../../../session/step-tree.ts';
import { startFinally } from '../finally.ts';
import { blockLock } from '../lock.ts';
import { storedItems } from '../loop-items.ts';
import { refuseIfPast } from '../too-late.ts';
import { MAX_ITERATIONS } from '../variables.ts';
import type { Beginning, StepEvents } from './beginning.ts';

export async function startBlockStep(
  step: BlockStep | CallLoopStep | RecipeLoopStep,
  { context, agent, recipe, render, about }: Beginning,
): Promise<StepEvents> {
  if (step.id === FINALLY) return () => [startFinally(agent, about)];
  const items = await render((variables) => itemsOf(recipe, step, variables));
  const sizes = blocksAround(about).map((block) => stepAt(agent.execution, block)?.block?.items.length ?? 1);
  if (sizes.reduce((product, size) => product * size, items.length) > MAX_ITERATIONS)
    throw new InputError(
      `Step "${step.id}" and the loops around it are over the limit of ${MAX_ITERATIONS} iterations together.`,
    );
  const window = step.at ? await render((variables) => windowOf(recipe, step, variables)) : undefined;
  if (window) refuseIfPast(window, about.title ?? labelOf(agent.execution, about), context.clock.now());
  const key = step.lock && (await render((variables) => stepText(recipe, step, 'lock', variables)));
  return () => [
    { type: 'block_started', ...about, ...storedItems(items), window, lock: blockLock(key, step.lock_wait) },
  ];
}
