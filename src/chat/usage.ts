import { formatDuration } from '../config/duration.ts';
import { InputError } from '../config/errors.ts';
import type { Config } from '../config/load.ts';
import type { Usage } from '../session/events.ts';
import type { Session } from '../session/session.ts';
import { dayOf, tokensIn } from '../session/state.ts';
import { overRate, readSpend } from '../store/meters.ts';
import type { ChatServices } from './context.ts';

/** What a thread, a person and all chat have spent. */
export async function describeUsage(
  { settings: { current: config }, database, clock }: ChatServices,
  { thread, state }: Session,
  user: string,
): Promise<string> {
  const today = (subject: string) => readSpend(database.db, subject, dayOf(clock.now()));
  const line = (label: string, usage: Record<string, Usage>, budget?: number) =>
    `${label}: ${tokensIn(usage)}${budget ? ` of ${budget}` : ''} tokens${cost(config.prices, usage)}`;
  return [
    ...(thread.thread ? [line('This thread', state.usage)] : []),
    line('You, today (UTC)', await today(user), config.budgets.person_per_day),
    line('All chat, today', await today('chat'), config.budgets.chat_per_day),
  ].join('\n');
}

function cost(prices: Config['prices'], usage: Record<string, Usage>): string {
  const amounts = Object.entries(usage).flatMap(([model, { input, output, cached }]) => {
    const price = prices[model];
    return price
      ? ((input - cached) * price.input + cached * (price.cached ?? price.input) + output * price.output) / 1e6
      : [];
  });
  if (amounts.length === 0) return '';
  const total = amounts.reduce((sum, amount) => sum + amount);
  return `, $${total.toFixed(total < 1 ? 4 : 2)}${amounts.length < Object.keys(usage).length ? ' for the models that have a price' : ''}`;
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
