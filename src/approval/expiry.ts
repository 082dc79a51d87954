import type { Approval, Call } from '../session/calls.ts';
import type { Requirement } from '../session/events.ts';

export const EXPIRED = 'The request for approval expired.';

const shortestTime = (requirements: Requirement[]) =>
  Math.min(...requirements.map(({ expiresMs }) => expiresMs ?? Infinity));

/** When a card expires, and when it reminds. A new revision does not buy more time. */
export function deadlineFor(
  requirements: Requirement[],
  before: Approval | undefined,
  now: number,
): Pick<Approval, 'expiresAt' | 'remindAt'> {
  const allowed = shortestTime(requirements);
  if (before?.expiresAt && before.expiresAt <= now + allowed) {
    return { expiresAt: before.expiresAt, remindAt: before.remindAt };
  }
  return allowed === Infinity ? {} : { expiresAt: now + allowed, remindAt: now + Math.round(allowed / 2) };
}

/** `requirements` are those of the rules as they stand, which may give less time than the card shows. */
export const hasExpired = (
  { at, expiresAt = Infinity }: Approval,
  now: number,
  requirements: Requirement[] = [],
): boolean => now >= Math.min(expiresAt, at + shortestTime(requirements));

export const needsReminder = ({ remindAt = Infinity, postponed }: Approval, now: number): boolean =>
  now >= remindAt && !postponed;

/** Of a step's own question. A server's has its own timer. */
export const hasUnansweredQuestion = ({ kind, questions: [question] }: Call, now: number): boolean =>
  (kind === 'ask' || kind === 'offer') && !question?.answer && now >= (question?.expiresAt ?? Infinity);
