// All that depends on the inner workings of discord.js's socket layer. The connection tests cover it on an upgrade.
import type { EventEmitter } from 'node:events';
import { CloseCodes, type GatewayDispatchPayload, SimpleShardingStrategy } from 'discord.js';

export interface SocketListener {
  onLive(live: boolean): void;
  onClosed(code: number): void;
  onEvent(event: GatewayDispatchPayload): void;
}

type Manager = ConstructorParameters<typeof SimpleShardingStrategy>[0];

/** The manager, with the events whose names discord.js does not export. */
type Sockets = Pick<Manager, 'options'> &
  EventEmitter<{
    hello: [];
    ready: [];
    resumed: [];
    closed: [{ code: number }];
    debug: [{ message: string; shardId: number }];
    dispatch: [{ data: GatewayDispatchPayload }];
  }>;

type Shards = { shards: Map<number, { connection: (EventEmitter & { terminate(): void }) | null }> };

const ABNORMAL_CLOSURE = 1006;
const RESUMABLE_FOR_MS = 5 * 60_000;
const CLOSE_WITHIN_MS = 1000;

/** discord.js gives up a session at the first reconnect that fails, and with it the events that Discord holds. */
function keepSessionThroughOutages(sockets: Sockets): void {
  let cutOffAt: number | undefined;
  sockets.on('hello', () => {
    cutOffAt = undefined;
  });
  sockets.on('closed', ({ code }) => {
    if (code === ABNORMAL_CLOSURE || code === CloseCodes.Resuming) cutOffAt ??= Date.now();
  });
  const { updateSessionInfo } = sockets.options;
  sockets.options.updateSessionInfo = (shard, session) => {
    const resumable = cutOffAt !== undefined && Date.now() - cutOffAt < RESUMABLE_FOR_MS;
    if (session || !resumable) return updateSessionInfo(shard, session);
  };
}

/** A client destroyed between two attempts goes on reconnecting. Each attempt starts by reading the session. */
function haltReconnects(sockets: Sockets, stopped: AbortSignal): void {
  const { retrieveSessionInfo } = sockets.options;
  sockets.options.retrieveSessionInfo = (id) => (stopped.aborted ? new Promise(() => {}) : retrieveSessionInfo(id));
}

/** discord.js waits 30 s for a dead peer to answer its goodbye, and leaves a half-open socket with no error listener. */
function cutSoon({ shards }: Shards, shardId: number): void {
  const socket = shards.get(shardId)?.connection;
  socket?.on('error', () => {});
  setTimeout(() => socket?.terminate(), CLOSE_WITHIN_MS).unref();
}

/** For the client's `ws.buildStrategy`, the one place where it hands out its socket manager. */
export const watchSockets =
  (stopped: AbortSignal, { onLive, onClosed, onEvent }: SocketListener) =>
  (manager: Manager): SimpleShardingStrategy => {
    const sockets = manager as unknown as Sockets;
    const strategy = new SimpleShardingStrategy(manager);
    keepSessionThroughOutages(sockets);
    haltReconnects(sockets, stopped);
    sockets.on('ready', () => onLive(true));
    sockets.on('resumed', () => onLive(true));
    sockets.on('closed', ({ code }) => onClosed(code));
    sockets.on('dispatch', ({ data }) => onEvent(data));
    sockets.on('debug', ({ message, shardId }) => {
      // Said whenever a socket is given up, and the only sign of a missed heartbeat.
      if (!message.startsWith('Destroying shard')) return;
      onLive(false);
      cutSoon(strategy as unknown as Shards, shardId);
    });
    return strategy;
  };
