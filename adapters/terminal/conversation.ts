import { randomUUID } from 'node:crypto';
import type { Writable } from 'node:stream';
import { setTimeout as pause } from 'node:timers/promises';
import type { Answers, Button, Card, Form, InboundHandler, Place, Principal, Reply } from '../../src/chat/port.ts';
import { createKeyboard, type Input } from './keyboard.ts';
import { type FetchChoices, type Fill, withLiveFields } from './live-fields.ts';
import { choicesOf, literal, type Screen } from './screen.ts';

// How long a card waits for the output around it, when its thread stays busy.
const GRACE_MS = 300;
const LEAVE = 'leave as is';
const SKIP = 'Skip clean-up…';
const INTERRUPTED = 'Interrupted twice in the terminal.';
// A card whose preview keeps changing would come back for ever.
const MAX_AUTO_APPROVALS = 3;

interface Options {
  user: Principal;
  place: Place;
  inbound(): InboundHandler;
  input?: Input;
  output: Writable;
  screen: Screen;
  approveAll: boolean;
}

export interface Conversation {
  user: Principal;
  place: Place;
  fill: Fill;
  /**
   * Reads and acts on lines until the input ends or, with `untilIdle`, until no card waits.
   * Resolves false if something was left unanswered, which is then withdrawn.
   */
  readInput(untilIdle: boolean): Promise<boolean>;
  /** Clicks a button, and shows the reply. */
  click(button: string): Promise<unknown>;
  stopRun(): void;
  /** Stops the run, if there is one. A second time, it skips that run's clean-up. */
  interrupt(): void;
  /** Told of each message as it is drawn. */
  track(id: string, card: Card | undefined): void;
  close(): void;
}

