// The table of runs. A thread's worker writes its rows, just after the events that they follow from.

import type { Insertable, Selectable } from 'kysely';
import type { RunEnding } from '../session/events.ts';
import type { Db } from './database.ts';
import type { RunRow } from './tables.ts';

export type StoredRun = Selectable<RunRow>;
export type ListedRun = StoredRun & {
  platform: string;
  channel: string;
  thread: string | null;
  private: number;
  /** Set while it needs attention. */
  unsettled: string | null;
};

/** `retried` names the run of the log that a Retry goes on with. `ended` ends runs that the state no longer describes, such as those that never began. */
export type RunChange =
  | { kind: 'row'; row: Insertable<RunRow> }
  | { kind: 'retried'; run: string; as: string }
  | { kind: 'ended'; ids: string[]; ending: RunEnding; reason: string; at: number };

/** A thread's first request has its id before the thread has a log. */
export const firstRunOf = (thread: string): string => `${thread}-1`;

export async function applyRunChanges(db: Db, thread: string, changes: RunChange[]): Promise<void> {
  for (const change of changes) {
    const own = db.updateTable('runs').where('thread_id', '=', thread);
    if (change.kind === 'row') {
      const { id: _id, started: _started, ...changed } = change.row;
      await db
        .insertInto('runs')
        .values(change.row)
        // An ending never changes, whatever is read again after a crash.
        .onConflict((conflict) => conflict.column('id').doUpdateSet(changed).where('runs.ended', 'is', null))
        .execute();
    } else if (change.kind === 'retried') {
      await own.set({ retried_as: change.as }).where('run', '=', change.run).execute();
    } else {
      const { ending, reason, at: ended, ids } = change;
      await own
        .set({ state: 'ended', ending, reason, ended, waiting_for: null, lock: null })
        .where('ended', 'is', null)
        .where('id', 'in', ids)
        .execute();
    }
  }
}

/** For a request that is still in the inbox. */
export async function insertQueuedRun(db: Db, row: Omit<Insertable<RunRow>, 'id' | 'state'>): Promise<string> {
  const id = firstRunOf(row.thread_id);
  await db
    .insertInto('runs')
    .values({ ...row, id, state: 'queued' })
    .execute();
  return id;
}

const withPlaces = (db: Db) =>
  db
    .selectFrom('runs')
    .innerJoin('threads', 'threads.id', 'runs.thread_id')
    .leftJoin('attention as own', (join) =>
      join.onRef('own.thread_id', '=', 'runs.thread_id').onRef('own.run', '=', 'runs.run'),
    )
    .selectAll('runs')
    .select(['platform', 'channel', 'thread', 'private', 'own.run as unsettled']);

export const readRun = (db: Db, id: string): Promise<ListedRun | undefined> =>
  withPlaces(db).where('runs.id', '=', id).executeTakeFirst();

export interface RunFilter {
  /** Those that have not ended, and those that need attention. */
  open?: boolean;
  recipe?: string;
  user?: string;
  since?: number;
  /** Only those in a public channel or in this one, and that person's own. */
  seenFrom?: { platform: string; channel: string; user: string };
  limit?: number;
}

/** Newest first. */
export async function listRuns(
  db: Db,
  { open, recipe, user, since, seenFrom, limit }: RunFilter,
): Promise<ListedRun[]> {
  let query = withPlaces(db);
  if (recipe) query = query.where('recipe', '=', recipe);
  if (user) query = query.where((where) => where('runs.requester', '=', user).or('on_behalf_of', '=', user));
  if (since) query = query.where('started', '>=', since);
  if (seenFrom) {
    const { platform, channel, user } = seenFrom;
    query = query
      .where('platform', '=', platform)
      .where((where) => where('private', '=', 0).or('channel', '=', channel).or('runs.requester', '=', user));
  }
  if (!open)
    return (limit ? query.limit(limit) : query).orderBy('started', 'desc').orderBy('runs.id', 'desc').execute();
  // Sorted here, or the database would walk every run in order of time to find these few.
  const needingAttention = db
    .selectFrom('attention')
    .crossJoin('runs')
    .select('runs.id')
    .whereRef('runs.thread_id', '=', 'attention.thread_id')
    .whereRef('runs.run', '=', 'attention.run');
  const rows = await query.where('runs.id', 'in', openIds(db).unionAll(needingAttention)).execute();
  return rows.sort((a, b) => b.started - a.started).slice(0, limit);
}

const openIds = (db: Db) => db.selectFrom('runs').select('runs.id').where('ended', 'is', null);

export const openRunIds = async (db: Db): Promise<Set<string>> =>
  new Set((await openIds(db).execute()).map(({ id }) => id));

export const openRunsOf = (db: Db, owner: string) =>
  db.selectFrom('runs').select(['id', 'thread_id']).where('owner', '=', owner).where('ended', 'is', null).execute();

/** The runs of one request, and their Retries. */
const repeatsOf = (db: Db, owner: string, fingerprint: string) =>
  db.selectFrom('runs').where((where) => where.and({ owner, fingerprint }));

/** An open run of this same request, or else the one that ended last. */
export const latestRepeat = (db: Db, owner: string, fingerprint: string): Promise<StoredRun | undefined> =>
  repeatsOf(db, owner, fingerprint)
    .selectAll()
    .orderBy((run) => run('ended', 'is', null), 'desc')
    .orderBy('ended', 'desc')
    .orderBy('started', 'desc')
    .limit(1)
    .executeTakeFirst();

/** Runs of one request can overlap, and an unknown outcome is settled only by a run that began after its end, and succeeded. */
export async function hasUnsettledRepeat(db: Db, owner: string, fingerprint: string, outsideThread = '') {
  const runs = repeatsOf(db, owner, fingerprint);
  const known = await runs
    .select('started')
    .where('is_unknown', '=', 0)
    .where('ending', 'in', ['finished', 'passed'])
    .orderBy('started', 'desc')
    .limit(1)
    .executeTakeFirst();
  const since = known?.started ?? 0;
  const unsettled = await runs
    .select('id')
    .where('is_unknown', '=', 1)
    .where('thread_id', '!=', outsideThread)
    .where((run) => run.or([run('ended', 'is', null), run('ended', '>', since), run('started', '>', since)]))
    .limit(1)
    .executeTakeFirst();
  return Boolean(unsettled);
}

export const runWithKey = (db: Db, key: string): Promise<StoredRun | undefined> =>
  db.selectFrom('runs').selectAll().where('request_key', '=', key).executeTakeFirst();

export const countOpenRuns = (db: Db) =>
  db
    .selectFrom('runs')
    .select(['state', db.fn.countAll<number>().as('count')])
    .where('ended', 'is', null)
    .groupBy('state')
    .execute();
