import type { Button } from '../../../src/chat/port.ts';
import type { Entry, FileLink } from '../wire.ts';
import { fileAddress } from './api.ts';
import { find, h, isAtEnd, keepingEnd, render } from './dom.ts';

export interface Messages {
  /** Adds an entry at the end, or brings it up to date. */
  draw(entry: Entry): void;
  remove(id: string): void;
  clear(): void;
  scrollToEnd(): void;
}

function fileLink(file: FileLink): HTMLElement {
  const image = file.isImage ? [h('img', { src: fileAddress(file), alt: '' })] : [];
  return h('p', {}, h('a', { href: fileAddress(file), download: file.name }, file.name, ...image));
}

/** The messages of the open thread. */
export function createMessages(press: (button: Button) => void): Messages {
  const list = find('div', 'messages');
  const drawn = new Map<string, { article: HTMLElement; update(entry: Entry): void }>();

  const marker = find('button', 'unread');
  let followsEnd = true;

  function scrollToEnd() {
    list.scrollTop = list.scrollHeight;
    [followsEnd, marker.hidden] = [true, true];
  }

  marker.onclick = scrollToEnd;
  list.onscroll = () => {
    followsEnd = isAtEnd(list);
    if (followsEnd) marker.hidden = true;
  };
  // An image that loads, or a keyboard that opens, would push the end out of view.
  const keepEnd = () => followsEnd && scrollToEnd();
  list.addEventListener('load', keepEnd, true);
  new ResizeObserver(keepEnd).observe(list);

  function add({ id, author, onlyFor }: Entry) {
    const note = onlyFor ? [h('small', {}, 'Only you can see this')] : [];
    const body = h('div', { className: 'body' });
    const buttons = h('div', { className: 'buttons' });
    const article = h(
      'article',
      { id, tabIndex: -1 },
      h('header', {}, author?.name ?? 'Skein', ...note),
      body,
      buttons,
    );
    let shownButtons = '[]';

    function update(entry: Entry) {
      article.className = `${entry.kind} ${author ? 'person' : 'skein'}`;
      article.ariaBusy = String(entry.kind === 'streaming');
      const files = entry.files.map(fileLink);
      body.replaceChildren(...entry.body.map(render), ...files);
      // A card is redrawn at each tick of progress, which must not take its button from under a finger or the focus.
      if (shownButtons === JSON.stringify(entry.buttons)) return;
      shownButtons = JSON.stringify(entry.buttons);
      if (buttons.contains(document.activeElement)) article.focus({ preventScroll: true });
      buttons.replaceChildren(
        ...entry.buttons.map((one) =>
          h('button', { className: one.style ?? '', onclick: () => press(one) }, one.label),
        ),
      );
    }

    list.append(article);
    drawn.set(id, { article, update });
    return { update };
  }

  return {
    scrollToEnd,
    draw(entry) {
      if (!isAtEnd(list) && (!drawn.has(entry.id) || entry.kind !== 'card')) marker.hidden = false;
      const isNew = !drawn.has(entry.id);
      keepingEnd(list, () => (drawn.get(entry.id) ?? add(entry)).update(entry));
      // A private message answers what its reader has just done, perhaps far up the thread.
      if (isNew && entry.onlyFor) scrollToEnd();
    },
    remove(id) {
      drawn.get(id)?.article.remove();
      drawn.delete(id);
    },
    clear() {
      list.replaceChildren();
      drawn.clear();
      scrollToEnd();
    },
  };
}
