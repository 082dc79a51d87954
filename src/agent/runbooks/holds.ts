// Once a step has failed, nothing new is begun beside it: not in another iteration, and not in another subagent.

import type { Agent, Execution } from '../../session/agents.ts';
import type { Call } from '../../session/calls.ts';
import { addressOf } from '../../session/calls.ts';
import { cleanUpOf, servesCleanUp } from '../../session/clean-up.ts';
import type { StepAddress } from '../../session/events.ts';
import { isSuccess, MAIN } from '../../session/events.ts';
import { currentSteps, effectOf, isUnknownWrite, stoppedSteps } from '../../session/execution.ts';
import { failedIteration, iterationToGiveUp, mayGoOn } from '../../session/iterations.ts';
import type { State } from '../../session/state.ts';
import { mainAgent } from '../../session/state.ts';
import { isInFinally, outlineAt, stepAt } from '../../session/step-tree.ts';

/** Whether the run may go on if this step fails. */
function isTolerated(execution: Execution, address: StepAddress): boolean {
  const { continue_on_error, until, tries } = outlineAt(execution.recipe, address) ?? {};
  const { tried = 0, result } = stepAt(execution, address) ?? {};
  if (continue_on_error || until || isInFinally(address) || failedIteration(execution, address)) return true;
  const isPlainError = result?.outcome !== 'denied' && result?.outcome !== 'unknown';
  return isPlainError && (tried + 1 < (tries?.count ?? 0) || Boolean(iterationToGiveUp(execution, address)));
}

function isFailing({ execution }: Agent): boolean {
  if (execution.closing) return !isSuccess(execution.closing.ending);
  return currentSteps(execution).some(
    ({ address, state }) =>
      state?.status === 'returned' && effectOf(state) !== 'ok' && !isTolerated(execution, address),
  );
}

/** Whether a subagent has met what no loop goes on after, though its step has no result until it has cleaned up. */
const hasFailedForGood = ({ execution }: Agent): boolean =>
  Boolean(execution.closing?.failedUndo) ||
  stoppedSteps(execution).some((step) => isUnknownWrite(step) || step.result?.outcome === 'denied');

/** Whether an agent may only finish what it has sent, because its run is about to fail. Clean-up is never held. */
export function isHeld(state: State, agent: Agent): boolean {
  if (agent.execution.closing || servesCleanUp(state, agent)) return false;
  const main = mainAgent(state);
  const bringsDown = (one: Agent) => {
    const call = state.calls[one.id];
    if (one === agent || one.id === MAIN) return true;
    if (call?.kind !== 'step' || isInFinally(call.address)) return false;
    return !isTolerated(main.execution, call.address) || hasFailedForGood(one);
  };
  return Object.values(state.agents).some((one) => bringsDown(one) && isFailing(one));
}

/** Whether the gate may decide about a call now. One that has been sent or answered only needs its result. */
export function mayMove(state: State, call: Call): boolean {
  const agent = state.agents[call.agent];
  if (!agent || state.run?.stoppedBy || state.restored) return false;
  if (call.startedAt !== undefined || cleanUpOf(state, call)) return true;
  const address = addressOf(call);
  return !agent.execution.closing && (!address || mayGoOn(agent.execution, address)) && !isHeld(state, agent);
}
