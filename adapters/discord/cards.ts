import {
  type APIActionRowComponent,
  type APIAllowedMentions,
  type APIButtonComponentWithCustomId,
  type APIEmbed,
  ButtonStyle,
  ComponentType,
  MessageFlags,
} from 'discord.js';
import { type Button, type Card, formatTime, type Line, type Span } from '../../src/chat/port.ts';
import { writeId } from './custom-ids.ts';
import { roleIdOf, userIdOf } from './ids.ts';
import { breakFences, codeBlock, head, inGroupsOf, inlineCode, label, literal, ZERO_WIDTH } from './text.ts';

/** Every part is always sent, so that an edit leaves nothing of what it replaces. */
export interface Body {
  content: string;
  embeds: APIEmbed[];
  components: APIActionRowComponent<APIButtonComponentWithCustomId>[];
  allowed_mentions: APIAllowedMentions;
  flags: number;
}

export interface Drawing {
  body: Body & { attachments?: { id: string; filename: string }[] };
  files?: [{ name: string; data: Uint8Array }];
}

export const CONTENT_LIMIT = 2000;
const EMBED_LIMIT = 4096;
/** As a code block a card at most doubles, and a message's embeds hold 6,000 characters in all. */
export const CARD_LIMIT = 2900;
/** As many as fit in a message's content. */
const MENTION_LIMIT = 80;

const STYLES = { primary: ButtonStyle.Primary, danger: ButtonStyle.Danger } as const;

export const drawMarkdown = (markdown: string): Body => ({
  // Discord refuses an empty message.
  content: markdown.trim() ? markdown : ZERO_WIDTH,
  embeds: [],
  components: [],
  allowed_mentions: { parse: [] },
  flags: MessageFlags.SuppressEmbeds,
});

function mention(principal: string): string {
  const user = userIdOf(principal);
  if (user) return `<@${user}>`;
  const role = roleIdOf(principal);
  return role ? `<@&${role}>` : literal(principal);
}

function drawSpan(span: Span): string {
  if (typeof span === 'string') return literal(span);
  if ('mention' in span) return mention(span.mention);
  if ('code' in span) return inlineCode(span.code);
  // The brackets keep Discord from fetching a preview.
  if ('link' in span) {
    const target = `<${span.link.replace(/[\s<>]/g, encodeURIComponent)}>`;
    return span.label ? `[${literal(span.label)}](${target})` : target;
  }
  if ('time' in span) return `<t:${Math.floor(span.time / 1000)}:f>`;
  return span.strong && `**${literal(span.strong)}**`;
}

function drawLine(line: Line): string {
  if ('block' in line) return codeBlock(line.block, line.language);
  // Markers that touch would be read as one.
  const touch = (left: string, right: string) => /[`*]$/.test(left) && /^[`*]/.test(right);
  return line.map(drawSpan).reduce((left, right) => left + (touch(left, right) ? ZERO_WIDTH : '') + right, '');
}

function plainSpan(span: Span): string {
  if (typeof span === 'string') return span;
  if ('mention' in span) return span.mention;
  if ('link' in span) return span.link;
  if ('time' in span) return formatTime(span.time);
  return 'code' in span ? span.code : span.strong;
}

/** The last resort for a card that escaping has swollen: a code block needs next to none. */
function asCodeBlocks(lines: Line[]): string[] {
  const text = breakFences(
    lines.map((line) => ('block' in line ? line.block : line.map(plainSpan).join(''))).join('\n'),
  );
  const first = head(text, EMBED_LIMIT - codeBlock('').length);
  return [first, text.slice(first.length)].filter(Boolean).map((part) => codeBlock(part));
}

function mentionsIn(lines: Line[]): string[] {
  const spans = lines.flatMap((line) => ('block' in line ? [] : line));
  const principals = spans.flatMap((span) => (typeof span === 'object' && 'mention' in span ? [span.mention] : []));
  return [...new Set(principals)].filter((who) => userIdOf(who) ?? roleIdOf(who)).slice(0, MENTION_LIMIT);
}

/** `buttons` carry their final custom ids. */
export function drawButtons(buttons: Button[]): Body['components'] {
  return inGroupsOf(5, buttons).map((row) => ({
    type: ComponentType.ActionRow,
    components: row.map((button) => ({
      type: ComponentType.Button,
      custom_id: button.id,
      label: label(button.label, 80) || '…',
      style: button.style ? STYLES[button.style] : ButtonStyle.Secondary,
    })),
  }));
}

export function drawCard({ lines, buttons = [] }: Card): Body {
  const text = lines.map(drawLine).join('\n');
  const mentions = mentionsIn(lines);
  const body: Body = {
    ...drawMarkdown(text),
    components: drawButtons(
      buttons.map((button, position) => ({ ...button, id: writeId({ kind: 'click', position, button: button.id }) })),
    ),
    allowed_mentions: {
      parse: [],
      users: mentions.flatMap((who) => userIdOf(who) ?? []),
      roles: mentions.flatMap((who) => roleIdOf(who) ?? []),
    },
  };
  if (text.length <= CONTENT_LIMIT) return body;

  // A mention in an embed notifies nobody, and the flag that hides link previews would hide these embeds too.
  const parts = text.length <= EMBED_LIMIT ? [text] : asCodeBlocks(lines);
  const embeds = parts.map((description) => ({ description }));
  return { ...body, content: mentions.map(mention).join(' '), embeds, flags: 0 };
}

export const drawNote = (text: string): Body => drawCard({ lines: [[text]] });

export function drawSecret(text: string): Body {
  const caution = 'Discord cannot show three backticks in a row. Type those by hand, since a copy would not be exact.';
  return drawCard({ lines: [{ block: text }, ...(breakFences(text) === text ? [] : [[caution]])] });
}
