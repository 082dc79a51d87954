import type { Requirement } from '../session/events.ts';
import type { Approval } from '../session/state.ts';

export const EXPIRED = 'The request for approval expired.';

const shortestTime = (needs: Requirement[]) => Math.min(...needs.map(({ expiresMs }) => expiresMs ?? Infinity));

/** When a card expires, and when it reminds. A new revision does not buy more time. */
export function deadlineFor(
  needs: Requirement[],
  before: Approval | undefined,
  now: number,
): Pick<Approval, 'expiresAt' | 'remindAt'> {
  const allowed = shortestTime(needs);
  if (before?.expiresAt && before.expiresAt <= now + allowed) {
    return { expiresAt: before.expiresAt, remindAt: before.remindAt };
  }
  return allowed === Infinity ? {} : { expiresAt: now + allowed, remindAt: now + Math.round(allowed / 2) };
}

/** `needs` are those of the rules as they stand, which may give less time than the card shows. */
export const hasExpired = ({ at, expiresAt = Infinity }: Approval, now: number, needs: Requirement[] = []): boolean =>
  now >= Math.min(expiresAt, at + shortestTime(needs));

export const needsReminder = ({ remindAt = Infinity, postponed }: Approval, now: number): boolean =>
  now >= remindAt && !postponed;
