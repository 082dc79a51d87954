import type { CheckStep } from '../../../recipes/index.ts';
import { checkStep } from '../../../recipes/index.ts';
import { labelOf } from '../../../session/step-tree.ts';
import { failStep } from '../verdict.ts';
import type { Beginning, StepEvents } from './beginning.ts';

export async function startCheck(
  step: CheckStep,
  { context, agent, recipe, render, about }: Beginning,
): Promise<StepEvents> {
  const verdict = await render((variables) => checkStep(recipe, step, variables));
  if (verdict.pass) return () => [{ type: 'step_ended', ...about, status: 'done', checked: true }];
  const why = `Step "${about.title ?? labelOf(agent.execution, about)}": ${verdict.message}`;
  return (state) => failStep(context, state, agent, about, { ending: 'check_failed', why, problem: verdict.message });
}
