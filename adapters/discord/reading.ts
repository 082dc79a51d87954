import {
  type APIAttachment,
  type APIEmbed,
  type APIMessage,
  type APIMessageComponent,
  type APISectionAccessoryComponent,
  ComponentType,
  EmbedType,
  type Guild,
  MessageType,
} from 'discord.js';
import type { Attachment, Post } from '../../src/chat/port.ts';
import { principalOf } from './ids.ts';

/** The ids that a mention of Skein can carry. */
export interface BotIds {
  user: string;
  /** The role that Discord makes for a bot. It has the bot's name, so people pick it by mistake. */
  role?: string;
}

type MessageContent = Pick<APIMessage, 'content' | 'embeds' | 'components'>;
type Part = string | null | undefined;

const WRITTEN = [MessageType.Default, MessageType.Reply, MessageType.ChatInputCommand, MessageType.ContextMenuCommand];

/** As opposed to a join, a pin or another notice of Discord's own. */
export const isWritten = ({ type }: APIMessage): boolean => WRITTEN.includes(type);

export const botIdsIn = (guild: Guild | undefined, user: string): BotIds => ({
  user,
  role: guild?.roles.cache.find(({ tags }) => tags?.botId === user)?.id,
});

export const mentionsSelf = ({ mentions, mention_roles }: APIMessage, self: BotIds): boolean =>
  mentions.some(({ id }) => id === self.user) || mention_roles.some((id) => id === self.role);

/** Undoes the markup that Discord's client puts in for the author. */
export const plainText = (text: string): string =>
  text
    .replace(/<@!?(\d+)>/g, '@$1')
    .replace(/<@&(\d+)>/g, '@role:$1')
    .replace(/<#(\d+)>/g, '#$1')
    .replace(/<a?(:\w+:)\d+>/g, '$1')
    .replace(/<(https?:\/\/[^\s<>]+)>/g, '$1');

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

export function toPost(message: APIMessage, self: BotIds, nickname?: string | null): Post {
  const { id, author, webhook_id } = message;
  const forwarded = message.message_snapshots?.map((snapshot) => snapshot.message) ?? [];
  const quoted = forwarded.flatMap(messageToText).map((part) => part?.replace(/^(?=.)/gm, '> '));
  const text = [...messageToText(message), ...quoted].filter(Boolean).join('\n');
  const ownMention = new RegExp(`<@(?:!?${self.user}|&${self.role ?? self.user})> ?`, 'g');
  return {
    id,
    user: principalOf(author.id),
    name: nickname ?? author.global_name ?? author.username,
    bot: Boolean(author.bot || webhook_id),
    text: plainText(text.replace(ownMention, '')).trim(),
    files: [message, ...forwarded].flatMap(({ attachments }) => attachments.map(toAttachment)),
  };
}
