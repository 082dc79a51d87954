import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, parameter, sent, toolNames, toolResults } from '../support/scenario.ts';

const isChild = (request) => request.messages[0].content.includes('You are a subagent');
const delegations = (...all) => ({ calls: all.map((args) => ({ name: 'delegate', args })) });

test("a subagent's approval appears in the parent's thread and survives a restart", async () => {
  const t = await startCore();
  t.model.script(
    call('subagent', { instructions: 'Deploy api' }),
    call('ops__deploy', { service: 'api' }),
    'it is out',
    'The child says so.',
  );
  const thread = await t.mention('have someone deploy, and mind the secret plan');
  expect((await thread.card('Approve')).shown).toContain('through the subagent "Deploy api"');
  expect(t.ops.calls).toEqual([]);
  await t.restart();
  await thread.click('Approve');
  await thread.shown('The child says so.');

  const [, child, , parent] = t.model.requests;
  expect(sent(child)).not.toContain('secret plan');
  expect(toolNames(child)).not.toContain('summon__delegate');
  expect(toolResults(parent)).toEqual(['it is out']);
  expect(thread.texts()).not.toContain('it is out');
});

test('subagents run in parallel under the cap, show their progress, and all stop on Stop', async () => {
  const t = await startCore({ config: { limits: { max_subagents: 2 } } });
  t.model.script(delegations(...['a', 'b', 'c', 'd'].map((instructions) => ({ instructions }))));
  t.model.respond((request) => (isChild(request) && toolResults(request).length === 0 ? call('ops__watch') : 'done'));
  const thread = await t.mention('fan out');
  await until(() => t.ops.held.length === 2);
  await t.ops.held[0].progress(1, 4);
  await thread.shown(/↳ Running: ops__watch · .* 25%/);
  expect(t.ops.held).toHaveLength(2);
  t.ops.held[0].finish();
  await until(() => t.ops.held.length === 3);

  await thread.click('Stop');
  await until(() => t.ops.held.slice(1).every(({ cancelled }) => cancelled));
  await thread.shown(/^Stopped by/);
  await thread.say('and?');
  await thread.shown(/^done/);
  expect(toolResults(t.model.requests.at(-1)).filter((text) => text.includes('Stopped by'))).toHaveLength(3);
});

test('a sub-recipe has its own extension and model, its presets win, and repeats run in turn', async () => {
  const parameters = [parameter('region'), parameter('topic')];
  const extensions = [{ type: 'frontend', name: 'own', tools: [{ name: 'tool' }] }];
  const sub_recipes = [{ name: 'study', path: 'child.yaml', values: { region: 'eu' }, sequential_when_repeated: true }];
  const t = await startCore({
    recipes: {
      parent: { prompt: 'Go.', sub_recipes },
      child: { prompt: '{{ topic }} in {{ region }}', parameters, extensions, settings: { goose_model: 'small' } },
    },
  });
  const study = (topic) => ({ source: 'study', parameters: { topic, region: 'us' } });
  t.model.script(
    delegations(study('cost'), study('uptime'), { source: 'stuyd' }),
    call('own__tool'),
    'first',
    'second',
  );
  const thread = await t.run('parent');
  await thread.click('Done');
  await thread.shown('Finished: parent');

  const [parent, first, firstAgain, second, last] = t.model.requests;
  expect(toolNames(parent)).toContain('ops__status');
  expect(toolNames(first).filter((name) => /^(own|ops)/.test(name))).toEqual(['own__tool']);
  expect(first.model).toBe('small');
  expect([first, firstAgain, second].map((request) => sent(request).match(/\w+ in (eu|us)/)[0])).toEqual([
    'cost in eu',
    'cost in eu',
    'uptime in eu',
  ]);
  expect(toolResults(last)).toEqual(['first', 'second', expect.stringContaining('Did you mean "study"?')]);
});

test('a sub-recipe of instructions alone runs, and an empty or cut answer is a failure', async () => {
  const recipes = {
    parent: { prompt: 'Go.', sub_recipes: [{ name: 'bare', path: 'bare.yaml' }] },
    bare: { instructions: 'Count.' },
  };
  const t = await startCore({ recipes });
  const again = call('subagent', { source: 'bare', settings: { model: 'small' } });
  t.model.script(again, 'three', again, { text: '' }, again, { text: 'The answer is', finish: 'length' });
  await (await t.run('parent')).shown('Finished: parent');
  expect(t.model.requests[1].model).toBe('small');
  expect(toolResults(t.model.requests.at(-1))).toEqual([
    'three',
    expect.stringContaining('no answer'),
    expect.stringContaining('cut off'),
  ]);
});
