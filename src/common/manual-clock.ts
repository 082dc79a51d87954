/** A clock that stands still until it is moved. */
export function createManualClock(start: number) {
  const timers = new Set<{ at: number; callback(): void }>();
  let now = start;

  function fireDue() {
    for (const timer of [...timers].filter(({ at }) => at <= now).sort((a, b) => a.at - b.at)) {
      if (timers.delete(timer)) timer.callback();
    }
  }

  return {
    now: () => now,
    after(ms: number, callback: () => void) {
      const timer = { at: now + ms, callback };
      timers.add(timer);
      if (ms <= 0) setImmediate(fireDue);
      return () => void timers.delete(timer);
    },
    /** Corrects the time of day, which leaves each timer the time that it had left. */
    setBack(ms: number) {
      now -= ms;
      for (const timer of timers) timer.at -= ms;
    },

    /** Jumps, as a laptop's clock does after sleep: a timer that repeats fires once, however far that is. */
    advance(ms: number) {
      now += ms;
      fireDue();
    },
  };
}
