import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { createPostgresBackend, type PostgresQueueBackend, Queue, runMigrations, Worker } from 'bullmq';
import { sql } from 'kysely';
import { every, systemClock } from '../common/clock.ts';
import type { Env } from '../config/environment.ts';
import type { Log } from '../config/log.ts';
import type { Database } from './database.ts';
import { shortenLocksOfDead } from './dead-replicas.ts';
import type { CreateDispatcher } from './dispatcher.ts';
import { connectionError, createPool } from './postgres.ts';

/** A job mostly waits on a model or a tool, and one that waits for a slot could not even be stopped. */
const MAX_JOBS = 1000;

/** BullMQ fills every free slot before it starts a job, and renews no lock meanwhile. So slots open a few at a time. */
const FREE_SLOTS = 4;

const WORKERS = {
  concurrency: FREE_SLOTS,
  // A replica that is silent for this long loses its threads.
  lockDuration: 5000,
  lockRenewTime: 1000,
  stalledInterval: 250,
  runRetryDelay: 1000,
  // The thread counts its own crashes, and says so when it gives up.
  maxStalledCount: 1_000_000,
};

const DEATH_CHECK_MS = 500;

/** Each sweep wakes a whole backlog again. Sent all at once, those wakes would leave no connection to fetch a job with. */
const WAKES_AT_ONCE = 2;

/** With the database away, BullMQ would try for ever to hand its jobs back. Their locks lapse all the same. */
const CLOSE_MS = 2000;

/** For replicas. Each platform has a queue, so that a thread goes only to a replica that can draw it. */
export async function bullDispatcher(url: string, env: Env, { db }: Database, log: Log): Promise<CreateDispatcher> {
  const replica = `skein ${randomUUID()}`;
  const settings = { search_path: 'bullmq', application_name: replica };
  const connection = createPool(url, env, { max: 6, query_timeout: 15_000 }, settings);
  const client = await connection.connect();
  // Replicas that start together wait here for the first.
  await client.query('set lock_timeout = 0');
  try {
    await runMigrations(client);
  } catch (error) {
    const { host, pathname } = new URL(url);
    throw connectionError(host + pathname, error);
  } finally {
    client.release(true);
  }
  const report = (error: Error) => log.warn({ err: error }, 'the queue failed');

  /**
   * Waits its turn at the store before it takes each job. So a backlog starts no faster than the database serves those
   * that have started, and the rest stays in the queue for other replicas.
   */
  class PacedWorker extends Worker<object, void, string, PostgresQueueBackend, number, typeof connection> {
    protected override async moveToActive(token: string, name?: string) {
      await sql`select 1`.execute(db).catch(report);
      return super.moveToActive(token, name);
    }
  }

  return (work) => {
    const queues = new Map<string, Pick<Queue, 'add'>>();
    const workers = new Map<string, Pick<Worker, 'close'>>();
    const working = new Set<Promise<void>>();
    const unsent = new Map<string, { platform: string; keepLastIfActive: boolean }>();
    let senders = 0;
    let closing = false;
    let checking = false;
    // If it fails, locks only run their full length, and the sweep reports a database that is away.
    const stopChecks = every(systemClock, DEATH_CHECK_MS, async () => {
      if (checking) return;
      checking = true;
      await shortenLocksOfDead(db, systemClock.now()).catch(() => {});
      checking = false;
    });

    /** BullMQ remembers for good that its first connection failed, so such a queue or worker is replaced. */
    function startUntilReady(start: () => { waitUntilReady(): Promise<unknown>; close(): Promise<void> }) {
      const started = start();
      started.waitUntilReady().catch(async () => {
        void started.close().catch(() => {});
        await pause(WORKERS.runRetryDelay, undefined, { ref: false });
        if (!closing) startUntilReady(start);
      });
    }

    async function sendWakes() {
      senders++;
      for (const [thread, { platform, keepLastIfActive }] of unsent) {
        unsent.delete(thread);
        // One active job and at most one waiting. A delayed one under this id would swallow the wakes.
        const deduplication = { id: thread, keepLastIfActive };
        const options = { deduplication, removeOnComplete: true, removeOnFail: true };
        await queues.get(platform)?.add(thread, {}, options).catch(report);
      }
      senders--;
    }

    function startWorker(platform: string) {
      let jobs = 0;
      const worker = new PacedWorker(
        platform,
        process,
        { connection, name: replica, ...WORKERS },
        createPostgresBackend,
      );

      function count(change: number) {
        jobs += change;
        worker.concurrency = Math.min(jobs + FREE_SLOTS, MAX_JOBS);
      }

      async function process({ name: thread }: { name: string }) {
        count(1);
        const done = work(thread).finally(() => {
          working.delete(done);
          count(-1);
        });
        working.add(done);
        await done;
      }
      return worker.on('error', report);
    }

    return {
      serve(platform) {
        const options = { connection, streams: { events: { maxLen: 100 } } };
        startUntilReady(() => {
          const queue = new Queue(platform, options, createPostgresBackend).on('error', report);
          queues.set(platform, queue);
          return queue;
        });
        startUntilReady(() => {
          const worker = startWorker(platform);
          workers.set(platform, worker);
          return worker;
        });
      },
      wake(thread, platform, options) {
        // Another replica's sweep finds what is stored from here on.
        if (closing) return;
        const keepLastIfActive = unsent.get(thread)?.keepLastIfActive || !options?.ifAbandoned;
        unsent.set(thread, { platform, keepLastIfActive });
        if (senders < WAKES_AT_ONCE) void sendWakes();
      },
      async close() {
        closing = true;
        stopChecks();
        unsent.clear();
        const closed = Promise.allSettled([...workers.values()].map((worker) => worker.close())).then(() =>
          connection.end(),
        );
        await Promise.all(working);
        await Promise.race([closed, pause(CLOSE_MS, undefined, { ref: false })]);
      },
    };
  };
}
