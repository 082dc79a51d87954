// Plays one seeded story of runbooks in a small world against the real core, and collects the oracle's objections.
import { rmSync } from 'node:fs';
import { untilAborted } from '../../../src/common/abort.ts';
import { readEvents } from '../../../src/store/threads.ts';
import { HOUR, MINUTE, SECOND } from '../../support/clock.ts';
import { runCore } from '../../support/core.ts';
import { createMemoryChat } from '../../support/memory-chat.ts';
import { folderWith, until } from '../../support/process.ts';
import { HUNG_AFTER_MS } from '../batches.ts';
import { createPauses } from '../pauses.ts';
import { createRandom } from '../random.ts';
import { wrongRuns } from '../run-table.ts';
import { objectionsToEnding } from './ending-oracle.ts';
import { APPROVALS } from './history.ts';
import { actions, activePeople, buttonsShown, events, hotfix, press, run, stop, toggleServers } from './moves.ts';
import { objectionToPress } from './press-oracle.ts';
import { recipeFiles } from './runbooks.ts';
import { objectionsToSecret } from './secret-oracle.ts';
import { GROUPS, PEOPLE, SITES, settingsOf } from './setup.ts';
import { actOutChat, actOutModel, actOutServers } from './surroundings.ts';
import { createWorld, record } from './world.ts';

const MOVES = 16;
/** More than the waits, polls and cards that one story can have left, one after another. */
const MAX_WAITS = 60;
/** A run that has ended shows none of these. */
const WAITING_LABELS = ['Stop', 'Deny', 'Continue', 'Undo', 'Try again', 'Skip clean-up…'];

export async function play(seed, { servers, model }) {
  const random = createRandom(`${seed} world`);
  const world = createWorld(random, () => story.t.clock.now());
  const files = Object.entries(world.shapes).map(([name, shape]) => recipeFiles(name, shape));
  const { dir, write } = folderWith(Object.assign({}, ...files));
  const story = {
    seed,
    random,
    world,
    servers: Object.fromEntries(SITES.map((site, index) => [site, servers[index]])),
    /** How much gets in the way of its runs. A calm story gets further, to what comes late in a run. */
    unrest: random.pick([1, 0.2]),
    pauses: createPauses(),
    /** By runbook: its thread, and how many of its events and messages have been judged. */
    threads: {},
    judged: {},
    openRuns: new Set(),
    told: describe(world),
    objections: [],
    object(subject, reasons) {
      for (const reason of [reasons ?? []].flat()) story.objections.push(`OBJECTION to ${subject}: ${reason}`);
    },
    writeSettings: () => write('skein.yaml', settingsOf(world, story.servers)),
  };
  const chat = createMemoryChat();
  chat.setSre(GROUPS.sre);
  actOutServers(story);
  actOutModel(story, model);
  actOutChat(story, chat.fake);
  story.writeSettings();
  story.t = await runCore({ model, options: { dir, env: model.env } }, chat, world.beganAt);
  try {
    await untilAborted(playMoves(story), AbortSignal.timeout(HUNG_AFTER_MS));
    if (story.objections.length === 0) story.object('the table of runs', await wrongRuns(story.t));
  } catch (error) {
    story.objections.push(error.stack);
  } finally {
    await story.t.kill();
    if (world.serversAreAway) await Promise.all(servers.map((server) => server.start()));
    rmSync(dir, { recursive: true });
  }
  return story;
}

/** It leaves out what is off, and gives times in minutes from the story's start. */
function describe(world) {
  const { approvers, hasPreviews, hasLargeValues, hasTasks, isGuarded, beganAt, dayEndsAt } = world;
  const { shapes, sickTargets, failing } = world;
  const plain = (_key, value) => (value >= beganAt ? (value - beganAt) / MINUTE : value) || undefined;
  const terms = { approvers, hasPreviews, hasLargeValues, hasTasks, isGuarded, dayEndsAt };
  return [
    JSON.stringify({ ...terms, sick: [...sickTargets], failing: [...failing] }, plain),
    ...Object.entries(shapes).map(([name, shape]) => `${name}: ${JSON.stringify(shape, plain)}`),
  ];
}

