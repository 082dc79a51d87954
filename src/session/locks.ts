// Which locks a run holds, needs and waits for. A recipe's is held by its agent, and a block's only while that runs or is undone.

import type { Agent, Execution } from './agents.ts';
import { addressOf } from './calls.ts';
import type { EventOf, StepAddress } from './events.ts';
import { MAIN } from './events.ts';
import { callersWithFinally } from './execution.ts';
import { closingIteration, failedIteration } from './iterations.ts';
import { type HeldLock, mainAgent, openCalls, type State } from './state.ts';
import { blocksAround, everyBegunStep, FINALLY, isInFinally, isPast, isWithin, partOf, stepAt } from './step-tree.ts';

export interface WantedLock {
  key: string;
  /** How long to queue for it, unless clean-up needs it. */
  waitMs: number;
  block: StepAddress;
}

type LockEvent = EventOf<'lock_wanted' | 'lock_queued' | 'lock_freed' | 'lock_taken' | 'lock_released'>;

export function foldLock({ run, agents }: State, { id: agent, execution }: Agent, event: LockEvent): void {
  if (!run) return;
  const others = (key: string) => execution.queues?.filter((one) => one.key !== key) ?? [];
  switch (event.type) {
    case 'lock_wanted':
      run.locked = true;
      break;
    case 'lock_queued':
      execution.queues = [...others(event.key), { key: event.key, holder: event.holder, until: event.until }];
      break;
    case 'lock_freed':
      run.lockOffers = (run.lockOffers ?? 0) + 1;
      for (const one of Object.values(agents)) for (const queue of one.execution.queues ?? []) queue.freed = true;
      break;
    case 'lock_taken':
      execution.queues = others(event.key);
      run.locks.push({ key: event.key, agent, block: event.block });
      break;
    case 'lock_released':
      run.locks = run.locks.filter(({ key }) => key !== event.key);
  }
}

export function leaveExpiredQueues(execution: Execution, now: number): void {
  execution.queues &&= execution.queues.filter(({ until }) => until > now);
}

export const heldLock = ({ run }: State, key: string): HeldLock | undefined =>
  run?.locks.find((lock) => lock.key === key);

/** For a subagent whose clean-up is being tried again, the step of the earlier run that started it. */
export function revisitedStep(state: State, subagent: string): StepAddress | undefined {
  if (state.calls[subagent]?.kind !== 'revisit') return undefined;
  return [...everyBegunStep(mainAgent(state).execution)].find(({ step }) =>
    [step.subagent?.id, step.undoSubagent?.id].includes(subagent),
  )?.address;
}

/** Whether an agent, or its step at `address`, has a lock. A part of a run shares a lock that is held by what encloses it. */
export function holdsLock(state: State, agent: Agent, key: string, address?: StepAddress): boolean {
  const lock = heldLock(state, key);
  if (!lock || (lock.agent !== agent.id && lock.agent !== MAIN) || !isLockInUse(state, lock)) return false;
  const { execution } = state.agents[lock.agent] as Agent;
  const place =
    lock.agent === agent.id ? address : (addressOf(state.calls[agent.id]) ?? revisitedStep(state, agent.id));
  if (!lock.block || !place) return !lock.block;
  // Clean-up goes one call at a time, so it can use a lock that any of its blocks holds.
  const iteration = closingIteration(execution, place);
  if (execution.closing && !isInFinally(lock.block)) return true;
  return isWithin(place, lock.block) || Boolean(iteration && isWithin(lock.block, iteration, iteration.index));
}

/** Outermost first. The undo of a step that started a subagent needs that subagent's lock too. */
function locksFor(execution: Execution, address: StepAddress, isUndo: boolean): WantedLock[] {
  const own = isUndo && stepAt(execution, address)?.inner?.lock;
  const around = blocksAround(address).flatMap((block) => {
    const { lock } = stepAt(execution, block) ?? {};
    return lock ? { ...lock, block } : [];
  });
  return own ? [...around, { key: own, waitMs: 0, block: address }] : around;
}

/** The lock that must be taken before a step begins or is undone. */
export const missingLock = (state: State, agent: Agent, address: StepAddress, isUndo = false): WantedLock | undefined =>
  locksFor(agent.execution, address, isUndo).find(({ key }) => !holdsLock(state, agent, key, address));

/** Whether there is nothing to do for a lock but wait: another part of the run holds it, or the run is in its queue. */
export function mustWaitFor(state: State, { execution }: Agent, key: string, now: number): boolean {
  const queue = execution.queues?.find((one) => one.key === key);
  return Boolean(heldLock(state, key) || (queue && !queue.freed && now < queue.until));
}

export function isLockInUse(state: State, { key, agent, block }: HeldLock): boolean {
  const { execution } = state.agents[agent] ?? {};
  if (!execution || !block) return Boolean(execution);
  const revisited = agent === MAIN ? Object.keys(state.agents).flatMap((id) => revisitedStep(state, id) ?? []) : [];
  if (revisited.some((address) => isWithin(address, block))) return true;
  const { closing } = execution;
  const isRunning = stepAt(execution, block)?.status === 'running' || stepAt(execution, block)?.status === 'calling';
  if (isInFinally(block)) return isRunning;
  if (!closing) return failedIteration(execution, block) ? Boolean(closingIteration(execution, block)) : isRunning;
  if (closing.phase !== 'undo') return closing.phase === 'settle';
  const calls = openCalls(state).flatMap((call) => (call.agent === agent && addressOf(call)) || []);
  const cleaning = callersWithFinally(execution).flatMap(({ step, address }) =>
    isPast(step.finally) ? [] : partOf(address, FINALLY),
  );
  const needsIt = (address: StepAddress) => locksFor(execution, address, true).some((lock) => lock.key === key);
  return [...calls, ...cleaning].some(needsIt) || closing.undos.findLast(needsIt) !== undefined;
}
