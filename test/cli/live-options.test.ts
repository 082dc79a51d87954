import { expect, test } from 'vitest';
import { giveReleases, REVISION, ROLLBACK, SERVICE } from '../support/releases.ts';
import { parameter, prepare } from '../support/scenario.ts';

const HELM = {
  type: 'custom',
  tools: { list: { read_only: true, run: ['echo', '[]'] }, wipe: { run: ['true'] } },
};
const from = (options_from) => ({ ...SERVICE, options_from: { ...SERVICE.options_from, ...options_from } });
const taking = (...parameters) => ({ parameters, prompt: parameters.map(({ key }) => `{{ ${key} }}`).join() });
const asking = (more) => ({ steps: [{ ask: 'Which?', parameters: [{ key: 'one', input_type: 'select', ...more }] }] });

const MISTAKES = [
  [taking({ ...SERVICE, input_type: 'string' }), 'works only with "input_type: select"'],
  [taking({ ...SERVICE, options: ['a'] }), 'cannot stand beside options_from'],
  [taking(REVISION, SERVICE), 'only the parameters above its own, and "service" is not one'],
  [taking(parameter('service', 'secret'), REVISION), '"service" is a secret, which a list cannot read'],
  [taking(from({ value: 'itme.name' })), '"itme" is not defined here'],
  [taking(from({ lable: 'item' })), 'Did you mean "label"?'],
  [taking(from({ tool: 'helm__lst' })), 'Did you mean "list"?'],
  [taking(from({ tool: 'helm__wipe' })), 'helm__wipe is not marked read-only'],
  [taking(from({ tool: 'helm__list', args: { all: true } })), 'helm__list has no argument "all"'],
  [asking({ options_from: SERVICE.options_from }), 'does not work in an ask'],
  [asking({ options: 'steps.gone.data' }), 'there is no step "gone"'],
];

test('recipe check names each mistake in a live list', async () => {
  const recipes = Object.fromEntries(MISTAKES.map(([recipe], index) => [`wrong-${index}-`, recipe]));
  const { cli } = await prepare({
    recipes: { ...recipes, rollback: ROLLBACK },
    config: { extensions: { helm: HELM } },
  });
  const reports = (await cli('recipe', 'check', 'recipes')).stdout.split(/\n(?! )/);
  for (const [index, [, wanted]] of MISTAKES.entries())
    expect(reports.find((one) => one.includes(`wrong-${index}-`))).toMatch(
      new RegExp(`^error.*${wanted.replace(/[?.]/g, '\\$&')}`, 's'),
    );
  expect(reports.find((one) => one.includes('rollback'))).toMatch(/^ok .*yaml$/);
});

test("doctor holds the lists of recipes and of custom tools against the servers' tools", async () => {
  const back = { parameters: [from({ tool: 'ops__job' })], run: ['echo', '{{ service }}'] };
  const { cli } = await prepare({
    recipes: { report: taking(SERVICE) },
    config: { extensions: { helm: { type: 'custom', tools: { back } } } },
  });
  const { stdout } = await cli('doctor');
  expect(stdout).toMatch(/recipe report.*the options of "service".*ops__releases/);
  expect(stdout).toContain('in helm__back, the options of "service": ops__job is not marked read-only.');
});

test('skein test checks a value against the list that its case gives, and takes it as it is without one', async () => {
  const one = (name, ending, results = {}) => ({
    name,
    recipe: 'rollback',
    values: { service: 'api', revision: '2' },
    results,
    expect: { ending },
  });
  const history = (revision) => ({ ops__history: { data: [{ revision, chart: 'api' }] } });
  const cases = [
    one('no list', 'finished'),
    one('listed', 'finished', history(2)),
    one('not listed', 'failed', history(1)),
  ];
  const { cli } = await prepare({
    recipes: { rollback: ROLLBACK },
    files: { 'lists.test.yaml': JSON.stringify(cases) },
  });
  expect(await cli('test', 'lists.test.yaml')).toMatchObject({ code: 0 });
});

test('skein run checks its values too', async () => {
  const { cli, ops } = await prepare({ recipes: { rollback: ROLLBACK }, config: { mode: 'auto' } });
  giveReleases(ops);
  const run = (revision) => cli('run', 'rollback', '--param', 'service=api', '--param', `revision=${revision}`);
  expect(await run(7)).toMatchObject({ code: 1, stdout: expect.stringContaining('"7" is not among the choices') });
  expect((await run(2)).code).toBe(0);
  expect(ops.callsTo('job')).toEqual([{ service: 'api', revision: '2' }]);
});

test('a listed value stays free text for an extension and a command', async () => {
  const server = { type: 'stdio', name: 'own', cmd: 'sh', args: ['-c', '{{ service }}'] };
  const back = { parameters: [from({ tool: 'helm__list', value: 'item' })], run: ['echo', '{{ service }}'] };
  const { cli } = await prepare({
    recipes: {
      starts: { ...taking(SERVICE), extensions: [server], steps: [{ wait: '1s' }], prompt: undefined },
      calls: { parameters: [parameter('name')], steps: [{ recipe: 'starts', values: { service: '{{ name }}' } }] },
      dash: { steps: [{ tool: 'helm__back', args: { service: '--all' } }] },
    },
    config: {
      mode: 'auto',
      extensions: { helm: { ...HELM, tools: { back, list: { read_only: true, run: ['echo', '["--all"]'] } } } },
    },
  });
  expect((await cli('run', 'calls', '--param', 'name=api')).stderr).toContain('cannot be free text');
  expect((await cli('run', 'dash')).stdout).toContain('would begin an argument with "-"');
});
