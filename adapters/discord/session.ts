import {
  type Client,
  DiscordAPIError,
  DiscordjsErrorCodes,
  GatewayDispatchEvents,
  type GatewayDispatchPayload,
  RateLimitError,
} from 'discord.js';
import { type InboundHandler, InputError, messageOf, type Visitor } from '../../src/chat/port.ts';
import type { Api, DiscordSettings } from './api.ts';
import { createCatchUp } from './catch-up.ts';
import { whereOf } from './channels.ts';
import { nameShortcuts, register } from './commands.ts';
import { BAD_TOKEN } from './errors.ts';
import { createGateway } from './gateway.ts';
import { createInteractions, type Interactions } from './interactions.ts';
import { createMessageQueue } from './messages.ts';

/** Everything that lives from one start to the next stop. */
export interface Session {
  /** Resolves once the servers are known. Rejects if this start failed. */
  online: Promise<Client<true>>;
  /** Resolves once what was missed has been handed over, so that no run goes on past a Stop among it. */
  caughtUp(): Promise<unknown>;
  ready(): boolean;
  postPrivately: Interactions['postPrivately'];
  close(): Promise<void>;
}

function isBadToken(error: unknown): boolean {
  if (error instanceof DiscordAPIError) return error.status === 401;
  return error instanceof Error && 'code' in error && error.code === DiscordjsErrorCodes.TokenInvalid;
}

/** Every session hears every event, so a visitor leaves the others to the running Skein. */
function isForVisitor(event: GatewayDispatchPayload, { isOwn }: Visitor): boolean {
  const channel = event.t === GatewayDispatchEvents.InteractionCreate ? event.d.channel : undefined;
  if (!channel) return false;
  return isOwn(whereOf(channel.id, channel.type, 'parent_id' in channel ? channel.parent_id : undefined));
}

export function startSession(settings: DiscordSettings, api: Api, inbound: InboundHandler): Session {
  const shortcuts = nameShortcuts([]);
  const messages = createMessageQueue(inbound, () => online);
  const interactions = createInteractions(api, inbound, shortcuts);
  const catchUp = createCatchUp(api, inbound, messages, { online: () => online, ready: () => gateway.ready() });
  const gateway = createGateway(settings, inbound.log, (event) => {
    if (inbound.visitor && !isForVisitor(event, inbound.visitor)) return;
    catchUp.take(event);
    if (event.t === GatewayDispatchEvents.MessageCreate) messages.take(event.d);
    if (event.t === GatewayDispatchEvents.InteractionCreate) interactions.take(event.d);
  });

  // Mentions work without commands, so a refusal here does not keep Skein offline.
  function goOnWithoutCommands(error: unknown): void {
    if (isBadToken(error) || !(error instanceof DiscordAPIError || error instanceof RateLimitError)) throw error;
    inbound.log.error({ error: messageOf(error) }, "Discord refused Skein's slash commands; the earlier ones stay");
  }

  async function connect(): Promise<Client<true>> {
    try {
      for (const [name, shortcut] of nameShortcuts(await inbound.shortcuts())) shortcuts.set(name, shortcut);
      if (!inbound.visitor) await register(api, shortcuts).catch(goOnWithoutCommands);
      return await gateway.connect();
    } catch (error) {
      catchUp.close();
      await gateway.close();
      throw isBadToken(error) ? new InputError(BAD_TOKEN) : error;
    }
  }

  const online = connect();
  return {
    online,
    caughtUp: messages.drained,
    ready: gateway.ready,
    postPrivately: interactions.postPrivately,
    async close() {
      catchUp.close();
      await gateway.close();
      await Promise.all([messages.close(), interactions.close()]);
    },
  };
}
