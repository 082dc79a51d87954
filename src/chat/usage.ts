import { type Budget, describeSpend } from '../agent/model/budgets.ts';
import { formatDuration } from '../config/duration.ts';
import { InputError } from '../config/errors.ts';
import type { Usage } from '../session/events.ts';
import type { Session } from '../session/session.ts';
import { overRate, readSpend } from '../store/meters.ts';
import type { ChatServices } from './context.ts';

/** What a thread, a person and all chat have spent. */
export async function describeUsage(
  { settings: { current: config }, database }: ChatServices,
  { thread, state }: Session,
  user: string,
): Promise<string> {
  const today = (subject: string) => readSpend(database, subject);
  const line = (label: string, usage: Record<string, Usage>, budget?: Budget) =>
    `${label}: ${describeSpend(config.prices, usage, budget)}`;
  return [
    ...(thread.thread ? [line('This thread', state.usage)] : []),
    line('You, today (UTC)', await today(user), config.budgets.person_per_day),
    line('All chat, today', await today('chat'), config.budgets.chat_per_day),
  ].join('\n');
}

/** Counts one request, and throws if it is one too many for this person. */
export async function limitRate(
  { settings: { current: config }, database, clock }: ChatServices,
  user: string,
): Promise<void> {
  const limit = config.budgets.requests_per_minute;
  const resetsAt = limit && (await overRate(database, user, limit));
  if (!resetsAt) return;
  const wait = formatDuration(Math.max(1000, resetsAt - clock.now()));
  throw new InputError(
    `That is over your limit of ${limit} requests a minute, so it was not taken. It resets in ${wait}.`,
  );
}
