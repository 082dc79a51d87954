import { type AuthorizedPress, authorizeClick, refusalEvent } from '../../approval/authorize.ts';
import type { LookUpOptions, SessionView } from '../../approval/context.ts';
import type { Press } from '../../approval/press.ts';
import { sleep } from '../../common/clock.ts';
import { InputError } from '../../config/errors.ts';
import type { OpenSession } from '../../runtime/bridge.ts';
import type { Draft } from '../../session/events.ts';
import type { Change } from '../../session/session.ts';
import { failedRun } from '../../session/state.ts';
import { hasUnsettledRepeat } from '../../store/runs.ts';
import { approvalContext, type ChatContext } from '../context.ts';
import { noteStop } from '../stop-times.ts';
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

/** How long a vote waits for the file that holds the rest of its card. */
const FILE_WAIT_MS = 10_000;
const UNREADABLE =
  'That did not count. The card does not show all of the call, and the file with the rest has not arrived. Try again once it has, or deny the call.';

async function canBeRead({ clock }: ChatContext, session: OpenSession, { target, where }: Press, hurry: AbortSignal) {
  const isReadable = () => session.isReadable(target.subject, target.version, where.channel);
  if (isReadable() !== undefined) return isReadable();
  const waiting = new AbortController();
  void sleep(clock, FILE_WAIT_MS, hurry, waiting.signal).then(() => waiting.abort());
  return session
    .until(isReadable, waiting.signal)
    .catch(() => false)
    .finally(() => waiting.abort());
}

const startsRun = ({ type }: Draft) => type === 'retry_requested' || type === 'message';

/** Whether a Retry would repeat what a token has asked for again since, with an outcome that is unknown. */
async function retriesUnknown({ database }: ChatContext, { state, thread }: OpenSession, events: Draft[]) {
  const retry = events.find((event) => event.type === 'retry_requested');
  const { owner, via } = (retry && failedRun(state, retry.of)?.execution) ?? {};
  return Boolean(owner && via && (await hasUnsettledRepeat(database.db, owner, via.fingerprint, thread.id)));
}

export async function interpretPress(
  chat: ChatContext,
  session: OpenSession,
  press: Press,
  earlier: EarlierInputs,
  hurry: AbortSignal,
): Promise<Change> {
  const { hash: configHash } = chat.settings.current;
  const { by, decide } = await authorize(chat, session, press, { fresh: true, hurry });
  const decided = decide(session.state);
  const expected = typeof decided === 'string' ? [] : decided;
  const tooMany =
    expected.some(startsRun) &&
    (await limitRate(chat, by.id).catch((error) =>
      error instanceof InputError ? error.message : Promise.reject(error),
    ));
  if (expected.some(({ type }) => type === 'stop_requested'))
    await noteStop(chat, by.id, session.thread, chat.clock.now());
  const isVote = expected.some(({ type }) => type === 'vote_cast');
  const unread = isVote && !(await canBeRead(chat, session, press, hurry)) && UNREADABLE;
  const followsUnknown = (await retriesUnknown(chat, session, expected)) || undefined;
  return (state) => {
    const result = tooMany || unread || decide(state);
    if (typeof result === 'string') return [refusalEvent(press, by, result)];
    return result.some(({ type }) => type === 'stop_requested')
      ? stopEvents(state, by, earlier)
      : result.map((event) => ({ ...event, configHash, ...(event.type === 'retry_requested' && { followsUnknown }) }));
  };
}
