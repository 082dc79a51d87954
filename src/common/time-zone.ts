const clocks = new Map<string, Intl.DateTimeFormat>();

/** Throws a RangeError for a zone that Node does not know. */
function clockIn(timeZone: string): Intl.DateTimeFormat {
  const clock =
    clocks.get(timeZone) ??
    new Intl.DateTimeFormat('en-US', {
      ...{ timeZone, weekday: 'long', year: 'numeric', month: '2-digit', day: '2-digit' },
      ...{ hour: '2-digit', minute: '2-digit', hourCycle: 'h23' },
    });
  clocks.set(timeZone, clock);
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

/** Such as `Monday 2026-03-02 09:30`. */
export function localTime(at: number, timeZone: string): string {
  const parts = clockIn(timeZone).formatToParts(at);
  const { weekday, year, month, day, hour, minute } = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
  return `${weekday} ${year}-${month}-${day} ${hour}:${minute}`;
}
