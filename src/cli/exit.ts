import { createQueue } from '../common/queue.ts';
import type { Log } from '../config/log.ts';

export const EXIT = { done: 0, failed: 1, badInput: 2, personNeeded: 3 };

/** Resolves at the first SIGTERM or SIGINT. A second one ends the process as usual. */
export function signalled(): Promise<void> {
  return new Promise((resolve) => {
    const signals = ['SIGTERM', 'SIGINT'];
    const handle = () => {
      for (const signal of signals) process.off(signal, handle);
      resolve();
    };
    for (const signal of signals) process.on(signal, handle);
  });
}

/** Takes SIGHUP from now on. Returns a function that sets its handler, which then runs for each signal in turn, early ones too. */
export function hangUps(): (handler: () => Promise<void>) => void {
  let setHandler: (handler: () => Promise<void>) => void = () => {};
  const handler = new Promise<() => Promise<void>>((resolve) => {
    setHandler = resolve;
  });
  const queue = createQueue();
  process.on('SIGHUP', () => queue.run('', async () => (await handler)()));
  return setHandler;
}

/** A promise that nobody awaits must not end every thread. Node's own report of a crash would not be masked. */
export function logStrayErrors(log: Log): void {
  process.on('unhandledRejection', (error) =>
    log.error({ err: error }, 'a task failed, and nothing was waiting for it'),
  );
  process.on('uncaughtException', (error) => {
    log.error({ err: error }, 'Skein failed, and exits');
    process.exit(EXIT.failed);
  });
}
