import { App } from '@slack/bolt';
import {
  type Adapter,
  type InboundHandler,
  InputError,
  type PlatformLimits,
  withoutDeepNesting,
} from '../../src/chat/port.ts';
import { clientOptions, type SlackSettings, signIn, type Workspace } from './client.ts';
import { translate } from './errors.ts';
import { download } from './files.ts';
import { history } from './history.ts';
import { httpTransport } from './http.ts';
import { listen } from './listeners.ts';
import { createPeople } from './people.ts';
import { createPosts } from './posts.ts';
import { createPrivateMessages } from './private-messages.ts';
import { socketTransport } from './socket.ts';
import { createThreadStatus } from './status.ts';
import { defuse } from './text.ts';
import type { Transport } from './transport.ts';

const LIMITS: PlatformLimits = {
  // A stream is reported to fill near 11,000 characters, short of the documented 12,000.
  text: 10_000,
  // Slack turns Markdown into blocks, and then refuses over 50. How it counts them is not documented.
  blocks: 45,
  card: 2800,
  buttons: 25,
  field: 3000,
  upload: 50 * 1024 * 1024,
  channelPosts: 60,
  stream: { everyMs: 700, perMinute: 80 },
  progress: { everyMs: 1500, perMinute: 30 },
};

function transportFor(settings: SlackSettings, inbound: InboundHandler): Transport {
  if (settings.appToken) return socketTransport(settings, inbound);
  if (settings.signingSecret) return httpTransport(() => settings.signingSecret as string, inbound);
  throw new InputError('Slack needs SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for HTTP.');
}

function assemble(workspace: Workspace) {
  const people = createPeople(workspace);
  const status = createThreadStatus(workspace);
  const posts = createPosts(workspace, people, status);
  return {
    workspace,
    people,
    posts,
    privateMessages: createPrivateMessages(workspace),
    signal: status.set,
  };
}

type Parts = ReturnType<typeof assemble>;

export function createSlack(settings: SlackSettings): Adapter {
  let parts: Parts | undefined;
  let transport: Transport | undefined;

  async function use<T>(action: (parts: Parts) => Promise<T>): Promise<T> {
    if (!parts) throw new Error('Skein has not signed in to Slack yet.');
    try {
      return await action(parts);
    } catch (error) {
      throw translate(error);
    }
  }

  return {
    platform: 'slack',
    limits: LIMITS,
    format: (markdown) => defuse(withoutDeepNesting(markdown)),
    hasLinearFormat: true,

    async start(inbound) {
      const receiver = transportFor(settings, inbound);
      transport = receiver;
      parts = assemble(await signIn(settings, inbound.log));
      const { botUser, botId } = parts.workspace;
      const options = clientOptions(settings, inbound.log);
      const app = new App({
        receiver,
        authorize: async () => ({ botToken: settings.botToken, botUserId: botUser, botId }),
        clientOptions: options,
        logger: options.logger,
        convoStore: false,
        // Bolt's filter lets our own edits and deletions through, so the listeners have their own.
        ignoreSelf: false,
      });
      listen(app, inbound, parts.workspace, parts.privateMessages, parts.signal);
      await app.start();
    },
    ready: () => transport?.ready() ?? false,
    stop: async () => transport?.stop(),

    open: (channel, _title, card, once) => use(({ posts }) => posts.open(channel, card, once)),
    post: (place, content, once) => use(({ posts }) => posts.post(place, content, once)),
    edit: (place, message, content) => use(({ posts }) => posts.edit(place, message, content)),
    signal: (place, activity) => use(({ signal }) => signal(place, activity)),
    permalink: ({ channel, thread }) =>
      use(
        async ({ workspace }) => (await workspace.client.chat.getPermalink({ channel, message_ts: thread })).permalink,
      ),
    openDirect: (user, card) => use(({ privateMessages }) => privateMessages.openDirect(user, card)),
    postPrivately: (where, user, card) => use(({ privateMessages }) => privateMessages.send(where, user, card)),
    identify: (user, _where, groups, fresh) => use(({ people }) => people.identify(user, groups, fresh)),
    findByEmail: (address) => use(({ people }) => people.findByEmail(address)),
    membersOf: (group) => use(({ people }) => people.membersOf(group)),
    nameOf: (mention) => use(({ people }) => people.nameOf(mention)),
    history: (place, before, limit) => use(({ workspace }) => history(workspace, place, before, limit)),
    download: (file, maxBytes) => use(({ workspace }) => download(workspace, file, maxBytes)),
  };
}
