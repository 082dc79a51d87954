import { systemClock } from '../common/clock.ts';
import type { Config } from '../config/load.ts';
import type { Database } from './database.ts';

/** Postgres with `DATABASE_URL`, and otherwise SQLite in the data folder. Only the driver in use is loaded. */
export async function openDatabase(
  { env, dataDir }: Pick<Config, 'env' | 'dataDir'>,
  clock = systemClock,
): Promise<Database> {
  if (env.DATABASE_URL) return (await import('./postgres.ts')).openPostgres(env.DATABASE_URL, clock, env);
  return (await import('./sqlite.ts')).openSqlite(dataDir, clock);
}
