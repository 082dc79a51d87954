// A card is made from the log alone, so it names a group from a tool. Who that is, is looked up as the card is sent.

import type { Directory } from '../approval/context.ts';
import { cardSize } from './cards/text.ts';
import type { Adapter, Card, Content, Line, Span } from './port.ts';

const PREFIX = 'group:';
const MAX_MENTIONS = 20;
/** What a card that may be full leaves free for these mentions. */
export const ROOM_FOR_MENTIONS = 150;

/** Stands among ids for whoever the group's tool names. */
export const wholeGroup = (name: string): string => PREFIX + name;

export const isWholeGroup = (id: string): boolean => id.startsWith(PREFIX);

/** `except` are those who need not be called on. */
export type GroupMention = { mention: string; except?: string[] };

const isMention = (span: Span): span is GroupMention => typeof span !== 'string' && 'mention' in span;

/** `adapter`, with each mention of a whole group turned into mentions of its members. */
export function mentioningGroups(adapter: Adapter, directory: Directory): Adapter {
  async function spansFor({ mention, except = [] }: GroupMention, beside: string[], room: number): Promise<Span[]> {
    const name = mention.slice(PREFIX.length);
    const { ids, problems } = await directory.peopleIn([name], adapter.platform, { fresh: false });
    const wanted = ids.filter((id) => !except.includes(id) && !beside.includes(id));
    const size = cardSize({ lines: [[' ', { mention: wanted.toSorted((a, b) => b.length - a.length)[0] ?? '' }]] });
    const shown = wanted.slice(0, Math.min(MAX_MENTIONS, Math.max(1, Math.floor(room / size))));
    beside.push(...shown);
    const note = problems.length > 0 ? ' (not all could be looked up)' : ids.length === 0 ? ' (nobody just now)' : '';
    if (shown.length === 0) return [name + note];
    return [...shown.flatMap((id) => [' ', { mention: id }]).slice(1), ...(note ? [` of ${name}${note}`] : [])];
  }

  async function filled(card: Card): Promise<Card> {
    const lines: Line[] = [...card.lines];
    for (const [index, line] of card.lines.entries()) {
      if ('block' in line) continue;
      const mentions = line.filter(isMention);
      const beside = mentions.map(({ mention }) => mention);
      for (const one of mentions.filter(({ mention }) => isWholeGroup(mention))) {
        const spans = await spansFor(one, beside, adapter.limits.card - cardSize({ lines }));
        lines[index] = (lines[index] as Span[]).flatMap((span) => (span === one ? spans : [span]));
      }
    }
    return { ...card, lines };
  }

  const content = async (given: Content): Promise<Content> =>
    'card' in given ? { card: await filled(given.card) } : given;

  return {
    ...adapter,
    open: async (channel, title, card, once) => adapter.open(channel, title, await filled(card), once),
    post: async (place, given, once) => adapter.post(place, await content(given), once),
    edit: async (place, id, given) => adapter.edit(place, id, given && (await content(given))),
  };
}
