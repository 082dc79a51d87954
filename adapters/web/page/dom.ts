import type { Markup } from '../wire.ts';

type Elements = HTMLElementTagNameMap;

const TIME = { dateStyle: 'medium', timeStyle: 'short' } as const;

/** A new element. A string among `children` becomes a text node, whatever it holds. */
export function h<Name extends keyof Elements>(
  name: Name,
  properties: Partial<Elements[Name]> = {},
  ...children: (Node | string)[]
): Elements[Name] {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

/** An element of index.html. */
export function find<Name extends keyof Elements>(name: Name, id: string): Elements[Name] {
  const element = document.querySelector<Elements[Name]>(`${name}#${id}`);
  if (!element) throw new Error(`The page has no ${name}#${id}.`);
  return element;
}

export const textOf = (markup: Markup): string =>
  typeof markup === 'string' ? markup : markup.children.map(textOf).join('');

export function render(markup: Markup): Node | string {
  if (typeof markup === 'string') return markup;
  const { tag, href, start, time } = markup;
  if (time) return h('time', { dateTime: new Date(time).toISOString() }, new Date(time).toLocaleString([], TIME));
  const children = markup.children.map(render);
  if (tag === 'a') return h(tag, { href, title: href, target: '_blank', rel: 'noreferrer' }, ...children);
  // Indented text is misread once it wraps, so it scrolls. One long line wraps.
  if (tag === 'pre') return h(tag, { className: /^[-+ ] /m.test(textOf(markup)) ? 'indented' : '' }, ...children);
  if (tag === 'table') return h('div', { className: 'table', tabIndex: 0 }, h(tag, {}, ...children));
  return tag === 'ol' ? h(tag, { start }, ...children) : h(tag, {}, ...children);
}

export const isAtEnd = ({ scrollHeight, scrollTop, clientHeight }: HTMLElement): boolean =>
  scrollHeight - scrollTop - clientHeight < 40;

/** Makes a change, and keeps the end in view if the reader was there. */
export function keepingEnd(scroller: HTMLElement, change: () => void): void {
  const atEnd = isAtEnd(scroller);
  change();
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

/** Shows why something failed, until the next action. */
export function complain(error: unknown): void {
  find('p', 'problem').textContent = error instanceof Error ? error.message : String(error);
}
