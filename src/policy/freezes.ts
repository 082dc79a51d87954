// When a freeze of skein.yaml is on.
import { DAY_MS } from '../config/duration.ts';
import { type Freeze, parseBoundary } from '../config/freezes.ts';
import type { FreezePeriod } from '../session/events.ts';

const formats = new Map<string, Intl.DateTimeFormat>();

/** How far a zone's clocks are ahead of UTC. */
function offsetAt(at: number, timeZone: string): number {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  formats.set(timeZone, format);
  const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(at)) ?? [];
  return (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** The moments that a reading of the clock may mean: two, where daylight saving repeats it or skips it. */
function momentsOf(wall: number, timeZone: string): number[] {
  const guesses = [-DAY_MS, DAY_MS].map((shift) => wall - offsetAt(wall + shift, timeZone));
  const real = guesses.filter((at) => at + offsetAt(at, timeZone) === wall);
  return real.length > 0 ? real : guesses;
}

/** The period that is on, or else the next. Where a time has two meanings, the longer freeze stands. */
function nextPeriod(name: string, { from = '', to = '', timezone = 'UTC' }: Freeze, now: number) {
  const [start, end] = [parseBoundary(from, false), parseBoundary(to, true)];
  if (!start || !end) return undefined;
  const { repeatsEvery: cycle = 0 } = start;
  const length = end.wall - start.wall + (end.wall <= start.wall ? cycle : 0);
  const starts = cycle ? [-2, -1, 0, 1, 2].map((n) => now - (now % cycle) + n * cycle + start.wall) : [start.wall];
  for (const wall of starts.filter((wall) => wall + length + DAY_MS > now)) {
    const until = Math.max(...momentsOf(wall + length, timezone));
    if (until > now) return { name, since: Math.min(...momentsOf(wall, timezone)), until };
  }
  return undefined;
}

/** For each freeze, the period that is on or else the next, soonest first. `started` are those that people began. */
export function freezePeriods(freezes: Record<string, Freeze>, started: FreezePeriod[], now: number): FreezePeriod[] {
  return Object.entries(freezes)
    .flatMap(([name, freeze]) =>
      freeze.by ? started.filter((one) => one.name === name && one.until > now) : (nextPeriod(name, freeze, now) ?? []),
    )
    .sort((a, b) => a.since - b.since);
}

/** One that a person began is on at once, also for a replica whose clock is behind. */
export const isOn = ({ since, by }: FreezePeriod, now: number): boolean => Boolean(by) || since <= now;
