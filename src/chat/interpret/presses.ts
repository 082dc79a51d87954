import { type Authorized, authorizeClick, refusalEvent } from '../../approval/authorize.ts';
import type { SessionView } from '../../approval/context.ts';
import type { Press } from '../../approval/press.ts';
import { InputError } from '../../config/errors.ts';
import type { Draft } from '../../session/events.ts';
import type { Change } from '../../session/session.ts';
import { approvalContext, type ChatContext } from '../context.ts';
import { limitRate } from '../usage.ts';
import { type EarlierInputs, stopEvents } from './stop.ts';

/** A person who cannot be looked up is refused. */
export function authorize(chat: ChatContext, session: SessionView, press: Press): Promise<Authorized> {
  const { user } = press;
  return authorizeClick(approvalContext(chat), session, press).catch((error) => {
    chat.log.warn({ session: session.thread.id, user, err: error }, 'could not look up who pressed a button');
    return {
      by: { id: user, name: user },
      rule: () => 'I could not look up your groups, so that did not count. Try again.',
    };
  });
}

const startsRun = ({ type }: Draft) => type === 'retry_requested' || type === 'message';

export async function interpretPress(
  chat: ChatContext,
  session: SessionView,
  press: Press,
  earlier: EarlierInputs,
): Promise<Change> {
  const { by, rule } = await authorize(chat, session, press);
  const expected = rule(session.state);
  const tooMany =
    Array.isArray(expected) &&
    expected.some(startsRun) &&
    (await limitRate(chat, by.id).catch((error) =>
      error instanceof InputError ? error.message : Promise.reject(error),
    ));
  return (state) => {
    const ruling = tooMany || rule(state);
    if (typeof ruling === 'string') return [refusalEvent(press, by, ruling)];
    return ruling.some(({ type }) => type === 'stop_requested') ? stopEvents(state, by, earlier) : ruling;
  };
}
