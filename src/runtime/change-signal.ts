/** Lets any number of tasks wait for "something changed". A notification with nobody waiting is lost, so check, then wait. */
export interface ChangeSignal {
  notify(): void;
  next(): Promise<void>;
}

export function createChangeSignal(): ChangeSignal {
  let waiting: (() => void)[] = [];
  return {
    notify() {
      const woken = waiting;
      waiting = [];
      for (const resolve of woken) resolve();
    },
    next: () => new Promise((resolve) => waiting.push(resolve)),
  };
}
