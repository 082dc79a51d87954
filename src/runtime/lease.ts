import { every } from '../common/clock.ts';
import type { Database } from '../store/database.ts';
import { assertHeld, Fenced, type Lease } from '../store/threads.ts';

const CHECK_MS = 1000;

export interface LeaseWatch {
  /** Rejects if another worker has the thread. The database fences writes, and this is for acts that it cannot see. */
  confirm(): Promise<void>;
  /** Runs a fenced write, which says as much as `confirm` does. */
  confirmBy(write: () => Promise<void>): Promise<void>;
  stop(): void;
}

/** Tells a worker that has lost its thread, as one does that was frozen or cut off for a while. */
export function watchLease({ db, shared, clock }: Database, lease: Lease, onLost: (error: Fenced) => void): LeaseWatch {
  if (!shared) return { confirm: async () => {}, confirmBy: (write) => write(), stop() {} };

  async function confirmBy(check: () => Promise<void>) {
    try {
      const askedAt = performance.now();
      await check();
      // A slow answer may have been given before a freeze, and read after it.
      if (performance.now() - askedAt > CHECK_MS) await assertHeld(db, lease);
    } catch (error) {
      if (error instanceof Fenced) onLost(error);
      throw error;
    }
  }

  const confirm = () => confirmBy(() => assertHeld(db, lease));
  return { confirm, confirmBy, stop: every(clock, CHECK_MS, () => confirm().catch(() => {})) };
}
