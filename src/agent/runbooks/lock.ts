import { formatTime, parseDuration } from '../../config/duration.ts';
import { InputError } from '../../config/errors.ts';
import { type Agent, lockHolder } from '../../session/state.ts';
import type { MoveContext } from '../context.ts';
import { recipeIn } from './variables.ts';

/** Holds the recipe's lock until the run ends. With `lock_wait` it queues, and is woken when the lock is let go. */
export async function lock({ session, clock }: MoveContext, agent: Agent): Promise<void> {
  const { lock: key = '', lock_wait, name: recipe } = recipeIn(agent);
  const { run } = session.state;
  const now = clock.now();
  const until = agent.execution.queued?.until ?? now + (parseDuration(lock_wait ?? '') ?? 0);
  // First, so that however the run ends it knows to let go.
  await session.append([{ type: 'lock_wanted', key }]);
  const offers = run?.lockOffers;
  const note = `${run?.requester.name}, who has been running ${recipe} since ${formatTime(now)} (session ${session.thread.id})`;
  const holder = await session.lock(key, note, now < until);
  if (holder && now >= until)
    throw new InputError(`${lock_wait ? `After ${lock_wait}, the` : 'The'} lock "${key}" is held by ${holder}.`);
  await session.append((state) => {
    if (!holder) return lockHolder(state, key) ? [] : [{ type: 'lock_taken', agent: agent.id, key }];
    // If it was let go meanwhile, no other word of that will come.
    return run?.lockOffers === offers ? [{ type: 'lock_queued', agent: agent.id, key, holder, until }] : [];
  });
}
