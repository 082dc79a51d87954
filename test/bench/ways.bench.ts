// Each feature through each way in, at a usual size and at ten times that, in the real process.
import { expect, test } from 'vitest';
import { CI_TOKEN, callersOf } from '../support/api.ts';
import { startProcess } from '../support/bot.ts';
import { skein } from '../support/process.ts';
import { call, parameter } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';
import { CHATS, check, eventually, medianOf, times, words } from './growth.ts';
import { timed } from './rig.ts';

const each = (count, more) => ({ for_each: `range(${count})`, args: { n: '{{ item }}' }, ...more });
const UNDO = { tool: 'ops__job', args: { undo: '{{ item }}' } };

/** `ends` is in the last message of a thread. A feature with `votes` asks once, so the command line cannot run it. */
const RUNS = {
  'A loop of reads': { size: 20, recipe: (size) => ({ steps: [each(size, { tool: 'ops__status' })] }) },
  'A plan of writes, with previews': {
    size: 10,
    votes: true,
    recipe: (size) => ({
      steps: [
        each(size, {
          tool: 'ops__deploy',
          approve: 'together',
          args: { service: 's{{ item }}', environment: 'staging' },
        }),
      ],
    }),
  },
  'Writes that are undone': {
    size: 10,
    ends: 'Undone',
    recipe: (size) => ({
      steps: [each(size, { tool: 'ops__job', undo: UNDO }), { tool: 'ops__fail' }],
    }),
  },
  'A called recipe for each host': {
    size: 10,
    recipe: (size) => ({ steps: [{ for_each: `range(${size})`, recipe: 'host', values: { host: 'h{{ item }}' } }] }),
  },
  'A result, in characters': {
    size: 50_000,
    recipe: (size) => ({ steps: [{ tool: 'ops__echo', args: { size } }] }),
  },
  'A value that is checked against a live list': {
    size: 500,
    recipe: (size) => ({
      parameters: [
        { ...parameter('round', 'select'), options_from: { tool: 'ops__watch', args: { size }, items: 'data' } },
      ],
      steps: [{ tool: 'ops__status' }],
    }),
  },
  "A model's calls in one run": {
    size: 2,
    ends: 'It is over.',
    recipe: () => ({ prompt: 'Look.' }),
    script: (size) => [...times(size, (n) => call('ops__status', { n })), 'It is over.'],
  },
  "A model's answer, in characters": {
    size: 800,
    ends: 'It is over.',
    recipe: () => ({ prompt: 'Tell.' }),
    script: (size) => [`${words(size)}\n\nIt is over.`],
  },
};

async function start(platform, recipes) {
  const t = await startProcess(platform, {
    env: { CI_TOKEN },
    recipes,
    config: ({ chat }) => ({
      previews: { ops__deploy: { tool: 'ops__status' } },
      rules: [
        { tool: ['ops__job', 'ops__fail'], allow: true },
        { tool: 'ops__deploy', approve: { by: 'sre' } },
      ],
      api: {
        callers: {
          ci: {
            channel: `${chat.platform}:${chat.channels.general}`,
            token_env: 'CI_TOKEN',
            by: ['sre'],
            recipes: Object.keys(recipes),
            per_minute: 10_000,
          },
        },
      },
    }),
  });
  t.ops.tools.job.run = () => say('done');
  t.ops.tools.echo.run = ({ size }) => say(words(size));
  t.ops.tools.watch.run = ({ size }) => say(JSON.stringify(times(size, (n) => `r${size - 1 - n}`)));
  const cli = (...args) => skein(args, { ...t.options, ownProcess: true });
  return { t, cli, ...callersOf(() => t.bot.url) };
}

/** Times `ask`, which resolves when its asker has the result. One vote is given as soon as there is a card. */
async function withVote(t, { votes }, ask) {
  const seen = t.fake.messages.length;
  const card = () => t.fake.messages.slice(seen).find(({ buttons }) => buttons.includes('Approve'));
  const vote = () => eventually(card).then(() => t.fake.click(card(), 'Approve', { user: t.chat.ids.sre1 }));
  return timed(() => Promise.all([ask(), votes && vote()]));
}

async function inChat({ t }, name, { ends = 'Finished' }, round) {
  const thread = await t.run(`${name} round=${round}`);
  await eventually(() => thread.text().includes(ends));
}

