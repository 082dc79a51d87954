import { CLEAN_UP_WAIT_MS } from '../../approval/clean-up.ts';
import { holdsSecret, withoutMarks } from '../../common/secret-references.ts';
import { formatDuration, formatTime, parseDuration } from '../../config/duration.ts';
import { InputError } from '../../config/errors.ts';
import { SECRET_IN_LOCK } from '../../recipes/secrets.ts';
import type { Agent, StepState } from '../../session/agents.ts';
import { servesCleanUp } from '../../session/clean-up.ts';
import type { Draft, StepAddress } from '../../session/events.ts';
import { mayGoOn } from '../../session/iterations.ts';
import { heldLock, type WantedLock } from '../../session/locks.ts';
import { isInFinally } from '../../session/step-tree.ts';
import { openWindows } from '../../session/windows.ts';
import type { MoveContext } from '../context.ts';
import { recipeIn } from './scope.ts';
import { refusedUndo } from './undo.ts';
import { failStep } from './verdict.ts';

/** The lock of a block, for a step in it that is about to begin or to be undone. */
export interface LockForStep extends WantedLock {
  address: StepAddress;
  isUndo: boolean;
  /** It is for another try of the clean-up of the step's subagent, and the run ends without it. */
  isRevisit?: boolean;
}

export const blockLock = (key: string | undefined, wait = ''): StepState['lock'] =>
  key ? { key, waitMs: parseDuration(wait) ?? 0 } : undefined;

/** Takes the lock of an agent's recipe, which it holds until it ends. */
export async function lock(context: MoveContext, agent: Agent): Promise<void> {
  const { lock: key = '', lock_wait } = recipeIn(agent);
  const isCleanUp = agent.execution.closing || servesCleanUp(context.session.state, agent);
  const refusal = await take(context, agent, key, isCleanUp ? CLEAN_UP_WAIT_MS : (parseDuration(lock_wait ?? '') ?? 0));
  if (refusal) throw new InputError(refusal);
}

export async function lockBlock(context: MoveContext, agent: Agent, wanted: LockForStep): Promise<void> {
  const { session, clock } = context;
  const { key, block, address, isUndo, isRevisit } = wanted;
  const { execution } = agent;
  const isCleanUp = isUndo || isInFinally(address) || servesCleanUp(session.state, agent);
  const left = isUndo ? [] : openWindows(session.state, agent.id, address).map(({ until }) => until - clock.now());
  const waitMs = Math.max(0, Math.min(isCleanUp ? CLEAN_UP_WAIT_MS : wanted.waitMs, ...left));
  const refusal = await take(context, agent, key, waitMs, block);
  if (!refusal) return;
  if (isRevisit) throw new InputError(refusal);
  await session.append((state): Draft[] => {
    if (isUndo) return refusedUndo(state, agent, address, refusal);
    const isDue = agent.execution === execution && mayGoOn(execution, address);
    return isDue ? failStep(context, state, agent, address, { ending: 'failed', why: refusal }) : [];
  });
}

/** Takes a lock, or queues for it and is woken when it is let go. Returns why it has given up, if it has. */
async function take({ session, clock }: MoveContext, agent: Agent, key: string, waitMs: number, block?: StepAddress) {
  if (holdsSecret(key)) return `The lock "${withoutMarks(key)}" is refused. ${SECRET_IN_LOCK}`;
  const { run } = session.state;
  const now = clock.now();
  const queue = agent.execution.queues?.find((one) => one.key === key);
  const until = queue?.until ?? now + waitMs;
  // First, so that however the run ends it knows to let go.
  await session.append([{ type: 'lock_wanted', key }]);
  const offers = run?.lockOffers;
  const note = `${run?.requester.name}, who has been running ${recipeIn(agent).name} since ${formatTime(now)} (session ${session.thread.id})`;
  const holder = await session.lock(key, note, now < until);
  if (holder && now >= until)
    return `${queue && waitMs ? `After ${formatDuration(waitMs)}, the` : 'The'} lock "${key}" is held by ${holder}.`;
  await session.append((later) => {
    if (!holder) return heldLock(later, key) ? [] : [{ type: 'lock_taken', agent: agent.id, key, block }];
    // If it was let go meanwhile, no other word of that will come.
    return run?.lockOffers === offers ? [{ type: 'lock_queued', agent: agent.id, key, holder, until }] : [];
  });
  return undefined;
}
