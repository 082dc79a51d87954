import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, type GatewayMessageCreateDispatchData as Incoming, messageLink } from 'discord.js';
import { ChatError, createQueue, type InboundHandler, type Message, messageOf } from '../../src/chat/port.ts';
import { directChannel, findChannel } from './channels.ts';
import { translateError } from './errors.ts';
import { botIdsIn, isWritten, mentionsSelf, toPost } from './reading.ts';

export interface MessageQueue {
  take(incoming: Incoming): void;
  /** Gives each waiting message one last try. */
  close(): Promise<void>;
}

const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 15_000;

async function toMessage(client: Client<true>, incoming: Incoming): Promise<Message> {
  const { id, channel_id, guild_id, member, referenced_message } = incoming;
  const info = guild_id ? await findChannel(client, channel_id) : directChannel(channel_id);
  const self = botIdsIn(info.guild, client.user.id);
  const { channel, thread = id } = info.where;
  return {
    ...toPost(incoming, self, member?.nick),
    place: { channel, thread },
    addressed: !guild_id || mentionsSelf(incoming, self),
    reply: thread !== id || Boolean(referenced_message),
    // Outside a thread, it is the start of the new thread's history.
    ...(referenced_message && thread !== id && { repliesTo: toPost(referenced_message, self) }),
    private: info.private,
    link: guild_id ? messageLink(channel_id, id, guild_id) : messageLink(channel_id, id),
  };
}

/** Discord never delivers a message twice, so each is held until the host has stored it, in its channel's order. */
export function createMessageQueue(inbound: InboundHandler, online: () => Promise<Client<true>>): MessageQueue {
  const closing = new AbortController();
  const channels = createQueue();

  async function handOver(incoming: Incoming): Promise<void> {
    for (let wait = FIRST_RETRY_MS; ; wait = Math.min(wait * 2, LONGEST_RETRY_MS)) {
      try {
        const client = await online();
        if (incoming.author.id !== client.user.id) await inbound.message(await toMessage(client, incoming));
        return;
      } catch (thrown) {
        const error = translateError(thrown);
        const fields = { message: incoming.id, channel: incoming.channel_id, error: messageOf(error) };
        const hopeless = closing.signal.aborted || (error instanceof ChatError && error.kind === 'refused');
        if (hopeless) return inbound.log.error(fields, 'A Discord message was lost');
        inbound.log.warn(fields, 'A Discord message could not be stored; trying again');
        await sleep(wait, undefined, { signal: closing.signal }).catch(() => {});
      }
    }
  }

  return {
    take(incoming) {
      const { id, type, channel_id: channel } = incoming;
      if (!isWritten(incoming)) return inbound.log.debug({ message: id, type }, 'Ignored a Discord system message');
      void channels.run(channel, () => handOver(incoming));
    },
    async close() {
      closing.abort();
      await channels.drained();
    },
  };
}
