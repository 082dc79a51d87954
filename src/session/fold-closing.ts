// The part of the fold that follows a runbook from its ending to its end: the offer to undo, and the undos.

import type { Agent, Closing, Execution } from './agents.ts';
import { undoableSteps } from './changes.ts';
import type { EventOf } from './events.ts';
import { addCall, newCall } from './fold-calls.ts';
import { dropCall } from './fold-steps.ts';
import { leaveExpiredQueues } from './locks.ts';
import { resumed } from './retry.ts';
import type { State } from './state.ts';
import { addressIn, stepAt } from './step-tree.ts';

export function startClosing({ run }: State, { execution }: Agent, event: EventOf<'closing_started'>): void {
  const { ending, reason, filtered, asks, stopped } = event;
  if (run && stopped && !run.skipReason) Object.assign(run, { stoppedBy: undefined, signIn: undefined });
  const { closing, failedUndo, queues = [] } = execution;
  // The run gives up its places in the queues for locks. Clean-up that waits for one queues anew.
  execution.queues = closing ? queues.map((queue) => ({ ...queue, freed: true })) : [];
  if (closing) stopClosing(execution, closing);
  else execution.closing = { ending, reason, filtered, asks, stopped, phase: 'settle', undos: [], failedUndo };
  execution.failedUndo = undefined;
}

/** A Stop changes no ending, and no `finally`. It has the undos that have not been sent offered again. */
function stopClosing(execution: Execution, closing: Closing) {
  if (closing.phase === 'finally') return;
  const { failedUndo, offer } = closing;
  const wasWithdrawn = failedUndo && stepAt(execution, failedUndo.address)?.undo === 'not_run';
  execution.closing = {
    ...closing,
    ...{ phase: 'settle', asks: true, stopped: true, undos: [] },
    offer: offer === 'accepted' ? undefined : offer,
    failedUndo: wasWithdrawn ? undefined : failedUndo,
  };
}

export function cancelClosing(agent: Agent, { by }: EventOf<'closing_cancelled'>): void {
  agent.execution = resumed(agent.execution, [by], true);
}

export function offerUndo(state: State, agent: Agent, { call }: EventOf<'undo_offered'>): void {
  Object.assign(agent.execution.closing ?? {}, { offer: 'open' });
  addCall(state, { ...newCall(state, agent, call), kind: 'offer' });
}

export function startUndo({ execution }: Agent): void {
  Object.assign(execution.closing ?? {}, { phase: 'undo', undos: undoableSteps(execution) });
}

export function callUndo(state: State, agent: Agent, event: EventOf<'undo_called'>): void {
  // The undo before it has ended, and been drawn.
  for (const call of Object.values(state.calls)) if (call.kind === 'undo' && call.result) dropCall(state, call.id);
  leaveExpiredQueues(agent.execution, event.at);
  const step = stepAt(agent.execution, event);
  if (step && step.undo !== 'unknown') step.undo = 'calling';
  const inputs = { input: JSON.stringify(event.args), otherInput: event.otherArgs && JSON.stringify(event.otherArgs) };
  const made = { address: addressIn(event), tool: event.tool, ...inputs, edits: [] };
  addCall(state, { ...newCall(state, agent, event.call), kind: 'undo', ...made });
}
