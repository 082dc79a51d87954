// A block with `at` must send its first write within `latest`, or none.

import type { Execution, StepState } from './agents.ts';
import type { Call } from './calls.ts';
import { addressOf, isToolCall } from './calls.ts';
import { hasUndone, innerFactsOf } from './changes.ts';
import type { StepAddress, TimeWindow } from './events.ts';
import { holdsWrite } from './execution.ts';
import type { State } from './state.ts';
import { mainAgent, openCalls } from './state.ts';
import { begunSteps, blocksAround, FINALLY, idsOf, isWithin, stepAt } from './step-tree.ts';

/** A `finally` is bound by no time of the blocks around it. */
const timedBlocksAround = (execution: Execution, address: StepAddress) =>
  blocksAround(address)
    .slice(idsOf(address).lastIndexOf(FINALLY) + 1)
    .flatMap((block) => {
      const step = stepAt(execution, block);
      return step?.window ? { block, step, window: step.window } : [];
    });

/** The time that a step's votes bind to. */
export const timeOf = (execution: Execution, address: StepAddress): number | undefined =>
  timedBlocksAround(execution, address).at(-1)?.window.from;

/** Whether this run has written in these steps, and has undone that. A loop may go on after it. */
const hasUndoneWrite = ({ run }: State, steps: StepState[]): boolean =>
  [...begunSteps(steps)].some(
    ({ step: { undo, subagent, result } }) =>
      (undo === 'ok' || (subagent && hasUndone(subagent.execution))) && (result?.seq ?? 0) > (run?.requestSeq ?? 0),
  );

/** Whether an open call is a write that has been sent, or has a subagent that has written. A step's error is no write. */
function isWriting(state: State, call: Call): boolean {
  const subagent = state.agents[call.id];
  if (!subagent) return isToolCall(call) && Boolean(call.write) && call.phase === 'started';
  return (
    innerFactsOf(state, subagent).holdsWrite ||
    hasUndoneWrite(state, subagent.execution.steps) ||
    openCalls(state).some((inner) => inner.agent === subagent.id && isWriting(state, inner))
  );
}

/** The windows around a step in which nothing has been written yet. */
export function openWindows(state: State, agent: string, address: StepAddress): TimeWindow[] {
  const { execution } = state.agents[agent] ?? mainAgent(state);
  const hasWriteUnderWay = (block: StepAddress) =>
    openCalls(state).some(
      (call) => call.agent === agent && 'address' in call && isWithin(call.address, block) && isWriting(state, call),
    );
  return timedBlocksAround(execution, address).flatMap(({ block, step, window }) =>
    holdsWrite(step) || hasUndoneWrite(state, [step]) || hasWriteUnderWay(block) ? [] : window,
  );
}

/** The window that a call must be sent in if it writes, or that a plan must be approved in: the first to close. */
export function windowFor(state: State, call: Call): TimeWindow | undefined {
  const calls = [call, state.calls[call.agent] ?? []].flat();
  if (calls.some(({ kind }) => kind === 'undo')) return undefined;
  const around = calls.flatMap((one) => {
    const address = addressOf(one);
    return address ? openWindows(state, one.agent, address) : [];
  });
  const ahead =
    call.kind === 'plan' ? (call.approval?.waits ?? []).flatMap((wait) => ('window' in wait ? wait.window : [])) : [];
  return [...around, ...ahead].sort((a, b) => a.until - b.until)[0];
}

/** The same for a call that waits on a card, if that has closed. */
export function missedOnCard(state: State, call: Call, now: number): TimeWindow | undefined {
  const { approval, startedAt } = call;
  if (!approval || startedAt !== undefined || (approval.kind === 'call' && approval.traits.readOnly)) return undefined;
  const window = windowFor(state, call);
  return window && now >= window.until ? window : undefined;
}
