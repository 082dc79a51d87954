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
  broken: 'title: Broken\ndescription: [\nprompt: x',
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

  test('steps keep their types, pass the gate, and are known to the conversation that follows', async () => {
    const t = await startBot(platform, { recipes: RECIPES });
    const thread = await t.run('SHIP api\u00a0“staging” —canary 10');
    await thread.click('Approve');
    await thread.shown('Finished: ship');
    expect(t.ops.calls.slice(1)).toEqual([
      { name: 'deploy', args: { service: 'api', environment: 'staging', canary: 10 } },
      { name: 'echo', args: { replicas: 3 } },
    ]);
    expect(t.model.requests).toEqual([]);
    await thread.say('did it work?');
    await thread.shown(/^ok/);
    expect(sent(t.model.requests[0])).toMatch(/deployed api.*did it work/s);
  });

  test('Retry goes on from the step that failed, and repeats no write', async () => {
    const steps = [
      { id: 'write', tool: 'ops__job' },
      { id: 'check', tool: 'ops__fail' },
    ];
    const t = await startBot(platform, {
      recipes: { go: { steps, lock: 'one' } },
      config: { mode: 'auto' },
      model: false,
    });
    const thread = await t.run('go');
    await thread.shown('Retry goes on from step "check"');
    t.ops.tools.fail = t.ops.tools.status;
    await thread.click('Retry');
    await thread.shown('Finished: go');
    expect(t.ops.calls.map(({ name }) => name)).toEqual(['job', 'fail', 'fail']);
    expect((await t.events()).filter(({ type }) => type === 'lock_taken')).toHaveLength(2);
  });

  test('no clipped text shows half of a secret', async () => {
    const secret = `ghp_${'q'.repeat(36)}`;
    const steps = [{ id: 'go', tool: 'ops__fail', args: { message: '{{ who }}' } }];
    const t = await startBot(platform, {
      recipes: { leak: { steps, parameters: [parameter('who')] } },
      config: { mode: 'approve' },
    });
    const padded = (length) => `${'.'.repeat(length)} ${secret}`;
    const thread = await t.run(`leak ${padded(180)}`);
    for (const length of [100, 145]) {
      await thread.click('Edit');
      await t.fill({ json: JSON.stringify({ message: padded(length) }) });
      await thread.shown(`"message": "${'.'.repeat(length)} [secret]"`);
    }
    await thread.click('Approve');
    await thread.shown(/^Failed · 1 call/);
    expect(JSON.stringify(t.fake.calls)).not.toContain('ghp_');
  });

  test('a denial ends the steps', async () => {
    const t = await startBot(platform, { recipes: RECIPES });
    const thread = await t.run('ship api production');
    await thread.click('Deny');
    await thread.shown(/Step "deploy" was denied by dev/i);
    expect(t.ops.calls.map(({ name }) => name)).toEqual(['status']);
  });

  test('a form starts with what was typed, and shows errors on the field', async () => {
    const t = await startBot(platform, { recipes: RECIPES });
    await t.slash('ship environment=staging');
    expect(Object.values(await t.fill({ service: 'NOT OK' })).join()).toContain('[a-z]+');
    const thread = await t.opened(() => t.fill({ service: 'api' }));
    expect((await thread.card('Approve')).shown).toMatch(/"staging".*50/s);
  });

  test('in a thread, "run" takes a recipe, offers a form, and leaves other sentences to the model', async () => {
    const t = await startBot(platform, { recipes: RECIPES });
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

  test('a file parameter is an upload, and never a path', async () => {
    const t = await startBot(platform, { recipes: RECIPES });
    await t.slash('digest skein.yaml');
    await t.toldPrivately('dev', 'Upload it');
    const files = [t.chat.file({ name: 'report.txt', type: 'text/plain', content: 'all quiet' })];
    await (await t.mention('run digest', { files })).shown('ok');
    expect(t.model.requests.map(sent)).toEqual([expect.stringContaining('Summarise: all quiet')]);
  });

  test('mistakes and dead ends are explained in private', async () => {
    const t = await startBot(platform, { recipes: RECIPES });
    const told = async (text, wanted, options = {}) => {
      await t.slash(text, options);
      return t.toldPrivately('dev', wanted);
    };
    await told('shp', 'Did you mean "ship"?');
    await told('ship api stagin', /environment: .*staging/);
    await told('ship api staging canery=5', 'Did you mean "canary"?');
    await told('help ship', /canary: The canary.*Usage: ship/s);
    await told('stop now', 'no run in this channel');
    await told('broken', /broken\.yaml:\d/);
    await told('greet me', /invite|permission/i, { channel: 'outside' });
    await told('', /Recipes that you can run here: digest, greet, ship/);
    await told('recipes', '/skein ship <service> <environment> [canary=…]');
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
    expect((await thread.card('Approve')).shown).toContain('"canary": 5');
    await t.slash('stop');
    await until(() => thread.texts().some((text) => text.startsWith('Stopped by')));
  });
});
