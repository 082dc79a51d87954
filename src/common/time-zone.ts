const DAY_MS = 86_400_000;

const clocks = new Map<string, Intl.DateTimeFormat>();

/** Throws a RangeError for a zone that Node does not know. */
function clockIn(timeZone: string): Intl.DateTimeFormat {
  // Names are read in any case, and some are typed, so each zone has one entry however it is spelt.
  const key = timeZone.toLowerCase();
  const clock =
    clocks.get(key) ??
    new Intl.DateTimeFormat('en-US', {
      ...{ timeZone, weekday: 'long', year: 'numeric', month: '2-digit', day: '2-digit' },
      ...{ hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' },
    });
  clocks.set(key, clock);
  return clock;
}

/** `name`, if times can be read in that zone. A platform may know newer zones than Node does. */
export function usableTimeZone(name: string | undefined): string | undefined {
  try {
    return name && clockIn(name) ? name : undefined;
  } catch {
    return undefined;
  }
}

export const machineTimeZone = (): string => new Intl.DateTimeFormat().resolvedOptions().timeZone;

const partsOf = (at: number, timeZone: string) =>
  Object.fromEntries(
    clockIn(timeZone)
      .formatToParts(at)
      .map(({ type, value }) => [type, value]),
  );

/** Such as `Monday 2026-03-02 09:30`. */
export function localTime(at: number, timeZone: string): string {
  const { weekday, year, month, day, hour, minute } = partsOf(at, timeZone);
  return `${weekday} ${year}-${month}-${day} ${hour}:${minute}`;
}

/** How far the zone's clocks are ahead of UTC at that moment, in milliseconds. */
export function offsetAt(at: number, timeZone: string): number {
  const { year, month, day, hour, minute, second } = partsOf(at, timeZone);
  const shown = Date.UTC(Number(year), Number(month) - 1, Number(day), Number(hour), Number(minute), Number(second));
  return shown - Math.floor(at / 1000) * 1000;
}

/** Such as `+01:00`. */
export const formatOffset = (ms: number): string =>
  `${ms < 0 ? '-' : '+'}${new Date(Math.abs(ms)).toISOString().slice(11, 16)}`;

/** The moments, in order, at which the zone's clocks show what those of UTC show at `reading`: none or two where they change. */
export function momentsShowing(reading: number, timeZone: string): number[] {
  const offsets = new Set([-DAY_MS, DAY_MS].map((shift) => offsetAt(reading + shift, timeZone)));
  return [...offsets].map((offset) => reading - offset).filter((at) => at + offsetAt(at, timeZone) === reading);
}
