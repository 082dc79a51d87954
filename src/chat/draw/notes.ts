// Draws the notes of `notify` steps, and says what became of each.

import type { EventOf } from '../../session/events.ts';
import type { Delivery, Thread } from '../../session/session.ts';
import { mainAgent, type State } from '../../session/state.ts';
import { encodeTarget } from '../buttons.ts';
import type { CardContext } from '../cards/context.ts';
import { mentions } from '../cards/people.ts';
import type { Card, Line } from '../port.ts';
import type { CardWriter } from './card-writer.ts';
import type { Item, Outbox } from './outbox.ts';

const NOTE = 'note';

export interface Notes {
  draw(event: EventOf<'note_posted'>, state: State): void;
  /** Takes note of a refusal, if the item is a note. Its text in a plainer form would notify nobody, and have no button. */
  onRefused(item: Item, why: string): boolean;
  deliveryOf(seq: number): Delivery | undefined;
}

/** `refusals` is stored with the drawing. */
export function createNotes(
  thread: Thread,
  context: CardContext,
  outbox: Outbox,
  cards: CardWriter,
  drawing: { refusedNotes?: Record<string, string> },
): Notes {
  function refuse(key: string, why: string) {
    drawing.refusedNotes = { ...drawing.refusedNotes, [key]: why };
  }

  function draw(event: EventOf<'note_posted'>, state: State) {
    const key = `${NOTE} ${event.seq}`;
    const [platform, channel = ''] = event.channel?.split(':') ?? [thread.platform];
    const readers = context.members(event.to);
    if (platform !== thread.platform) return refuse(key, `Its channel is on ${platform}, and this run is not.`);
    if ('id' in event.content && readers.length === 0)
      return refuse(key, `Nobody whom it is for is on ${thread.platform}.`);
    const title = context.mask(mainAgent(state).execution.recipe?.title ?? 'Note');
    const { link } = state;
    const source: Line[] = channel ? [['From ', link ? { link, label: title } : title]] : [];
    const elsewhere = channel ? { channel, under: key, title } : undefined;
    const card = noteCard(event, readers, context);
    cards.showWhole(key, { ...card, lines: [...card.lines, ...source] }, { elsewhere, needed: key }, 'note.txt', true);
  }

  return {
    draw,
    onRefused({ key, needed }, why) {
      const isNote = needed === key && key.startsWith(`${NOTE} `);
      if (isNote) refuse(key, why);
      return isNote;
    },
    deliveryOf(seq) {
      const key = `${NOTE} ${seq}`;
      const progress = outbox.progressOf(key);
      const refusal =
        drawing.refusedNotes?.[key] ?? (progress === 'lost' ? 'The platform did not take it.' : undefined);
      return refusal || progress === 'shown' ? { refusal } : undefined;
    },
  };
}

function noteCard({ content, seq, title }: EventOf<'note_posted'>, readers: string[], { session }: CardContext): Card {
  // First, so that a note that is cut short still notifies them.
  const head: Line[] = readers.length > 0 ? [['For', ...mentions(readers)]] : [];
  if ('text' in content)
    return {
      lines: [
        ...head,
        ...content.text
          .trim()
          .split('\n')
          .map((line) => [line]),
      ],
    };
  const id = encodeTarget({ verb: 'show', session, subject: `${seq}` });
  return {
    lines: [
      [{ strong: title ?? 'A private note' }, ' for', ...mentions(readers)],
      ['Only they can open it, until ', { time: content.until }],
    ],
    buttons: [{ id, label: 'Show' }],
    reveal: id,
  };
}
