import { lstat, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { every } from '../common/clock.ts';
import type { Config } from '../config/load.ts';
import type { Database } from '../store/database.ts';
import { pruneExpired, pruneSessions } from '../store/retention.ts';
import { readThread } from '../store/threads.ts';
import type { RuntimeDeps } from './open-session.ts';
import { endOrphanedRuns } from './orphans.ts';

const FIRST_AFTER_MS = 5000;
const ORPHANS_MS = 60_000;
const EVERY_MS = 3_600_000;

type RetentionSettings = Pick<Config, 'dataDir' | 'retention'>;

/** Returns a function that stops it. */
export function startHousekeeping(
  deps: Omit<RuntimeDeps<never>, 'platforms' | 'bridge' | 'onSecretValue'>,
): () => void {
  const { settings, database, log, clock } = deps;
  const endOrphans = () =>
    endOrphanedRuns(deps, clock.now()).catch((error) => log.error({ err: error }, 'could not end orphaned runs'));
  const run = () =>
    pruneOldData(settings.current, database, clock.now()).then(
      (sessions) => sessions > 0 && log.info({ sessions }, 'pruned old sessions'),
      (error) => log.error({ err: error }, 'could not prune'),
    );
  const timers = [clock.after(FIRST_AFTER_MS, run), every(clock, EVERY_MS, run), every(clock, ORPHANS_MS, endOrphans)];
  return () => timers.forEach((cancel) => void cancel());
}

/** Deletes what has expired, and the sessions past `retention`. Returns how many of those there were. */
export async function pruneOldData(
  { dataDir, retention }: RetentionSettings,
  database: Database,
  now: number,
): Promise<number> {
  await pruneExpired(database, now);
  if (!retention) return 0;
  const before = now - retention;
  let count = 0;
  for await (const ids of pruneSessions(database, before)) count += ids.length;
  await removeOrphanedFolders(join(dataDir, 'sessions'), database, before);
  return count;
}

/** Goes by the disk, since a session may have been pruned by another replica, or just before a crash. */
async function removeOrphanedFolders(folder: string, { db }: Database, before: number) {
  for (const name of await readdir(folder).catch(() => [])) {
    const id = name.match(/^([0-9a-f]{12})(-\d+)?(\.copied)?$/)?.[1];
    const stats = await lstat(join(folder, name)).catch(() => undefined);
    if (id && stats && stats.mtimeMs < before && !(await readThread(db, id)))
      await rm(join(folder, name), { recursive: true, force: true });
  }
}
