import { DAY_MS } from '../config/duration.ts';
import type { Usage } from '../session/events.ts';
import { addUsage, dayOf } from '../session/state.ts';
import type { Database, Db } from './database.ts';

export interface Spend extends Usage {
  /** A person, a trigger, or `chat` for all people together. */
  subject: string;
  /** `YYYY-MM-DD`, in UTC. */
  day: string;
  model: string;
}

/** Adds the same use to each of `subjects`. */
export const addSpend = (db: Db, subjects: string[], { cacheWrite = 0, ...spend }: Omit<Spend, 'subject'>) =>
  db
    .insertInto('spend')
    .values(subjects.map((subject) => ({ subject, ...spend, cache_write: cacheWrite })))
    .onConflict((conflict) =>
      conflict.columns(['subject', 'day', 'model']).doUpdateSet((old) => ({
        input: old('spend.input', '+', spend.input),
        output: old('spend.output', '+', spend.output),
        cached: old('spend.cached', '+', spend.cached),
        cache_write: old('spend.cache_write', '+', cacheWrite),
      })),
    )
    .execute();

/** By model, over the last `days`, today included. */
export async function readSpend({ db, clock }: Database, subject: string, days = 1): Promise<Record<string, Usage>> {
  const now = clock.now();
  const rows = await db
    .selectFrom('spend')
    .selectAll()
    .where('subject', '=', subject)
    .where('day', '>', dayOf(now - days * DAY_MS))
    .where('day', '<=', dayOf(now))
    .execute();
  const byModel: Record<string, Usage> = {};
  for (const row of rows) addUsage(byModel, row.model, { ...row, cacheWrite: row.cache_write });
  return byModel;
}

/** Counts one more act of `subject`'s in this minute. Returns when the count starts again, if that was one too many. */
export async function overRate(
  { write, clock }: Database,
  subject: string,
  perMinute: number,
): Promise<number | undefined> {
  const now = clock.now();
  const { count, resets_at } = await write(async (db) => {
    // A minute that ends far ahead was begun while the clock was wrong.
    await db
      .deleteFrom('rates')
      .where('subject', '=', subject)
      .where((where) => where.or([where('resets_at', '<=', now), where('resets_at', '>', now + 120_000)]))
      .execute();
    return db
      .insertInto('rates')
      .values({ subject, count: 1, resets_at: now + 60_000 })
      .onConflict((conflict) =>
        conflict.column('subject').doUpdateSet((old) => ({ count: old('rates.count', '+', 1) })),
      )
      .returningAll()
      .executeTakeFirstOrThrow();
  });
  return count > perMinute ? resets_at : undefined;
}
