import type { Mention } from '../../src/chat/port.ts';

const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>' };
const ZERO_WIDTH_SPACE = '\u200b';

// No word boundaries, since a cut can make one anywhere. An e-mail address is spared, as people copy those.
const PING_OPENERS =
  /<(?=@|!(?:channel|here|everyone|group|subteam))|@(?=channel|here|everyone)(?!(?<=[a-z0-9]@)[\w-]+\.[a-z])|\]\((?=@)/gi;

/** Looks the same, and notifies nobody. */
export const defuse = (text: string): string => text.replace(PING_OPENERS, `$&${ZERO_WIDTH_SPACE}`);

export const encode = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

const decode = (text: string) => text.replace(/&(?:amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity);

/** Only the words, so that two renderings of one text compare equal. */
export const wordsOf = (text: string): string => (text.match(/[\p{L}\p{N}]+/gu) ?? []).join(' ');

const withoutScheme = (url: string) => url.replace(/^https?:\/\/(www\.)?|^www\./i, '');

/** The address, or what was typed, where the label is Slack's own doing. */
function unlabelled(url: string, label: string | undefined): string | undefined {
  if (!label) return url.replace(/^(mailto|tel):/, '');
  // Slack links a bare host, address or number by adding a scheme, and keeps what was typed as the label.
  const isHost = [`https://${label}`, `https://${label}/`].includes(url) && !label.includes('/');
  if (isHost || [label, `http://${label}`, `http://${label}/`, `mailto:${label}`].includes(url)) return label;
  if (url.startsWith('tel:') && !/\p{L}/u.test(label)) return label;
  // The label of a pasted link may lose its scheme, its query, or a part that "…" or "[…]" stands for.
  const [start = ''] = withoutScheme(label).split(/\[?…|\.{3}/);
  return /[./]/.test(start) && withoutScheme(url).startsWith(start) ? url : undefined;
}

type ShowLink = (url: string, label: string) => string;

function token(target: string, label: string | undefined, showLink: ShowLink): string {
  if (target.startsWith('@')) return target;
  if (target.startsWith('#')) return label ? `#${label}` : target;
  if (target.startsWith('!subteam^')) return `@${target.slice('!subteam^'.length)}`;
  if (target.startsWith('!date^')) return label ?? target;
  if (target.startsWith('!')) return `@${target.slice(1)}`;
  return unlabelled(target, label) ?? showLink(target, label ?? '');
}

// Slack ends a message with this when an app has sent it in a person's name.
const APP_FOOTER = /\*Sent using\* <@\w+(?:\|[^<>]*)?>[ \t]*$/gm;

function read(wire: string, self: string, showLink: ShowLink): string {
  const plain = wire
    .replace(APP_FOOTER, '')
    .replace(
      /<([@#!][^<>|]+|[a-z][\w+.-]*:[^<>|]+)(?:\|([^<>]*))?>( ?)/gi,
      (_match, target: string, label: string | undefined, space: string) =>
        target === `@${self}` ? '' : token(target, label, showLink) + space,
    );
  return decode(plain).trim();
}

/** Slack's wire text as its author meant it, without mentions of `self`. */
export const clean = (wire: string, self: string): string => read(wire, self, (url, label) => `${label} (${url})`);

/** The same for a command, where a link is one value. */
export const cleanCommand = (wire: string, self: string): string =>
  read(wire, self, (url) => url.replace(/^mailto:/, ''));

export const mentions = (wire: string, user: string): boolean =>
  wire.includes(`<@${user}>`) || wire.includes(`<@${user}|`);

export const withoutQuotes = (wire: string): string => wire.replace(/^&gt;&gt;&gt;.*/ms, '').replace(/^&gt;.*/gm, '');

/** The people, groups and channels that `clean` leaves as ids. */
export function mentionsIn(wire: string, self: string): Mention[] {
  const found = wire.replace(APP_FOOTER, '').matchAll(/<(@|#|!subteam\^)(\w+)(?:\|@?([^<>]*))?>/g);
  const named = [...found].flatMap(([, kind, id, label]): Mention[] => {
    if (kind === '#') return label ? [] : [{ text: `#${id}` }];
    return id === self ? [] : [{ text: `@${id}`, ...(kind !== '@' && label && { name: decode(label) }) }];
  });
  return [...new Map(named.map((one) => [one.text, one])).values()];
}
