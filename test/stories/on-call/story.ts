// Plays one seeded story in which cards wait while shifts change, the pager fails and Skein is killed.

import { rmSync } from 'node:fs';
import { untilAborted } from '../../../src/common/abort.ts';
import { MINUTE } from '../../support/clock.ts';
import { runCore } from '../../support/core.ts';
import { createMemoryChat } from '../../support/memory-chat.ts';
import { folderWith } from '../../support/process.ts';
import { say } from '../../support/servers/ops.ts';
import { HUNG_AFTER_MS } from '../batches.ts';
import { createPauses } from '../pauses.ts';
import { createRandom } from '../random.ts';
import { PEOPLE, WRITE_SCHEMA } from '../setup.ts';
import { ALSO, idleObjections, LEAD, mayApprove, noteDueEscalations, writeObjection } from './oracle.ts';

const MOVES = 20;
const ROTA = PEOPLE.filter((name) => name !== ALSO);
const idOf = (name) => `slack:U${name.toUpperCase()}`;

function filesOf({ count, leadsApprove }, ops, paging) {
  const recipe = (tool, shape = (step) => step) => ({
    ...{ title: tool, description: tool, parameters: [{ key: 'id', input_type: 'string', requirement: 'required' }] },
    steps: [shape({ tool: `ops__${tool}`, args: { id: '{{ id }}', canary: 50 } })],
  });
  const escalate = [
    { after: '5m', to: 'oncall' },
    { after: '15m', tool: 'paging__page', args: { link: '{{ link }}' } },
  ];
  return {
    'recipes/deploy.yaml': recipe('deploy'),
    'recipes/planned.yaml': recipe('deploy', (step) => ({ approve: 'together', steps: [step] })),
    'recipes/job.yaml': recipe('job'),
    'skein.yaml': {
      recipes: ['recipes'],
      mode: 'auto',
      extensions: { ops: ops.extension, paging: { ...paging.extension, enabled: false } },
      aliases: Object.fromEntries(ROTA.map((name) => [name, idOf(name)])),
      groups: { oncall: { tool: 'ops__shift', members: 'data.users', also: idOf(ALSO) }, leads: idOf(LEAD) },
      rules: [
        { tool: 'ops__deploy', approve: { by: ['oncall', ...(leadsApprove ? ['leads'] : [])], count, escalate } },
        { tool: 'ops__job', requesters: 'oncall', deny: 'Not on your shift.' },
      ],
    },
  };
}

export async function play(seed, { servers: [ops, paging], model }) {
  const random = createRandom(seed);
  const memory = createMemoryChat();
  // The link is what says which request a message is about.
  const permalink = async ({ thread }) => `https://chat.example/${thread}`;
  const chat = { ...memory, createAdapter: () => ({ ...memory.createAdapter(), permalink }) };
  const terms = { count: random.pick([1, 2, 2, 3]), leadsApprove: random.chance(0.3) };
  const world = {
    ...terms,
    shift: ['sre1'],
    pagerFails: false,
    pagingIsAway: false,
    pagingWasAway: false,
    requests: [],
    history: [],
    now: () => story.t.clock.now(),
  };
  const story = { random, world, paging, pauses: createPauses(), told: [JSON.stringify(terms)], objections: [] };
  const { dir } = folderWith(filesOf(world, ops, paging));
  watch(story, ops, chat.fake, createRandom(`${seed} names`));
  story.t = await runCore({ options: { dir, env: model.env } }, chat);
  async function played() {
    for (let count = 0; count < MOVES && story.objections.length === 0; count++) {
      const line = story.told.push('') - 1;
      story.told[line] = await random.weighted(moves(story)).make();
      await story.t.idle();
      story.objections.push(...idleObjections(world));
    }
  }
  try {
    await untilAborted(played(), AbortSignal.timeout(HUNG_AFTER_MS));
  } catch (error) {
    story.objections.push(error.stack);
  } finally {
    await story.t.kill();
    if (world.pagingIsAway) await paging.start();
    rmSync(dir, { recursive: true });
  }
  return story;
}

