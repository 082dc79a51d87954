import type { Generated } from 'kysely';

// JSON is stored as text and flags as 0 or 1, so that one set of queries serves every database.

export interface ThreadRow {
  id: string;
  platform: string;
  channel: string;
  thread: string | null;
  private: number;
  /** Raised by each worker that takes the thread. A write under an older one is refused. */
  epoch: Generated<number>;
  /** A worker has it, or died holding it. */
  active: Generated<number>;
  /** Workers in a row that died before they made any progress. */
  crashes: Generated<number>;
  /** Of the run that is open. */
  requester: string | null;
  checkpoint: string | null;
  drawing: string | null;
  updated_at: number;
}

export interface TriggerRow {
  id: string;
  definition: string;
  /** A schedule's next slot. */
  next_at: number | null;
  /** The thread of a schedule's run that has not ended. */
  running: string | null;
  failures: Generated<number>;
  paused: Generated<number>;
  last_outcome: string | null;
  last_at: number | null;
  succeeded_at: number | null;
}

export interface Tables {
  threads: ThreadRow;
  events: { thread_id: string; seq: number; body: string };
  /** A consumed row keeps only its key, so that a late duplicate is still known. */
  inbox: { id: Generated<number>; key: string; thread_id: string; body: string | null; due_at: number | null };
  blobs: { thread_id: string; id: string; bytes: Uint8Array };
  audit: { id: Generated<number>; at: number; body: string };
  triggers: TriggerRow;
  /** Recipe locks, and the threads that webhooks gather posts in. */
  claims: { key: string; thread_id: string; note: string; expires_at: number | null };
  spend: {
    subject: string;
    day: string;
    model: string;
    input: number;
    output: number;
    cached: number;
    cache_write: number;
  };
  rates: { subject: string; count: number; resets_at: number };
  kv: { key: string; value: string; expires_at: number | null };
  /** The calls that wait for approval, so that they can be counted without folding each log. */
  approvals: { thread_id: string; call: string };
  /** The runs that need attention. */
  attention: { thread_id: string; run: string };
  /** Secret values and private notes, encrypted. */
  sealed: { thread_id: string; id: string; body: string; expires_at: number | null };
  format: { version: number };
}
