import type { Place } from '../../../src/chat/port.ts';
import type { Action } from '../actions.ts';
import type { DemoWorkspace, Entry, Update } from '../wire.ts';
import * as api from './api.ts';
import { createComposer } from './composer.ts';
import { complain, find, h } from './dom.ts';
import { openForm } from './form.ts';
import { createInspector } from './inspector.ts';
import { createMessages } from './messages.ts';
import { createThreads } from './threads.ts';

/** The thread that a link to this playground points at. */
function placeAt(href: string): Place | undefined {
  const { origin, searchParams } = new URL(href);
  const [channel, thread] = [searchParams.get('channel'), searchParams.get('thread')];
  return origin === location.origin && channel && thread ? { channel, thread } : undefined;
}

function start({ people, channels }: DemoWorkspace) {
  const person = find('select', 'person');
  const channel = find('select', 'channel');
  person.append(...people.map(({ id, name }) => h('option', { value: id }, name)));
  channel.append(...channels.map((id) => h('option', { value: id }, id)));

  const remembered = people.find(({ id }) => id === new URLSearchParams(location.search).get('user'));
  if (remembered) person.value = remembered.id;

  const newPlace = (): Place => ({ channel: channel.value, thread: crypto.randomUUID() });
  const entries = new Map<string, Entry>();
  let place = placeAt(location.href) ?? newPlace();
  let updates: EventSource | undefined;
  const viewer = (): api.Viewer => ({ ...place, user: person.value });

  const threads = createThreads(go);
  const messages = createMessages(({ id }) => perform(viewer(), { type: 'click', button: id }).catch(complain));
  const inspect = createInspector(() => api.inspection(viewer()));
  const composer = createComposer({
    completions: () => api.completions(viewer()),
    send: async (text, files) =>
      perform(viewer(), { type: 'say', text, files: await Promise.all(files.map(api.upload)) }),
  });

  async function perform(from: api.Viewer, action: Action) {
    complain('');
    const { form } = await api.act(from, action);
    if (form) openForm(from, form);
  }

  /** A move to another thread is a step that Back undoes. */
  function go(next: Place) {
    if (next.thread !== place.thread) history.pushState(null, '');
    open(next);
  }

  function open(next: Place) {
    place = next;
    channel.value = place.channel;
    history.replaceState(null, '', `/?${new URLSearchParams(viewer())}`);
    threads.mark(place);
    messages.clear();
    for (const entry of entries.values()) if (entry.place.thread === place.thread) messages.draw(entry);
    inspect();
  }

  function apply(update: Update) {
    if (update.type === 'traced') return inspect();
    if (update.type === 'removed') {
      entries.delete(update.id);
      return messages.remove(update.id);
    }
    const { entry } = update;
    entries.set(entry.id, entry);
    threads.notice(entry);
    if (entry.place.thread === place.thread) messages.draw(entry);
  }

  // The server sends each person only what they may see, so a switch starts from nothing.
  function switchPerson() {
    updates?.close();
    entries.clear();
    open(place);
    updates = api.follow(person.value, apply);
    updates.onopen = () => complain('');
    updates.onerror = () => complain(api.STOPPED);
  }

  person.onchange = switchPerson;
  channel.onchange = () => go(newPlace());
  find('button', 'new').onclick = () => {
    go(newPlace());
    composer.focus();
  };
  // A new tab would start as the first person.
  find('div', 'messages').onclick = (event) => {
    const linked = event.target instanceof HTMLAnchorElement && placeAt(event.target.href);
    if (!linked) return;
    event.preventDefault();
    go(linked);
  };
  addEventListener('popstate', () => open(placeAt(location.href) ?? place));

  switchPerson();
  find('div', 'app').hidden = false;
  composer.focus();
}

const token = location.hash.slice(1);
history.replaceState(null, '', `/${location.search}`);
// A new link to the same port differs only in its fragment, which alone would load nothing.
addEventListener('hashchange', () => location.reload());
api.enter(token).then(start).catch(complain);
