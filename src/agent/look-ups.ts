// How the gate looks people up: patiently, and once for all the calls of a plan.

import type { Directory } from '../approval/context.ts';
import { backoff } from '../common/backoff.ts';
import { sleep } from '../common/clock.ts';
import { isProgramFault, messageOf } from '../config/errors.ts';
import type { Call } from '../session/calls.ts';
import { plansAround } from '../session/fold-calls.ts';
import type { Session } from '../session/session.ts';
import type { MoveContext } from './context.ts';

const PATIENCE_MS = 60_000;
const MAX_PAUSE_MS = 8000;
/** The platform would not answer a look-up for each of a thousand calls. */
const SHARED_MS = 10_000;

/** The platform has not said who someone is, for as long as the gate waits. */
export class LookUpError extends Error {}

/** For a `catch`, where the work can go on without the answer. */
export function ifLookUpFailed(error: unknown): undefined {
  if (error instanceof LookUpError) return undefined;
  throw error;
}

/** A directory whose failed look-ups are tried again for a minute. */
export function patientDirectory({ directory, clock, signal }: MoveContext): Directory {
  async function persist<T>(lookUp: () => Promise<T>): Promise<T> {
    const deadline = clock.now() + PATIENCE_MS;
    for (let tries = 1; ; tries++) {
      try {
        return await lookUp();
      } catch (error) {
        if (isProgramFault(error)) throw error;
        if (clock.now() >= deadline) throw new LookUpError(`People could not be looked up: ${messageOf(error)}`);
        await sleep(clock, Math.min(backoff(tries, MAX_PAUSE_MS), deadline - clock.now()), signal);
        signal.throwIfAborted();
      }
    }
  }
  return {
    members: directory.members,
    groupsOf: (...asked) => persist(() => directory.groupsOf(...asked)),
    accessOf: (...asked) => persist(() => directory.accessOf(...asked)),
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
  const fresh = { fresh: true };
  const sharing: Directory = {
    members: directory.members,
    groupsOf: (user, where, groups) =>
      shared(['groups', user, groups], () => directory.groupsOf(user, where, groups, fresh)),
    accessOf: (user, where, groups) =>
      shared(['access', user, where.channel, groups], () => directory.accessOf(user, where, groups, fresh)),
  };
  return patientDirectory({ ...context, directory: sharing });
}
