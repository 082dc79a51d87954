// The inputs that come with a token, through the HTTP API or `/mcp`.

import type { OpenSession } from '../../runtime/bridge.ts';
import { openRows } from '../../runtime/run-rows.ts';
import { ANYTHING_READ, type Draft, type DraftOf, type Person } from '../../session/events.ts';
import type { Change } from '../../session/session.ts';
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
): Promise<Draft[]> {
  try {
    return [await announce(chat, session, requestEvent(input, await personWithId(chat, session, input.onBehalfOf)))];
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return [failureOf(input, error.message)];
  }
}

export const failureOf = ({ trigger }: TokenInput, reason: string): Draft =>
  trigger ? { type: 'trigger_failed', trigger, reason } : { type: 'request_failed', reason };

/** A Stop that comes after its run has ended must not stop the next. */
export const interpretTokenStop =
  ({ thread }: OpenSession, { by, run }: Extract<Input, { kind: 'token_stop' }>, earlier: EarlierInputs): Change =>
  (state) => {
    const isUnread = run === firstRunOf(thread.id) && state.firstRequestSeq === undefined;
    const isOpen = isUnread || openRows(thread.id, state).some(({ id }) => id === run);
    return isOpen ? stopEvents(state, by, earlier) : [];
  };
