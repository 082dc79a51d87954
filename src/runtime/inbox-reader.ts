import { untilAborted } from '../common/abort.ts';
import { backoff } from '../common/backoff.ts';
import { sleep } from '../common/clock.ts';
import { createQueue } from '../common/queue.ts';
import type { Change } from '../session/session.ts';
import type { InboxRow } from '../store/inbox.ts';
import type { ClaimedSession, RuntimeDeps } from './open-session.ts';

// With the pauses between them, enough to outlast a platform that is away for a minute.
const MAX_TRIES = 11;

// How long an urgent input lets the ones before it go first, so that "do it" and then "stop" keep their order.
const COURTESY_MS = 500;

/**
 * Returns a function that turns one inbox row into events. Rows are taken in order, in an urgent lane and a slow one.
 * After `draining`, a row that fails or waits in the slow lane is left for the next worker. `signal` gives up all.
 */
export function createInboxReader<Input>(
  { bridge, log, clock }: RuntimeDeps<Input>,
  claimed: ClaimedSession,
  draining: AbortSignal,
  signal: AbortSignal,
) {
  const lanes = createQueue();

  async function interpret(input: Input): Promise<Change | undefined> {
    for (let tries = 1; tries <= MAX_TRIES; tries++) {
      try {
        return await untilAborted(bridge.interpret(input, claimed.session), signal);
      } catch (error) {
        signal.throwIfAborted();
        log.warn({ session: claimed.session.thread.id, err: error, tries }, 'could not act on an input');
        const ms = tries < MAX_TRIES ? backoff(tries, 15_000) : 0;
        await sleep(clock, ms, draining);
        if (draining.aborted) return undefined;
      }
    }
    // Not the error's own words, which may hold an internal address.
    const reason = `Skein failed at it ${MAX_TRIES} times, and its log says why`;
    return untilAborted(bridge.abandon(input, claimed.session, reason), signal);
  }

  return function read({ id, input }: InboxRow<Input>): Promise<unknown> {
    if (input === undefined) return claimed.answer(id, []);
    const take = async () => {
      const change = await interpret(input);
      if (change) await claimed.answer(id, change);
    };
    if (bridge.isUrgent(input)) {
      const courtesy = Promise.race([lanes.drained('slow'), sleep(clock, COURTESY_MS, signal)]);
      return lanes.run('urgent', () => courtesy.then(take));
    }
    const urgentBefore = lanes.drained('urgent');
    return lanes.run('slow', () => urgentBefore.then(() => (draining.aborted ? undefined : take())));
  };
}
