import { responsibleFor } from '../../../approval/requesters.ts';
import { parseDuration } from '../../../config/duration.ts';
import type { AskStep } from '../../../recipes/index.ts';
import { stepText, toolTemplates } from '../../../recipes/index.ts';
import { nextCallId } from '../../../session/state.ts';
import { notRun } from '../../endings.ts';
import type { Beginning, StepEvents } from './beginning.ts';

export async function startAsk(step: AskStep, { context, recipe, render, about }: Beginning): Promise<StepEvents> {
  const text = await render((variables) => stepText(recipe, step, 'ask', variables));
  const schema = step.parameters && toolTemplates.schemaOf(step.parameters);
  const expiresAt = step.expires === undefined ? undefined : context.clock.now() + (parseDuration(step.expires) ?? 0);
  return (state) => {
    const call = nextCallId(state);
    const askedOf = step.by ?? responsibleFor(state);
    const nobody = {
      ...notRun(call, 'ask', 'This unattended run has no "by" group to ask.'),
      outcome: 'denied',
    } as const;
    return [
      { type: 'step_asked', ...about, call },
      askedOf.length > 0 ? { type: 'question_asked', call, question: { text, schema, askedOf, expiresAt } } : nobody,
    ];
  };
}
