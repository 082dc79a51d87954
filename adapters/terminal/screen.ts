import type { Writable } from 'node:stream';
import type { Button, Card, Line, Span } from '../../src/chat/port.ts';

/** Control characters could move the cursor and redraw an approval, so they are shown, not obeyed. */
export const literal = (text: string): string =>
  text.replace(/(?![\n\t])\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);

/** A terminal can only append, so an edit prints what is new in it. */
export interface Screen {
  card(id: string, card: Card): void;
  text(id: string, markdown: string, finished: boolean): void;
  line(text: string): void;
}

/** The status card's lone Stop is left out: at a terminal one types it, or presses Ctrl-C. */
export const choicesOf = ({ buttons = [] }: Card): Button[] =>
  buttons.some(({ style }) => style !== 'danger') ? buttons : [];

export function createScreen(output: Writable & { isTTY?: boolean }): Screen {
  const cards = new Map<string, string[]>();
  const texts = new Map<string, string>();
  let midLine = false;

  function line(text: string) {
    output.write(`${midLine ? '\n' : ''}${text}\n`);
    midLine = false;
  }

  function spanToText(span: Span): string {
    if (typeof span === 'string') return literal(span);
    if ('mention' in span) return literal(span.mention.replace('terminal:', ''));
    if ('link' in span) return literal(span.link);
    const text = literal('code' in span ? span.code : span.strong);
    return output.isTTY && 'strong' in span ? `\x1b[1m${text}\x1b[22m` : text;
  }

  const draw = (one: Line) =>
    'block' in one ? literal(one.block).replace(/^/gm, '    ') : one.map(spanToText).join('');

  return {
    line,
    card(id, card) {
      const choices = choicesOf(card).map(({ label }, index) => `[${index + 1}] ${literal(label)}`);
      const lines = [...card.lines.map(draw), ...(choices.length > 0 ? [choices.join('  ')] : [])];
      const before = cards.get(id);
      const fresh = lines.filter((text) => !before?.includes(text));
      cards.set(id, lines);
      if (fresh.length > 0) line(`${card.blocking && !before ? '\n' : ''}${fresh.join('\n')}`);
    },
    text(id, markdown, finished) {
      const before = texts.get(id) ?? '';
      texts.set(id, markdown);
      if (!markdown.startsWith(before)) return line(markdown);
      output.write(markdown.slice(before.length));
      midLine = !markdown.endsWith('\n');
      if (finished && midLine) output.write('\n');
      midLine &&= !finished;
    },
  };
}
