import type { Writable } from 'node:stream';
import type { Button, Card, Line, Span } from '../../src/chat/port.ts';

/** Control characters could move the cursor and redraw an approval, so they are shown, not obeyed. */
export const literal = (text: string): string =>
  text.replace(/(?![\n\t])\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);

/** What has scrolled by cannot change, so an edit prints what is new in it. Only calls that run are redrawn. */
export interface Screen {
  card(id: string, card: Card): void;
  text(id: string, markdown: string, finished: boolean): void;
  line(text: string): void;
  /** While a prompt is open or a line is typed, the cursor is the keyboard's, and nothing is redrawn. */
  setPrompting(isPrompting: boolean): void;
}

/** The status card's lone Stop is left out: at a terminal one types it, or presses Ctrl-C. */
export const choicesOf = ({ buttons = [] }: Card): Button[] =>
  buttons.some(({ style }) => style !== 'danger') ? buttons : [];

const LOCAL_TIME = { dateStyle: 'medium', timeStyle: 'long' } as const;

interface Row {
  key: string;
  text: string;
}

/** A row, after those that it is indented under. */
function pathTo(rows: Row[], row: Row): Row[] {
  const depthOf = ({ text }: Row) => text.search(/\S/);
  const heading = rows.slice(0, rows.indexOf(row)).findLast((one) => depthOf(one) < depthOf(row));
  return [...(heading ? pathTo(rows, heading) : []), row];
}

export function createScreen(output: Writable & { isTTY?: boolean; rows?: number }): Screen {
  const cards = new Map<string, { lines: string[]; card: Card; hasAsked: boolean }>();
  const texts = new Map<string, string>();
  /** What was last printed for good of each call, by its status and its id. */
  const printed = new Map<string, string>();
  /** The row that was last printed for good, after the rows that it stands under. */
  let lastPath: Row[] = [];
  let running: string[] = [];
  let drawnRows = 0;
  let midLine = false;
  let prompting = false;

  /** Writes above the calls that run. They do not wrap, so that their rows can be counted. */
  function write(text: string) {
    if (text) midLine = !text.endsWith('\n');
    const rows = midLine || prompting ? [] : running.slice(0, Math.max(1, (output.rows || 24) - 2));
    const erase = drawnRows > 0 ? `\r\x1b[${drawnRows}A\x1b[J` : '';
    drawnRows = rows.length;
    output.write(erase + text + (drawnRows > 0 ? `\x1b[?7l${rows.join('\n')}\n\x1b[?7h` : ''));
  }

  const line = (text: string) => write(`${midLine ? '\n' : ''}${text}\n`);

  function spanToText(span: Span): string {
    if (typeof span === 'string') return literal(span);
    if ('mention' in span) return literal(span.mention.replace('terminal:', ''));
    if ('link' in span) return literal(span.link);
    if ('time' in span) return new Date(span.time).toLocaleString('en-GB', LOCAL_TIME).replace(/:\d\d /, ' ');
    const text = literal('code' in span ? span.code : span.strong);
    return output.isTTY && 'strong' in span ? `\x1b[1m${text}\x1b[22m` : text;
  }

  /** A card may follow a time with the same in UTC, which adds nothing where that is the local zone. */
  function repeatsTime(span: Span, before: Span | undefined): boolean {
    const [, inUtc] = (typeof span === 'string' && /^ \((\d\d:\d\d UTC)\)$/.exec(span)) || [];
    return Boolean(inUtc && typeof before === 'object' && 'time' in before && spanToText(before).endsWith(inUtc));
  }

  function draw(one: Line): string {
    if (!('block' in one))
      return one.flatMap((span, at) => (repeatsTime(span, one[at - 1]) ? [] : spanToText(span))).join('');
    const coloured = (text: string) => `\x1b[${text.startsWith('+') ? 32 : 31}m${text}\x1b[39m`;
    const text = literal(one.block);
    return (one.language && output.isTTY ? text.replace(/^[+-].*/gm, coloured) : text).replace(/^/gm, '    ');
  }

  /** The rows of a loop's iterations end in any order, so each comes under its own headings, and never under another's. */
  function withHeadings(rows: Row[], row: Row): string[] {
    const path = pathTo(rows, row);
    const first = path.findIndex((one, depth) => one === row || one.key !== lastPath[depth]?.key);
    lastPath = path;
    return path.slice(first).map(({ text }) => text);
  }

  function status(id: string, { lines: [title], calls = [], buttons }: Card) {
    const drawn = calls.map((call) => ({ ...call, key: `${id} ${call.id}`, text: draw(call.line) }));
    running = output.isTTY ? drawn.filter(({ state }) => state === 'running').map(({ text }) => text) : [];
    const lasting = drawn.filter(({ state }) => state === 'ended' || (state === 'running' && !output.isTTY));
    const fresh = lasting.filter(({ key, text }) => printed.get(key) !== text);
    for (const { key, text } of fresh) printed.set(key, text);
    // A status loses its Stop when its run has ended.
    const lines = [
      ...fresh.flatMap((row) => withHeadings(drawn, row)),
      ...(title && !buttons?.length ? [draw(title)] : []),
    ];
    if (lines.length > 0) line(lines.join('\n'));
    else write('');
  }

  return {
    line,
    setPrompting(isPrompting) {
      prompting = isPrompting;
      write('');
    },
    card(id, card) {
      if (card.calls) return status(id, card);
      const choices = choicesOf(card).map(({ label }, index) => `[${index + 1}] ${literal(label)}`);
      const body = card.lines.map(draw);
      // Its head may have scrolled away by the time that its choices are read.
      const reminder =
        choices.length > 0 && body.join('\n').split('\n').length > (output.rows || Infinity) - 3
          ? [`↑ ${body[0]}`]
          : [];
      const rows = [choices.slice(0, 4), choices.slice(4)].filter((row) => row.length > 0);
      const lines = [...body, ...reminder, ...rows.map((row) => row.join('  '))];
      const before = cards.get(id);
      const hasAsked = Boolean(card.blocking || before?.hasAsked);
      cards.set(id, { lines, card, hasAsked });
      // With other buttons it asks about something else, which must be read whole.
      if (!before || (card.blocking && card.buttons?.[0]?.id !== before.card.buttons?.[0]?.id))
        return line(`${card.blocking ? '\n' : ''}${lines.join('\n')}`);
      // The first line of a card that was decided is its call's outcome, which the status tells.
      const known = new Set(before.lines);
      const fresh = lines.slice(hasAsked && !card.blocking ? 1 : 0).filter((text) => !known.has(text));
      if (fresh.length > 0) line(fresh.join('\n'));
    },
    text(id, markdown, finished) {
      const before = texts.get(id) ?? '';
      texts.set(id, markdown);
      if (!markdown.startsWith(before)) return line(markdown);
      write(
        markdown.slice(before.length) +
          (finished && !markdown.endsWith('\n') && (midLine || markdown !== before) ? '\n' : ''),
      );
    },
  };
}
