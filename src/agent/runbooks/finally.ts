// When a `finally` begins, and which of its steps are left out.

import type { Agent, Execution } from '../../session/agents.ts';
import { changedSteps } from '../../session/changes.ts';
import type { Draft, Ending, StepAddress } from '../../session/events.ts';
import { isSuccess } from '../../session/events.ts';
import { endedOnCheck, holdsWrite } from '../../session/execution.ts';
import { failedIteration } from '../../session/iterations.ts';
import {
  addressIn,
  begunSteps,
  blocksAround,
  callersAround,
  FINALLY,
  idsOf,
  isInFinally,
  isPast,
  isWithin,
  outlineAt,
  stepAt,
} from '../../session/step-tree.ts';
import type { MoveContext } from '../context.ts';
import type { AgentAt } from './scope.ts';
import { definitionAt } from './scope.ts';
import { onlyReads } from './tools.ts';

export function startFinally({ id: agent, execution }: Agent, address: StepAddress): Draft {
  const caller = blocksAround(address).at(-1);
  return { type: 'block_started', ...addressIn(address), agent, items: [caller ? endingOf(execution, caller) : null] };
}

function endingOf(execution: Execution, caller: StepAddress): Ending {
  const { open = [], iterations = [] } = stepAt(execution, caller)?.block ?? {};
  if (open.length === 0) return endedOnCheck({ steps: iterations[0] ?? [] }) ? 'passed' : 'finished';
  return failedIteration(execution, caller) ? 'failed' : (execution.closing?.ending ?? 'failed');
}

export async function isLeftOutOfFinally(context: MoveContext, agent: AgentAt, address: StepAddress): Promise<boolean> {
  if (!isInFinally(address)) return false;
  if (followsFailure(agent.execution, address)) return true;
  const step = definitionAt(agent, address);
  return step.kind === 'call' && wasNeverApproved(agent.execution, address) && !(await onlyReads(context, agent, step));
}

/** `finally` goes on after a step that fails. A recipe that it calls does not, since its later steps rest on its earlier ones. */
function followsFailure(execution: Execution, address: StepAddress): boolean {
  const depth = idsOf(address).lastIndexOf(FINALLY);
  const caller = callersAround(execution, address).find(({ within = [] }) => within.length > depth);
  const step = caller && stepAt(execution, caller);
  return [...begunSteps(step ? [step] : [], caller?.within)].some(
    (one) => one.step.problem !== undefined && !outlineAt(execution.recipe, one.address)?.continue_on_error,
  );
}

/** Whether a recipe around a step of `finally` has ended early with its one card not approved, and so with nothing to clean up. */
function wasNeverApproved(execution: Execution, address: StepAddress): boolean {
  const last = blocksAround(address)[idsOf(address).indexOf(FINALLY)] as StepAddress;
  const ending = last.within?.length ? (stepAt(execution, last)?.block?.items[0] as Ending) : execution.closing?.ending;
  if (!ending || isSuccess(ending)) return false;
  return [undefined, ...callersAround(execution, last)].some((caller) => {
    const recipe = caller ? outlineAt(execution.recipe, caller)?.called : execution.recipe;
    const { wholePlan } = (caller && stepAt(execution, caller)) || execution;
    const hasWritten = changedSteps(execution).some(
      (one) => !isInFinally(one.address) && (!caller || isWithin(one.address, caller)) && holdsWrite(one.step),
    );
    return recipe?.approve && !isPast(wholePlan) && !hasWritten;
  });
}
