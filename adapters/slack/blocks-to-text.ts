// Blocks and legacy attachments, spelt out in Slack's wire text so that one function can clean them all.

import type { WireFile } from './files.ts';
import { encode } from './text.ts';

/** Any block, element or text object. Slack keeps adding kinds, so they are read by their fields. */
export interface BlockNode {
  type?: string;
  text?: string | BlockNode;
  title?: string | BlockNode;
  elements?: BlockNode[];
  fields?: BlockNode[];
  accessory?: BlockNode;
  rows?: (BlockNode | null)[][];
  style?: unknown;
  url?: string;
  image_url?: string;
  title_url?: string;
  alt_text?: string;
  fallback?: string;
  name?: string;
  range?: string;
  user_id?: string;
  usergroup_id?: string;
  channel_id?: string;
}

export interface LegacyAttachment {
  pretext?: string;
  author_name?: string;
  title?: string;
  title_link?: string;
  text?: string;
  fields?: { title?: string; value?: string }[];
  blocks?: BlockNode[];
  actions?: { text?: string; url?: string }[];
  image_url?: string;
  footer?: string;
  fallback?: string;
  from_url?: string;
  /** Those of a forwarded message. */
  files?: WireFile[];
  is_share?: boolean;
  is_msg_unfurl?: boolean;
}

const join = (parts: (string | undefined)[], separator = '\n') => parts.filter(Boolean).join(separator);

const linked = (label = '', url?: string) => (url ? `<${encode(url)}|${label.replace(/[<>]/g, '')}>` : label);

const quoted = (text: string) => text.replace(/^/gm, '&gt; ');

function nodeToText(node: string | BlockNode | null | undefined): string {
  if (!node) return '';
  if (typeof node === 'string') return encode(node);
  const children = node.elements?.map(nodeToText) ?? [];
  switch (node.type) {
    case 'mrkdwn':
    case 'plain_text':
      return typeof node.text === 'string' ? node.text : '';
    case 'user':
      return `<@${node.user_id}>`;
    case 'usergroup':
      return `<!subteam^${node.usergroup_id}>`;
    case 'channel':
      return `<#${node.channel_id}>`;
    case 'broadcast':
      return `<!${node.range}>`;
    case 'emoji':
      return `:${node.name}:`;
    case 'date':
      return nodeToText(node.fallback);
    case 'link':
    case 'button':
      // A button that leads nowhere says nothing about the alert.
      return node.url ? linked(nodeToText(node.text), node.url) : '';
    case 'image':
      return linked(nodeToText(node.title ?? node.alt_text), node.image_url);
    case 'rich_text_section':
      return children.join('').replace(/\n$/, '');
    case 'rich_text_quote':
      return quoted(children.join(''));
    case 'rich_text_preformatted':
      return `\`\`\`\n${children.join('')}\n\`\`\``;
    case 'rich_text_list':
      return join(children.map((item, index) => `${node.style === 'ordered' ? `${index + 1}.` : '•'} ${item}`));
    case 'table':
      return join(node.rows?.map((row) => row.map(nodeToText).join(' | ')) ?? []);
    default:
      return join([
        linked(nodeToText(node.title), node.title_url),
        nodeToText(node.text),
        blocksToText(node.fields),
        ...children,
        nodeToText(node.accessory),
      ]);
  }
}

export const blocksToText = (blocks: BlockNode[] = []): string => join(blocks.map(nodeToText));

export const isForwarded = ({ is_share, is_msg_unfurl }: LegacyAttachment): boolean =>
  Boolean(is_share || is_msg_unfurl);

export function attachmentToText(attachment: LegacyAttachment): string {
  // A link's preview is the linked site's words, not the author's.
  if (attachment.from_url && !isForwarded(attachment)) return '';
  const { fields = [], actions = [] } = attachment;
  const content = join([
    attachment.pretext,
    attachment.author_name,
    linked(attachment.title, attachment.title_link),
    attachment.text,
    ...fields.map(({ title, value }) => join([title, value], ': ')),
    blocksToText(attachment.blocks),
    ...actions.map(({ text, url }) => url && linked(text, url)),
    linked('', attachment.image_url),
    attachment.footer,
  ]);
  return isForwarded(attachment) ? quoted(content) : content || (attachment.fallback ?? '');
}
