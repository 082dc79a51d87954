import type { RecipeStep } from '../../../recipes/index.ts';
import { calledValues, resolveCalled } from '../../../recipes/index.ts';
import type { StepCall } from '../../../session/calls.ts';
import { newCall } from '../../../session/fold-calls.ts';
import { inside } from '../../../session/step-tree.ts';
import { refuseUnlistedValues } from '../../live-options.ts';
import { blockLock } from '../lock.ts';
import type { Beginning, StepEvents } from './beginning.ts';

export async function startRecipe(
  step: RecipeStep,
  { context, agent, recipe, render, about }: Beginning,
): Promise<StepEvents> {
  const values = await render((variables) => calledValues(recipe, step, variables));
  const called = resolveCalled(step, values);
  // Before its block begins, so that not even its `finally` gets a wrong value. The rules are those of its first step.
  const address = inside(about, 0, called.steps[0]?.id ?? '');
  const serves: StepCall = {
    ...newCall(context.session.state, agent, ''),
    kind: 'step',
    address,
    tool: '',
    input: '{}',
    edits: [],
  };
  await refuseUnlistedValues(
    { context, agent: { ...agent, called: [...(agent.called ?? []), called] }, serves },
    called,
  );
  const { lock, lock_wait } = called;
  return () => [{ type: 'block_started', ...about, items: [null], values, lock: blockLock(lock, lock_wait) }];
}
