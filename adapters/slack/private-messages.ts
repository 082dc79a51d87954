import { type Card, createRecent, messageOf, type Place, type Principal, type Where } from '../../src/chat/port.ts';
import { drawCard } from './cards.ts';
import { MINUTE, REQUEST_TIMEOUT_MS, type Workspace } from './client.ts';
import { refusalOf } from './errors.ts';
import { idOf } from './ids.ts';
import { NO_PREVIEWS } from './posts.ts';

// A response URL works five times in thirty minutes. One use is kept for the command's own reply.
const URL_USES = 4;
const URL_LIFETIME_MS = 29 * MINUTE;

export type PrivateMessages = ReturnType<typeof createPrivateMessages>;

/** Shows a card to the person whose command or click gave this URL, even in a channel that Skein is not in. */
async function respond(url: string, card: Card, thread?: string): Promise<void> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ response_type: 'ephemeral', replace_original: false, thread_ts: thread, ...drawCard(card) }),
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`Slack answered ${response.status} at a response URL.`);
}

export function createPrivateMessages({ client, log }: Workspace) {
  const commands = createRecent<{ url: string; usesLeft: number }>(URL_LIFETIME_MS);
  const keyOf = ({ channel }: Where, user: Principal) => `${channel}/${user}`;

  async function inChannel({ channel, thread }: Where, user: Principal, card: Card): Promise<boolean> {
    try {
      await client.chat.postEphemeral({ channel, thread_ts: thread, user: idOf(user), ...drawCard(card) });
      return true;
    } catch (error) {
      const code = refusalOf(error);
      if (!code) throw error;
      log.debug({ code }, 'Slack refused a private message in the channel, so the card goes another way.');
      return false;
    }
  }

  async function underCommand(where: Where, user: Principal, card: Card): Promise<boolean> {
    const command = commands.get(keyOf(where, user));
    if (!command || command.usesLeft-- <= 0) return false;
    try {
      await respond(command.url, card);
      return true;
    } catch (error) {
      log.debug({ error: messageOf(error) }, 'A response URL failed, so the card goes by direct message.');
      return false;
    }
  }

  async function send(where: Where, user: Principal, card: Card): Promise<void> {
    if ((await inChannel(where, user, card)) || (await underCommand(where, user, card))) return;
    await openDirect(user, card);
  }

  async function openDirect(user: Principal, card: Card): Promise<Place> {
    const { channel = '', ts = '' } = await client.chat.postMessage({
      channel: idOf(user),
      ...drawCard(card),
      ...NO_PREVIEWS,
    });
    return { channel, thread: ts };
  }

  return {
    send,
    openDirect,

    remember(where: Where, user: Principal, url: string): void {
      commands.set(keyOf(where, user), { url, usesLeft: URL_USES });
    },

    /** Answers the command or click that gave `url`. */
    async reply(url: string, where: Where, user: Principal, card: Card): Promise<void> {
      try {
        await respond(url, card, where.thread);
      } catch (error) {
        log.debug({ error: messageOf(error) }, 'A response URL failed, so the card goes another way.');
        await send(where, user, card);
      }
    },
  };
}