async function playMoves(story) {
  const { random, objections } = story;
  await makeAction(story, { make: () => run(story, 'alpha') });
  for (let count = 0; count < MOVES && objections.length === 0; count++) {
    const possible = actions(story);
    if (possible.every(({ weight }) => weight === 0)) break;
    const around = events(story).map(({ weight, make }) => ({ weight: weight * story.unrest, make }));
    const move = random.weighted([...possible, ...around]);
    await (possible.includes(move) ? makeAction(story, move) : makeMove(story, move));
  }
  if (objections.length === 0) await comeToRest(story);
  if (Object.values(story.world.shapes).some(({ hasSecret }) => hasSecret)) await lookForSecret(story);
}

async function lookForSecret(story) {
  const notes = buttonsShown(story, ['Show']);
  story.world.move = {};
  for (const note of notes) await press(story, note, PEOPLE);
  story.object('the key', objectionsToSecret(story, notes));
}

async function tell({ told }, make, prefix = '') {
  const line = told.push('') - 1;
  told[line] = prefix + (await make());
}

/** Makes a move, lets Skein do all that it can, and judges what came of it. */
async function makeMove(story, { make }, { outage = undefined, holdAt = [] } = {}) {
  const { world, pauses } = story;
  world.move = { outage };
  const reached = pauses.arm(holdAt);
  await tell(story, make);
  if (outage) story.told.push(`  look-ups will fail for ${outage.ms / SECOND} s after a write`);
  const pause = await Promise.race([reached, settle(story)]);
  pauses.disarm();
  if (pause) {
    await interrupt(story, pause);
    await settle(story);
  }
  for (const entry of world.history.filter(({ move, message }) => move === world.move && message))
    story.object(`a press in ${entry.runbook}`, objectionToPress(world, entry));
  await judgeEndings(story);
}

/** An action may meet an outage of the chat's look-ups, or be interrupted in the middle of a call. */
function makeAction(story, move) {
  const { mishap } = story.random.weighted([
    { weight: 60 / Math.sqrt(story.unrest), mishap: {} },
    { weight: 4, mishap: { outage: { ms: 3 * SECOND } } },
    { weight: 2, mishap: { outage: { ms: 2 * MINUTE } } },
    { weight: 12, mishap: { holdAt: ['a write'] } },
    { weight: 18, mishap: { holdAt: ['a clean-up'] } },
    { weight: 4, mishap: { holdAt: ['a preview'] } },
  ]);
  return makeMove(story, move, mishap);
}

/** Resolves when no thread has anything to do. One thread can wake another, by freeing a lock. */
async function settle({ t, world }) {
  const { outage } = world.move;
  // Skein waits on the clock before it tries a look-up again, and a still clock would leave it there. Once the outage
  // is well over the clock only creeps, so that no call times out.
  let ticks = 0;
  const ticking =
    outage &&
    setInterval(() => {
      if (outage.endsAt && (t.clock.now() < outage.endsAt + 20 * SECOND || ++ticks % 50 === 0)) t.clock.advance(SECOND);
    }, 2);
  try {
    for (let before = -1; before < world.history.length + t.fake.drawn.length; ) {
      before = world.history.length + t.fake.drawn.length;
      await t.sweep();
    }
  } finally {
    clearInterval(ticking);
  }
}

