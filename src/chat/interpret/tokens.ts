// The inputs that come with a token, through the HTTP API or `/mcp`.

import type { OpenSession } from '../../runtime/bridge.ts';
import { runIdOf } from '../../runtime/run-rows.ts';
import { ANYTHING_READ, type Draft, type DraftOf, type Person } from '../../session/events.ts';
import type { Change } from '../../session/session.ts';
import { mainAgent } from '../../session/state.ts';
import { firstRunOf } from '../../store/runs.ts';
import type { ChatContext } from '../context.ts';
import type { Input, TokenInput } from './input.ts';
import { announce, isRefusal } from './recipes.ts';
import { type EarlierInputs, stopEvents } from './stop.ts';
import { personWithId } from './triggers.ts';

/** Skein cannot know what a caller has read, so every `after` rule holds for it. */
export const requestEvent = (
  { from, via, recipe, trigger, reason, timeZone }: TokenInput,
  onBehalfOf?: Person,
): DraftOf<'recipe_requested'> => ({
  type: 'recipe_requested',
  ...{ from, via, recipe, trigger, reason, onBehalfOf, timeZone },
  ...{ headless: true, announced: true, sources: [{ name: ANYTHING_READ }] },
});

export async function interpretTokenRequest(
  chat: ChatContext,
  session: OpenSession,
  input: TokenInput,
  signal: AbortSignal,
): Promise<Draft[]> {
  try {
    const onBehalfOf = await personWithId(chat, session, input.onBehalfOf);
    // A Stop may have withdrawn it meanwhile, and the channel must then not hear that it ran.
    signal.throwIfAborted();
    return [await announce(chat, session, requestEvent(input, onBehalfOf))];
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return [failureOf(input, error.message)];
  }
}

export const failureOf = ({ trigger }: TokenInput, reason: string): Draft =>
  trigger ? { type: 'trigger_failed', trigger, reason } : { type: 'request_failed', reason };

/** Unlike a person's, it covers that one run: not those of people in its thread, nor the next, if it comes late. */
export const interpretTokenStop =
  ({ thread }: OpenSession, { by, run: id }: Extract<Input, { kind: 'token_stop' }>, earlier: EarlierInputs): Change =>
  (state): Draft[] => {
    const { run, queue } = state;
    const isIt = (requestSeq?: number) => runIdOf(thread.id, state, requestSeq) === id;
    const stop = { type: 'stop_requested', by } as const;
    // Clean-up goes on without its token. A Stop that is sent twice must not halt the undo that people have begun.
    if (run && isIt(run.requestSeq)) return run.cleansUp || mainAgent(state).execution.closing ? [] : [stop];
    const request = queue.find(({ seq, cleansUp }) => isIt(seq) && !cleansUp);
    // One that is about to begin counts as running, so that it ends as a run does.
    if (request && !run && request === queue[0]) return [{ type: 'run_started', requester: request.from }, stop];
    if (request) return [{ type: 'requests_withdrawn', by, queued: [request.seq], unread: 0 }];
    const isUnread = id === firstRunOf(thread.id) && state.firstRequestSeq === undefined;
    return isUnread ? stopEvents(state, by, earlier, true) : [];
  };
