// All that can happen in a story with a world. Each move has a `weight`, which is 0 where it makes no sense, and says
// what it did.
import { holdRestoredThreads } from '../../../src/store/restore.ts';
import { MINUTE, SECOND } from '../../support/clock.ts';
import { APPROVALS, historyOf, stands } from './history.ts';
import { mayCallOff } from './press-oracle.ts';
import { PEOPLE, REQUESTER } from './setup.ts';
import { cardOf } from './surroundings.ts';
import { nameOf, record, valueNamed, valuesOf } from './world.ts';

/** How likely each button is to be pressed where a message shows it. */
const BUTTON_WEIGHTS = {
  Approve: 30,
  'Approve without a preview…': 14,
  'Try again': 10,
  Deny: 2,
  Edit: 5,
  'Use the other values': 12,
  'Go on': 40,
  Continue: 25,
  Cancel: 3,
  Undo: 20,
  'Leave as is': 4,
  Retry: 14,
  'It took effect': 12,
  'Run again…': 10,
  'Skip clean-up…': 4,
  'Try clean-up again': 14,
  'Mark as handled…': 4,
};

export const activePeople = ({ t }) => PEOPLE.filter((name) => !t.fake.deactivated.has(name));

/** Each of `labels` that a thread shows now, with its message. */
export const buttonsShown = ({ threads }, labels) =>
  Object.entries(threads).flatMap(([runbook, thread]) =>
    thread
      .replies()
      .flatMap((message) =>
        message.buttons.filter((label) => labels.includes(label)).map((label) => ({ runbook, message, label })),
      ),
  );

/**
 * All of `users` press a button as it is shown now, and fill in its form if it opens one. A private answer comes back
 * to a place of its own, and marks that press as refused.
 */
export async function press({ t, world }, { runbook, message, label }, users) {
  const { buttonIds } = message;
  const card = cardOf(message) ?? {};
  const values = label === 'Edit' ? { value: 'edited' } : { reason: 'It was done by hand.' };
  for (const user of users) {
    const isEntitled = mayCallOff(world, runbook, user);
    const entry = record(world, { kind: label, runbook, user, card, message, isEntitled });
    const place = { channel: 'CGENERAL', thread: `press ${world.history.length - 1}`, buttonIds };
    const reply = await t.fake.click(place, label, { user: t.chat.ids[user] });
    if (reply?.form && (await t.fake.submit(t.fake.views.at(-1), values))?.errors) entry.refused = true;
  }
}

/** People say that a write took effect only when it did. */
function tookEffect(world, runbook) {
  const own = historyOf(world, runbook);
  const { atOnce, targets } = world.shapes[runbook];
  const last = own.findLast(({ kind, verb }) => kind === 'write' && (verb === 'set' || verb === 'grant'));
  if (atOnce > 1) return targets.every((target) => stands(own, target));
  return last?.applied && last.move.held === last;
}

function makesSense(world, { runbook, message, label }) {
  if (label === 'It took effect') return tookEffect(world, runbook);
  // An edited clean-up could write anything, so nothing could be said of it.
  return label !== 'Edit' || ['set', 'grant'].includes(cardOf(message)?.verb);
}

function pressMove(story, button) {
  const { random, world } = story;
  const { runbook, message, label } = button;
  // Once its time is past, each Retry ends in the same way.
  const isFutile = label === 'Retry' && message.shown.includes('Run the recipe anew');
  return {
    weight: makesSense(world, button) ? BUTTON_WEIGHTS[label] / (isFutile ? 4 : 1) : 0,
    async make() {
      const active = activePeople(story);
      const isUsuallyTheirs = (label === 'Retry' || label === 'Edit') && active.includes(REQUESTER);
      const user = isUsuallyTheirs && random.chance(0.8) ? REQUESTER : random.pick(active);
      // Most presses of one person are refused, and a story must get somewhere.
      const isEveryone = [...APPROVALS, 'Continue', 'Undo', 'Go on'].includes(label) && random.chance(0.85);
      const isTwice = !isEveryone && random.chance(0.3);
      const subject = cardOf(message)?.id ?? runbook;
      await press(story, button, isEveryone ? active : isTwice ? [user, user] : [user]);
      return `${isEveryone ? 'everyone' : user} presses ${label} for ${subject}${isTwice ? ', twice' : ''}`;
    },
  };
}

export async function run(story, runbook) {
  record(story.world, { kind: 'ask', runbook, user: REQUESTER });
  story.threads[runbook] = await story.t.mention(`run ${runbook}`, { user: REQUESTER });
  return `${REQUESTER} runs ${runbook}`;
}

/** By the button where the thread shows one, and otherwise in words. */
export async function stop(story, runbook) {
  const { t, world, random, threads } = story;
  const user = random.pick(activePeople(story));
  const button = buttonsShown(story, ['Stop']).find((one) => one.runbook === runbook);
  const shown = button && { ...button.message };
  const times = random.pick([1, 1, 2]);
  for (let count = 0; count < times; count++) {
    record(world, { kind: 'stop', runbook, user });
    await (shown
      ? t.fake.click(shown, 'Stop', { user: t.chat.ids[user] })
      : threads[runbook].mention('stop', { user }));
  }
  return `${user} stops ${runbook}${times > 1 ? ', twice' : ''}`;
}

