// For figures that are taken at a usual size and at ten times that.
import { randomBytes } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { expect } from 'vitest';
import { median, report } from './rig.ts';

const ROUNDS = 3;
/** Ten times the work may take this many times as long, which leaves room for the machine's drift. */
const MAX_GROWTH = 15;
export const CHATS = { Slack: 'Slack over HTTP', Discord: 'Discord' };

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const words = (chars) => times(chars / 10, () => randomBytes(6).toString('hex').slice(0, 9)).join(' ');

/** A case takes longer than `until` waits. */
export async function eventually(isDone) {
  while (!isDone()) await pause(2);
}

export function check(title, rows) {
  report(title, rows);
  for (const [way, { usual, large }] of Object.entries(rows))
    expect.soft(large / usual, way).toBeLessThanOrEqual(MAX_GROWTH);
}

export async function medianOf(work) {
  const all = [];
  // The first round loads code and connects.
  for (let round = 0; round <= ROUNDS; round++) all.push(await work(round));
  return median(all.slice(1));
}
