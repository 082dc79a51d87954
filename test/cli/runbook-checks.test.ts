import { expect, test } from 'vitest';
import { parameter, prepare } from '../support/scenario.ts';

const JOB = { tool: 'ops__job' };
const NEW = { id: 'new', ...JOB, secret: true };
const PIN = { key: 'pin', input_type: 'secret', requirement: 'optional' };
const HOST = {
  parameters: [parameter('name')],
  steps: [{ ...JOB, args: { name: '{{ name }}' } }],
  outputs: { id: '1' },
};
const host = (more) => ({ id: 'one', recipe: 'host', values: { name: 'a' }, ...more });
const echo = (text) => ({ tool: 'ops__echo', args: { text } });
const steps = (...list) => ({ steps: list });

const MISTAKES = [
  [steps({ ...JOB, tries: 0 }), 'tries:'],
  [steps({ wait: '1m', tries: 2 }), 'tries: works only with "tool"'],
  [steps({ ...JOB, tries: 2, every: 'often' }), 'every: must be a time'],
  [steps({ at: 'tonight', steps: [JOB] }), '"tonight" is not a date and a time'],
  [steps({ at: '2031-03-01 02:00', steps: [JOB] }), 'with a zone'],
  [
    { parameters: [parameter('day', 'date')], ...steps({ at: '{{ day }}', steps: [JOB] }) },
    'this is a date, not a date and a time',
  ],
  [steps({ latest: '1h', steps: [JOB] }), 'latest: works only with "at"'],
  [steps({ ...JOB, lock: 'db' }), 'lock: works only with "steps"'],
  [steps({ lock: '{{ hots }}', steps: [JOB] }), '"hots" is undefined'],
  [steps(NEW, { lock: 'db-{{ steps.new.text }}', steps: [JOB] }), 'a lock differs for each thread'],
  [steps(NEW, { notify: '{% if steps.new.ok %}{{ steps.new.text }}{% endif %}' }), 'only a private note'],
  [{ parameters: [PIN], ...steps({ notify: 'It is {{ pin }}' }) }, 'only a private note'],
  [steps({ id: 'q', ask: 'Which?', parameters: [PIN] }, { notify: '{{ steps.q.data.pin }}' }), 'only a private note'],
  [steps({ lock_wait: '1h', steps: [JOB] }), 'lock_wait: works only with "lock"'],
  [steps(host({ recipe: 'hots' })), 'there is no recipe "hots". Did you mean "host"?'],
  [steps(host({ values: { nmae: 'a' } })), 'has no parameter "nmae"'],
  [steps(host({ values: {} })), 'name: is missing'],
  [steps(host(), echo('{{ steps.one.data.di }}')), 'has no "di"'],
  [steps(host({ max_failures: 1 })), 'max_failures: works only with "for_each"'],
  [steps(host({ for_each: [1], max_failures: -1 })), 'max_failures:'],
  [{ ...steps(JOB), outputs: { id: '{{ steps.gone.text }}' } }, 'there is no step "gone"'],
  [{ ...steps(JOB), approve: 'once' }, 'approve:'],
  [steps({ recipe: 'timed', values: { when: '2031-03-01 02:00' } }), 'when: has no time zone'],
  [
    steps({ ask: 'When?', parameters: [{ key: 'when', input_type: 'datetime', default: 'soon' }] }),
    'default: must be a date and a time',
  ],
  [steps(echo('{{ now | date("%Q") }}')), 'no field "%Q"'],
  [steps(echo('{{ now | date(tz="Europe/Berlin") }}')), 'date has no argument tz'],
  [steps(echo('{{ now | date(timezone="Europe/Berln") }}')), 'no time zone "Europe/Berln"'],
  [steps(echo('{{ requester.mail }}')), 'Did you mean "email"?'],
];

test('recipe check and doctor report a mistake in each form of a runbook', async () => {
  const timed = { parameters: [parameter('when', 'datetime')], steps: [echo('{{ when }}')] };
  const wrong = Object.fromEntries(MISTAKES.map(([recipe], index) => [`wrong-${index}`, recipe]));
  const t = await prepare({ recipes: { host: HOST, timed, ...wrong }, model: false });
  for (const command of [['recipe', 'check', 'recipes'], ['doctor']]) {
    const { code, stdout } = await t.cli(...command);
    const errors = stdout.split('\n').filter((line) => /^(error|FAIL)/.test(line));
    const found = MISTAKES.map((_, index) => errors.find((line) => line.includes(`wrong-${index}.yaml`)));
    expect([code, ...found]).toEqual([1, ...MISTAKES.map(([, text]) => expect.stringContaining(text))]);
  }
});

test("recipe check warns of a configured tool's secret in a note that is not private", async () => {
  const extensions = { vault: { type: 'custom', tools: { make: { secret: true, run: ['true'] } } } };
  const tell = steps({ id: 'new', tool: 'vault__make' }, { notify: 'It is {{ steps.new.text }}' });
  const t = await prepare({ model: false, config: { extensions }, recipes: { tell } });
  expect((await t.cli('recipe', 'check', 'recipes')).stdout).toMatch(/warning: steps\[1].notify: it holds a secret/);
});

test("a misspelt tool or argument is found in a called recipe, with its own tools or with its caller's", async () => {
  const tools = { restart: { description: 'Restarts.', run: ['true', '{{ host }}'], parameters: [{ key: 'host' }] } };
  const extensions = [{ type: 'custom', name: 'fleet', tools }];
  const misspelt = steps({ id: 'a', tool: 'fleet__restrat' }, { id: 'b', tool: 'fleet__restart', args: { hots: 'a' } });
  const t = await prepare({
    model: false,
    recipes: {
      bare: misspelt,
      middle: steps({ recipe: 'bare' }),
      lends: { extensions, ...steps({ recipe: 'middle' }) },
      holds: {
        sub_recipes: ['own', 'remote'].map((name) => ({ name, path: `../${name}.yaml` })),
        ...steps({ recipe: 'own' }, { recipe: 'remote' }),
      },
    },
  });
  t.write('own.yaml', { title: 'Own', description: 'Has its tools.', extensions, ...misspelt });
  t.write('remote.yaml', {
    title: 'Remote',
    description: 'Calls a server.',
    ...steps({ id: 'c', tool: 'ops__deploy', args: { servce: 'a' } }),
  });
  const both = (name) =>
    new RegExp(`${name}step "a".*Did you mean "restart".*\\n.*${name}step "b".*Did you mean "host"`);

  expect((await t.cli('recipe', 'check', 'recipes/lends.yaml')).stdout).toMatch(both('in bare, '));
  expect((await t.cli('recipe', 'check', 'recipes/holds.yaml')).stdout).toMatch(both('in own, '));
  const { stdout } = await t.cli('doctor');
  expect(stdout).toMatch(
    /FAIL +recipe lends: in bare, step "a".*restart.*\nFAIL +recipe lends: in bare, step "b".*"host"/,
  );
  expect(stdout).toMatch(/FAIL +recipe own: step "a".*restart.*\nFAIL +recipe own: step "b".*"host"/);
  expect(stdout).toMatch(/FAIL +recipe holds: in remote, step "c".*Did you mean "service"/);
});
