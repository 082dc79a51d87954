// Plays one seeded story of callers against the real core, and collects the oracle's objections.

import { rmSync } from 'node:fs';
import { untilAborted } from '../../../src/common/abort.ts';
import { HOUR, SECOND } from '../../support/clock.ts';
import { runCore } from '../../support/core.ts';
import { createMemoryChat } from '../../support/memory-chat.ts';
import { folderWith, until } from '../../support/process.ts';
import { say } from '../../support/servers/ops.ts';
import { BROKEN } from '../../support/targets.ts';
import { HUNG_AFTER_MS } from '../batches.ts';
import { createPauses } from '../pauses.ts';
import { createRandom } from '../random.ts';
import { wrongRuns } from '../run-table.ts';
import { createCalls } from './calls.ts';
import { ciToken, moves, newToken, stopInChat, whileHeld } from './moves.ts';
import { isAlive, isInDoubt, untrueEnding, untrueWait, wrongWrite } from './oracle.ts';
import { HOLDERS, isCleanUp, RECIPES, REQUESTERS, settingsOf, TOOLS, WRITE_SCHEMA } from './setup.ts';

const MOVES = 18;
const START = Date.parse('2030-01-01T00:00:00Z');

export async function play(seed, { servers: [server], model }) {
  const chat = createMemoryChat();
  const recipes = Object.entries(RECIPES).map(([name, one]) => [
    `recipes/${name}.yaml`,
    { title: name, description: name, ...one },
  ]);
  const { dir } = folderWith({ ...Object.fromEntries(recipes), 'skein.yaml': settingsOf(server) });
  const world = { history: [], requests: [], threads: [], tokens: {}, endings: {}, now: () => story.t.clock.now() };
  const story = {
    ...{ seed, random: createRandom(seed), world, told: [], objections: [], atRest: [], waits: [] },
    object: (problem, about = '') => problem && story.objections.push(about + problem),
  };
  const pauses = createPauses();
  watchServer(story, pauses, server, createRandom(`${seed} faults`));
  watchChat(story, pauses, chat.fake);
  const env = { ...model.env, CI_TOKEN: ciToken(seed, 'ci-1') };
  story.t = await runCore({ options: { dir, env } }, chat, START);
  story.calls = createCalls(story);
  const played = async () => {
    for (const holder of HOLDERS) await newToken(story, holder);
    for (let count = 0; count < MOVES && story.objections.length === 0; count++) await makeMove(story, pauses);
    if (story.objections.length === 0) await end(story);
  };
  try {
    await untilAborted(played(), AbortSignal.timeout(HUNG_AFTER_MS));
  } catch (error) {
    story.objections.push(error.stack);
  } finally {
    await story.t.kill();
    await Promise.all([story.calls.close(), ...story.waits.map(({ answer }) => answer)]);
    rmSync(dir, { recursive: true });
  }
  return story;
}

/** A recipe's write says when its run began. A tool's can only follow from the latest card or press of its request. */
function threadOf({ threads, history }, { id, now }) {
  if (now) return threads.findLast(({ request, at }) => request.id === id && at <= Date.parse(now));
  return history.findLast(({ kind, thread }) => thread?.request.id === id && kind !== 'ended' && kind !== 'kill')
    .thread;
}

function watchServer({ world, told, object }, pauses, server, faults) {
  const run = (tool) => async (args) => {
    const entry = { kind: 'write', tool, args, thread: threadOf(world, args) };
    object(wrongWrite(world, entry), `${args.id} ${args.step}: `);
    entry.outcome = faults.chance(0.15) ? 'error' : 'ok';
    world.history.push(entry);
    told.push(`  the server gets ${tool} ${args.step} of ${entry.thread.name}: ${entry.outcome}`);
    await pauses.at('a write', entry);
    return entry.outcome === 'ok' ? say('Written.') : BROKEN;
  };
  server.forgetSessions();
  for (const tool of TOOLS) server.tools[tool] = { inputSchema: WRITE_SCHEMA, run: run(tool) };
}

