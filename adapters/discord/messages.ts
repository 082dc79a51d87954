import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, type GatewayMessageCreateDispatchData as Incoming, messageLink, SnowflakeUtil } from 'discord.js';
import { ChatError, createQueue, type InboundHandler, type Message, messageOf } from '../../src/chat/port.ts';
import { directChannel, findChannel } from './channels.ts';
import { translateError } from './errors.ts';
import { botIdsIn, commandOf, isWritten, mentionsSelf, toPost } from './reading.ts';

export interface MessageQueue {
  take(incoming: Incoming): void;
  /** Hands over what `read` finds, in its order and ahead of all that comes in from now on. It must not reject. */
  takeMissed(read: () => Promise<Incoming[]>): void;
  /** Resolves when all that was taken so far has been handed over. */
  drained(): Promise<unknown>;
  /** Gives each waiting message one last try. */
  close(): Promise<void>;
}

const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 15_000;

/** In ms. The fraction is the id's counter, which orders the messages of one millisecond. */
function timeOf(id: string): number {
  const { timestamp, increment } = SnowflakeUtil.deconstruct(id);
  return Number(timestamp) + Number(increment) / 4096;
}

async function toMessage(client: Client<true>, incoming: Incoming): Promise<Message> {
  const { id, channel_id, guild_id, member, referenced_message } = incoming;
  const info = guild_id ? await findChannel(client, channel_id) : directChannel(channel_id);
  const self = botIdsIn(info.guild, client.user.id);
  const { channel, thread = id } = info.where;
  const post = toPost(incoming, self, member?.nick);
  return {
    ...post,
    ...commandOf(incoming, self, post.text),
    sentAt: timeOf(id),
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
  let missed = Promise.resolve();
  const drained = () => Promise.all([missed, channels.drained()]);

  async function handOver(incoming: Incoming, late: boolean): Promise<void> {
    for (let wait = FIRST_RETRY_MS; ; wait = Math.min(wait * 2, LONGEST_RETRY_MS)) {
      try {
        const client = await online();
        if (incoming.author.id !== client.user.id)
          await inbound.message({ ...(await toMessage(client, incoming)), late });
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
      const ahead = missed;
      void channels.run(channel, () => ahead.then(() => handOver(incoming, false)));
    },
    takeMissed(read) {
      missed = drained().then(async () => {
        for (const incoming of await read()) await handOver(incoming, true);
      });
    },
    drained,
    async close() {
      closing.abort();
      await drained();
    },
  };
}
