import { expect, test } from 'vitest';
import { prepare } from '../support/scenario.ts';

const ACCESS = { title: 'Access', description: 'Grants it.', steps: [{ tool: 'ops__job' }] };
const DENY = { tool: 'ops__job', deny: 'Ask for access.', except_in: 'access' };
const start = (rules, recipes = {}) =>
  prepare({ model: false, config: { mode: 'auto', rules }, recipes: { access: ACCESS, ...recipes } });

test('a file that is not on offer gains nothing by its name, or by that of the file beside it', async () => {
  const t = await start([DENY]);
  t.write('elsewhere/access.yaml', { ...ACCESS, isOffered: true });
  t.write('elsewhere/caller.yaml', { ...ACCESS, steps: [{ recipe: 'access' }] });
  expect((await t.cli('run', 'elsewhere/access.yaml')).stdout).toContain('Ask for access.');
  expect(t.ops.callsTo('job')).toEqual([]);
  for (const name of ['access', 'recipes/access.yaml', 'elsewhere/caller.yaml'])
    expect((await t.cli('run', name)).code).toBe(0);

  const bare = await prepare({ model: false, config: { mode: 'auto', rules: [DENY] } });
  bare.write('elsewhere/access.yaml', ACCESS);
  bare.write('elsewhere/caller.yaml', { ...ACCESS, steps: [{ recipe: 'access' }] });
  expect((await bare.cli('run', 'elsewhere/caller.yaml')).stdout).toContain('Ask for access.');
});

test('policy list, policy explain and skein test tell a step from any other call', async () => {
  const t = await start([DENY]);
  const listed = await t.cli('policy', 'list', '--strict');
  expect(listed.stdout).toMatch(/outside the steps of access: deny: Ask for access.*\n +! otherwise: allow/);
  expect(listed.code).toBe(0);
  const explain = async (...flags) => (await t.cli('policy', 'explain', 'ops__job', ...flags)).stdout;
  expect(await explain()).toContain('Decision: deny');
  expect(await explain('--recipe', 'access')).toMatch(
    /If it is a step of access: allow.*\nIf a model makes it, or a person has edited it: deny/,
  );

  const cases = [
    { call: { tool: 'ops__job' }, expect: { decision: 'deny' } },
    { call: { tool: 'ops__job', recipe: 'access' }, expect: { decision: 'allow' } },
    { recipe: 'recipes/access.yaml', expect: { ending: 'finished' } },
  ];
  t.write('all.test.yaml', JSON.stringify(cases.map((one) => ({ name: 'case', ...one }))));
  expect((await t.cli('test', 'all.test.yaml')).stdout).toContain('3 of 3 cases pass.');
});

test('the lint and doctor report an exception that lifts nothing', async () => {
  const rules = [
    { ...DENY, except_in: ['acess', 'inner'] },
    { ...DENY, tool: 'ops__deploy' },
    { tool: 'ops__dep*', deny: true },
    { ...DENY, tool: 'ops__migrate' },
    { tool: 'ops__migrate', approve: true },
  ];
  const t = await start(rules, { holder: { prompt: 'Go.', sub_recipes: [{ name: 'inner', path: '../inner.yaml' }] } });
  t.write('inner.yaml', ACCESS);
  const problems = (await t.cli('doctor')).stdout.split('\n').filter((line) => /^FAIL +rules/.test(line));
  expect(problems).toEqual(
    ['no recipe "acess". Did you mean "access"?', '"inner" is only a sub-recipe', 'rules[2] denies the same calls'].map(
      (text) => expect.stringContaining(text),
    ),
  );
  expect((await t.cli('policy', 'list', '--strict')).code).toBe(1);
});

test.each([
  [{ tool: 'ops__job', approve: true, except_in: 'access' }, 'is for deny rules only'],
  [{ ...DENY, except_in: [] }, 'must name at least one recipe'],
])('the rule %j is refused', async (rule, why) => {
  expect((await (await start([rule])).cli('policy', 'list')).stderr).toContain(why);
});
