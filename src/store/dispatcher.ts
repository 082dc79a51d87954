/** Sees that each woken thread gets one worker at a time. */
export interface Dispatcher {
  /**
   * A hint that the thread has work. Losing one costs time, and nothing else. With `ifAbandoned` there is no new input,
   * so a worker that has the thread already need not be followed by another.
   */
  wake(thread: string, platform: string, options?: { ifAbandoned: boolean }): void;
  /** This process can now work that platform's threads. */
  serve(platform: string): void;
  /** Starts no more workers, and resolves when the last has ended. */
  close(): Promise<void>;
}

export type CreateDispatcher = (work: (thread: string) => Promise<void>) => Dispatcher;

/** For one process. A wake during a thread's work is remembered, and starts one more worker after it. */
export function localDispatcher(work: (thread: string) => Promise<void>): Dispatcher {
  const working = new Map<string, Promise<void>>();
  const again = new Set<string>();
  let closed = false;

  function wake(thread: string) {
    if (closed) return;
    if (working.has(thread)) return void again.add(thread);
    const worker = work(thread).finally(() => {
      working.delete(thread);
      if (again.delete(thread)) wake(thread);
    });
    working.set(thread, worker);
  }

  async function close() {
    closed = true;
    await Promise.all(working.values());
  }

  return { wake, serve() {}, close };
}
