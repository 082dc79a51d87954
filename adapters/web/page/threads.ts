import type { Place } from '../../../src/chat/port.ts';
import type { Entry } from '../wire.ts';
import { find, h, textOf } from './dom.ts';

export interface Threads {
  /** Lists the entry's thread, under the entry's words if it is the first there. */
  notice(entry: Entry): void;
  has(thread: string): boolean;
  /** Marks the threads in which a card waits for someone. */
  markWaiting(entries: Entry[]): void;
  /** Marks the open thread. */
  mark(place: Place): void;
}

/** The list of threads, newest first. */
export function createThreads(open: (place: Place) => void): Threads {
  const list = find('ul', 'threads');
  const buttons = new Map<string, HTMLButtonElement>();
  let current = '';

  function mark() {
    for (const [thread, button] of buttons) button.ariaCurrent = String(thread === current);
  }

  return {
    notice({ place, body, files }) {
      if (buttons.has(place.thread)) return;
      const title = body.map(textOf).join(' ') || files.map(({ name }) => name).join(', ');
      const button = h(
        'button',
        { onclick: () => open(place) },
        h('span', {}, title),
        h('small', {}, place.channel),
        h('mark', { className: 'waiting' }),
      );
      buttons.set(place.thread, button);
      list.prepend(h('li', {}, button));
      mark();
    },
    has: (thread) => buttons.has(thread),
    markWaiting(entries) {
      const waiting = new Set(entries.filter(({ kind }) => kind === 'blocking').map(({ place }) => place.thread));
      for (const [thread, button] of buttons)
        (button.lastChild as Node).textContent = waiting.has(thread) ? 'waiting' : '';
      find('mark', 'waiting').textContent = waiting.size > 0 ? `${waiting.size} waiting` : '';
    },
    mark({ thread }) {
      current = thread;
      mark();
    },
  };
}
