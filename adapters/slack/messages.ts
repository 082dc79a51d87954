import type { Message, Post } from '../../src/chat/port.ts';
import {
  attachmentToText,
  type BlockNode,
  blocksToText,
  isForwarded,
  type LegacyAttachment,
} from './blocks-to-text.ts';
import type { Workspace } from './client.ts';
import { attachmentOf, type WireFile } from './files.ts';
import { isSystemUser, principal } from './ids.ts';
import { clean, cleanCommand, mentions, mentionsIn, withoutQuotes, wordsOf } from './text.ts';

/** What is read of a message. The SDKs have a different type for each event and method that carries one. */
export interface WireMessage {
  ts: string;
  thread_ts?: string;
  subtype?: string;
  user?: string;
  bot_id?: string;
  username?: string;
  bot_profile?: { name?: string };
  text?: string;
  blocks?: BlockNode[];
  attachments?: LegacyAttachment[];
  files?: WireFile[];
  edited?: object;
  metadata?: { event_type?: string; event_payload?: { key?: string } };
}

export interface WireEvent extends WireMessage {
  type: string;
  channel: string;
  channel_type?: string;
}

/** Every other subtype is a notice: an edit, a deletion, a join, a new topic. */
const WRITTEN = new Set([undefined, 'file_share', 'thread_broadcast', 'bot_message', 'me_message']);

export const isOwn = ({ botUser, botId }: Workspace, { user, bot_id }: WireMessage): boolean =>
  user === botUser || bot_id === botId;

const repeats = (whole: string, part: string) => ` ${wordsOf(whole)} `.includes(` ${wordsOf(part)} `);

/** The wire text of each block and attachment. */
function cardsOf({ text, blocks = [], attachments = [], bot_id }: WireMessage): string[] {
  // What a person types arrives twice, and `text` is the copy that keeps their markup.
  const extra = text && !bot_id ? blocks.filter(({ type }) => type !== 'rich_text') : blocks;
  return [...extra.map((block) => blocksToText([block])), ...attachments.map(attachmentToText)].filter(Boolean);
}

function textOf(message: WireMessage, self: string): string {
  const { text = '', bot_id } = message;
  const body = clean(text, self);
  const card = clean(cardsOf(message).join('\n'), self);
  if (!body || !card) return body || card;
  if (repeats(body, card)) return body;
  // A bot's `text` is often only a summary of its card, for notifications.
  return bot_id && repeats(card, body) ? card : `${body}\n${card}`;
}

/** The wire text that speaks to Skein. A bot may put that in a line of its card. */
function addressIn(message: WireMessage, self: string): string | undefined {
  const lines = message.bot_id ? cardsOf(message).flatMap((card) => card.split('\n')) : [];
  return [message.text ?? '', ...lines].find((part) => mentions(withoutQuotes(part), self));
}

function commandOf(message: WireMessage, self: string, text: string): Pick<Message, 'typed' | 'attached'> {
  const wire = addressIn(message, self) ?? message.text;
  if (!wire) return {};
  const own = isSystemUser(message.user) ? wire.replace(/^Reminder: (.*?)\.?$/s, '$1') : wire;
  const typed = cleanCommand(own, self);
  const card = clean(cardsOf(message).join('\n'), self);
  return { ...(typed !== text && { typed }), ...(card && !repeats(clean(wire, self), card) && { attached: card }) };
}

export function toPost({ botUser }: Workspace, message: WireMessage): Post | undefined {
  const author = message.user ?? message.bot_id;
  if (!author || !WRITTEN.has(message.subtype)) return undefined;
  const name = message.username ?? message.bot_profile?.name;
  const named = mentionsIn([message.text, ...cardsOf(message)].join('\n'), botUser);
  return {
    id: message.ts,
    user: principal(author),
    ...(name && { name }),
    bot: Boolean(message.bot_id) || isSystemUser(author),
    ...(named.length > 0 && { mentions: named }),
    text: textOf(message, botUser),
    files: [message, ...(message.attachments?.filter(isForwarded) ?? [])].flatMap(({ files = [] }) =>
      files.map(attachmentOf),
    ),
  };
}

/** Gives the same for the `message` and the `app_mention` of one mention, and nothing for what starts nothing. */
export function toMessage(workspace: Workspace, event: WireEvent): Message | undefined {
  const { botUser, privacy } = workspace;
  const { channel, channel_type, ts, thread_ts = ts } = event;
  // An `app_mention` does not say what kind of channel it is from.
  if (channel_type) privacy.set(channel, channel_type !== 'channel');
  // Editing a mention into an old message sends an `app_mention` with no subtype.
  const post = event.edited || isOwn(workspace, event) ? undefined : toPost(workspace, event);
  if (!post) return undefined;
  return {
    ...post,
    place: { channel, thread: thread_ts },
    ...commandOf(event, botUser, post.text),
    addressed:
      channel_type === 'im' ||
      addressIn(event, botUser) !== undefined ||
      // Slack sends one for a mention in a quotation too.
      (event.type === 'app_mention' && !mentions(event.text ?? '', botUser)),
    reply: thread_ts !== ts,
    link: `${workspace.url}archives/${channel}/p${ts.replace('.', '')}?thread_ts=${thread_ts}&cid=${channel}`,
    private: privacy.get(channel) ?? true,
  };
}
