// A message that reaches Skein late, after a restart or an outage, must not act on what came after it.
import { DAY_MS } from '../../config/duration.ts';
import type { Draft, Event, Person } from '../../session/events.ts';
import type { Message } from '../port.ts';
import type { Input } from './input.ts';

/** How far back missed messages are read. */
export const LOOK_BACK_MS = DAY_MS;

const MAX_AGE_MINUTES = 10;

const REQUESTS: Event['type'][] = ['message', 'recipe_requested', 'retry_requested', 'cleanup_requested'];

/** When each request of a thread was made, those that are still unread too. */
export const requestTimes = (events: Event[], unread: Input[] = []): number[] => [
  ...events.filter(({ type }) => REQUESTS.includes(type)).map((one) => ('sentAt' in one && one.sentAt) || one.at),
  ...unread.flatMap((input) => (input.kind === 'message' && input.message.addressed && input.message.sentAt) || []),
];

/** Whether something was asked for after the message was sent. */
export const isOvertaken = ({ sentAt = Infinity }: Message, requests: number[]): boolean =>
  requests.some((time) => time > sentAt);

/** Whether it was sent before anyone asked Skein into the thread. */
export const predatesThread = ({ sentAt = Infinity }: Message, requests: number[]): boolean =>
  requests.length > 0 && requests.every((time) => time > sentAt);

export const isTooOld = ({ late, sentAt = Infinity }: Message, now: number): boolean =>
  Boolean(late) && now - sentAt > MAX_AGE_MINUTES * 60_000;

export const TOO_OLD: Draft = {
  type: 'notice',
  text: `I missed a request here while I was offline. It is over ${MAX_AGE_MINUTES} minutes old, so I did not run it. Send it again if you still want it.`,
};

export const overtakenNotice = (word: string): Draft => ({
  type: 'notice',
  text: `A "${word}" reached me late, after a newer request, so I did not act on it. Send it again if you still want it.`,
});

export const stoppedNotice = (by: Person, { user }: Message): Draft => ({
  type: 'notice',
  text: `A request here reached me late, after ${by.id === user ? 'your' : `${by.name}'s`} "stop", so I did not run it. Send it again if you still want it.`,
});
