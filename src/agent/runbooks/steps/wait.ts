import { parseDuration } from '../../../config/duration.ts';
import { InputError } from '../../../config/errors.ts';
import type { WaitStep } from '../../../recipes/index.ts';
import { stepText } from '../../../recipes/index.ts';
import type { Beginning, StepEvents } from './beginning.ts';

export async function startWait(
  step: WaitStep,
  { context, recipe, begun, render, about }: Beginning,
): Promise<StepEvents> {
  const now = context.clock.now();
  if (begun?.polling && now >= begun.polling.until) return () => [{ type: 'step_ended', ...about, status: 'done' }];
  const written = await render((variables) => stepText(recipe, step, 'wait', variables));
  const ms = parseDuration(written);
  if (!ms) throw new InputError(`Step "${step.id}" cannot wait for "${written}". It must be a time such as 90s or 5m.`);
  return () => [{ type: 'step_waiting', ...about, until: now + ms, why: '' }];
}
