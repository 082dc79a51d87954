import { mapWrittenNumbers } from '../../common/written-numbers.ts';
import { outputsOf, renderText } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { MoveContext } from '../context.ts';
import { refuseUnlistedValues } from '../live-options.ts';
import { recipeIn } from './scope.ts';
import { withMaskedVariables } from './variables.ts';

/** The steps are done, so the recipe's text can be rendered with their results. */
export async function prompt(context: MoveContext, agent: Agent): Promise<void> {
  if (recipeIn(agent).steps.length === 0) await refuseUnlistedValues({ context, agent }, recipeIn(agent));
  const texts = await withMaskedVariables(context, agent, undefined, (variables) =>
    renderText(recipeIn(agent), variables),
  );
  const outputs = await withMaskedVariables(context, agent, undefined, (variables) =>
    outputsOf(recipeIn(agent), variables),
  );
  const plainOutputs = mapWrittenNumbers(outputs, (number) => number.toJSON()) as typeof outputs;
  await context.session.append([{ type: 'prompted', agent: agent.id, ...texts, outputs: plainOutputs }]);
}
