// Slack delivers each missed message on a schedule of its own, so a Stop can arrive before the request that it was meant for.
import { keyValue } from '../store/key-value.ts';
import type { ChatContext } from './context.ts';
import { LOOK_BACK_MS } from './interpret/late.ts';
import type { Message } from './port.ts';

const stopTimes = ({ database }: ChatContext) => keyValue(database, 'stop times');

/** A Stop outside any thread covers its author's requests in the whole channel. */
const keyOf = ({ adapter }: ChatContext, { user, place }: Message, isInThread: boolean) =>
  `${adapter.platform} ${user} ${place.channel} ${isInThread ? place.thread : ''}`;

export async function noteStop(chat: ChatContext, stop: Message): Promise<void> {
  const [times, key] = [stopTimes(chat), keyOf(chat, stop, Boolean(stop.reply))];
  if (stop.sentAt && stop.sentAt > ((await times.get<number>(key)) ?? 0))
    await times.set(key, stop.sentAt, LOOK_BACK_MS);
}

/** Whether the author of a late message has said Stop since they sent it. */
export async function isStoppedSince(chat: ChatContext, message: Message): Promise<boolean> {
  const { late, sentAt = Infinity } = message;
  if (!late) return false;
  const times = await Promise.all([true, false].map((one) => stopTimes(chat).get<number>(keyOf(chat, message, one))));
  return times.some((time = 0) => time >= sentAt);
}
