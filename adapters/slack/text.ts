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

function link(url: string, label: string | undefined): string {
  // Slack links a bare host or address by adding the scheme, and keeps what was typed as the label.
  const bare = url.replace(/^(https?:\/\/|mailto:|tel:)/, '');
  if (!label) return url.startsWith('mailto:') ? bare : url;
  return label === url || label === bare ? label : `${label} (${url})`;
}

function token(target: string, label: string | undefined): string {
  if (target.startsWith('@')) return target;
  if (target.startsWith('#')) return label ? `#${label}` : target;
  if (target.startsWith('!subteam^')) return `@${target.slice('!subteam^'.length)}`;
  if (target.startsWith('!date^')) return label ?? target;
  if (target.startsWith('!')) return `@${target.slice(1)}`;
  return link(target, label);
}

/** Slack's wire text as its author meant it, without mentions of `self`. */
export function clean(wire: string, self: string): string {
  const plain = wire.replace(
    /<([@#!][^<>|]+|[a-z][\w+.-]*:[^<>|]+)(?:\|([^<>]*))?>( ?)/gi,
    (_match, target: string, label: string | undefined, space: string) =>
      target === `@${self}` ? '' : token(target, label) + space,
  );
  return decode(plain).trim();
}

export const mentions = (wire: string, user: string): boolean =>
  wire.includes(`<@${user}>`) || wire.includes(`<@${user}|`);
