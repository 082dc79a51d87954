import type { EditRate, PlatformLimits } from '../port.ts';
import { createPostReserve, type PostReserve } from './post-reserve.ts';

const MINUTE = 60_000;

/** A longer wait was worked out while the clock was wrong. */
const LONGEST_MS = 60 * MINUTE;
// After a rate limit lifts, what was held up by it goes first for this long.
const HEAD_START_MS = 3000;

/** `stream` and `progress` keep to the platform's paces. `spare` has no pace, and like them gives way under a limit. */
export type Priority = 'stream' | 'progress' | 'spare';

/** Shares one platform's rate limits among its threads, so that approvals and answers go ahead of what can wait. */
export interface RateLimiter extends PostReserve {
  /** How long a change must wait. With 0, it has been counted. `drawnAt` is absent for a new message. */
  delay(priority: Priority, now: number, drawnAt: number | undefined): number;
  /** The platform has told someone to wait. */
  limited(now: number, retryAfterMs: number): void;
}

export function createRateLimiter(limits: PlatformLimits): RateLimiter {
  const budgets = { stream: createBudget(limits.stream), progress: createBudget(limits.progress) };
  let clearAt = 0;
  return {
    ...createPostReserve(limits.channelPosts),
    delay(priority, now, drawnAt) {
      // Streams have rate limits of their own.
      if (priority !== 'stream' && now < clearAt && clearAt - now < LONGEST_MS) return clearAt - now;
      if (priority === 'spare' || drawnAt === undefined) return 0;
      const early = drawnAt + limits[priority].everyMs - now;
      return early > 0 && early < LONGEST_MS ? early : budgets[priority](now);
    },
    limited(now, retryAfterMs) {
      clearAt = Math.max(clearAt, now + retryAfterMs + HEAD_START_MS);
    },
  };
}

/** An even rate, with a burst of ten seconds' worth. */
function createBudget({ perMinute }: EditRate): (now: number) => number {
  let paidUntil = 0;
  return (now) => {
    if (paidUntil - now > LONGEST_MS) paidUntil = now;
    const wait = paidUntil - now - MINUTE / 6;
    if (wait > 0) return wait;
    paidUntil = Math.max(paidUntil, now) + MINUTE / perMinute;
    return 0;
  };
}
