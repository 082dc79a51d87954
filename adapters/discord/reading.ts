import {
  type APIAttachment,
  type APIEmbed,
  type APIMessage,
  type APIMessageComponent,
  type APISectionAccessoryComponent,
  type APIUser,
  ComponentType,
  EmbedType,
  type Guild,
  MessageType,
} from 'discord.js';
import type { Attachment, Mention, Message, Post } from '../../src/chat/port.ts';
import { describe } from './channels.ts';
import { principalOf } from './ids.ts';

/** The ids that a mention of Skein can carry. */
export interface BotIds {
  user: string;
  /** The role that Discord makes for a bot. It has the bot's name, so people pick it by mistake. */
  role?: string;
  /** The server, which knows the names of its roles and channels. */
  guild?: Guild;
}

type MessageContent = Pick<APIMessage, 'content' | 'embeds' | 'components'>;
type Part = string | null | undefined;

const WRITTEN = [MessageType.Default, MessageType.Reply, MessageType.ChatInputCommand, MessageType.ContextMenuCommand];

/** As opposed to a join, a pin or another notice of Discord's own. */
export const isWritten = ({ type }: APIMessage): boolean => WRITTEN.includes(type);

export const botIdsIn = (guild: Guild | undefined, user: string): BotIds => ({
  user,
  guild,
  role: guild?.roles.cache.find(({ tags }) => tags?.botId === user)?.id,
});

const ownMention = ({ user, role }: BotIds) => new RegExp(`<@(?:!?${user}|&${role ?? user})> ?`, 'g');

/** A reply to Skein mentions it with no mark in the text. A mention that is only quoted does not count. */
export function mentionsSelf(
  { content, mentions, mention_roles, referenced_message }: APIMessage,
  self: BotIds,
): boolean {
  const unquoted = content.replace(/^>>> .*/ms, '').replace(/^> .*/gm, '');
  const isOnlyQuoted = ownMention(self).test(content) && !ownMention(self).test(unquoted);
  if (isOnlyQuoted && referenced_message?.author.id !== self.user) return false;
  return mentions.some(({ id }) => id === self.user) || mention_roles.some((id) => id === self.role);
}

function mentionsIn(wire: string, { mentions }: APIMessage, { guild }: BotIds): Mention[] {
  function nameOf(kind: string | undefined, id: string): string | undefined {
    if (kind === '@&') return guild?.roles.cache.get(id)?.name;
    if (kind === '#') {
      const channel = guild?.channels.cache.get(id);
      return channel && !describe(channel).private ? channel.name : undefined;
    }
    // Only the gateway says what a person is called in the server.
    const user: (APIUser & { member?: { nick?: string | null } }) | undefined = mentions.find((one) => one.id === id);
    return user?.member?.nick ?? user?.global_name ?? user?.username;
  }
  const found = [...wire.matchAll(/<(@[!&]?|#)(\d+)>/g)];
  return found.map(([markup, kind, id = '']) => ({ text: plainText(markup), name: nameOf(kind, id) }));
}

/** Undoes the markup that Discord's client puts in for the author. */
export const plainText = (text: string): string =>
  text
    .replace(/<@!?(\d+)>/g, '@$1')
    .replace(/<@&(\d+)>/g, '@role:$1')
    .replace(/<#(\d+)>/g, '#$1')
    .replace(/<a?(:\w+:)\d+>/g, '$1')
    .replace(/<(https?:\/\/[^\s<>]+)>/g, '$1');

/** The same for a command, where a link is one value and a block's language is none. */
export const commandText = (text: string): string =>
  plainText(text).replace(
    /```(?:[\w+#.-]+\n(?!\n*```))?([\s\S]*?)```|`[^`]+`|\[[^[\]\n]+\]\((https?:\/\/(?:[^\s()]|\([^\s()]*\))+)\)/g,
    (whole, block: string | undefined, url: string | undefined) => url ?? (block ? `\`\`\`${block}\`\`\`` : whole),
  );

const linked = (text: Part, url: Part): Part => (text && url ? `${text} (${url})` : text || url);

function embedToText({ type, author, title, url, description, fields = [], image, footer }: APIEmbed): Part[] {
  // The other kinds are previews of links, which the author did not write.
  if (type && type !== EmbedType.Rich) return [];
  const pairs = fields.map(({ name, value }) => `${name}: ${value}`);
  return [linked(author?.name, author?.url), linked(title, url), description, ...pairs, image?.url, footer?.text];
}

function componentToText(component: APIMessageComponent | APISectionAccessoryComponent): Part[] {
  switch (component.type) {
    case ComponentType.TextDisplay:
      return [component.content];
    case ComponentType.Button:
      return 'url' in component ? [linked(component.label, component.url)] : [];
    case ComponentType.Section:
      return [...component.components, component.accessory].flatMap(componentToText);
    case ComponentType.ActionRow:
    case ComponentType.Container:
      return component.components.flatMap(componentToText);
    case ComponentType.MediaGallery:
      return component.items.map(({ description, media }) => linked(description, media.url));
    default:
      return [];
  }
}

const messageToText = ({ content, embeds, components = [] }: MessageContent): Part[] => [
  content,
  ...embeds.flatMap(embedToText),
  ...components.flatMap(componentToText),
];

export const toAttachment = ({ filename, content_type, size, url }: APIAttachment): Attachment => ({
  name: filename,
  mediaType: content_type?.split(';')[0] ?? 'application/octet-stream',
  size,
  url,
});

const forwardedIn = ({ message_snapshots = [] }: APIMessage) => message_snapshots.map(({ message }) => message);

/** A message's text in Discord's markup: what its author typed, and then its cards and what it forwards. */
function wireText(message: APIMessage, self: BotIds): string {
  const quoted = forwardedIn(message)
    .flatMap(messageToText)
    .map((part) => part?.replace(/^(?=.)/gm, '> '));
  return [...messageToText(message), ...quoted].filter(Boolean).join('\n').replace(ownMention(self), '');
}

export function toPost(message: APIMessage, self: BotIds, nickname?: string | null): Post {
  const { id, author, webhook_id } = message;
  const wire = wireText(message, self);
  const mentions = mentionsIn(wire, message, self);
  return {
    id,
    user: principalOf(author.id),
    name: nickname ?? author.global_name ?? author.username,
    bot: Boolean(author.bot || webhook_id),
    text: plainText(wire).trim(),
    files: [message, ...forwardedIn(message)].flatMap(({ attachments }) => attachments.map(toAttachment)),
    ...(mentions.length > 0 && { mentions }),
  };
}

export function commandOf(message: APIMessage, self: BotIds, text: string): Pick<Message, 'typed' | 'attached'> {
  const typed = commandText(message.content.replace(ownMention(self), '')).trim();
  if (!typed || typed === text) return {};
  return { typed, attached: plainText(wireText({ ...message, content: '' }, self)).trim() || undefined };
}
