// Plays one seeded story in which cards wait while the list of their values changes or fails, and Skein restarts.

import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { untilAborted } from '../../../src/common/abort.ts';
import { runCore } from '../../support/core.ts';
import { createMemoryChat } from '../../support/memory-chat.ts';
import { folderWith } from '../../support/process.ts';
import { say } from '../../support/servers/ops.ts';
import { HUNG_AFTER_MS } from '../batches.ts';
import { createRandom } from '../random.ts';

const MOVES = 14;
const VALUES = ['a', 'b', 'c'];

function filesOf(ops) {
  const tool = (kind) => ({
    parameters: [{ key: 'id' }, { key: 'value', input_type: 'select', options_from: { tool: 'ops__list' } }],
    // A vote binds to any other file that the command names, so one card's write would reopen the next.
    run: ['sh', '-c', 'echo "$*" >> sent.log', 'sh', kind, '{{ id }}', '{{ value }}'],
  });
  const args = { id: '{{ id }}', value: '{{ value }}' };
  const set = { tool: 'own__set', args };
  const recipe = (...steps) => ({
    ...{ title: 'Set', description: 'Sets a value.', steps },
    parameters: ['id', 'value'].map((key) => ({ key, input_type: 'string' })),
  });
  return {
    'recipes/plain.yaml': recipe(set),
    'recipes/planned.yaml': recipe({ approve: 'together', steps: [set] }),
    'recipes/undone.yaml': recipe({ ...set, undo: { tool: 'own__back', args } }, { tool: 'ops__harm' }),
    'skein.yaml': {
      ...{ recipes: ['recipes'], mode: 'auto' },
      extensions: { ops: ops.extension, own: { type: 'custom', tools: { set: tool('write'), back: tool('undo') } } },
      rules: [{ tool: 'own__set', approve: { by: ['slack:USRE1'] } }],
    },
  };
}

export async function play(seed, { servers: [ops], model }) {
  const random = createRandom(seed);
  const world = { list: VALUES, listFails: false, requests: [], history: [] };
  const story = { random, world, told: [], objections: [] };
  const { dir } = folderWith(filesOf(ops));
  const log = join(dir, 'sent.log');
  ops.forgetSessions();
  ops.tools.list = {
    annotations: { readOnlyHint: true },
    run: () => (world.listFails ? { ...say('It broke.'), isError: true } : say(world.list)),
  };
  ops.tools.harm = {
    run() {
      Object.assign(world, random.pick([{ listFails: true }, { list: [] }]));
      return { ...say('It did harm.'), isError: true };
    },
  };
  story.t = await runCore({ options: { dir, env: model.env } }, createMemoryChat());
  async function played() {
    const due = [];
    for (let count = 0; count < MOVES && story.objections.length === 0; count++) {
      story.told.push(await random.weighted(moves(story, due)).make());
      await story.t.idle();
      const sent = existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : [];
      if (`${sent}` !== `${due}`) story.objections.push(`[${sent}] was sent, and [${due}] was due`);
    }
  }
  try {
    await untilAborted(played(), AbortSignal.timeout(HUNG_AFTER_MS));
  } catch (error) {
    story.objections.push(error.stack);
  } finally {
    await story.t.kill();
    rmSync(dir, { recursive: true });
  }
  return story;
}

/** A move adds to `due` all that it must cause to be sent. */
function moves({ t, world, random }, due) {
  const buttonOf = ({ thread }) =>
    ['Approve', 'Try again'].find((label) => thread.replies().some(({ buttons }) => buttons.includes(label)));
  const open = world.requests.filter(buttonOf);

  async function ask() {
    const [id, value] = [`r${world.requests.length}`, random.pick(VALUES)];
    const recipe = random.pick(['plain', 'planned', 'undone']);
    world.requests.push({ id, value, recipe, thread: await t.ask(`run ${recipe} id=${id} value=${value}`) });
    return `${recipe} ${id} is asked for with ${value}`;
  }

  async function press() {
    const request = random.pick(open);
    const { id, value, recipe, thread } = request;
    const label = buttonOf(request);
    const passes = recipe === 'undone' ? ['write', 'undo'] : ['write'];
    const kinds = world.listFails ? ['held'] : world.list.includes(value) ? passes : ['refused'];
    world.history.push(...kinds.map((kind) => ({ kind })));
    if (kinds === passes) due.push(...kinds.map((kind) => `${kind} ${id} ${value}`));
    await thread.click(label, 'sre1');
    return `${label} is pressed for ${id}`;
  }

  function change() {
    world.list = VALUES.filter(() => random.chance(0.7));
    return `the list is now [${world.list}]`;
  }

  function toggle() {
    world.listFails = !world.listFails;
    return `the list ${world.listFails ? 'fails' : 'works again'}`;
  }

  return [
    { weight: open.length < 3 ? 6 : 0, make: ask },
    { weight: open.length > 0 ? 6 : 0, make: press },
    { weight: world.list.length > 0 ? 3 : 10, make: change },
    { weight: world.listFails ? 8 : 1.5, make: toggle },
    { weight: 1, make: () => t.restart().then(() => 'Skein is restarted') },
  ];
}
