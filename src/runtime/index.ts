import type { Services } from '../agent/index.ts';
import { every } from '../common/clock.ts';
import type { Agent } from '../session/agents.ts';
import { pausedSteps } from '../session/execution.ts';
import { renewHeartbeat } from '../store/claims.ts';
import type { CreateDispatcher } from '../store/dispatcher.ts';
import { enqueue, type ThreadAddress, type ThreadSelection, threadsToWake } from '../store/inbox.ts';
import { readState, readThread } from '../store/threads.ts';
import { createChangeSignal } from './change-signal.ts';
import type { OnStored, RuntimeDeps } from './open-session.ts';
import { startWorker, type Worker } from './worker.ts';

const SWEEP_MS = 1000;
/** Every so many sweeps, one also does the chores that can wait. */
const THOROUGH_EVERY = 5;

export interface Runtime<Input> {
  /** Resolves once the input is durable, with its thread's id, or with nothing when `key` was seen before. */
  submit(to: ThreadAddress, key: string, input: Input): Promise<string | undefined>;
  /** A hint that an input was stored for the thread some other way. Until its platform is served, it is ignored. */
  wake(thread: string, platform: string): void;
  /** Takes up every thread of this platform, those left unfinished before a restart too. */
  serve(platform: string): void;
  /** Resolves when this process has nothing to do for the thread until a person acts or time passes. */
  idle(thread: string): Promise<void>;
  /** The same, until a person acts. */
  settled(thread: string): Promise<void>;
  /** Takes no more work, and gives running tools `graceMs` to finish. */
  stop(graceMs: number): Promise<void>;
}

export function createRuntime<Input>(
  deps: RuntimeDeps<Input>,
  services: Services,
  createDispatcher: CreateDispatcher,
): Runtime<Input> {
  const { database, log, platforms, clock } = deps;
  const selection: ThreadSelection = { platforms: [], ids: new Set() };
  const workers = new Map<string, Worker>();
  const workerEnded = createChangeSignal();
  let stopping = false;
  let sweeping = false;
  let sweeps = 0;

  /** Those who wait for a lock that was let go have a row in their inbox, and need not wait for the next sweep. */
  const onStored: OnStored = (event, state, audit, origin) => {
    deps.onStored(event, state, audit, origin);
    if (origin.run?.locked && (event.type === 'run_ended' || event.type === 'lock_released')) void sweep(false);
  };

  const dispatcher = createDispatcher(async (id) => {
    if (stopping) return;
    // After an outage, the queue may hand out a job again whose worker never stopped.
    if (workers.has(id)) return workers.get(id)?.done;
    const worker = startWorker({ ...deps, onStored }, services, id);
    workers.set(id, worker);
    await worker.done;
    workers.delete(id);
    workerEnded.notify();
  });

  function wake(id: string, platform: string) {
    if (!workers.get(id)?.checkInbox() && platforms.includes(platform)) dispatcher.wake(id, platform);
  }

  async function sweep(thorough: boolean) {
    try {
      if (thorough) for (const id of selection.ids) await renewHeartbeat(database, id);
      // A worker that ends during the query would look like one that died.
      const mine = new Set(workers.keys());
      for (const { id, platform, due } of await threadsToWake(database, selection)) {
        if (mine.has(id) || workers.has(id)) {
          if (due) workers.get(id)?.checkInbox();
        } else if (!stopping && (due || thorough || !database.shared)) {
          // Among replicas, a thread that is merely active is nearly always another's, and the queue sees to the dead.
          dispatcher.wake(id, platform, { ifAbandoned: !due });
        }
      }
    } catch (error) {
      log.error({ err: error }, 'the sweep failed');
    }
  }

  /** A run that waits on the clock, and not on a person, has not settled. */
  async function isPolling(id: string): Promise<boolean> {
    const row = await readThread(database.db, id);
    if (!row?.requester) return false;
    const { state } = await readState(database.db, row);
    const waitsForTime = ({ execution }: Agent) =>
      execution.queues?.length ||
      pausedSteps(execution).some(({ status }) => status === 'pending' || status === 'running');
    return Object.values(state.agents).some(waitsForTime);
  }

  const hasWork = async (id: string) =>
    workers.has(id) || (await threadsToWake(database, selection)).some((row) => row.id === id) || workers.has(id);

  /** Looks again each time that a worker ends. */
  async function waitWhile(isBusy: () => Promise<boolean>) {
    while (!stopping) {
      const ended = workerEnded.next();
      if (!(await isBusy())) return;
      await ended;
    }
  }

  const stopSweeps = every(clock, SWEEP_MS, async () => {
    if (sweeping) return;
    sweeping = true;
    await sweep(++sweeps % THOROUGH_EVERY === 0);
    sweeping = false;
  });

  return {
    async submit(to, key, input) {
      const id = await enqueue(database, to, key, input);
      if (!id) return undefined;
      if (typeof to === 'string') {
        // The input is stored, so a failure here must not withhold its acknowledgement.
        const row = await readThread(database.db, id).catch(() => undefined);
        if (row) wake(id, row.platform);
      } else {
        if (!selection.platforms.includes(to.platform)) selection.ids.add(id);
        wake(id, to.platform);
      }
      return id;
    },

    wake: (id, platform) => void (selection.platforms.includes(platform) && wake(id, platform)),

    serve(platform) {
      if (stopping) return;
      dispatcher.serve(platform);
      selection.platforms.push(platform);
      selection.ids.clear();
      void sweep(true);
    },

    idle: (id) => waitWhile(() => hasWork(id)),
    settled: (id) => waitWhile(async () => (await hasWork(id)) || isPolling(id)),

    async stop(graceMs) {
      stopping = true;
      for (const worker of workers.values()) worker.drain();
      const cancelDeadline = clock.after(graceMs, () => workers.forEach((worker) => void worker.abort()));
      await dispatcher.close();
      cancelDeadline();
      stopSweeps();
    },
  };
}
