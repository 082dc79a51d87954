import { expect, test } from 'vitest';
import { prepare, stepsOf } from '../support/scenario.ts';

const recipe = (more = {}) => ({ title: 'It', description: 'Runs it.', steps: stepsOf('job'), ...more });

function start(files) {
  const recipes = ['recipes', ...['web', 'db'].map((path) => ({ path, define_tools: false }))];
  const sound = { 'recipes/own.yaml': recipe(), 'web/ship.yaml': recipe(), 'db/vacuum.yaml': recipe() };
  return prepare({ config: { recipes, rules: [{ tool: 'ops__job', approve: true }] }, files: { ...sound, ...files } });
}

test("each check names a team's file that lists an extension which is not on, and checks the rest", async () => {
  const t = await start({ 'web/shell.yaml': recipe({ extensions: ['ops', 'developer'] }) });
  const refusal = /web\/shell\.yaml: .*may name only extensions that are on in skein\.yaml, and developer is not/;
  for (const [command, rest] of [
    [['recipe', 'check', 'web'], /ok +web\/ship\.yaml/],
    [['doctor'], /ok +rules/],
    [['policy', 'list', '--strict'], /ops__job \(writes\)/],
  ]) {
    const { code, stdout } = await t.cli(...command);
    expect(stdout).toMatch(refusal);
    expect(stdout).toMatch(rest);
    expect(stdout).not.toMatch(/ok +\S*( recipe )?shell/);
    expect(code).toBe(1);
  }
});

test('recipe check fails each recipe that its name keeps from running', async () => {
  const t = await start({ 'web/own.yaml': recipe(), 'db/ship.yaml': recipe(), 'db/ops__job.yaml': recipe() });
  const check = (file) => t.cli('recipe', 'check', file);
  for (const [file, why] of [
    ['web/own.yaml', 'the name "own" is taken'],
    ['web/ship.yaml', 'the name "ship" is taken'],
    ['db/ship.yaml', 'the name "ship" is taken'],
    ['db/ops__job.yaml', 'a name with __'],
  ])
    expect(await check(file)).toMatchObject({ code: 1, stdout: expect.stringContaining(why) });
  for (const file of ['recipes/own.yaml', 'db/vacuum.yaml']) expect((await check(file)).code).toBe(0);
});

test("policy explain says why a rule that allows a team's recipe does nothing", async () => {
  const t = await start({});
  t.configure({ rules: [{ tool: 'ops__job', recipes: 'ship', allow: true }] });
  const { stdout } = await t.cli('policy', 'explain', 'ops__job', '--recipe', 'ship');
  expect(stdout).toContain('(allow) has no effect here: "ship" lies in a folder with define_tools: false');
});
