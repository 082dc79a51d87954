import type { types } from '@slack/bolt';
import { type Button, type Card, clip, formatTime, type Line, type Span } from '../../src/chat/port.ts';
import { idOf, isGroupId, isUserId } from './ids.ts';
import { defuse, encode } from './text.ts';

const NOTIFICATION_LENGTH = 200;
const TIME_FORMAT = '{date_short_pretty} at {time}';

export const plain = (text: string, max: number): types.PlainTextElement => ({
  type: 'plain_text',
  text: clip(text, max) || ' ',
  emoji: false,
});

function element(span: Span): types.RichTextElement {
  if (typeof span === 'string') return { type: 'text', text: span };
  if ('strong' in span) return { type: 'text', text: span.strong, style: { bold: true } };
  if ('code' in span) return { type: 'text', text: span.code, style: { code: true } };
  if ('link' in span) return { type: 'link', url: span.link, text: span.label };
  if ('time' in span)
    return {
      type: 'date',
      timestamp: Math.floor(span.time / 1000),
      format: TIME_FORMAT,
      fallback: formatTime(span.time),
    };
  const id = idOf(span.mention);
  if (isUserId(id)) return { type: 'user', user_id: id };
  if (isGroupId(id)) return { type: 'usergroup', usergroup_id: id };
  return { type: 'text', text: span.mention };
}

/** Slack refuses an empty text element. */
const elements = (spans: Span[]) => spans.map(element).filter((item) => item.type !== 'text' || item.text !== '');

/** Rich text is the one kind of block in which Slack reads no markup, so nothing needs escaping. */
function richText(lines: Line[]): types.RichTextBlock[] {
  const parts: (types.RichTextSection | types.RichTextPreformatted)[] = [];
  for (const line of lines) {
    const last = parts.at(-1);
    if ('block' in line) {
      parts.push({
        type: 'rich_text_preformatted',
        language: line.language,
        elements: [{ type: 'text', text: line.block || ' ' }],
      });
    } else if (last?.type === 'rich_text_section') last.elements.push(...elements(['\n', ...line]));
    else parts.push({ type: 'rich_text_section', elements: elements(line) });
  }
  const filled = parts.filter((part) => part.elements.length > 0);
  return filled.length > 0 ? [{ type: 'rich_text', elements: filled }] : [];
}

function actions(buttons: Button[]): types.ActionsBlock[] {
  const controls = buttons.map(({ id, label, style }, index): types.Button => {
    return { type: 'button', action_id: `button-${index}`, value: id, text: plain(label, 75), style };
  });
  return controls.length > 0 ? [{ type: 'actions', elements: controls }] : [];
}

/** What a notification shows: the card's opening, and every mention and time however late it comes. */
function notification(lines: Line[]): string {
  let room = NOTIFICATION_LENGTH;
  let text = '';
  for (const item of elements(lines.flatMap((line) => ('block' in line ? [line.block, '\n'] : [...line, '\n'])))) {
    const gap = room > 0 ? '' : ' ';
    if (item.type === 'user') text += `${gap}<@${item.user_id}>`;
    if (item.type === 'usergroup') text += `${gap}<!subteam^${item.usergroup_id}>`;
    if (item.type === 'date') text += `${gap}<!date^${item.timestamp}^${item.format}|${item.fallback}>`;
    if (item.type === 'text' && room > 0) {
      text += encode(clip(item.text, room));
      room -= item.text.length;
    }
  }
  // Escaping leaves a bare `@here`, which may even span two pieces.
  return text.replace(/@[a-z]+/gi, defuse).trim() || 'Skein';
}

export function drawCard({ lines, buttons = [] }: Card) {
  return { text: notification(lines), blocks: [...richText(lines), ...actions(buttons)] };
}

/** A modal is gone once it is closed, and sends no notification. */
export const drawSecret = (text: string): types.ModalView => ({
  type: 'modal',
  title: plain('Only for you', 24),
  close: plain('Close', 24),
  blocks: richText([{ block: text }]),
});
