// Discord replays nothing to a new session. So each one reads what was said since Skein last listened.
import {
  ChannelType,
  type Client,
  GatewayDispatchEvents,
  type GatewayDispatchPayload,
  type GatewayMessageCreateDispatchData as Incoming,
  SnowflakeUtil,
} from 'discord.js';
import { ChatError, type InboundHandler, messageOf } from '../../src/chat/port.ts';
import type { Api } from './api.ts';
import { findChannel } from './channels.ts';
import { translateError } from './errors.ts';
import { newerThan } from './history.ts';
import type { MessageQueue } from './messages.ts';

export interface CatchUp {
  /** Takes note of a new session, and of each server that it is told of. */
  take(event: GatewayDispatchPayload): void;
  close(): void;
}

const TICK_MS = 30_000;
/** A dead socket goes unnoticed for up to two heartbeats, of about 41 s each. */
const DOUBT_MS = 120_000;
const MAX_PER_CHANNEL = 500;

/** A forum holds posts, which are threads. */
const HOLDS_MESSAGES = [
  ...[ChannelType.GuildText, ChannelType.GuildAnnouncement, ChannelType.GuildVoice, ChannelType.GuildStageVoice],
  ...[ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread],
];

const idAt = (time: number): bigint => (BigInt(Math.floor(time)) - SnowflakeUtil.epoch) << 22n;

export function createCatchUp(
  api: Api,
  inbound: InboundHandler,
  messages: MessageQueue,
  gateway: { online(): Promise<Client<true>>; ready(): boolean },
): CatchUp {
  /** The channels that are still to be read, each with its last message's id where Discord has said it. */
  const unread = new Map<string, string | undefined>();
  let isNewSession = false;
  let isBehind = false;
  let isClosed = false;

  function warn(error: unknown, channel?: string): void {
    inbound.log.warn({ channel, error: messageOf(error) }, 'Could not catch up with Discord; trying again');
  }

  async function readChannel(client: Client<true>, channel: string, after: bigint): Promise<Incoming[]> {
    try {
      const found = await newerThan(api, channel, after, MAX_PER_CHANNEL);
      const guild = found.length > 0 ? (await findChannel(client, channel)).guild : undefined;
      return found.map((message) => ({ ...message, guild_id: guild?.id }));
    } catch (thrown) {
      const error = translateError(thrown);
      // Skein would not have heard a channel that it may not read.
      if (error instanceof ChatError && error.kind === 'refused') return [];
      warn(error, channel);
      unread.set(channel, undefined);
      return [];
    }
  }

  /** Oldest first over all channels, so that a Stop comes after its request. */
  async function read(): Promise<Incoming[]> {
    const client = await gateway.online();
    if (!isNewSession && unread.size === 0) return [];
    const missed = await inbound.missed();
    if (!missed) await inbound.heardUntil(Date.now());
    // Discord does not tell a bot which direct messages it has.
    const direct = isNewSession ? (missed?.conversations ?? []) : [];
    const channels = new Map([...direct.map((id) => [id, undefined] as const), ...unread]);
    isNewSession = false;
    unread.clear();
    if (!missed) return [];
    const after = idAt(missed.since);
    const written = [...channels].filter(([, last]) => !last || BigInt(last) > after);
    const found = await Promise.all(written.map(([channel]) => readChannel(client, channel, after)));
    return found.flat().sort((a, b) => (BigInt(a.id) < BigInt(b.id) ? -1 : 1));
  }

  function catchUp(): void {
    timer.refresh();
    messages.takeMissed(async () => {
      const found = await read().catch((error) => void warn(error));
      isBehind = !found || unread.size > 0;
      return found ?? [];
    });
  }

  async function recordProgress(): Promise<void> {
    const time = Date.now() - DOUBT_MS;
    await messages.drained();
    if (!isBehind && !isClosed) await inbound.heardUntil(time);
  }

  const timer = setInterval(() => {
    if (!gateway.ready()) return;
    if (isBehind) catchUp();
    else recordProgress().catch(warn);
  }, TICK_MS).unref();

  return {
    take(event) {
      if (isClosed) return;
      if (event.t === GatewayDispatchEvents.Ready) isNewSession = true;
      else if (event.t === GatewayDispatchEvents.GuildCreate) {
        for (const channel of [...(event.d.channels ?? []), ...(event.d.threads ?? [])]) {
          const last = 'last_message_id' in channel ? channel.last_message_id : undefined;
          if (HOLDS_MESSAGES.includes(channel.type) && last !== null) unread.set(channel.id, last);
        }
      } else return;
      catchUp();
    },
    close() {
      isClosed = true;
      clearInterval(timer);
    },
  };
}
