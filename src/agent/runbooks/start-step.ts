// The move that begins a step, whatever its kind.

import { InputError } from '../../config/errors.ts';
import type { Step } from '../../recipes/index.ts';
import { filtersItems, stepRuns, stepText } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { StepAddress } from '../../session/events.ts';
import { fixedArguments } from '../../session/execution.ts';
import { isInFinally, stepAt } from '../../session/step-tree.ts';
import type { MoveContext } from '../context.ts';
import { startAsk } from './steps/ask.ts';
import type { Beginning, StepEvents } from './steps/beginning.ts';
import { startBlockStep } from './steps/block.ts';
import { startCall } from './steps/call.ts';
import { startCheck } from './steps/check.ts';
import { startWait } from './steps/wait.ts';
import { checkLaterTools } from './tools.ts';
import { definitionAt, recipeIn, withMaskedVariables, withVariables } from './variables.ts';
import { failStep } from './verdict.ts';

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
    agent.execution === execution && (!execution.closing || isInFinally(address)) ? events(state) : [],
  );
}

async function eventsOf(context: MoveContext, agent: Agent, address: StepAddress): Promise<StepEvents> {
  const recipe = recipeIn(agent);
  const step = definitionAt(agent, address);
  const begun = stepAt(agent.execution, address);
  const render: Beginning['render'] = (use) => withVariables(context, agent, address, use);
  const isUnderWay = begun && (fixedArguments(begun) || begun.subagent || (step.kind === 'wait' && begun.polling));
  const runs =
    isUnderWay ||
    step.if === undefined ||
    filtersItems(step) ||
    (await render((variables) => stepRuns(recipe, step, variables)));
  if (step === recipe.steps[0] && !isUnderWay && !begun?.polling) await checkLaterTools(context, agent);
  if (!runs) return () => [{ type: 'step_ended', ...address, agent: agent.id, status: 'skipped' }];

  const written =
    step.title &&
    (await withMaskedVariables(context, agent, address, (variables) => stepText(recipe, step, 'title', variables)));
  const title = (written && context.secrets.mask(written).trim().slice(0, MAX_TITLE_CHARS)) || undefined;
  return start(step, { context, agent, recipe, begun, render, about: { ...address, agent: agent.id, title } });
}

function start(step: Step, beginning: Beginning): Promise<StepEvents> {
  switch (step.kind) {
    case 'call':
      return startCall(step, beginning);
    case 'callLoop':
    case 'block':
      return startBlockStep(step, beginning);
    case 'wait':
      return startWait(step, beginning);
    case 'ask':
      return startAsk(step, beginning);
    case 'check':
      return startCheck(step, beginning);
  }
}
