import type { DraftOf } from '../../session/events.ts';
import { cardSize, fitCard, INDENT, lineSize, paginate, toText, withTimes } from '../cards/text.ts';
import type { ChatContext } from '../context.ts';
import type { Card, Line } from '../port.ts';
import type { ItemOptions, Outbox } from './outbox.ts';

export type Notice = Omit<DraftOf<'notice'>, 'type'>;

/** Puts things on an outbox, masked and within the platform's limits. */
export interface CardWriter {
  /** A card that is too long is cut. */
  show(key: string, card: Card, options?: ItemOptions): void;
  /** A card that is too long is cut and says so, and if `isNew`, goes up whole as `file`. */
  showWhole(key: string, card: Card, options: ItemOptions, file: string, isNew: boolean): void;
  /** Over as many cards as it needs. */
  notice(key: string, notice: Notice): void;
  /** Closes what is left open of a kind of item, without its buttons or its stream. */
  closeItems(kind: string, exceptKeys?: string[]): void;
}

export function createCardWriter({ adapter, secrets }: ChatContext, outbox: Outbox): CardWriter {
  const { limits } = adapter;
  const masked = (card: Card): Card => ({ ...card, lines: secrets.maskData(card.lines) });
  const show: CardWriter['show'] = (key, card, options) =>
    outbox.set(key, { card: fitCard(masked(card), limits.card) }, options);

  return {
    show,

    showWhole(key, card, options, file, isNew) {
      const whole = masked(card);
      if (cardSize(whole) <= limits.card) return show(key, card, options);
      const note: Line = [{ strong: `This is cut short. The whole of it is in ${file}.` }];
      const { lines } = fitCard(whole, limits.card - lineSize(note));
      show(key, { ...card, lines: lines.toSpliced(1, 0, note) }, options);
      const upload = { name: file, text: toText(whole.lines) };
      if (isNew) outbox.set(`${key} ${file}`, { upload }, { elsewhere: options.elsewhere });
    },

    notice(key, { title, text, items = [], block, to, where }) {
      const lines: Line[] = text.split('\n').flatMap((line) => (line ? [withTimes(line)] : []));
      if (title) lines.unshift([{ strong: title }]);
      for (const { text, link, at, until, details = [] } of items) {
        lines.push([
          ...(items.length > 1 ? ['• '] : []),
          ...(at ? [{ time: at }, ', '] : []),
          text,
          ...(until ? [', until ', { time: until }] : []),
          ...(link ? [': ', { link }] : []),
        ]);
        lines.push(...details.map((detail) => [`${INDENT}${detail}`]));
      }
      if (block) lines.push({ block });
      for (const [page, whole] of paginate(secrets.maskData(lines), limits.card).entries()) {
        const card = fitCard(whole, limits.card);
        outbox.set(`${key} page ${page}`, to ? { whisper: card, to, where } : { card });
      }
    },

    closeItems(kind, exceptKeys = []) {
      for (const { key, view } of outbox.items.filter((item) => item.open && item.key.startsWith(kind))) {
        if (exceptKeys.includes(key)) continue;
        if (view && 'card' in view) outbox.set(key, { card: { lines: view.card.lines } });
        else outbox.set(key, view && 'markdown' in view ? { markdown: view.markdown } : view);
      }
    },
  };
}
