// How the gate looks people up: patiently, and once for all the calls of a plan.

import type { Directory, LookUpOptions } from '../../approval/context.ts';
import { UnreadFreezes } from '../../approval/freezes.ts';
import { backoff } from '../../common/backoff.ts';
import { sleep } from '../../common/clock.ts';
import { isProgramFault, messageOf } from '../../config/errors.ts';
import type { Call } from '../../session/calls.ts';
import { plansAround } from '../../session/fold-calls.ts';
import type { Session } from '../../session/session.ts';
import type { MoveContext } from '../context.ts';

const PATIENCE_MS = 60_000;
const MAX_PAUSE_MS = 8000;
/** The platform would not answer a look-up for each of a thousand calls. */
const SHARED_MS = 10_000;

/** The platform has not said who someone is, or the database which freezes are on, for as long as the gate waits. */
export class LookUpError extends Error {}

/** For a `catch`, where the work can go on without the answer. */
export function ifLookUpFailed(error: unknown): undefined {
  if (error instanceof LookUpError) return undefined;
  throw error;
}

/** Tries `work` again for a minute, for as long as it fails in a way that `explain` has words for. */
async function persist<T>(
  { clock, signal }: MoveContext,
  work: () => Promise<T>,
  explain: (error: unknown) => string | false,
): Promise<T> {
  const deadline = clock.now() + PATIENCE_MS;
  for (let tries = 0; ; tries++) {
    try {
      return await work();
    } catch (error) {
      const problem = explain(error);
      if (!problem) throw error;
      if (clock.now() >= deadline) throw new LookUpError(problem);
      if (tries > 0) await sleep(clock, Math.min(backoff(tries, MAX_PAUSE_MS), deadline - clock.now()), signal);
      signal.throwIfAborted();
    }
  }
}

/** For work that reads the freezes. */
export const patiently = <T>(context: MoveContext, work: () => Promise<T>): Promise<T> =>
  persist(context, work, (error) => error instanceof UnreadFreezes && error.message);

/** A directory whose failed look-ups are tried again for a minute. */
export function patientDirectory(context: MoveContext): Directory {
  const { directory } = context;
  const explain = (error: unknown) => !isProgramFault(error) && `People could not be looked up: ${messageOf(error)}`;
  return {
    ...directory,
    groupsOf: (...asked) => persist(context, () => directory.groupsOf(...asked), explain),
    accessOf: (...asked) => persist(context, () => directory.accessOf(...asked), explain),
  };
}

const answers = new WeakMap<Session, Map<string, { at: number; answer: Promise<unknown> }>>();

/** The calls that run on a plan's votes share their look-ups. Each vote on the plan itself begins with fresh ones. */
export function directoryFor(context: MoveContext, call: Call): Directory {
  const { session, clock, config } = context;
  const isShared = call.kind === 'plan' || (!call.approval && plansAround(session.state, call).length > 0);
  const known = (call.kind !== 'plan' && answers.get(session)) || new Map();
  if (!isShared) return patientDirectory(context);
  answers.set(session, known);

  function shared<T>(question: unknown[], lookUp: () => Promise<T>): Promise<T> {
    const key = JSON.stringify([config.hash, ...question]);
    const earlier = known.get(key);
    if (earlier && Math.abs(clock.now() - earlier.at) <= SHARED_MS) return earlier.answer;
    const answer = lookUp();
    known.set(key, { at: clock.now(), answer });
    answer.catch(() => known.delete(key));
    return answer;
  }
  const { directory } = context;
  const fresh: LookUpOptions = { fresh: true };
  const sharing: Directory = {
    ...directory,
    groupsOf: (user, where, groups) =>
      shared(['groups', user, groups], () => directory.groupsOf(user, where, groups, fresh)),
    accessOf: (user, where, groups, { lenient } = fresh) =>
      shared(['access', user, where.channel, groups, Boolean(lenient)], () =>
        directory.accessOf(user, where, groups, { ...fresh, lenient }),
      ),
  };
  return patientDirectory({ ...context, directory: sharing });
}
