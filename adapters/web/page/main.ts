import type { Button, Place } from '../../../src/chat/port.ts';
import type { Action } from '../actions.ts';
import type { DemoWorkspace, Entry, Updates } from '../wire.ts';
import * as api from './api.ts';
import { createComposer } from './composer.ts';
import { complain, find, h } from './dom.ts';
import { createForms, showSecret } from './form.ts';
import { createInspector } from './inspector.ts';
import { createMessages } from './messages.ts';
import { createThreads } from './threads.ts';

/** The thread that a link to this playground points at. */
function placeAt(href: string): Place | undefined {
  const { origin, searchParams } = new URL(href);
  const [channel, thread] = [searchParams.get('channel'), searchParams.get('thread')];
  return origin === location.origin && channel && thread ? { channel, thread } : undefined;
}

/** A phone shows one pane at a time. */
function showPane(name: string) {
  document.body.dataset.pane = name;
  for (const tab of find('div', 'panes').querySelectorAll('button')) {
    tab.ariaPressed = String(tab.value === name);
    tab.onclick = () => showPane(tab.value);
  }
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
  let unfollow = () => {};
  /** Set by a slash command, whose run opens a thread that the page then goes to. */
  let expectsThread = false;
  const pressing = new Set<string>();

  const viewer = (): api.Viewer => ({ ...place, user: person.value });
  const threads = createThreads(go);
  const messages = createMessages(press);
  const forms = createForms(act);
  const composer = createComposer({
    viewer,
    completions: () => api.completions(viewer()),
    async send(from, { text, files }) {
      await perform(from, { type: 'say', text, files: await Promise.all(files.map(api.upload)) });
      if (from.thread === place.thread) messages.scrollToEnd();
    },
  });
  const inspect = createInspector(
    () => api.inspection(viewer()),
    ({ ended = false }) => composer.setEnded(ended),
  );

  async function act(from: api.Viewer, action: Action) {
    // Before the answer, which the thread may overtake.
    expectsThread =
      action.type === 'say' ? action.text.startsWith('/') : action.type === 'submit' && Boolean(action.loose);
    const outcome = await api.act(from, action);
    expectsThread &&= Boolean(outcome.loose);
    return outcome;
  }

  async function perform(from: api.Viewer, action: Action) {
    const { form, secret, loose } = await act(from, action);
    if (secret !== undefined) showSecret(secret);
    if (form) forms.open(from, form, loose);
  }

  /** The second half of a double click is no press. */
  async function press({ id }: Button) {
    if (pressing.has(id)) return;
    pressing.add(id);
    complain('');
    await perform(viewer(), { type: 'click', button: id }).catch(complain);
    pressing.delete(id);
  }

  /** A move to another thread is a step that Back undoes. */
  function go(next: Place) {
    if (next.thread !== place.thread) history.pushState(null, '');
    open(next);
  }

  function open(next: Place) {
    place = next;
    expectsThread = false;
    complain('');
    channel.value = place.channel;
    history.replaceState(null, '', `/?${new URLSearchParams(viewer())}`);
    showPane('chat');
    threads.mark(place);
    messages.clear();
    for (const entry of entries.values()) if (entry.place.thread === place.thread) messages.draw(entry);
    composer.setEnded(false);
    composer.refresh();
    forms.switchTo(place.thread);
    showStop();
    inspect();
  }

  /** A run's status may have scrolled away, so its Stop stands by the composer too. */
  function showStop() {
    const here = [...entries.values()].filter((entry) => entry.place.thread === place.thread);
    const stop = here.flatMap(({ buttons }) => buttons).findLast(({ label, style }) => label === 'Stop' && style);
    Object.assign(find('button', 'stop'), { hidden: !stop, onclick: () => stop && press(stop) });
  }

  function apply({ entries: changed, removed }: Updates) {
    for (const id of removed) {
      entries.delete(id);
      messages.remove(id);
    }
    for (const entry of changed) {
      const isOpened = entry.id === entry.place.thread && !threads.has(entry.place.thread);
      entries.set(entry.id, entry);
      threads.notice(entry);
      if (isOpened && expectsThread) go(entry.place);
      else if (entry.place.thread === place.thread) messages.draw(entry);
    }
    threads.markWaiting([...entries.values()]);
    showStop();
    inspect();
  }

  // The server sends each person only what they may see, so a switch starts from nothing.
  function switchPerson() {
    unfollow();
    entries.clear();
    open(place);
    unfollow = api.follow(person.value, apply, complain);
  }

  person.onchange = switchPerson;
  channel.onchange = () => go(newPlace());
  find('button', 'new').onclick = () => {
    go(newPlace());
    composer.focus();
  };
  // A new tab would start as the first person.
  find('div', 'messages').onclick = (event) => {
    const { href } = event.target as HTMLAnchorElement;
    const linked = href && placeAt(href);
    if (!linked) return;
    event.preventDefault();
    go(linked);
    document.getElementById(`${new URL(href).searchParams.get('message')}`)?.focus();
  };
  // A fragment is a new link's token, which must stay for the reload.
  addEventListener('popstate', () => location.hash || open(placeAt(location.href) ?? place));

  switchPerson();
  find('div', 'app').hidden = false;
  composer.focus();
}

const token = location.hash.slice(1);
history.replaceState(null, '', `/${location.search}`);
// A new link to the same port differs only in its fragment, which alone would load nothing.
addEventListener('hashchange', () => location.reload());
api
  .enter(token)
  .then(start)
  .catch((error) => {
    document.body.append(find('p', 'problem'));
    complain(error);
  });