function watchChat({ world, told, object }, pauses, fake) {
  fake.before.post = () => pauses.at('a post');
  fake.onPrivate = ({ where, shown }) => {
    const [, index] = where.thread?.match(/^press (\d+)$/) ?? [];
    if (index) Object.assign(world.history[index], { refused: shown });
  };

  function opened(id) {
    const send = world.history.findLast(({ kind }) => kind === 'send');
    const { request, door, token, of } = send;
    object(send.opened && `${request.id} opened two threads at once`);
    const first = door === 'again' && world.threads.find(({ key }) => of.startsWith(`${key}-`));
    const requester = first ? first.requester : door === 'http' && REQUESTERS[request.requester];
    const name = `thread ${world.threads.length} (${request.id})`;
    send.opened = { id, name, request, token, requester, at: world.now(), runs: [], messages: () => fake.replies(id) };
    send.opened.followsUnknown = isInDoubt(world, request);
    world.threads.push(send.opened);
    world.history.push({ kind: 'opened', thread: send.opened });
    told.push(`  ${name} opens`);
  }

  fake.onDrawn = (message) => {
    const { buttonIds, shown } = message;
    if (!world.threads.some(({ id }) => id === message.thread)) opened(message.thread);
    const revision = buttonIds.Deny;
    if (!revision || world.history.some((entry) => entry.kind === 'card' && entry.revision === revision)) return;
    const thread = world.threads.find(({ id }) => id === message.thread);
    const steps = [...shown.matchAll(/step"?: "(\w)"/g)].map(([, step]) => step);
    const twin = thread.messages().find((other) => other !== message && other.buttons.includes('Approve'));
    object(twin && twin.shown === shown && `${thread.name} has one card twice`);
    world.history.push({ kind: 'card', thread, message, revision, steps, at: world.now() });
    told.push(`  a card in ${thread.name} shows ${steps}`);
  };
}

async function makeMove(story, pauses) {
  const { t, random, told } = story;
  const tell = async (move, prefix = '') => {
    const line = told.push('') - 1;
    told[line] = prefix + (await move.make());
  };
  t.clock.advance(SECOND);
  await t.idle();
  const move = random.weighted(moves(story));
  const points = random.pick([[], [], ['a write'], ['a write'], ['a post']]);
  const paused = pauses.arm(move.movesMany ? [] : points);
  await tell(move);
  const pause = await Promise.race([paused, t.idle().catch(() => {})]);
  pauses.disarm();
  if (pause) await interrupt(story, pause, (one) => tell(one, `  during ${pause.point}, `));
  pause?.release();
  await rest(story);
}

async function interrupt(story, { call, release }, tell) {
  const { t, random, world } = story;
  // Presses that are still being read would race with whatever comes next.
  if (call) await until(() => t.inboxIsEmpty());
  if (!call || random.chance(0.4)) {
    await tell({ make: () => 'Skein is killed' });
    await t.kill();
    release();
    for (const thread of world.threads) world.history.push({ kind: 'kill', thread });
    if (call) call.wasCut = true;
    return t.restart();
  }
  await look(story);
  story.held = call.thread;
  const from = world.history.length;
  await tell(random.weighted(whileHeld(story)));
  story.held = undefined;
  await until(() => t.inboxIsEmpty());
  const isStopped = world.history.slice(from).some(({ kind, thread }) => kind === 'stop' && thread === call.thread);
  // A Stop leaves a clean-up running.
  if (!isStopped || isCleanUp(call.args.step)) return;
  call.wasCut = true;
  await t.idle();
}

const rowsOf = ({ t }) =>
  t.app.database.db
    .selectFrom('runs')
    .innerJoin('threads', 'threads.id', 'runs.thread_id')
    .selectAll('runs')
    .select('threads.thread')
    .orderBy('started')
    .execute();

/** Reads each run as its caller would. The table gives only their ids, which a caller may have lost. */
async function look(story, judge = undefined) {
  const { world, calls } = story;
  for (const row of await rowsOf(story)) {
    const thread = world.threads.find(({ id }) => id === row.thread);
    if (!thread) continue;
    thread.key = row.thread_id;
    const found = thread.runs.findIndex(({ id }) => id === row.id);
    const index = found < 0 ? thread.runs.length : found;
    if (thread.runs[index]?.isJudged) continue;
    const canRead = isAlive(world, calls.tokenOf(thread.token));
    const run = canRead ? await calls.read(thread.request, row.id) : { id: row.id, ending: row.ending };
    const press = world.history.findLast((one) => one.thread === thread && one.user && !one.refused);
    const cleansUp = thread.runs[index]?.cleansUp ?? press?.kind === 'Try clean-up again';
    thread.runs[index] = { ...run, cleansUp, isJudged: Boolean(judge && run.ending) };
    if (canRead) judge?.(thread, run);
    if (judge && run.ending) world.history.push({ kind: 'ended', thread, run });
  }
}

async function rest(story) {
  const { t, world, told, object } = story;
  await t.idle();
  await look(story, (thread, run) => {
    const about = `${run.id} in ${thread.name}: `;
    if (!run.ending) return object(untrueWait(thread, run), about);
    told.push(`  ${about}${run.ending}: ${JSON.stringify(run.text)}`);
    object(untrueEnding(world, thread, run), about);
  });
  for (const check of story.atRest.splice(0)) check();
  // A wait that nothing wakes hangs the story, since the clock stands still.
  const hasEnded = ({ id }) => world.threads.some(({ runs }) => runs.some((run) => run.id === id && run.ending));
  await Promise.all(story.waits.filter(hasEnded).map(({ answer }) => answer));
}

/** Whatever has happened, Stop and time end it all. Each ending is then as it was first told, and as its log has it. */
async function end(story) {
  const { t, world, calls, object } = story;
  const open = () => world.threads.filter(({ runs }) => runs.some(({ ending }) => !ending));
  for (let tries = 0; tries < MOVES && open().length > 0; tries++) {
    story.told.push(`the end: ${open()[0].name} is stopped`);
    await stopInChat(story, open()[0]);
    await rest(story);
    // No Stop ends a clean-up's card, or the offer to undo. They expire.
    if (tries >= world.threads.length) await t.skip(HOUR).then(() => rest(story));
  }
  await t.restart();
  await t.idle();
  story.objections.push(...(await wrongRuns(t)));
  for (const { name } of open()) object(`${name} stays open`);
  for (const { request, runs, messages } of world.threads) {
    for (const { id } of runs) await calls.read(request, id);
    for (const { shown } of messages()) object(/Skein (failed|hit an error)/.test(shown) && shown);
  }
}
