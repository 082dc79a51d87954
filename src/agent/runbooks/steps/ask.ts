import { CLEAN_UP_WAIT_MS, standIns } from '../../../approval/clean-up.ts';
import { responsibleFor } from '../../../approval/requesters.ts';
import { parseDuration } from '../../../config/duration.ts';
import { type AskStep, askedParameters, isSecretParameter, stepText, toolTemplates } from '../../../recipes/index.ts';
import { servesCleanUp } from '../../../session/clean-up.ts';
import { nextCallId } from '../../../session/state.ts';
import { isInFinally } from '../../../session/step-tree.ts';
import { ifLookUpFailed, patientDirectory } from '../../calls/look-ups.ts';
import { notRun } from '../../endings.ts';
import { withMaskedVariables } from '../variables.ts';
import type { Beginning, StepEvents } from './beginning.ts';

export async function startAsk(step: AskStep, { context, agent, recipe, about }: Beginning): Promise<StepEvents> {
  const text = await withMaskedVariables(context, agent, about, (variables) =>
    stepText(recipe, step, 'ask', variables),
  );
  const parameters = await withMaskedVariables(context, agent, about, (variables) =>
    askedParameters(recipe, step, variables),
  );
  const schema = parameters?.length ? toolTemplates.schemaOf(parameters) : undefined;
  const secretKeys = step.parameters?.filter(isSecretParameter).map(({ key }) => key);
  const isCleanUp = isInFinally(about) || servesCleanUp(context.session.state, agent);
  const waitMs = Math.min(parseDuration(step.expires ?? '') ?? Infinity, isCleanUp ? CLEAN_UP_WAIT_MS : Infinity);
  const expiresAt = waitMs === Infinity ? undefined : context.clock.now() + waitMs;
  const patient = { ...context, directory: patientDirectory(context) };
  const others = isCleanUp && !step.by ? await standIns(patient, context.session).catch(ifLookUpFailed) : undefined;
  return (state) => {
    const call = nextCallId(state);
    const askedOf = step.by ?? others ?? responsibleFor(state);
    const nobody = {
      ...notRun(call, 'ask', others ? 'There is nobody left to ask.' : 'This unattended run has no "by" group to ask.'),
      outcome: 'denied',
    } as const;
    return [
      { type: 'step_asked', ...about, call },
      askedOf.length > 0
        ? { type: 'question_asked', call, question: { text, schema, secretKeys, askedOf, expiresAt } }
        : nobody,
    ];
  };
}
