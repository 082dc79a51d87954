import { untilAborted } from '../../common/abort.ts';
import type { Clock } from '../../common/clock.ts';
import type { ConnectionLimits } from '../types.ts';

/** A server that took long to fail is left alone this many times as long, so that it cannot stall every step. */
const PAUSE_FACTOR = 4;
const FORGET_MS = 86_400_000;

/** The server neither answered nor failed, so the next try may take as long. */
export class StartupTimeout extends Error {}

export interface Pooled {
  broken: boolean;
  close(): Promise<void>;
}

export interface ConnectionRequest<Connection> {
  /** Leases with the same key share a connection. One with no key has a connection to itself. */
  key?: string;
  /** A shared connection that was made under another version takes no more work, and closes after what it has. */
  version?(): string;
  /** It holds no process or socket, so it does not count against the limit. */
  uncounted?: boolean;
  connect(signal: AbortSignal): Promise<Connection>;
  /** Ends the wait for a connection. */
  signal?: AbortSignal;
}

interface PoolEntry<Connection> {
  ready: Promise<Connection>;
  connection?: Connection;
  connecting: AbortController;
  uncounted?: boolean;
  version?: string;
  isReplaced?: boolean;
  users: number;
  cancelIdleTimer?(): void;
}

/** A key that is left alone after a failed start. */
interface Pause {
  error: unknown;
  version?: string;
  /** When it was last asked for. */
  wantedAt: number;
  cancelTimer(): void;
}

export function createPool<Connection extends Pooled>(limits: ConnectionLimits, clock: Clock) {
  /** Every connection that is open or opening, the least recently used first. */
  const entries = new Set<PoolEntry<Connection>>();
  const shared = new Map<string, PoolEntry<Connection>>();
  const pauses = new Map<string, Pause>();
  const closing = new Set<Promise<void>>();
  let closed = false;

  function discard(entry: PoolEntry<Connection>): void {
    if (!entries.delete(entry)) return;
    for (const [key, each] of shared) if (each === entry) shared.delete(key);
    entry.cancelIdleTimer?.();
    entry.connecting.abort();
    const done: Promise<void> = entry.ready
      .then((connection) => connection.close())
      .catch(() => {})
      .finally(() => closing.delete(done));
    closing.add(done);
  }

  const counted = () => [...entries].filter(({ uncounted }) => !uncounted);
  const isFull = () => counted().length >= limits.connections;

  function evictIfFull(): void {
    if (!isFull()) return;
    const unused = counted().find(({ users }) => users === 0);
    if (!unused) throw new Error(`all ${limits.connections} connections to servers are busy. Try again shortly.`);
    discard(unused);
  }

  function open(request: ConnectionRequest<Connection>): PoolEntry<Connection> {
    if (closed) throw new Error('Skein is shutting down.');
    if (!request.uncounted) evictIfFull();
    return start(request);
  }

  function start(request: ConnectionRequest<Connection>): PoolEntry<Connection> {
    const { key, uncounted, connect } = request;
    const started = performance.now();
    const connecting = new AbortController();
    const version = request.version?.();
    const entry: PoolEntry<Connection> = {
      ready: connect(connecting.signal),
      connecting,
      uncounted,
      version,
      users: 0,
    };
    entry.ready.then(
      (connection) => {
        entry.connection = connection;
        if (key) forget(key);
      },
      (error) => {
        if (key && !connecting.signal.aborted && !entry.isReplaced)
          pause(key, request, version, error, performance.now() - started);
        discard(entry);
      },
    );
    entries.add(entry);
    if (key) shared.set(key, entry);
    return entry;
  }

  /** A server that hung is tried again with nobody waiting, for as long as it is wanted and the pool has room. */
  function pause(
    key: string,
    request: ConnectionRequest<Connection>,
    version: string | undefined,
    error: unknown,
    tookMs: number,
  ): void {
    const factor = error instanceof StartupTimeout ? 1 : PAUSE_FACTOR;
    const cancelTimer = clock.after(Math.max(limits.retryMs, tookMs * factor), resume, { background: true });
    const paused = { error, version, wantedAt: pauses.get(key)?.wantedAt ?? clock.now(), cancelTimer };
    pauses.set(key, paused);

    function resume() {
      const isWanted = clock.now() - paused.wantedAt < FORGET_MS;
      if (!(error instanceof StartupTimeout) || !isWanted || closed) return forget(key);
      const tryLater = () => pauses.get(key) === paused && pause(key, request, version, error, tookMs);
      // It may evict an idle connection, but not another try, or tries would only evict each other.
      const idle = counted().find(({ users, connection }) => users === 0 && connection);
      if (idle && isFull()) discard(idle);
      if (isFull()) return void tryLater();
      // It has no user, and so can be evicted.
      const entry = start(request);
      entry.ready.then(() => keepIdle(entry), tryLater);
    }
  }

  function forget(key: string): void {
    pauses.get(key)?.cancelTimer();
    pauses.delete(key);
  }

  function dropOutdated(key: string, version: string): void {
    if (pauses.get(key)?.version !== version) forget(key);
    const entry = shared.get(key);
    if (!entry || entry.version === version) return;
    shared.delete(key);
    entry.isReplaced = true;
    if (entry.users === 0) discard(entry);
  }

  function acquire(request: ConnectionRequest<Connection>): PoolEntry<Connection> {
    if (request.key && request.version) dropOutdated(request.key, request.version());
    const paused = request.key && pauses.get(request.key);
    if (paused) {
      paused.wantedAt = clock.now();
      throw paused.error;
    }
    const known = request.key ? shared.get(request.key) : undefined;
    if (known?.connection?.broken && known.users === 0) discard(known);
    const entry = known && !known.connection?.broken ? known : open(request);
    entry.cancelIdleTimer?.();
    entry.users += 1;
    return entry;
  }

  function release(entry: PoolEntry<Connection>, keep: boolean): void {
    entry.users -= 1;
    if (entry.users > 0) return;
    if (keep && !entry.isReplaced && !entry.connection?.broken) keepIdle(entry);
    else discard(entry);
  }

  function keepIdle(entry: PoolEntry<Connection>): void {
    if (!entries.delete(entry)) return;
    entries.add(entry);
    entry.cancelIdleTimer = clock.after(limits.idleMs, () => discard(entry), { background: true });
  }

  return {
    /** Runs `work` on a connection that is neither evicted nor idled out meanwhile. */
    async use<T>(request: ConnectionRequest<Connection>, work: (connection: Connection) => Promise<T>): Promise<T> {
      const entry = acquire(request);
      try {
        return await work(await (request.signal ? untilAborted(entry.ready, request.signal) : entry.ready));
      } finally {
        release(entry, request.key !== undefined);
      }
    },

    /** Closes the shared connections whose keys match: now, or else after the work that they are doing. */
    async retire(matches: (key: string) => boolean): Promise<void> {
      for (const key of pauses.keys()) if (matches(key)) forget(key);
      for (const [key, entry] of shared) {
        if (!matches(key)) continue;
        if (entry.users > 0 && entry.connection) entry.connection.broken = true;
        else discard(entry);
      }
      await Promise.all(closing);
    },

    async close(): Promise<void> {
      closed = true;
      for (const entry of entries) discard(entry);
      await Promise.all(closing);
    },
  };
}
