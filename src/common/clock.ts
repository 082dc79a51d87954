/** The time of day, and timers. It is handed in, so that a test can skip an hour at once. */
export interface Clock {
  /** In milliseconds since the epoch. */
  now(): number;
  /** Calls back once, unless the function that it returns is called first. */
  after(ms: number, callback: () => void, options?: TimerOptions): () => void;
}

interface TimerOptions {
  /** The process may exit while the timer is set. */
  background?: boolean;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  after(ms, callback, { background } = {}) {
    const timer = setTimeout(callback, ms);
    if (background) timer.unref();
    return () => clearTimeout(timer);
  },
};

/** Returns a function that stops it. */
export function every(clock: Clock, ms: number, callback: () => void): () => void {
  let cancel = clock.after(ms, function tick() {
    cancel = clock.after(ms, tick);
    callback();
  });
  return () => cancel();
}

/** Resolves after `ms`, or as soon as one of `signals` aborts. */
export function sleep(clock: Clock, ms: number, ...signals: AbortSignal[]): Promise<void> {
  return new Promise((resolve) => {
    function wake() {
      cancel();
      for (const signal of signals) signal.removeEventListener('abort', wake);
      resolve();
    }
    const cancel = clock.after(ms, wake);
    for (const signal of signals) signal.addEventListener('abort', wake);
    if (signals.some(({ aborted }) => aborted)) wake();
  });
}

/** What `work` gives, or nothing once `ms` have passed. The work itself goes on. */
export function withinTime<T>(clock: Clock, ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(ms, () => resolve(undefined));
    work.then(resolve, reject).finally(cancel);
  });
}
