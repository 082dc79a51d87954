// Makes the servers, the model and the chat act out the world, and record what Skein does to them.
import { sent } from '../../support/scenario.ts';
import { say } from '../../support/servers/ops.ts';
import { AS_TASK } from '../../support/servers/ops-tasks.ts';
import { createRandom } from '../random.ts';
import { APPROVALS, isCleanUp } from './history.ts';
import { objectionToCard } from './press-oracle.ts';
import { CALL_ID, extensionOf, KEY, partsOf } from './setup.ts';
import { currentValue, nameOf, record, valuesOf } from './world.ts';
import { objectionsToWrite } from './write-oracle.ts';

const WRITE_SCHEMA = {
  type: 'object',
  properties: { id: { type: 'string' }, value: { type: 'string' }, key: { type: 'string' } },
  required: ['id', 'value'],
};

/** A message with one of these waits for someone's decision. */
const QUESTION_LABELS = ['Deny', 'Cancel', 'Undo', 'Leave as is', 'Try again'];

const failure = (text) => ({ ...say(text), isError: true });
const readOnly = (run) => ({ annotations: { readOnlyHint: true }, run });

export function actOutServers(story) {
  for (const [site, server] of Object.entries(story.servers)) {
    const write = { inputSchema: WRITE_SCHEMA, run: (args, extra) => takeWrite(story, site, args, extra) };
    const set = { ...write, ...(story.world.hasTasks && AS_TASK) };
    const tools =
      site === 'access'
        ? { grant: write, revoke: write, key: readOnly(() => say(`${KEY}\n`)) }
        : { set, ...readingTools(story, site) };
    server.forgetSessions();
    server.calls.length = 0;
    for (const name of Object.keys(server.tools)) delete server.tools[name];
    Object.assign(server.tools, tools);
  }
}

/** Calls that run at once arrive in any order, so a call's luck depends only on which call it is. */
function luckOf({ seed, world }, id) {
  const earlier = world.history.filter((entry) => entry.kind === 'write' && entry.id === id);
  return createRandom(`${seed} ${id} ${earlier.length}`);
}

async function takeWrite(story, site, { id, value, key }, { signal, polled }) {
  const { world, pauses, told } = story;
  const luck = luckOf(story, id);
  const call = { kind: 'write', ...partsOf(id), site, value, key, isTask: Boolean(polled), move: world.move };
  const shape = world.shapes[call.runbook];
  const risk = call.verb === 'grant' ? 0.05 : call.verb !== 'undo' && shape.tries > 1 ? 0.4 : 0.15;
  const applied = !world.failing.has(extensionOf(call.verb)) && !luck.chance(risk);
  told.push(`  ${site} gets ${id} ${nameOf(value)}: ${applied ? 'ok' : 'error'}`);
  story.object(id, objectionsToWrite(world, call));

  const write = record(world, { ...call, shape, applied, replaced: currentValue(world, site, call.target) });
  if (applied) valuesOf(world, site, call.target).push(value);
  if (world.move.outage) world.move.outage.hasBegun = true;
  signal.addEventListener('abort', () => Object.assign(write, { wasCancelled: true }));
  // Skein has stored a task by the time that it asks about it.
  await polled;
  await pauses.at(isCleanUp(write) ? 'a clean-up' : 'a write', write);
  return applied
    ? say({ ticket: 'T1', ready: luck.chance(0.7), key })
    : failure(`It broke${key ? `, with ${key}` : ''}.`);
}

function readingTools({ world, pauses, told }, site) {
  return {
    get: readOnly(({ id }) =>
      world.failing.has('fleet') ? failure('It broke.') : say(currentValue(world, site, partsOf(id).target)),
    ),
    health: readOnly(({ id }) => {
      const call = partsOf(id);
      const healthy = !world.failing.has('fleet') && !world.sickTargets.has(call.target);
      record(world, { kind: 'health check', ...call, healthy });
      if (!healthy) told.push(`  ${call.target} is found sick`);
      return world.failing.has('fleet') ? failure('It broke.') : say({ healthy });
    }),
    diff: readOnly(async ({ id }) => {
      const call = partsOf(id);
      await pauses.at('a preview', call);
      if (world.failing.has('previews')) return failure('The diff is down.');
      return say(`${call.target} holds ${nameOf(currentValue(world, site, call.target))}`);
    }),
  };
}

export function actOutModel({ world, told }, model) {
  model.requests.length = 0;
  model.respond((request) => {
    if (!world.failing.has('model')) return 'All is well.';
    record(world, { kind: 'failed prompt', runbook: sent(request).match(/Report on (\w+)/)?.[1] });
    told.push('  the model refuses the prompt');
    return { status: 401 };
  });
}

export function actOutChat(story, fake) {
  const { world } = story;
  fake.before.identify = async () => {
    const { outage } = world.move;
    if (!outage?.hasBegun) return;
    // It is timed from the first look-up that meets it, so that Skein always notices it.
    outage.endsAt ??= story.t.clock.now() + outage.ms;
    if (story.t.clock.now() >= outage.endsAt) return;
    record(world, { kind: 'failed look-up' });
    throw new Error('The connection was dropped.');
  };
  fake.onPrivate = ({ where, shown }) => {
    const [, index] = where.thread?.match(/^press (\d+)$/) ?? [];
    if (index) world.history[index].refused = shown;
  };
  fake.onDrawn = (message) => noteCard(story, message);
}

/** What an approval card is about, as it is shown now. A step's card names its own call before its undo. */
export function cardOf({ shown, buttons }) {
  const [id] = shown.match(CALL_ID) ?? [];
  if (!id || !buttons.some((label) => label === 'Deny' || APPROVALS.includes(label))) return undefined;
  const isPlan = shown.split('\n')[0].endsWith('together');
  return { ...(isPlan ? { runbook: partsOf(id).runbook } : partsOf(id)), isPlan, shown, buttons };
}

function noteCard(story, message) {
  const { world, told } = story;
  const card = cardOf(message);
  const revision = message.buttonIds.Deny ?? message.buttonIds.Approve;
  if (message.buttons.some((label) => QUESTION_LABELS.includes(label))) record(world, { kind: 'question' });
  if (!card || world.history.some((entry) => entry.revision === revision)) return;
  told.push(`  a card asks for ${card.id ?? `the plan of ${card.runbook}`}`);
  story.object(`the card of ${card.id ?? 'the plan'}`, objectionToCard(world, card));
  record(world, { kind: 'card', ...card, revision });
}