function watch({ world, paging, pauses, told, objections }, ops, fake, names) {
  const linkedIn = (text) => world.requests.find(({ thread }) => text.includes(thread.id));
  for (const server of [ops, paging]) server.forgetSessions();
  ops.tools.shift = {
    annotations: { readOnlyHint: true },
    async run() {
      await pauses.at('a look-up');
      const users = world.shift.map((name) => names.pick([name, idOf(name), `${name}@example.com`]));
      return world.pagerFails ? { ...say('It broke.'), isError: true } : say({ users });
    },
  };
  paging.tools.page = {
    async run({ link }) {
      linkedIn(link).pages++;
      world.history.push({ kind: 'page' });
      told.push(`  ${linkedIn(link).id} is paged`);
      await pauses.at('a page');
      return say('Paged.');
    },
  };
  for (const tool of ['deploy', 'job']) {
    function run({ id }) {
      const request = world.requests.find((one) => one.id === id);
      const problem = writeObjection(world, request, tool);
      if (problem) objections.push(`${id}: ${problem}`);
      request.isWritten = true;
      world.history.push({ kind: 'write' });
      told.push(`  the server gets ${tool} ${id}`);
      return say('Written.');
    }
    ops.tools[tool] = { inputSchema: WRITE_SCHEMA, run };
  }
  fake.before.direct = () => pauses.at('a message');
  fake.onDrawn = ({ to, card }) => {
    if (!to) return;
    const request = linkedIn(JSON.stringify(card));
    request.told.push(to);
    world.history.push({ kind: 'message' });
    told.push(`  ${to} is told of ${request.id}`);
  };
}

function moves(story) {
  const { t, world, random, pauses } = story;
  const offering = (label) =>
    world.requests.filter(({ thread }) => thread.replies().some(({ buttons }) => buttons.includes(label)));
  const open = offering('Approve');
  const when = (possible, weight, make) => ({ weight: possible ? weight : 0, make });

  async function ask(recipe) {
    const tool = recipe === 'job' ? 'job' : 'deploy';
    const request = {
      id: `r${world.requests.length}`,
      tool,
      user: random.pick(PEOPLE),
      at: world.now(),
      votes: [],
      told: [],
      pages: 0,
    };
    world.requests.push(Object.assign(request, { thread: await t.ask('usage') }));
    await request.thread.mention(`run ${recipe} id=${request.id}`, { user: request.user });
    return request;
  }

  async function press(kind, request, user) {
    world.history.push({ kind });
    await request.thread.click(kind, user);
    return `${user} presses ${kind} for ${request.id}`;
  }

  /** Skein may be killed while it is at what fell due. */
  async function pass(minutes) {
    t.clock.advance(minutes * MINUTE);
    noteDueEscalations(world);
    const points = random.chance(0.5) ? [random.pick(['a look-up', 'a message', 'a message', 'a page', 'a page'])] : [];
    const pause = await Promise.race([pauses.arm(points), t.sweep().catch(() => {})]);
    pauses.disarm();
    if (!pause) return `${minutes} minutes pass`;
    for (const request of world.requests) request.wasCut = true;
    world.history.push({ kind: 'kill' });
    await Promise.all([t.restart(), pause.release()]);
    return `${minutes} minutes pass, and Skein is killed during ${pause.point}`;
  }

  return [
    when(open.length < 3, open.length === 0 ? 20 : 2, async () => {
      const recipe = random.pick(['deploy', 'deploy', 'planned']);
      const { id, user } = await ask(recipe);
      return `${user} runs ${recipe} ${id}`;
    }),
    when(true, 2, async () => {
      const request = await ask('job');
      // The gate tries a failed look-up again for a minute.
      if (world.pagerFails && request.user !== ALSO) {
        await t.passUntil(() => void noteDueEscalations(world) || offering('Try again').includes(request));
        await t.sweep();
        await request.thread.mention('stop', { user: request.user });
      }
      return `${request.user} runs job ${request.id}`;
    }),
    when(open.length > 0, 9, () => {
      const [request, user] = [random.pick(open), random.pick([...PEOPLE, ...world.shift])];
      if (mayApprove(world, request, user)) request.votes.push(user);
      return press('Approve', request, user);
    }),
    when(open.length > 0, 0.7, () => {
      const request = Object.assign(random.pick(open), { isDenied: true });
      return press('Deny', request, request.user);
    }),
    when(offering('Edit').length > 0, 1.5, async () => {
      const request = Object.assign(random.pick(offering('Edit')), { votes: [] });
      const said = await press('Edit', request, request.user);
      await t.fill({ canary: `${100 + world.history.length}` }, request.user);
      return said;
    }),
    when(true, 4, () => {
      world.shift = ROTA.filter(() => random.chance(0.35));
      return `the shift is now [${world.shift}]`;
    }),
    when(true, world.pagerFails ? 4 : 2, () => {
      world.pagerFails = !world.pagerFails;
      return `the pager ${world.pagerFails ? 'fails' : 'works again'}`;
    }),
    when(true, world.pagingIsAway ? 4 : 1, async () => {
      Object.assign(world, { pagingIsAway: !world.pagingIsAway, pagingWasAway: true });
      await (world.pagingIsAway ? story.paging.stop() : story.paging.start());
      return `the server that pages ${world.pagingIsAway ? 'goes away' : 'is back'}`;
    }),
    when(open.length > 0, 6, () => pass(random.pick([3, 6, 12, 20]))),
    when(true, 1, () => t.restart().then(() => 'Skein is restarted')),
    when(true, 0.7, () => t.reload().then(() => 'the settings are loaded again')),
  ];
}