/** What sets Skein to work: a request, a press, or the passing of time. */
export function actions(story) {
  const { t, world, random, threads, openRuns } = story;
  const presses = buttonsShown(story, Object.keys(BUTTON_WEIGHTS)).map((button) => pressMove(story, button));
  const unasked = Object.keys(world.shapes).filter((name) => !threads[name] && !t.fake.deactivated.has(REQUESTER));
  const waitsForPeople = buttonsShown(story, ['Deny', 'Continue', 'Undo']).length >= openRuns.size;
  return [
    ...unasked.map((runbook) => ({ weight: 12, make: () => run(story, runbook) })),
    ...presses,
    ...[...openRuns].map((runbook) => ({ weight: 2.5 * story.unrest, make: () => stop(story, runbook) })),
    {
      weight: openRuns.size === 0 ? 0 : waitsForPeople ? 1.5 * story.unrest : 30,
      make() {
        const minutes = waitsForPeople ? 61 : random.pick([1, 5, 5, 5]);
        t.clock.advance(minutes * MINUTE);
        return `${minutes} min pass`;
      },
    },
    ...[...openRuns].flatMap((runbook) => timeMoves(story, runbook, waitsForPeople)),
  ];
}

/** The clock goes to an edge of a runbook's window, while Skein is there or away. */
function timeMoves({ t, world, random, unrest }, runbook, waitsForPeople) {
  const { from, until } = world.shapes[runbook].window || {};
  const edges = [
    { name: 'just before its time', time: from - SECOND, weight: 15 },
    { name: 'its time', time: from, weight: 70 },
    { name: 'the last second of its window', time: until - SECOND, weight: 8 },
    { name: 'the end of its window', time: until, weight: 8 },
  ];
  return edges
    .filter(({ time }) => time > t.clock.now())
    .map(({ name, time, weight }) => ({
      weight: waitsForPeople ? (weight / 15) * unrest : weight,
      async make() {
        const isAway = random.chance(0.3);
        if (isAway) await t.kill();
        t.clock.advance(time - t.clock.now());
        if (isAway) await t.restart();
        return `for ${runbook} it is ${name}${isAway ? ', and Skein has been away' : ''}`;
      },
    }));
}

/** What happens around Skein. These are made only while it is idle, so that the oracle knows what it could know. */
export function events(story) {
  const { t, world, random } = story;
  const targets = Object.values(world.shapes).flatMap((shape) => shape.targets);
  const change = (weight, make) => ({
    weight,
    make() {
      record(world, { kind: 'change' });
      return make();
    },
  });
  /** Something that breaks seldom, and is soon mended. */
  const toggle = (set, name, weight, [broken, mended]) =>
    change(set.has(name) && weight > 0 ? 3 : weight, () => (set.delete(name) ? mended : set.add(name) && broken));
  const fails = (name, weight) =>
    toggle(world.failing, name, weight, [`errors come from ${name}`, `no more errors come from ${name}`]);
  const hasPrompt = Object.values(world.shapes).some((shape) => shape.hasPrompt);
  const sick = random.pick(targets);

  return [
    change(9, () => hotfix(world, world.site, random.pick(targets))),
    toggle(world.sickTargets, sick, 6, [`${sick} falls sick`, `${sick} is well again`]),
    toggle(t.fake.deactivated, REQUESTER, story.threads.alpha ? 1.5 : 0, [
      `${REQUESTER} is deactivated`,
      `${REQUESTER} is active again`,
    ]),
    fails('fleet', 0.7),
    fails('access', 0.7),
    fails('previews', world.hasPreviews ? 1.5 : 0),
    fails('model', hasPrompt ? 2 : 0),
    change(world.freeze ? 3 : story.openRuns.size > 0 ? 3 : 0, () => toggleFreeze(story)),
    change(story.openRuns.size > 0 ? 2.5 : 0.5, () => moveFleet(story)),
    change(world.serversAreAway ? 12 : 0.4, () => toggleServers(story)),
    { weight: 0.7, make: () => t.restart().then(() => 'Skein is restarted') },
    change(story.openRuns.size > 0 ? 0.7 : 0, async () => {
      await holdRestoredThreads(t.app.database, true);
      await t.restart();
      return 'Skein is restarted with --restored';
    }),
  ];
}

export function hotfix(world, site, target) {
  const value = valueNamed(world, `hotfix_${world.history.length}_`);
  valuesOf(world, site, target).push(value);
  return `someone else sets ${target} to ${nameOf(value)}`;
}

async function toggleFreeze({ t, world }) {
  const command = world.freeze ? 'unfreeze incident' : 'freeze incident 30d It is down.';
  // A freeze and a write of the same millisecond could be taken either way.
  await t.skip(1);
  await t.slash(command, { user: 'sre3', channel: 'private' });
  world.freeze = world.freeze ? undefined : record(world, { kind: 'freeze' });
  return `sre3 says "${command}"`;
}

async function moveFleet(story) {
  const { t, world } = story;
  world.site = world.site === 'staging' ? 'production' : 'staging';
  story.writeSettings();
  await t.reload();
  return `the settings point fleet at ${world.site}`;
}

export async function toggleServers({ t, world, servers }) {
  world.serversAreAway = !world.serversAreAway;
  await Promise.all(Object.values(servers).map((server) => (world.serversAreAway ? server.stop() : server.start())));
  // Also when they come back, since a call may have begun to wait while they were away.
  record(world, { kind: 'servers go away' });
  t.clock.advance(10 * SECOND);
  return `the servers ${world.serversAreAway ? 'go away' : 'come back'}`;
}
