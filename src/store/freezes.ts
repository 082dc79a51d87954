// The freezes that people have started.
import type { FreezePeriod } from '../session/events.ts';
import type { Db } from './database.ts';

const keyOf = (name: string) => `freeze:${name}`;

/** Some may have run out. */
export async function readFreezes(db: Db, names: string[]): Promise<FreezePeriod[]> {
  if (names.length === 0) return [];
  const rows = await db.selectFrom('kv').select('value').where('key', 'in', names.map(keyOf)).execute();
  return rows.map(({ value }) => JSON.parse(value));
}

/** Whether or not skein.yaml still names them. Some may have run out. */
export async function readAllFreezes(db: Db): Promise<FreezePeriod[]> {
  const rows = await db.selectFrom('kv').select('value').where('key', 'like', keyOf('%')).execute();
  return rows.map(({ value }) => JSON.parse(value));
}

/** One that is on already keeps its beginning, since that decides which runs may still undo. */
export async function startFreeze(db: Db, period: FreezePeriod): Promise<void> {
  const [earlier] = await readFreezes(db, [period.name]);
  const since = earlier && earlier.until > period.since ? earlier.since : period.since;
  const entry = { value: JSON.stringify({ ...period, since }), expires_at: period.until };
  await db
    .insertInto('kv')
    .values({ key: keyOf(period.name), ...entry })
    .onConflict((conflict) => conflict.column('key').doUpdateSet(entry))
    .execute();
}

export async function liftFreeze(db: Db, name: string): Promise<void> {
  await db.deleteFrom('kv').where('key', '=', keyOf(name)).execute();
}