const WAYS = {
  Slack: inChat,
  Discord: inChat,
  async API({ post, send }, recipe, { ends }, round) {
    const { id } = await post({ recipe, values: { round } });
    expect((await send(`/runs/${id}?wait=45`)).text).toContain(ends ?? 'It has finished');
  },
  async '/mcp'({ client }, name, { ends }, round) {
    expect((await client.call(`run__${name}`, { round })).text).toContain(ends ?? 'It has finished');
  },
  async 'Command line'({ cli }, name, { ends = 'Finished' }, round) {
    const { stdout, stderr } = await cli('run', name, '--param', `round=${round}`);
    expect(stdout + stderr).toContain(ends);
  },
};

test.each(Object.entries(RUNS))('%s', async (title, feature) => {
  const sizes = { usual: feature.size, large: feature.size * 10 };
  // A round is a value of its own, so that /mcp does not take it for a repeat.
  const recipeOf = (size) => ({
    parameters: [parameter('round')],
    description: 'Round {{ round }}.',
    ...feature.recipe(size),
  });
  const host = { parameters: [parameter('host')], steps: [{ tool: 'ops__job', args: { n: '{{ host }}' } }] };
  const rows = {};
  for (const [way, ask] of Object.entries(WAYS)) {
    if (feature.votes && way === 'Command line') continue;
    const bot = await start(CHATS[way] ?? CHATS.Slack, {
      usual: recipeOf(sizes.usual),
      large: recipeOf(sizes.large),
      host,
    });
    bot.client = await bot.connect();
    rows[way] = {};
    for (const [name, size] of Object.entries(sizes))
      rows[way][name] = await medianOf((round) => {
        bot.t.model.script(...(feature.script?.(size) ?? []));
        return withVote(bot.t, feature, () => ask(bot, name, feature, `r${round}`));
      });
    await bot.t.bot.kill();
  }
  check(`${title}: ${sizes.usual} and ${sizes.large}, in ms`, rows);
});

/** Each list names a recipe or a tool of the set-up. */
const NAMES_ONE = /task[-_]\d|ops__/;

const privately =
  (text, user) =>
  async ({ t }) => {
    const seen = t.fake.ephemerals.length;
    await t.slash(text, { user });
    // Discord is first told only that the command has arrived.
    const answer = () => t.fake.ephemerals.slice(seen).find(({ shown }) => NAMES_ONE.test(shown));
    await eventually(answer);
    return answer().shown;
  };

const printed =
  (...args) =>
  async ({ cli }) =>
    (await cli(...args)).stdout;

const LISTS = {
  Slack: {
    '/skein runs': privately('runs', 'sre1'),
    '/skein approvals': privately('approvals', 'sre1'),
    '/skein help': privately('help'),
    '/mcp tools/list': async ({ client }) => `${await client.names()}`,
    'openapi.json': async ({ send }) => JSON.stringify(await send('/openapi.json')),
    'skein runs': printed('runs'),
    'skein audit --changes': printed('audit', '--changes'),
    'skein recipe check': printed('recipe', 'check', 'recipes'),
    'skein policy list': printed('policy', 'list'),
    'skein doctor': printed('doctor'),
  },
  Discord: {
    '/skein runs, on Discord': privately('runs', 'sre1'),
    '/skein approvals, on Discord': privately('approvals', 'sre1'),
    '/skein help, on Discord': privately('help'),
  },
};

test('lists', async () => {
  const rows = {};
  for (const [name, size] of Object.entries({ usual: 10, large: 100 }))
    for (const [chat, lists] of Object.entries(LISTS)) {
      const steps = [
        each(5, { tool: 'ops__job' }),
        { tool: 'ops__deploy', args: { service: '{{ service }}', environment: 'staging' } },
      ];
      const recipes = Object.fromEntries(
        times(size * 3, (n) => [`task-${n}`, { parameters: [parameter('service')], steps }]),
      );
      const bot = await start(CHATS[chat], recipes);
      bot.client = await bot.connect();
      for (let n = 0; n < size; n++) await bot.post({ recipe: `task-${n}`, values: { service: words(10) } });
      await eventually(() => bot.t.fake.messages.filter(({ buttons }) => buttons.includes('Approve')).length === size);
      for (const [list, ask] of Object.entries(lists)) {
        const ms = await medianOf(() => timed(async () => expect(await ask(bot)).toMatch(NAMES_ONE)));
        rows[list] = { ...rows[list], [name]: ms };
      }
      await bot.t.bot.kill();
    }
  check('Lists of 10 and 100 waiting runs, which made five writes each, and three times as many recipes, in ms', rows);
});
