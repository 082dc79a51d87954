import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';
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

/**
 * Resolves when the terminal has gone, as with a lost ssh session. The process lives on, so that its commands are stopped in good
 * order and its runs clean up.
 */
export function hungUp(): Promise<void> {
  // A write can fail before the signal comes.
  process.stderr.on('error', () => {});
  // Node aborts as it exits if it cannot restore the mode of a terminal that is still open.
  const terminals = [0, 1, 2].filter(isatty);
  process.once('exit', () => terminals.filter((one) => !isatty(one)).forEach(closeSync));
  return new Promise((resolve) => process.on('SIGHUP', () => resolve()));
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
