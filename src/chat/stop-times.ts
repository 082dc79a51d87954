// Slack delivers each missed message on a schedule of its own, so a Stop can arrive before the request that it was meant for.
import type { Person } from '../session/events.ts';
import { keyValue } from '../store/key-value.ts';
import type { ChatContext } from './context.ts';
import { LOOK_BACK_MS } from './interpret/late.ts';
import type { Message, Where } from './port.ts';

/** When each person last said Stop. */
type Times = Record<string, number>;

const stopTimes = ({ database }: ChatContext) => keyValue(database, 'stop times');

/** A Stop in a thread covers everyone's requests there. Outside any, it covers its author's in the whole channel. */
const keyOf = ({ adapter }: ChatContext, user: string, { channel, thread }: Where) =>
  `${adapter.platform} ${channel} ${thread ? `thread ${thread}` : `by ${user}`}`;

export async function noteStop(chat: ChatContext, user: string, where: Where, at: number): Promise<void> {
  const key = keyOf(chat, user, where);
  const times = (await stopTimes(chat).get<Times>(key)) ?? {};
  if (at > (times[user] ?? 0)) await stopTimes(chat).set(key, { ...times, [user]: at }, LOOK_BACK_MS);
}

/** Whose Stop would have covered a late message, had that come in time. */
export async function stoppedSince(chat: ChatContext, message: Message): Promise<Person | undefined> {
  const { user, place, late, sentAt = Infinity } = message;
  for (const where of late ? [{ channel: place.channel }, place] : []) {
    const times = (await stopTimes(chat).get<Times>(keyOf(chat, user, where))) ?? {};
    for (const [by] of Object.entries(times).filter(([, at]) => at >= sentAt)) {
      const { admitted, person } = await chat.directory.accessOf(by, place);
      if (admitted) return person;
    }
  }
  return undefined;
}