async function interrupt(story, { point, call, release }) {
  const { t, random, world } = story;
  const during = `  during ${point}, `;
  world.move.held = call;
  if (random.chance(call.isTask ? 0.7 : 0.4)) {
    world.move.wasKilled = true;
    story.told.push(`${during}Skein is killed`);
    if (call.verb === 'set' && call.applied && world.shapes[call.runbook].atOnce === 1 && random.chance(0.5)) {
      await t.kill();
      record(world, { kind: 'change' });
      story.told.push(`  while it is away, ${hotfix(world, call.site, call.target)}`);
    }
    // A task is still at work when Skein is back.
    await (call.isTask ? t.restart().then(release) : Promise.all([t.restart(), release()]));
    return;
  }
  await tell(story, () => stop(story, call.runbook), during);
  // Not `idle`, since a Stop leaves a clean-up running.
  await until(() => t.inboxIsEmpty());
  const skip = buttonsShown(story, ['Skip clean-up…']).find(({ runbook }) => runbook === call.runbook);
  const [skips, user] = [random.chance(0.3), random.pick(activePeople(story))];
  if (skip && skips) {
    story.told.push(`${during}${user} presses Skip clean-up…`);
    await press(story, skip, [user]);
    await until(() => t.inboxIsEmpty());
  }
  release();
}

/** Of Skein's log, a story reads only that a run has started or ended. */
async function judgeEndings(story) {
  const { t, world, threads, judged, openRuns } = story;
  const rows = await t.app.database.db.selectFrom('threads').select(['id', 'thread']).execute();
  for (const [runbook, thread] of Object.entries(threads)) {
    judged[runbook] ??= { seq: 0, messages: new Set() };
    const { id } = rows.find((row) => row.thread === thread.id);
    const log = await readEvents(t.app.database.db, id, judged[runbook].seq);
    judged[runbook].seq = log.at(-1)?.seq ?? judged[runbook].seq;
    const last = log.findLast(({ type }) => type === 'run_started' || type === 'run_ended');
    if (last?.type === 'run_started') openRuns.add(runbook);
    if (last?.type !== 'run_ended') continue;

    openRuns.delete(runbook);
    const { ending } = last;
    const messages = thread.replies().filter((message) => !judged[runbook].messages.has(message));
    judged[runbook].messages = new Set(thread.replies());
    story.told.push(`  ${runbook} ends as ${ending}: ${JSON.stringify(messages.at(-1)?.shown.slice(0, 600))}`);
    story.object(`the ending of ${runbook}`, objectionsToEnding(world, { runbook, ending, messages }));
    record(world, { kind: 'ending', runbook });
  }
}

/** Every run ends with no Stop. In half of the stories people see it through, and in the others they have gone home. */
async function comeToRest(story) {
  const { t, world, random, openRuns, objections } = story;
  if (world.serversAreAway) await makeMove(story, { make: () => toggleServers(story) });
  const seesItThrough = random.chance(0.5);
  // A call that waits with Try again may have no expiry, and a restored thread has none.
  const labels = ['Try again', 'Go on', ...(seesItThrough ? [...APPROVALS, 'Continue', 'Undo'] : [])];
  // A press may be refused, so each message gets one before time is let pass.
  const pressed = new Set();
  async function goOn() {
    const button = buttonsShown(story, labels).find(({ message }) => !pressed.has(message));
    if (!button) {
      pressed.clear();
      t.clock.advance(HOUR + MINUTE);
      return 'an hour passes';
    }
    pressed.add(button.message);
    await press(story, button, activePeople(story));
    return `everyone presses ${button.label} for ${button.runbook}`;
  }
  for (let count = 0; count < MAX_WAITS && openRuns.size > 0 && objections.length === 0; count++)
    await makeMove(story, { make: goOn });
  if (objections.length > 0) return;

  for (const runbook of openRuns) story.object(runbook, 'it never comes to rest');
  for (const { runbook, label, message } of buttonsShown(story, WAITING_LABELS))
    story.object(runbook, `it still shows ${label}, on: ${message.shown}`);
  for (const [runbook, thread] of Object.entries(story.threads))
    story.object(
      runbook,
      thread.texts().filter((text) => /Skein (failed|hit an error)/.test(text)),
    );
}
