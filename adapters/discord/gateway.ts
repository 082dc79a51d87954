import {
  Client,
  type ClientOptions,
  Events,
  GatewayCloseCodes,
  type GatewayDispatchPayload,
  GatewayIntentBits as Intent,
  Options,
} from 'discord.js';
import { type InboundHandler, InputError, messageOf } from '../../src/chat/port.ts';
import { type DiscordSettings, restOptions } from './api.ts';
import { BAD_TOKEN } from './errors.ts';
import { watchSockets } from './sockets.ts';

export interface Gateway {
  /** Resolves once the client knows its servers, roles and channels, which the gateway then keeps current. */
  connect(): Promise<Client<true>>;
  ready(): boolean;
  close(): Promise<void>;
}

const CONNECT_WITHIN_MS = 60_000;

const FATAL_CLOSES: Record<number, string> = {
  [GatewayCloseCodes.AuthenticationFailed]: BAD_TOKEN,
  [GatewayCloseCodes.DisallowedIntents]:
    'Skein may not read messages on Discord. Turn on Bot > Privileged Gateway Intents > Message Content Intent at https://discord.com/developers/applications.',
  [GatewayCloseCodes.ShardingRequired]: 'This Discord bot is in 2,500 servers or more, which Skein does not support.',
};

const onlySelf = {
  maxSize: 0,
  keepOverLimit: ({ id, client }: { id: string; client: Client }) => id === client.user?.id,
};

// Events are read raw, so nothing that grows with traffic needs to be kept.
const CACHES: Pick<ClientOptions, 'makeCache' | 'sweepers'> = {
  makeCache: Options.cacheWithLimits({
    MessageManager: 0,
    GuildMessageManager: 0,
    DMMessageManager: 0,
    ThreadMemberManager: 0,
    GuildEmojiManager: 0,
    GuildStickerManager: 0,
    UserManager: onlySelf,
    GuildMemberManager: onlySelf,
  }),
  sweepers: { threads: { interval: 600, lifetime: 600 } },
};

/** One attempt to go online, which once it has succeeded reconnects by itself. */
export function createGateway(
  settings: DiscordSettings,
  log: InboundHandler['log'],
  onEvent: (event: GatewayDispatchPayload) => void,
): Gateway {
  const closing = new AbortController();
  let live = false;
  let failToConnect: ((error: unknown) => void) | undefined;

  function onClosed(code: number): void {
    const fatal = FATAL_CLOSES[code];
    if (closing.signal.aborted) return;
    if (failToConnect) failToConnect(fatal ? new InputError(fatal) : new Error(`Discord's gateway closed (${code})`));
    else if (fatal) log.error({ code }, fatal);
    else log.warn({ code }, "Discord's gateway closed; reconnecting");
  }

  const buildStrategy = watchSockets(closing.signal, {
    onLive(isLive) {
      live = isLive;
    },
    onClosed,
    onEvent,
  });

  const client = new Client({
    intents: [Intent.Guilds, Intent.GuildMessages, Intent.DirectMessages, Intent.MessageContent],
    rest: restOptions(settings),
    ws: { buildStrategy },
    ...CACHES,
  });
  const onError = (error: Error) => log.warn({ error: messageOf(error) }, "Discord's gateway reported an error");
  client.on(Events.Error, onError).on(Events.ShardError, onError);

  return {
    ready: () => live && client.isReady(),
    async connect() {
      closing.signal.throwIfAborted();
      const deadline = setTimeout(() => failToConnect?.(new Error("Discord's gateway is silent")), CONNECT_WITHIN_MS);
      try {
        return await new Promise<Client<true>>((resolve, reject) => {
          failToConnect = reject;
          client.once(Events.ClientReady, resolve).login(settings.token).catch(reject);
        });
      } finally {
        clearTimeout(deadline);
        failToConnect = undefined;
      }
    },
    async close() {
      closing.abort();
      failToConnect?.(new Error('Stopped while connecting to Discord'));
      await client.destroy();
    },
  };
}
