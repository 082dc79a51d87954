import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH } from '../support/drivers.ts';
import { until } from '../support/process.ts';
import { sent, toolNames } from '../support/scenario.ts';

const parameter = (key, input_type = 'string', more = {}) => ({
  key,
  input_type,
  requirement: 'required',
  description: `The ${key}`,
  ...more,
});

const RECIPES = {
  greet: {
    instructions: 'Be formal.',
    prompt: 'Greet [{{ who }}] now.',
    parameters: [parameter('who')],
    settings: { temperature: 0.25, goose_model: 'other' },
  },
  ship: {
    parameters: [
      parameter('service', 'string', { pattern: '[a-z]+' }),
      parameter('environment', 'select', { options: ['staging', 'production'] }),
      parameter('canary', 'number', { requirement: 'optional', default: 50 }),
    ],
    steps: [
      { id: 'before', tool: 'ops__status' },
      {
        id: 'deploy',
        tool: 'ops__deploy',
        args: { service: '{{ service }}', environment: '{{ environment }}', canary: '{{ canary }}' },
      },
      { id: 'after', tool: 'ops__echo', args: { replicas: '{{ steps.before.data.replicas }}' } },
    ],
  },
  digest: { prompt: 'Summarise: {{ report }}', parameters: [parameter('report', 'file')] },
};

describe.each(BOTH)('%s', (platform) => {
  test('the shipped release recipe asks for its note, waits for approval and publishes, with no model', async () => {
    const t = await startBot(platform, { model: false });
    await t.slash('release');
    const thread = await t.opened(() => t.fill({ note: 'First words' }));
    expect(thread.root.shown).toMatch(/Release the site.*First words/s);
    await thread.shown('Nothing is published yet.');
    await thread.click('Approve');
    await thread.shown('Release 1 is current: First words');
    expect(readFileSync(join(t.dir, '.skein/site/current/index.html'), 'utf8')).toContain('<');
    await thread.say('what happened?');
    await thread.shown('SKEIN_MODEL');
  });

  test('a value stays text, and the rest of the recipe is as written', async () => {
    const t = await startBot(platform, { recipes: RECIPES });
    for (const who of ['a"b', 'two\nlines', '{{ 7*7 }}', 'x\nextensions: []']) {
      await t.slash('greet');
      await (await t.opened(() => t.fill({ who }))).shown('ok');
      const request = t.model.requests.at(-1);
      expect(sent(request)).toContain(`Greet [${who}] now.`);
      expect(request.messages[0].content).toContain('Be formal.');
      expect(request).toMatchObject({ temperature: 0.25, model: 'other' });
      expect(toolNames(request)).toContain('ops__status');
    }
  });

  test('a form starts with what was typed, and shows errors on the field', async () => {
    const t = await startBot(platform, { recipes: RECIPES });
    await t.slash('ship environment=staging');
    expect(Object.values(await t.fill({ service: 'NOT OK' })).join()).toContain('[a-z]+');
    const thread = await t.opened(() => t.fill({ service: 'api' }));
    expect((await thread.card('Approve')).shown).toMatch(/"staging".*50/s);
  });

  test('a file parameter is an upload, and never a path', async () => {
    const t = await startBot(platform, { recipes: RECIPES });
    await t.slash('digest skein.yaml');
    await t.toldPrivately('dev', 'Upload it');
    const files = [t.chat.file({ name: 'report.txt', type: 'text/plain', content: 'all quiet' })];
    await (await t.mention('run digest', { files })).shown('ok');
    expect(t.model.requests.map(sent)).toEqual([expect.stringContaining('Summarise: all quiet')]);
  });

  test('a mistake, and a channel that the bot cannot post in, are explained in private', async () => {
    const t = await startBot(platform, { recipes: RECIPES });
    await t.slash('shp');
    await t.toldPrivately('dev', 'Did you mean "ship"?');
    await t.slash('recipes');
    await t.toldPrivately('dev', '/skein ship <service> <environment> [canary=…]');
    await t.slash('greet me', { channel: 'outside' });
    await t.toldPrivately('dev', /invite|permission/i);
    expect(t.chat.roots()).toEqual([]);
    expect(t.model.requests).toEqual([]);
  });

  test('a name under commands is a slash command of its own', async () => {
    const t = await startBot(platform, { recipes: RECIPES, config: { commands: { deploy: 'ship' } } });
    const typed =
      platform === 'Discord'
        ? { options: { service: 'api', environment: 'staging', canary: 5 } }
        : { text: 'api staging 5' };
    const thread = await t.run('', { command: '/deploy', ...typed });
    expect((await thread.card('Approve')).shown).toContain('canary: 5');
    await t.slash('stop');
    await until(() => thread.texts().some((text) => text.startsWith('Stopped by')));
  });
});

test("on Discord, a command's number option above 2^53 is refused in private", async () => {
  const t = await startBot('Discord', { recipes: RECIPES, config: { commands: { deploy: 'ship' } } });
  const deploy = (canary) => ({ command: '/deploy', options: { service: 'api', environment: 'staging', canary } });
  await t.slash('', deploy(2 ** 53 + 2));
  await t.toldPrivately('dev', 'canary: is too long to be kept exactly');
  const { root } = await t.run('', deploy(Number.MAX_SAFE_INTEGER));
  expect(root.shown).toContain('9007199254740991');
  expect(t.chat.roots()).toHaveLength(1);
});
