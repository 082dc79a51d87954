// How an execution goes on after a failure.

import type { Execution, Frame, StepState } from './agents.ts';
import type { Person, StepOutline } from './events.ts';
import {
  advanceBlock,
  distinctPeople,
  effectOf,
  holdsWrite,
  isUnknownWrite,
  positionAt,
  unknownWrite,
} from './execution.ts';
import { hasUndoneStep, isFailedIteration, keepsItsFailures, staysFailed } from './iterations.ts';
import { bodyOf, isPast, nextIn, stepAt } from './step-tree.ts';

/** Whether a Retry goes back into a called recipe, whose `finally` must then run again. */
export const isReopened = (caller: StepState): boolean => caller.status !== 'done' || hasUndoneStep(caller);

/**
 * A failed execution, ready to go on: from the first step that was undone, or else from where it stopped. No write is
 * made again that took effect, or may have, unless it was undone. A plan's votes hold only `inSameRun`.
 */
export function resumed(failed: Execution, requesters: Person[], inSameRun = false): Execution {
  const everyone = distinctPeople([...failed.requesters, ...requesters]);
  const cleared = {
    predatesStop: undefined,
    closing: undefined,
    finally: undefined,
    queues: undefined,
    failedUndo: undefined,
  };
  const execution = structuredClone({ ...failed, ...cleared, requesters: everyone });
  const dropPlan = (frame: Frame) => {
    if (!inSameRun || !isPast(frame.wholePlan)) frame.wholePlan = undefined;
  };
  dropPlan(execution);
  const undone = execution.changes
    .filter((address) => !staysFailed(execution, address))
    .flatMap((address) => stepAt(execution, address) ?? [])
    .filter(({ undo }) => undo === 'ok');
  const from = undone.reduce((first, { seq = 0 }) => Math.min(first, seq), Infinity);

  function reopen(step: StepState, outline: StepOutline | undefined) {
    const wrote = effectOf(step) === 'ok' && step.call && !step.call.readOnly && step.inner?.holdsWrite !== false;
    if (step.block && (step.seq ?? 0) > from && !holdsWrite(step)) {
      // Its items may have come from what was undone.
      Object.assign(step, { status: 'pending', problem: undefined, polling: undefined });
      Object.assign(step, { block: undefined, plan: undefined, finally: undefined, wholePlan: undefined });
    } else if (step.block && outline) {
      const { block } = step;
      if (!keepsItsFailures(step)) block.failed = undefined;
      if (isReopened(step)) step.finally = undefined;
      dropPlan(step);
      for (const [index, states] of block.iterations.entries())
        for (const [place, inner] of isFailedIteration(block, index) ? [] : states.entries())
          reopen(inner, bodyOf(outline)[place]);
      Object.assign(block, { open: [], next: 0 });
      if (!advanceBlock(outline, step))
        Object.assign(step, { status: 'running', problem: undefined, plan: inSameRun ? step.plan : undefined });
    } else if (step.undo === 'ok') {
      Object.assign(step, {
        status: 'pending',
        problem: undefined,
        result: undefined,
        resolved: undefined,
        isChange: undefined,
        fixedUndo: undefined,
        repeated: undefined,
        subagent: undefined,
      });
    } else if (!isPast(step) || ((step.seq ?? 0) > from && !wrote)) {
      // What its subagent read may have come from what was undone.
      if ((step.seq ?? 0) > from && !holdsWrite(step)) step.subagent = undefined;
      const isUnsure = isUnknownWrite(step) || (step.subagent && unknownWrite(step.subagent.execution));
      Object.assign(step, {
        status: wrote || isUnsure ? 'returned' : 'pending',
        polling: undefined,
        problem: undefined,
      });
    }
    // What it did may have been taken back, so a script must not take its next call for a repeat.
    if ((step.seq ?? 0) >= from) step.firstSent = undefined;
    Object.assign(step, { undo: undefined, tried: undefined, triesPlan: undefined });
  }

  const { recipe, steps, changes } = execution;
  for (const [index, step] of steps.entries()) reopen(step, recipe?.steps[index]);
  execution.changes = changes.filter((address) => stepAt(execution, address)?.isChange);
  if (
    execution.changes.every((address) => staysFailed(execution, address) && stepAt(execution, address)?.undo === 'ok')
  )
    execution.firstWriteAt = undefined;
  if (recipe && undone.length > 0) execution.position = positionAt(nextIn(recipe.steps, steps));
  return execution;
}
