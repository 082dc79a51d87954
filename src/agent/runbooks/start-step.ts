// The move that begins a step, whatever its kind.

import { InputError } from '../../config/errors.ts';
import { filtersItems, needsSecretKey, type Step, stepRuns, stepText } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { StepAddress } from '../../session/events.ts';
import { fixedArguments } from '../../session/execution.ts';
import { mayGoOn } from '../../session/iterations.ts';
import { stepAt } from '../../session/step-tree.ts';
import type { MoveContext } from '../context.ts';
import { refuseUnlistedValues } from '../live-options.ts';
import { isLeftOutOfFinally } from './finally.ts';
import { type AgentAt, agentAt, definitionAt, recipeAt, recipeIn } from './scope.ts';
import { startAsk } from './steps/ask.ts';
import type { Beginning, StepEvents } from './steps/beginning.ts';
import { startBlockStep } from './steps/block.ts';
import { startCall } from './steps/call.ts';
import { startCheck } from './steps/check.ts';
import { startNotify } from './steps/notify.ts';
import { startRecipe } from './steps/recipe.ts';
import { startWait } from './steps/wait.ts';
import { checkLaterTools } from './tools.ts';
import { withMaskedVariables, withVariables } from './variables.ts';
import { failStep } from './verdict.ts';
import { startWholePlan } from './whole-plan.ts';
import { refusePastTimes } from './windows.ts';

const MAX_TITLE_CHARS = 200;

export async function startStep(context: MoveContext, agent: Agent, address: StepAddress): Promise<void> {
  const { execution } = agent;
  const events = await eventsOf(context, agent, address).catch((error): StepEvents => {
    // At the top, the run ends with nothing begun.
    if (!(error instanceof InputError) || !address.within?.length) throw error;
    return (state) => failStep(context, state, agent, address, { ending: 'failed', why: error.message });
  });
  // Another iteration may have failed meanwhile.
  await context.session.append((state) =>
    agent.execution === execution && mayGoOn(execution, address) ? events(state) : [],
  );
}

async function eventsOf(context: MoveContext, running: Agent, address: StepAddress): Promise<StepEvents> {
  const agent = agentAt(running, address);
  const recipe = recipeAt(agent, address);
  const step = definitionAt(agent, address);
  const begun = stepAt(agent.execution, address);
  const render: Beginning['render'] = (use) => withVariables(context, agent, address, use);
  const isUnderWay =
    begun &&
    (fixedArguments(begun) || begun.subagent || begun.tried || begun.note || (step.kind === 'wait' && begun.polling));
  const runs =
    isUnderWay ||
    (!(await isLeftOutOfFinally(context, agent, address)) &&
      (step.if === undefined ||
        filtersItems(step) ||
        (await render((variables) => stepRuns(recipe, step, variables)))));
  if (step === recipe.steps[0] && !isUnderWay && !begun?.polling) await checkBeforeFirstStep(context, agent);
  if (!runs) return () => [{ type: 'step_ended', ...address, agent: agent.id, status: 'skipped' }];
  const plan = await startWholePlan(context, agent, address);
  if (plan) return plan;

  const written =
    step.title &&
    (await withMaskedVariables(context, agent, address, (variables) => stepText(recipe, step, 'title', variables)));
  const title = (written && context.secrets.mask(written).trim().slice(0, MAX_TITLE_CHARS)) || undefined;
  return start(step, { context, agent, recipe, begun, render, about: { ...address, agent: agent.id, title } });
}

async function checkBeforeFirstStep(context: MoveContext, agent: AgentAt) {
  const called = agent.called?.at(-1);
  if (!called && needsSecretKey(recipeIn(agent), Object.values(context.config.extensions)))
    context.session.vault.assertUsable();
  if (!called || called.extensions) await checkLaterTools(context, agent);
  if (!called) await refusePastTimes(context, agent);
  // An earlier attempt may have changed the list. A called recipe is checked by the step that calls it.
  if (!called && agent.execution.attempt === 1) await refuseUnlistedValues({ context, agent }, recipeIn(agent));
}

function start(step: Step, beginning: Beginning): Promise<StepEvents> {
  switch (step.kind) {
    case 'call':
      return startCall(step, beginning);
    case 'callLoop':
    case 'recipeLoop':
    case 'block':
      return startBlockStep(step, beginning);
    case 'recipe':
      return startRecipe(step, beginning);
    case 'wait':
      return startWait(step, beginning);
    case 'ask':
      return startAsk(step, beginning);
    case 'notify':
      return startNotify(step, beginning);
    case 'check':
      return startCheck(step, beginning);
  }
}
