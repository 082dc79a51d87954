// An iteration that has failed under `max_failures` is undone by itself, and then its loop goes on.

import type { Agent } from '../../session/agents.ts';
import { dueFinally, undosOf } from '../../session/clean-up.ts';
import type { Draft } from '../../session/events.ts';
import { currentSteps } from '../../session/execution.ts';
import type { Iteration } from '../../session/iterations.ts';
import type { State } from '../../session/state.ts';
import { isWithin, labelOf, stepAt } from '../../session/step-tree.ts';
import { patientDirectory } from '../calls/look-ups.ts';
import type { MoveContext } from '../context.ts';
import { end, isInDoubt } from '../endings.ts';
import { startFinally } from './finally.ts';
import { isUndoFrozen, previewUndo, undoStep } from './undo.ts';

/** Takes it one step further. It has no call that runs. */
export async function closeIteration(given: MoveContext, agent: Agent, iteration: Iteration): Promise<void> {
  const context = { ...given, directory: patientDirectory(given) };
  const { session } = context;
  const { execution } = agent;
  const append = (events: (state: State) => Draft[]) =>
    session.append((state) => (agent.execution === execution && !execution.closing ? events(state) : []));
  const own = currentSteps(execution).filter(({ address }) => isWithin(address, iteration, iteration.index));
  const undos = undosOf(execution, iteration);

  const obstacle = await obstacleTo(context, agent, undos, own);
  if (obstacle) {
    const { address = iteration, state: step } = own.find(({ state }) => state?.status === 'failed') ?? {};
    const why = `Step "${labelOf(execution, address)}" failed. ${step?.problem ?? ''}\nThe loop stopped, because ${obstacle}.`;
    return void (await append((state) => end(state, agent, 'failed', why)));
  }
  // These have had no verdict, which is where a step's undo is first previewed.
  for (const { address } of own) await previewUndo(context, agent, address);
  const [last, undo] = [dueFinally(execution, undos, iteration), undos.at(-1)];
  if (undo && !last) return undoStep(context, agent, undo);
  await append(() => [last ? startFinally(agent, last) : { type: 'iteration_closed', ...iteration, agent: agent.id }]);
}

async function obstacleTo(
  context: MoveContext,
  agent: Agent,
  undos: ReturnType<typeof undosOf>,
  own: ReturnType<typeof currentSteps>,
): Promise<string | undefined> {
  const { execution } = agent;
  if (execution.failedUndo) return 'an undo did not succeed';
  if (isInDoubt(context.session.state, execution)) return 'the outcome of a write is unknown, or a freeze denied one';
  if (own.some(({ state }) => state?.result?.outcome === 'denied')) return 'a call was denied';
  if (undos.some((address) => stepAt(execution, address)?.undo === 'not_run'))
    return 'an undo could not be sent unasked';
  return undos.length > 0 && (await isUndoFrozen(context, agent, undos))
    ? 'a freeze has a rule for its undo'
    : undefined;
}
