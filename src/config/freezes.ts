import { z } from 'zod';
import { DAY_MS, parseTime } from './duration.ts';
import { didYouMean, InputError } from './errors.ts';
import { people } from './rules.ts';
import { timeZone } from './triggers.ts';
import { strict } from './yaml.ts';

export const WEEK_MS = 7 * DAY_MS;

// In the order of the first week of 1970.
const DAYS = ['thursday', 'friday', 'saturday', 'sunday', 'monday', 'tuesday', 'wednesday'];

/** A reading of the wall clock, counted as if it were UTC. One that repeats is in the first day or week of 1970. */
export interface Boundary {
  repeatsEvery?: number;
  wall: number;
}

/** `06:00`, `Fri 15:00`, `2026-12-20` or `2026-12-20 18:00`. As an end, a day with no time is included. */
export function parseBoundary(text: string, isEnd: boolean): Boundary | undefined {
  const [found, day, hours, minutes] =
    /^(?=.)([a-z]{3,}|[\d-]{10})?(?:(?:^|[ t]+)(\d\d?):([0-5]\d))?$/.exec(text.trim().toLowerCase()) ?? [];
  const time = hours === undefined ? Number(isEnd) * DAY_MS : (Number(hours) * 60 + Number(minutes)) * 60_000;
  if (!found || time > DAY_MS) return undefined;
  if (!day) return { repeatsEvery: DAY_MS, wall: time % DAY_MS };
  const weekday = DAYS.findIndex((name) => name.startsWith(day));
  if (weekday >= 0) return { repeatsEvery: WEEK_MS, wall: weekday * DAY_MS + time };
  const midnight = parseTime(day);
  return midnight === undefined ? undefined : { wall: midnight + time };
}

const boundary = z
  .string()
  .refine(
    (text) => parseBoundary(text, false),
    'must be a time such as 06:00, Fri 15:00, 2026-12-20 or 2026-12-20 18:00.',
  );

export const freezeSchema = strict({
  from: boundary.optional(),
  to: boundary.optional(),
  timezone: timeZone.optional(),
  by: people.optional(),
}).superRefine(({ from, to, by }, context) => {
  const problem = (message: string, ...path: string[]) => context.addIssue({ code: 'custom', path, message });
  if (by ? from || to : !from || !to) return problem('needs either from and to, or by for one that people start.');
  const [start, end] = [parseBoundary(from ?? '', false), parseBoundary(to ?? '', true)];
  if (!start || !end) return;
  if (start.repeatsEvery !== end.repeatsEvery)
    problem('must be of the same kind as from: both daily, both weekly, or both dates.', 'to');
  else if (start.repeatsEvery ? start.wall === end.wall && /:/.test(to ?? '') : end.wall <= start.wall)
    problem('must come after from.', 'to');
});

export type Freeze = z.infer<typeof freezeSchema>;

/** Throws an InputError for a name that skein.yaml does not have. */
export function findFreeze({ freezes }: { freezes: Record<string, Freeze> }, name: string): Freeze {
  if (Object.hasOwn(freezes, name)) return freezes[name] as Freeze;
  const known = Object.keys(freezes);
  throw new InputError(
    `There is no freeze "${name}".${didYouMean(name, known) || ` skein.yaml has ${known.join(', ') || 'none'}.`}`,
  );
}
