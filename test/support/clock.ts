/** A clock that stands still until a test moves it. */
export function createFakeClock(start = Date.now()) {
  const timers = new Set<{ at: number; callback(): void }>();
  let now = start;

  function fireDue() {
    for (const timer of [...timers].filter(({ at }) => at <= now).sort((a, b) => a.at - b.at)) {
      if (timers.delete(timer)) timer.callback();
    }
  }

  return {
    now: () => now,
    after(ms, callback) {
      const timer = { at: now + ms, callback };
      timers.add(timer);
      if (ms <= 0) setImmediate(fireDue);
      return () => void timers.delete(timer);
    },
    /** Corrects the time of day, which leaves each timer the time that it had left. */
    setBack(ms) {
      now -= ms;
      for (const timer of timers) timer.at -= ms;
    },

    /** Jumps, as a laptop's clock does after sleep: a timer that repeats fires once, however far that is. */
    advance(ms) {
      now += ms;
      fireDue();
    },
  };
}

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
