import type { Generated } from 'kysely';
import type { RunEnding } from '../session/events.ts';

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

export interface RunRow {
  id: string;
  thread_id: string;
  /** Its id in its thread's log, once it has begun. */
  run: string | null;
  recipe: string | null;
  tool: string | null;
  requester: string;
  requester_name: string;
  on_behalf_of: string | null;
  state: 'queued' | 'running' | 'waiting' | 'ended';
  waiting_for: string | null;
  lock: string | null;
  ending: RunEnding | null;
  /** Why it never began. */
  reason: string | null;
  started: number;
  ended: number | null;
  link: string | null;
  retried_as: string | null;
  /** The token or the webhook that may read its result. */
  owner: string | null;
  fingerprint: string | null;
  /** It sent a write whose outcome is unknown. */
  is_unknown: Generated<number>;
  /** A hash of its owner and its `Idempotency-Key`. */
  request_key: string | null;
  /** What its token asked for, as JSON. */
  request: string | null;
}

export interface TokenRow {
  id: string;
  hash: string;
  person: string;
  person_name: string;
  name: string;
  created: number;
  expires: number;
}

export interface IncidentRow {
  id: Generated<number>;
  thread_id: string;
  /** Its webhook, and a hash of its `thread_by` value. */
  alert: string;
  platform: string;
  channel: string;
  at: number;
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
  /** A fold of every log, so that runs can be listed and waited for without reading those. */
  runs: RunRow;
  tokens: TokenRow;
  incidents: IncidentRow;
  format: { version: number };
}
