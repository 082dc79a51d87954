import type { CallStep } from '../../../recipes/index.ts';
import { stepArguments } from '../../../recipes/index.ts';
import type { Draft } from '../../../session/events.ts';
import { fixedArguments } from '../../../session/execution.ts';
import { nextCallId } from '../../../session/state.ts';
import { notRun } from '../../endings.ts';
import { resolveTools } from '../tools.ts';
import type { Beginning, StepEvents } from './beginning.ts';

export async function startCall(
  step: CallStep,
  { context, agent, recipe, begun, render, about }: Beginning,
): Promise<StepEvents> {
  const { found: tool } = (await resolveTools(context, agent, [step.tool]))(step.tool);
  const shellArgument = 'error' in tool ? undefined : tool.shellArgument;
  const givesSecret = step.secret || (!('error' in tool) && tool.givesSecret) || undefined;
  const args =
    (begun && fixedArguments(begun)) ??
    step.given ??
    (await render((variables) => stepArguments(recipe, step, variables, shellArgument)));
  return (state) => {
    const call = nextCallId(state);
    const called: Draft = {
      type: 'step_called',
      ...about,
      call,
      tool: step.tool,
      args,
      polls: Boolean(step.poll),
      givesSecret,
    };
    // Arguments that were rendered without knowing their tool must not reach it, should it come back.
    return 'error' in tool ? [called, notRun(call, step.tool, tool.error)] : [called];
  };
}