/** Turns typed lines into messages, commands and presses. A line is read only when the one before has played out. */
export function createConversation({ user, place, inbound, input, output, screen, approveAll }: Options): Conversation {
  const cards = new Map<string, Card>();
  const pressed = new Set<Card>();
  /** The id of each button that `approveAll` has pressed, by its card. */
  const autoPressed = new Map<string, string[]>();
  const act = () => ({ id: randomUUID(), user, where: place });
  const say = (text: string) =>
    inbound().message({
      id: randomUUID(),
      user,
      place,
      text,
      files: [],
      bot: false,
      addressed: true,
      reply: true,
      private: true,
    });
  /** The button that skips the clean-up under way, by the card that has it. */
  const skips = new Map<string, Button>();
  /** The run under way has been stopped, and has been interrupted once more. */
  let [isStopped, wantsSkip] = [false, false];

  async function skipCleanUp() {
    const [button] = skips.values();
    wantsSkip = !button;
    if (!button) return;
    await inbound().submit({ ...act(), form: button.id, values: { reason: INTERRUPTED } });
    await inbound().settled(place);
  }

  const stop = () => void say('stop').catch(() => {});

  function interrupt() {
    if (isStopped) void skipCleanUp().catch(() => {});
    else stop();
    isStopped = true;
  }

  const leave = async () => (isStopped ? skipCleanUp().catch(() => {}) : undefined);
  const keyboard = createKeyboard(input, output, interrupt, leave, screen.setPrompting);
  const fill = withLiveFields(keyboard.fill, screen.line);
  const blocking = () => [...cards.values()].filter((card) => card.blocking && !pressed.has(card));
  let onBlocked = () => {};

  function track(id: string, card: Card | undefined) {
    // A vote redraws its card, which asks nothing new while the gate weighs that vote.
    const old = cards.get(id);
    if (old && card && pressed.has(old) && old.buttons?.[0]?.id === card.buttons?.[0]?.id) pressed.add(card);
    if (card && choicesOf(card).length > 0) cards.set(id, card);
    else cards.delete(id);
    const skip = card?.buttons?.find(({ label }) => label === SKIP);
    if (skip) skips.set(id, skip);
    else skips.delete(id);
    // The second interruption may have come before its button.
    if (skip && wantsSkip) interrupt();
    if (card?.blocking) onBlocked();
  }

  /** Resolves when the thread is idle, or when it waits for us with a call still running. */
  async function playOut() {
    const blocked = new Promise<void>((resolve) => {
      onBlocked = resolve;
      if (blocking().length > 0) resolve();
    });
    const settled = inbound()
      .settled(place)
      .then(() => true);
    for (let wait = blocked; !(await Promise.race([settled, wait.then(() => pause(GRACE_MS, false))])); ) {
      if (blocking().length > 0) return;
      wait = new Promise((resolve) => {
        onBlocked = resolve;
      });
    }
    pressed.clear();
    if (skips.size === 0) [isStopped, wantsSkip] = [false, false];
  }

  /** Resolves false if the input ended in the middle of a form. */
  async function follow(reply: Reply): Promise<boolean> {
    if (reply && 'card' in reply) screen.card(randomUUID(), reply.card);
    if (reply && 'secret' in reply) screen.line(literal(reply.secret));
    return reply && 'form' in reply ? complete(reply.form) : true;
  }

  async function complete({ id: form, title, intro, fields }: Form): Promise<boolean> {
    screen.line(`${literal(intro ? `${title}: ${intro}` : title)} (/cancel leaves the form)`);
    const values: Answers = {};
    const fetchChoices: FetchChoices = (query) => inbound().choices({ ...query, user, where: place, of: { form } });
    for (let asking = fields; ; ) {
      const answers = await fill(asking, fetchChoices, values);
      if (!answers) return !keyboard.ended();
      const reply = await inbound().submit({ ...act(), form, values: Object.assign(values, answers) });
      if (!reply || !('errors' in reply)) return follow(reply);
      for (const [key, error] of Object.entries(reply.errors))
        screen.line(literal(`${fields.find((field) => field.key === key)?.label ?? key}: ${error}`));
      asking = fields.filter(({ key }) => Object.hasOwn(reply.errors, key));
      for (const { key } of asking) delete values[key];
    }
  }

  const click = async (button: string) => follow(await inbound().click({ ...act(), button }));

  function press(card: Card, button: Button) {
    pressed.add(card);
    return click(button.id);
  }

  async function handle(line: string): Promise<boolean> {
    const [, name, text = ''] = line.match(/^\/([\w-]+)(?:\s+(.*))?$/) ?? [];
    if (name) {
      const isOwn =
        name.toLowerCase() === 'skein' || (await inbound().shortcuts()).some((one) => one.name === name.toLowerCase());
      return follow(
        await inbound().command({ ...act(), ...(isOwn ? { name, text } : { name: 'skein', text: line.slice(1) }) }),
      );
    }
    const card = blocking()[0] ?? [...cards.values()].at(-1);
    const button = card && buttonFor(card, line);
    if (card && button) return press(card, button);
    cards.forEach((old, id) => void (old.blocking || cards.delete(id)));
    return say(line).then(() => true);
  }

  async function nextLine(): Promise<string | undefined> {
    const [card] = blocking();
    const early = card ? keyboard.typedAhead() : [];
    // Nobody approves what they have not seen.
    const messages = early.filter((line) => line.trim() && card && !buttonFor(card, line.trim()));
    if (messages.length < early.length)
      screen.line('An answer that was typed before this card appeared does not count.');
    if (messages.length > 0) return messages.join('\n');
    const line = (await keyboard.ask(card ? 'yes, no or a number> ' : '> '))?.trim();
    return card || !line || line.startsWith('/') ? line : [line, ...keyboard.typedAhead()].join('\n');
  }

  async function approveNext(): Promise<boolean> {
    for (const [id, card] of cards) {
      const [approve] = card.buttons ?? [];
      const before = autoPressed.get(id) ?? [];
      if (!blocking().includes(card) || approve?.style !== 'primary') continue;
      if (before.includes(approve.id) || before.length === MAX_AUTO_APPROVALS) continue;
      autoPressed.set(id, [...before, approve.id]);
      await press(card, approve);
      return true;
    }
    return false;
  }

  async function readInput(untilIdle: boolean) {
    let complete = true;
    while (complete) {
      await playOut();
      if (approveAll && (await approveNext())) continue;
      if (untilIdle && blocking().length === 0) return true;
      const line = await nextLine();
      if (line === undefined || /^\/?(exit|quit)$/i.test(line)) break;
      if (line) complete = await handle(line);
    }
    // Each held message may raise a card of its own.
    for (let [card] = blocking(); card; [card] = blocking()) {
      complete = false;
      screen.line(`Nobody is here to answer, so this ${card.expire ? 'expires' : 'is withdrawn'}.`);
      for (const one of card.expire ? [card] : blocking()) pressed.add(one);
      isStopped ||= !card.expire;
      await (card.expire ? click(card.expire) : say('stop'));
      await playOut();
    }
    return complete;
  }

  return { user, place, fill, readInput, click, stopRun: stop, interrupt, track, close: keyboard.close };
}

function buttonFor(card: Card, line: string): Button | undefined {
  const buttons = choicesOf(card);
  const plain = (text: string) => text.toLowerCase().replace(/[.…!]+$/, '');
  const typed = plain(line);
  const meant = /^y(es)?$/.test(typed)
    ? ['yes', 'approve', 'done', 'continue', 'undo']
    : /^no?$/.test(typed)
      ? ['no', 'deny', 'decline', 'cancel', LEAVE]
      : [typed];
  return (
    buttons.find(({ label }) => meant.includes(plain(label))) ??
    (/^\d+$/.test(typed) ? buttons[Number(typed) - 1] : undefined)
  );
}
