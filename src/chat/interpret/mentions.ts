// Other people, groups and channels that a post names.
import { clip } from '../../common/text.ts';
import type { ChatContext } from '../context.ts';
import type { Post, Where } from '../port.ts';

const MAX_LOOK_UPS = 20;
const MAX_NAME_CHARS = 80;
const MENTION = /[@#](?:role:)?\w+/g;

/** A name is its owner's text, so it stands in quotes. */
const named = (mention: string, name: string) => `${mention} (${JSON.stringify(clip(name, MAX_NAME_CHARS))})`;

/** The post's text, with a name after each id that has one. */
export async function withNames({ adapter }: ChatContext, { text, mentions = [] }: Post): Promise<string> {
  const toLookUp = mentions.filter(({ name }) => !name).slice(0, MAX_LOOK_UPS);
  const found = await Promise.all(
    toLookUp.map(async (one) => ({ ...one, name: await adapter.nameOf?.(one.text).catch(() => undefined) })),
  );
  const names = new Map([...mentions, ...found].map((one) => [one.text, one.name]));
  return text.replace(MENTION, (mention) => {
    const name = names.get(mention);
    return name ? named(mention, name) : mention;
  });
}

/** Who the people are that a recipe's values mention. The values keep the ids, which is what a tool can use. */
export async function namesIn({ adapter, settings }: ChatContext, where: Where, values: string[]) {
  const principalOf = (mention: string) => `${adapter.platform}:${mention.slice(1)}`;
  const mentioned = [...new Set(values.flatMap((value) => value.match(/(?<!\w)@\w+/g) ?? []))]
    .filter((one) => settings.current.ids.hostedPerson.safeParse(principalOf(one)).success)
    .slice(0, MAX_LOOK_UPS);
  const found = await Promise.all(
    mentioned.map(async (one) => {
      const person = await adapter.identify(principalOf(one), where, []).catch(() => undefined);
      return person && person.name !== one.slice(1) ? [named(one, person.name)] : [];
    }),
  );
  return found.flat().join(', ') || undefined;
}

const CALL = '(?:hey|hi|hello|thanks|thank you|cc|fyi)';
const OPENS_WITH = new RegExp(String.raw`^[\s*_]*(?:/?${CALL}[\s,:]+)?(@[\w:]*\w)`, 'i');
const CLOSES_WITH = new RegExp(String.raw`(?:[.?!\n]|\b${CALL}:?|^[^@]*,) *(@[\w:]*\w)(?: +@[\w:]+)*[\s.?!]*$`, 'i');
const EVERYONE = ['@here', '@channel', '@everyone'];
// Enough for a greeting or a last sentence, and it bounds the work on a long text.
const EDGE_CHARS = 300;

/** "@Kim can you check?" and "Any idea, @Kim?" speak to Kim. "Open a ticket for @Kim" only speaks of Kim. */
export function speaksToOthers({ text, mentions = [] }: Post): boolean {
  const called = [OPENS_WITH.exec(text.slice(0, EDGE_CHARS))?.[1], CLOSES_WITH.exec(text.slice(-EDGE_CHARS))?.[1]];
  return [...EVERYONE, ...mentions.map((one) => one.text)].some((one) => called.includes(one));
}

/** Such as the answer to "Who should get it?". */
export const isOnlyMentions = ({ text }: Post): boolean => /^(?:[\s,.]|and|please)*$/i.test(text.replace(MENTION, ''));
