import type { RecipeStep } from '../../../recipes/index.ts';
import { calledValues, freezeCalled } from '../../../recipes/index.ts';
import { blockLock } from '../lock.ts';
import type { Beginning, StepEvents } from './beginning.ts';

export async function startRecipe(step: RecipeStep, { recipe, render, about }: Beginning): Promise<StepEvents> {
  const values = await render((variables) => calledValues(recipe, step, variables));
  const { lock, lock_wait } = freezeCalled(step, values);
  return () => [{ type: 'block_started', ...about, items: [null], values, lock: blockLock(lock, lock_wait) }];
}
