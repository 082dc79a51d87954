import { fstatSync } from 'node:fs';
import { type DestinationStream, destination, type Logger, pino } from 'pino';
import type { Env } from './environment.ts';
import { InputError, messageOf } from './errors.ts';
import type { Secrets } from './secrets/index.ts';

export type Log = Logger;

const LEVELS = ['debug', 'info', 'warn', 'error', 'silent'];

/** JSON lines, by default on stderr, so that stdout belongs to the command. */
export function createLog(env: Env, secrets: Secrets, defaultLevel: string, to?: DestinationStream): Log {
  const level = env.LOG_LEVEL?.toLowerCase() ?? defaultLevel;
  if (!LEVELS.includes(level)) throw new InputError(`LOG_LEVEL: must be one of ${LEVELS.join(', ')}.`);
  const formatters = { level: (name: string) => ({ level: name }) };
  return pino(
    { level, base: null, formatters, serializers: { err: describeError }, hooks: { streamWrite: secrets.mask } },
    to ?? stderr(),
  );
}

/** While a log file's disk is full, lines wait in memory, up to a point, and the work goes on. */
function stderr() {
  // Unless it writes at once, pino would try at exit for as long as the disk stays full.
  return destination({ fd: 2, sync: fstatSync(2).isFile(), maxLength: 2 ** 24 }).on('error', () => {});
}

/** An SDK's error may carry the whole request, and with it what people wrote. */
function describeError(error: unknown) {
  const { name, code, stack } = (error ?? {}) as NodeJS.ErrnoException;
  return { type: name, code, message: messageOf(error), stack };
}
