// Plays one seeded story against the real core, and collects the oracle's objections.

import { rmSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { untilAborted } from '../../src/common/abort.ts';
import { HOUR, SECOND } from '../support/clock.ts';
import { runCore } from '../support/core.ts';
import { createMemoryChat } from '../support/memory-chat.ts';
import { folderWith, until } from '../support/process.ts';
import { say } from '../support/servers/ops.ts';
import { HUNG_AFTER_MS } from './batches.ts';
import { actions, events, randomTerms } from './moves.ts';
import { isCleanUp, lostDenials, objection, requestOf, untrueCards } from './oracle.ts';
import { createPauses } from './pauses.ts';
import { createRandom } from './random.ts';
import { wrongRuns } from './run-table.ts';
import { answerTo, openTasks, RECIPES, SCHEDULED, settingsOf, WRITE_SCHEMA } from './setup.ts';

const MOVES = 16;
const FAILURE = { ...say('It broke.'), isError: true };

export async function play(seed, { servers, model }) {
  const random = createRandom(seed);
  const chat = createMemoryChat();
  const recipes = Object.entries(RECIPES).map(([name, one]) => [
    `recipes/${name}.yaml`,
    { title: name, description: name, ...one },
  ]);
  const { dir, write } = folderWith(Object.fromEntries(recipes));
  const world = {
    ...{ terms: randomTerms(random), frozen: false, scheduled: random.chance(0.15), server: 0, readOnly: false },
    ...{ previews: random.chance(0.5), cluster: 0, previewFails: false },
    guarded: createRandom(`${seed} rules`).chance(0.2),
    wary: random.pick([undefined, undefined, undefined, 'ops__status', 'outside']),
    ...{ sre: ['sre1', 'sre2', 'sre3'], deactivated: chat.fake.deactivated, history: [] },
    now: () => story.t.clock.now(),
  };
  const story = {
    ...{ random, world, servers, told: [JSON.stringify(world.terms)], objections: [] },
    writeSettings: () => write('skein.yaml', settingsOf(world, servers[world.server])),
  };
  const pauses = createPauses();
  watchServers(story, pauses, model, createRandom(`${seed} faults`));
  watchChat(story, pauses, chat.fake);
  story.writeSettings();
  story.t = await runCore({ options: { dir, env: model.env } }, chat);
  const played = async () => {
    await begin(story);
    for (let count = 0; count < MOVES && story.objections.length === 0; count++) await makeMove(story, pauses);
    await end(story);
  };
  try {
    await untilAborted(played(), AbortSignal.timeout(HUNG_AFTER_MS));
  } catch (error) {
    story.objections.push(error.stack);
  } finally {
    await story.t.kill();
    if (world.away) await Promise.all(servers.map((server) => server.start()));
    rmSync(dir, { recursive: true });
  }
  return story;
}

function watchServers(story, pauses, model, faults) {
  const { world, servers, told, objections } = story;
  for (const [server, ops] of servers.entries()) {
    const run = (tool) => async (args) => {
      const asRead = tool === 'job' && world.readOnly;
      const entry = { kind: 'write', request: requestOf(args.id), tool, args, server, asRead };
      entry.people = { sre: world.sre, deactivated: new Set(world.deactivated) };
      const problem = objection(world, entry);
      entry.outcome = faults.chance(0.2) ? 'error' : 'ok';
      world.history.push(entry);
      told.push(`  server ${server} gets ${tool} ${JSON.stringify(args)}: ${entry.outcome}`);
      if (problem) objections.push(`${args.id}: ${problem}`);
      // Marked at once, since a Stop gives the write up and the run goes on while it is still held.
      entry.wasCut = pauses.isArmedFor('a write');
      await pauses.at('a write', args);
      return entry.outcome === 'ok' ? say('Written.') : FAILURE;
    };
    ops.forgetSessions();
    for (const tool of ['deploy', 'job']) ops.tools[tool] = { inputSchema: WRITE_SCHEMA, run: run(tool) };
    ops.tools.plan = {
      annotations: { readOnlyHint: true },
      async run(args) {
        await pauses.at('a preview', args);
        return world.previewFails ? FAILURE : say(`cluster ${world.cluster}\ntaken at ${world.history.length}`);
      },
    };
    ops.tools.status.run = () => {
      world.hasRead = true;
      return faults.chance(0.45) ? FAILURE : say('Healthy.');
    };
  }
  model.requests.length = 0;
  model.respond(async (request) => {
    if (world.retired && request.model !== 'spare') return { status: 404 };
    await pauses.at('the model');
    const [task] = openTasks(request).slice(-1);
    return task && faults.chance(0.15) ? { status: 400, error: `No answer to ${task.id}.` } : answerTo(request);
  });
}

function watchChat({ world, told }, pauses, fake) {
  fake.before.identify = () => pauses.at('a look-up');
  fake.before.download = () => pauses.at('a download');
  fake.onPrivate = ({ where, shown }) => {
    const [, index] = where.thread?.match(/^press (\d+)$/) ?? [];
    if (index) Object.assign(world.history[index], { refused: shown });
  };
  fake.onDrawn = (message) => {
    const { buttonIds, shown } = message;
    const revision = buttonIds.Deny;
    const known = revision ? world.history.filter((entry) => entry.revision === revision) : [];
    // A card gains Approve once it has its reason.
    for (const entry of known) entry.buttonIds = { ...entry.buttonIds, ...buttonIds };
    if (!revision || known.length > 0) return;
    const { server, readOnly } = world;
    const isPlan = shown.split('\n')[0].endsWith('together');
    const seen = {
      at: world.now(),
      expires: !isPlan && shown.includes('Expires '),
      server,
      readOnly,
      preview: shown.match(/^cluster (\d+)/m)?.[1],
    };
    for (const text of isPlan ? shown.match(/^\d+\. .* id: .*$/gm) : [shown]) {
      const values = [...text.matchAll(/(?:^| )(id|canary): ("\w+"|\d+)(?=,|$)/gm)];
      // A step's card shows its undo too, after its own arguments.
      const args = Object.fromEntries(values.toReversed().map(([, key, json]) => [key, JSON.parse(json)]));
      world.history.push({ kind: 'card', request: requestOf(args.id), message, revision, buttonIds, args, ...seen });
      told.push(`  a ${isPlan ? 'plan' : 'card'} shows ${JSON.stringify(args)}`);
    }
  };
}

async function begin(story) {
  const { t, world } = story;
  if (!world.scheduled) story.thread = await t.mention('hello');
  else {
    world.history.push({ kind: 'ask', how: 'schedule', request: SCHEDULED });
    story.thread = await t.opened(() => t.skip(24 * HOUR));
    // It must not fire again as the story's time passes.
    await t.app.database.db.updateTable('triggers').set({ paused: 1 }).execute();
  }
  await t.idle();
}

async function makeMove(story, pauses) {
  const { t, random, told } = story;
  const tell = async (move, prefix = '') => {
    const line = told.push('') - 1;
    told[line] = prefix + (await move.make());
  };
  const around = events(story);
  const move = random.weighted([...actions(story), ...around]);
  const points = random.chance(0.2)
    ? ['a look-up']
    : ['a download', ...(random.chance(0.65) ? ['the model', 'a write', 'a preview'] : [])];
  await tell(move);
  if (around.includes(move)) return t.idle();

  // An action is only stored by now, so the pause does not come too late.
  const pause = await Promise.race([pauses.arm(points), t.idle().catch(() => {})]);
  pauses.disarm();
  if (pause) await interrupt(story, pause, (one) => tell(one, `  during ${pause.point}, `));
  await t.idle();
}

async function interrupt(story, { point, call, release }, tell) {
  const { t, random, world } = story;
  if (random.chance(point === 'a write' || point === 'a preview' ? 0.5 : 0.15)) {
    await tell({ make: () => 'Skein is killed' });
    return Promise.all([t.restart(), release()]);
  }
  story.pause = { point };
  const from = world.history.length;
  for (let count = random.pick([1, 2, 3]); count > 0; count--) {
    await tell(random.weighted(actions(story)));
    const isStopped = world.history.slice(from).some(({ kind }) => kind === 'stop');
    // A Stop leaves a clean-up running, so Skein is not idle before that is let go.
    if (isStopped && call && isCleanUp(call.id)) {
      await until(() => t.inboxIsEmpty());
      break;
    }
    // A slow input or look-up holds up those behind it. Anywhere else, Skein reads its inbox while it waits.
    if (point === 'a download' || point === 'a look-up') t.clock.advance(random.chance(0.7) ? SECOND : 0);
    // A Stop ends what was held, and the next action would race with whatever Skein does then.
    else if (isStopped) await t.idle();
    else await until(() => t.inboxIsEmpty());
    await nextTurn();
  }
  story.pause = undefined;
  release();
}

/** Whatever has happened, Stop and time end it all, and no card was lost to a server that was only away. */
async function end({ t, thread, world, objections }) {
  world.deactivated.clear();
  const waiting = () => thread.replies().filter(({ buttons }) => buttons.includes('Deny') || buttons.includes('Stop'));
  for (let tries = 0; tries < MOVES && waiting().length > 0; tries++) {
    await thread.mention('stop');
    world.history.push({ kind: 'stop' });
    await t.idle();
    // No Stop ends a clean-up's card, or the offer to undo. They expire.
    if (waiting().length > 0) await t.skip(HOUR);
  }
  for (const { shown } of waiting()) objections.push(`This is still open: ${shown}`);
  objections.push(...untrueCards(world), ...lostDenials(world), ...(await wrongRuns(t)));
  for (const { kind, message } of world.history) {
    if (kind === 'card' && /^Not run.*not connected/s.test(message.shown) && !message.shown.includes('Edited by'))
      objections.push(`An outage ended this card: ${message.shown}`);
  }
  for (const text of thread.texts()) if (/Skein (failed|hit an error)/.test(text)) objections.push(text);
}
