import { Cron } from 'croner';
import { every } from '../common/clock.ts';
import type { Config } from '../config/load.ts';
import type { Log } from '../config/log.ts';
import type { Schedule } from '../config/triggers.ts';
import { type Firing, MAX_TRIGGER_FAILURES, type Person, type Source, type Trigger } from '../session/events.ts';
import type { Database } from '../store/database.ts';
import { wakeDistantTimers } from '../store/effects.ts';
import {
  deleteTrigger,
  dueTriggers,
  passSlot,
  putTrigger,
  readTriggers,
  type StoredTrigger,
} from '../store/triggers.ts';
import { describeTrigger, newThreadIn } from './firing.ts';

const TICK_MS = 1000;
/** More than the clocks of two replicas differ by. */
const CLOCK_JUMP_MS = 60_000;
const LATE_MS = 60_000;

/** One made in chat has a creator, whose rights it runs with, and the requesters of the call that made it. */
export type ScheduleDefinition = Schedule & { creator?: Person; requesters?: Person[]; sources?: Source[] };

export const definitionOf = (row: StoredTrigger): ScheduleDefinition => JSON.parse(row.definition);
export const nameOf = ({ id }: StoredTrigger): string => id.slice(id.indexOf(':') + 1);

/** The first slot after `after`. When clocks go back, a time of day that comes twice is one slot. */
export function nextSlot({ cron, timezone }: Pick<Schedule, 'cron' | 'timezone'>, after: number): number | null {
  // Otherwise a list of times, as in `30 2,14 * * *`, loses one when clocks go forward, and repeats one when they go back.
  const slots = new Cron(cron, { timezone, fixedTimeRule: 'no-wildcard' });
  for (let from = after; ; from += 60_000) {
    const next = slots.nextRun(new Date(from))?.getTime();
    if (next === undefined || next > after) return next ?? null;
  }
}

/** Makes the stored triggers match skein.yaml. Those made in chat stay. */
export async function syncTriggers({ schedules, webhooks }: Config, database: Database): Promise<void> {
  const rows = [
    ...Object.entries(schedules).map(([name, one]) => ({
      id: `schedule:${name}`,
      definition: JSON.stringify(one),
      next_at: nextSlot(one, database.clock.now()),
    })),
    ...Object.keys(webhooks).map((name) => ({ id: `webhook:${name}`, definition: '{}', next_at: null })),
  ];
  for (const row of rows) await putTrigger(database, row);
  for (const row of await readTriggers(database.db)) {
    if (!definitionOf(row).creator && !rows.some(({ id }) => id === row.id)) await deleteTrigger(database, row.id);
  }
}

/** The input that runs a schedule once. */
export function runOf(row: StoredTrigger, key: string, more: Pick<Trigger, 'late' | 'requesters'>) {
  const definition = definitionOf(row);
  const { recipe, parameters: values, creator, channel, sources } = definition;
  const lastChance = row.failures + 1 >= MAX_TRIGGER_FAILURES;
  const requesters = [...(definition.requesters ?? []), ...(more.requesters ?? [])];
  const trigger = { ...describeTrigger('schedule', nameOf(row), definition), ...more, requesters, lastChance };
  const firing: Firing = { kind: 'trigger', trigger, recipe, values, creator, sources };
  return { to: newThreadIn(channel), key: `${row.id} ${key}`, input: firing };
}

/** Runs each schedule whose slot has come. However many slots were missed, that is one run. */
export async function fireDue(database: Database, platforms: string[], now: number): Promise<void> {
  for (const row of await dueTriggers(database.db, now)) {
    const definition = definitionOf(row);
    const slot = row.next_at as number;
    if (!platforms.includes(newThreadIn(definition.channel).platform)) continue;
    const next_at = nextSlot(definition, now);
    if (row.paused) await passSlot(database, row, { next_at });
    else if (row.running)
      await passSlot(database, row, {
        next_at,
        last_outcome: 'skipped, as the run before was still going',
        last_at: slot,
      });
    else
      await passSlot(
        database,
        row,
        { next_at },
        runOf(row, `${slot}`, { late: now - slot > LATE_MS ? slot : undefined }),
      );
  }
}

/** A clock that was ahead for a moment leaves each schedule waiting for a slot of that time. A slot's key keeps it from running twice. */
export async function rewindSchedules(database: Database, now: number): Promise<void> {
  for (const row of await readTriggers(database.db)) {
    if (row.next_at === null || row.next_at <= (nextSlot(definitionOf(row), now + CLOCK_JUMP_MS) ?? Infinity)) continue;
    await passSlot(database, row, { next_at: nextSlot(definitionOf(row), now) });
  }
}

/** Returns a function that stops it. */
export function startScheduler(database: Database, platforms: string[], log: Log): () => void {
  let last = Infinity;
  async function tick() {
    const now = database.clock.now();
    if (now < last - CLOCK_JUMP_MS)
      await Promise.all([rewindSchedules(database, now), wakeDistantTimers(database, now)]);
    last = now;
    await fireDue(database, platforms, now);
  }
  return every(database.clock, TICK_MS, () =>
    tick().catch((error) => log.error({ err: error }, 'could not run the schedules')),
  );
}
