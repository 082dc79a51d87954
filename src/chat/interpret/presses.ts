import { type AuthorizedPress, authorizeClick, refusalEvent } from '../../approval/authorize.ts';
import type { LookUpOptions, SessionView } from '../../approval/context.ts';
import type { Press } from '../../approval/press.ts';
import { InputError } from '../../config/errors.ts';
import type { Draft } from '../../session/events.ts';
import type { Change } from '../../session/session.ts';
import { approvalContext, type ChatContext } from '../context.ts';
import { limitRate } from '../usage.ts';
import { type EarlierInputs, stopEvents } from './stop.ts';

/** A person who cannot be looked up is refused. */
export function authorize(
  chat: ChatContext,
  session: SessionView,
  press: Press,
  options: LookUpOptions,
): Promise<AuthorizedPress> {
  const { user } = press;
  return authorizeClick(approvalContext(chat), session, press, options).catch((error) => {
    chat.log.warn({ session: session.thread.id, user, err: error }, 'could not look up who pressed a button');
    return {
      by: { id: user, name: user },
      decide: () => 'I could not look up your groups, so that did not count. Try again.',
    };
  });
}

const startsRun = ({ type }: Draft) => type === 'retry_requested' || type === 'message';

export async function interpretPress(
  chat: ChatContext,
  session: SessionView,
  press: Press,
  earlier: EarlierInputs,
  hurry: AbortSignal,
): Promise<Change> {
  const { by, decide } = await authorize(chat, session, press, { fresh: true, hurry });
  const expected = decide(session.state);
  const tooMany =
    Array.isArray(expected) &&
    expected.some(startsRun) &&
    (await limitRate(chat, by.id).catch((error) =>
      error instanceof InputError ? error.message : Promise.reject(error),
    ));
  return (state) => {
    const result = tooMany || decide(state);
    if (typeof result === 'string') return [refusalEvent(press, by, result)];
    return result.some(({ type }) => type === 'stop_requested') ? stopEvents(state, by, earlier) : result;
  };
}
