import { CLEAN_UP_WAIT_MS } from '../../approval/clean-up.ts';
import { formatTime, parseDuration } from '../../config/duration.ts';
import { InputError } from '../../config/errors.ts';
import type { Agent } from '../../session/agents.ts';
import { nextUndo, servesCleanUp } from '../../session/clean-up.ts';
import type { State } from '../../session/state.ts';
import { holdsLock, lockHolder } from '../../session/state.ts';
import { stepAt } from '../../session/step-tree.ts';
import type { MoveContext } from '../context.ts';
import { refusedUndo } from './undo.ts';
import { recipeIn } from './variables.ts';

/** The lock that an agent must take before it goes on: its recipe's, or that of the subagent whose step it undoes next. */
export function missingLock(state: State, agent: Agent): string | undefined {
  const { execution } = agent;
  const undo = nextUndo(execution);
  const step = undo && stepAt(execution, undo);
  return [execution.recipe?.lock, step?.undo !== 'calling' && step?.inner?.lock].find(
    (key): key is string => Boolean(key) && !holdsLock(state, agent, `${key}`),
  );
}

/** Holds a lock until the agent ends. With `lock_wait`, and for clean-up, it queues, and is woken when the lock is let go. */
export async function lock({ session, clock }: MoveContext, agent: Agent): Promise<void> {
  const { state } = session;
  const { run } = state;
  const { execution } = agent;
  const { lock: own, lock_wait, name: recipe } = recipeIn(agent);
  const key = missingLock(state, agent) ?? '';
  const isCleanUp = execution.closing || servesCleanUp(state, agent);
  const waitMs = isCleanUp ? CLEAN_UP_WAIT_MS : (parseDuration(lock_wait ?? '') ?? 0);
  const now = clock.now();
  const until = execution.queued?.until ?? now + waitMs;
  // First, so that however the run ends it knows to let go.
  await session.append([{ type: 'lock_wanted', key }]);
  const offers = run?.lockOffers;
  const note = `${run?.requester.name}, who has been running ${recipe} since ${formatTime(now)} (session ${session.thread.id})`;
  const holder = await session.lock(key, note, now < until);
  if (holder && now >= until) {
    const reason = `${waitMs ? `After ${isCleanUp ? '1h' : lock_wait}, the` : 'The'} lock "${key}" is held by ${holder}.`;
    const undo = key !== own && nextUndo(execution);
    if (!undo) throw new InputError(reason);
    return void (await session.append((later) => refusedUndo(later, agent, undo, reason)));
  }
  await session.append((later) => {
    if (!holder) return lockHolder(later, key) ? [] : [{ type: 'lock_taken', agent: agent.id, key }];
    // If it was let go meanwhile, no other word of that will come.
    return run?.lockOffers === offers ? [{ type: 'lock_queued', agent: agent.id, key, holder, until }] : [];
  });
}
