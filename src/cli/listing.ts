// What the commands that list stored things share.

import { systemClock } from '../common/clock.ts';
import { parseDuration, parseTime } from '../config/duration.ts';
import { InputError } from '../config/errors.ts';

/** Waits for a slow reader, and resolves to false once there is none. */
export const print = (text: string) =>
  new Promise<boolean>((resolve) => process.stdout.write(text, (error) => resolve(!error)));

export function readTime(flag: string, text: string): number {
  const span = parseDuration(text);
  const at = span ? systemClock.now() - span : parseTime(text);
  if (at !== undefined) return at;
  throw new InputError(`${flag}: "${text}" is not a time. Write it as 7d, 2026-03-01 or 2026-03-01T09:30.`);
}

export function checkUser(user: string | undefined): void {
  if (user !== undefined && !/^\w+:\S/.test(user)) {
    throw new InputError(`--user: "${user}" is not an id. Write it as slack:U0123, discord:42 or terminal:LOGIN.`);
  }
}
