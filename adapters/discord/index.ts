import { setTimeout as delay } from 'node:timers/promises';
import { channelLink } from 'discord.js';
import {
  type Adapter,
  ChatError,
  type InboundHandler,
  InputError,
  messageOf,
  type PlatformLimits,
} from '../../src/chat/port.ts';
import { createApi, type DiscordSettings } from './api.ts';
import { CARD_LIMIT, CONTENT_LIMIT, drawCard } from './cards.ts';
import { type ChannelInfo, findChannel } from './channels.ts';
import { download } from './download.ts';
import { translateError } from './errors.ts';
import { format } from './format.ts';
import { history } from './history.ts';
import { identify } from './identity.ts';
import { userIdOf } from './ids.ts';
import { FIELD_LIMIT } from './modals.ts';
import { edit, open, post, sendDirect } from './posting.ts';
import { type Session, startSession } from './session.ts';

export { inviteLink } from './permissions.ts';

const LIMITS: PlatformLimits = {
  text: CONTENT_LIMIT,
  card: CARD_LIMIT,
  buttons: 25,
  field: FIELD_LIMIT,
  upload: 10 * 1024 * 1024,
  // Together these stay under five edits in five seconds in a thread, and half of the 50 requests a second overall.
  stream: { everyMs: 1500, perMinute: 900 },
  progress: { everyMs: 3000, perMinute: 600 },
};

const TOKEN_CHECK_MS = 2000;

const translated =
  <Args extends unknown[], Result>(call: (...args: Args) => Promise<Result>) =>
  (...args: Args): Promise<Result> =>
    call(...args).catch((error) => Promise.reject(translateError(error)));

export function createDiscord(given: DiscordSettings): Adapter {
  const settings = {
    apiUrl: given.apiUrl,
    get token() {
      return given.token.trim().replace(/^Bot\s+/i, '');
    },
  };
  const api = createApi(settings);
  let session: Session | undefined;
  let stopping: AbortController | undefined;

  function started(): Session {
    if (!session) throw new Error('Skein is not connected to Discord');
    return session;
  }

  async function connect(inbound: InboundHandler): Promise<void> {
    const starting = startSession(settings, api, inbound);
    session = starting;
    await starting.online.catch((error) => {
      if (session === starting) session = undefined;
      throw error;
    });
    await starting.caughtUp();
  }

  /** A session keeps the token that it began with, and ends for good when that is reset. So a new token gets a new one. */
  async function followToken(first: string, inbound: InboundHandler, stopped: AbortSignal): Promise<void> {
    let used = first;
    while (await delay(TOKEN_CHECK_MS, true, { signal: stopped, ref: false }).catch(() => false)) {
      const { token } = settings;
      if (token === used) continue;
      try {
        await session?.close();
        if (!stopped.aborted) await connect(inbound);
        used = token;
      } catch (error) {
        // A token that Discord refused is not tried again.
        used = error instanceof InputError ? token : '';
        inbound.log.error({ error: messageOf(error) }, 'Could not connect to Discord with the new token');
      }
    }
  }

  return {
    platform: 'discord',
    limits: LIMITS,
    format,
    ready: () => session?.ready() ?? false,
    async start(inbound) {
      const { token } = settings;
      stopping = new AbortController();
      const { signal } = stopping;
      await connect(inbound);
      void followToken(token, inbound, signal);
    },
    async stop() {
      stopping?.abort();
      await session?.close();
      session = undefined;
    },
    open: translated(async (channel, title, card, once) => {
      const client = await started().online;
      const info = await findChannel(client, channel);
      const place = await open(api, client.user.id, info, title, card, once);
      return { ...place, private: info.private, link: linkTo(place.thread, info) };
    }),
    openDirect: translated((user, card) => sendDirect(api, userIdOf(user) ?? '', drawCard(card))),
    post: translated(async (place, content, once) => post(api, (await started().online).user.id, place, content, once)),
    edit: translated(async (place, message, content) => edit(api, await started().online, place, message, content)),
    permalink: translated(async ({ channel, thread }) =>
      linkTo(thread, await findChannel(await started().online, channel)),
    ),
    isPrivateThread: translated(async (thread) =>
      Boolean((await findChannel(await started().online, thread)).membersOnly),
    ),
    postPrivately: translated(async (where, user, card) => {
      const userId = userIdOf(user);
      if (!userId) throw new ChatError('refused', `${user} is not a Discord user.`);
      await started().postPrivately(where, userId, drawCard(card));
    }),
    identify: translated(async (user, where, groups, fresh) =>
      identify(api, await started().online, user, where, groups, fresh),
    ),
    history: translated(async (place, before, limit) => history(api, await started().online, place, before, limit)),
    download: (file, maxBytes) => download(file, maxBytes, settings.apiUrl),
  };
}

const linkTo = (thread: string, { guild }: ChannelInfo) =>
  guild ? channelLink(thread, guild.id) : channelLink(thread);
