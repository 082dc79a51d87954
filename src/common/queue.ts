export interface Queue {
  /** Runs `job` once the earlier jobs with the same key have ended, whether or not they failed. */
  run<T>(key: string, job: () => Promise<T>): Promise<T>;
  /** Resolves when the jobs that are queued now have ended: those with one key, or all. */
  drained(key?: string): Promise<unknown>;
}

export function createQueue(): Queue {
  const tails = new Map<string, Promise<unknown>>();
  return {
    run(key, job) {
      const result = (tails.get(key) ?? Promise.resolve()).then(job);
      const forget = () => tails.get(key) === tail && tails.delete(key);
      const tail: Promise<unknown> = result.then(forget, forget);
      tails.set(key, tail);
      return result;
    },
    drained: (key) => Promise.all(key === undefined ? tails.values() : [tails.get(key)]),
  };
}
