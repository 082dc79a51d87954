import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { parameter, sent } from '../support/scenario.ts';

const RECIPES = {
  greet: { prompt: 'Greet [{{ who }}] now.', parameters: [parameter('who')] },
  ship: {
    prompt: 'Ship {{ service }} to {{ environment }} at {{ canary }}.',
    parameters: [
      parameter('service'),
      { ...parameter('environment', 'select'), options: ['staging', 'production'] },
      { ...parameter('canary', 'number'), description: 'The canary', requirement: 'optional', default: 50 },
    ],
  },
  broken: 'title: Broken\ndescription: [\nprompt: x',
};

test('help names a few of many recipes, and a search finds any that is open to the person', async () => {
  const many = Array.from({ length: 40 }, (_, index) => [`task-${index + 10}`, { prompt: 'Go.' }]);
  const t = await startCore({
    config: { access: { recipes: { vacuum: { allow: ['sre'] } } } },
    recipes: {
      ...Object.fromEntries(many),
      tidy: { prompt: 'Go.', description: 'Reindex the Orders database.' },
      vacuum: { prompt: 'Go.', description: 'Vacuum the orders database.' },
    },
  });
  const told = async (command, wanted) => {
    await t.slash(command);
    return (await t.toldPrivately('dev', wanted)).shown;
  };
  expect(await told('help', 'task-10')).toMatch(/task-24, and 26 more\. To find one, type "\/skein recipes"/);
  expect(await told('recipes', 'the names of 41 recipes')).toMatch(/task-10\n.*task-49\ntidy/s);
  expect(await told('recipes DATABASE orders', '/skein tidy')).not.toMatch(/vacuum|task-/);
  await told('recipes vacuum', 'None of the recipes that you can run here has those words.');
});

test('in a thread, "run" takes a recipe, offers a form, and leaves other sentences to the model', async () => {
  const t = await startCore({ recipes: RECIPES });
  const thread = await t.mention('run shop tests for me');
  await thread.shown('ok');
  await thread.mention('run gret');
  await thread.shown('Did you mean "greet"?');
  await thread.mention('Run greet');
  await thread.click('Fill in…');
  await t.fill({ who: 'the team' });
  await thread.shown('Finished: greet');
  expect(sent(t.model.requests[1])).toMatch(/run shop tests.*Greet \[the team\]/s);
});

test('a named command is shown, and its mistakes are explained, as it was typed', async () => {
  const parameters = [
    { key: 'region', input_type: 'select', options: ['eu', 'us'] },
    { key: 'version' },
    { key: 'note', requirement: 'optional', default: 'none' },
  ].map((one) => ({ description: one.key, ...one }));
  const deploy = { description: 'Deploys.', parameters, run: ['echo', '{{ region }}', '{{ version }}', '{{ note }}'] };
  const t = await startCore({
    recipes: RECIPES,
    config: {
      mode: 'auto',
      extensions: { fleet: { type: 'custom', tools: { deploy } } },
      commands: { deploy: 'fleet__deploy', send: 'ship' },
    },
  });
  const firstLine = async (text) => {
    const thread = await t.opened(() => t.slash(text, { command: '/deploy' }));
    await t.idle();
    return thread.root.shown.split('\n')[0];
  };
  expect(await firstLine('eu 2.0.0')).toBe('deploy eu 2.0.0 · run by dev');
  expect(await firstLine(`us ${'9'.repeat(41)} note="a b"`)).toBe('deploy us … note="a b" · run by dev');
  for (const [command, text, wanted] of [
    ['/deploy', 'mars 2.0.0', /region: .*\nUsage: \/deploy <region> <version> \[note=…\]$/],
    ['/deploy', 'eu 2.0.0 nose=1', /^\/deploy .*"nose".*\nUsage: \/deploy <region>/],
    ['/send', 'api stagin', /\nUsage: \/send <service>/],
  ]) {
    await t.slash(text, { command });
    await t.toldPrivately('dev', wanted);
  }
});

test('mistakes and dead ends are explained in private', async () => {
  const t = await startCore({ recipes: RECIPES });
  const told = async (text, wanted) => {
    await t.slash(text);
    return t.toldPrivately('dev', wanted);
  };
  await told('shp', 'Did you mean "ship"?');
  await told('ship api stagin', /environment: .*staging/);
  await told('ship api staging canery=5', 'Did you mean "canary"?');
  await told('help ship', /canary: The canary.*Usage: ship/s);
  await told('stop now', 'no run in this channel');
  await told('broken', /broken\.yaml:\d/);
  await told('', /Recipes that you can run here: greet, ship/);
  await told('recipes', '/skein ship <service> <environment> [canary=…]');
  expect(t.chat.roots()).toEqual([]);
  expect(t.model.requests).toEqual([]);
});

test('help and recipes show only what this person can do', async () => {
  const recipes = { open: { prompt: 'x' }, closed: { prompt: 'y' } };
  const t = await startCore({ recipes, config: { access: { recipes: { closed: { allow: ['sre'] } } } } });
  await (await t.mention('HELP')).shown('run here: open.');
  await (await t.mention('help', { user: 'sre1' })).shown('run here: closed, open.');
  await t.slash('closed');
  await t.toldPrivately('dev', 'not open to you');
});

test('a recipe opens with its message and its activities, and a resumed session keeps the resolved copy', async () => {
  const recipe = {
    title: 'Guide',
    description: 'x',
    instructions: 'Version one.',
    activities: ['message: Welcome!', 'Show the map'],
  };
  const t = await startCore({ recipes: { guide: recipe } });
  const thread = await t.run('guide');
  await thread.shown('Welcome!');
  t.write('recipes/guide.yaml', { ...recipe, instructions: 'Version two.' });
  await t.restart();
  await thread.click('Show the map');
  await thread.shown(/^ok/);
  expect(sent(t.model.requests[0])).toMatch(/Version one.*Show the map/s);

  await t.slash('recipes');
  await t.toldPrivately('dev', '/skein guide');
  t.write('recipes/guide.yaml', 'title: [');
  const again = await t.run('guide');
  expect(again.root.shown).toContain('last good version');
  await again.click('Show the map');
  await again.shown(/^ok/);
  expect(sent(t.model.requests[1])).toContain('Version two.');
});
