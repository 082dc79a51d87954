import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { renderCommand, withValuesInPlace } from '../../src/recipes/shell.ts';
import { startCore } from '../support/core.ts';
import { parameter, stepsOf } from '../support/scenario.ts';

const developer = { type: 'builtin', sandbox: 'none' };
const recipe = (tool, command) => ({
  parameters: [parameter('name')],
  steps: [{ id: 'say', tool, args: { command } }],
});

test("a value is inert in a step's command, however the step spells the tool", async () => {
  const spellings = ['developer__shell', 'Developer__shell', 'DEVELOPER__shell', 'shell'];
  const recipes = Object.fromEntries(spellings.map((tool, index) => [`r${index}`, recipe(tool, 'echo {{ name }}')]));
  const t = await startCore({ config: { mode: 'auto', extensions: { developer } }, recipes });
  for (const name of Object.keys(recipes))
    await (await t.run(`${name} "a; echo $((6*7))"`)).shown('say: a; echo $((6*7))');
});

test("a server's tool takes a shell command only where the operator says so", async () => {
  const t = await startCore({ config: { mode: 'auto' }, recipes: { go: recipe('shell', 'echo {{ name }}') } });
  t.ops.tools.shell = t.ops.tools.job;
  await (await t.run('go "a; b"')).shown('Finished: go');
  t.configure({ extensions: { ops: { ...t.ops.extension, shell_tools: ['shell'] } } });
  await t.reload();
  await (await t.run('go "a; b"')).shown('Finished: go');
  expect(t.ops.callsTo('shell').map(({ command }) => command)).toEqual([
    'echo a; b',
    `skein_1='a; b'; echo "\${skein_1}"`,
  ]);
});

test('rules see a command with its values in place, in a step and in a check', async () => {
  const retry = { max_retries: 1, checks: [{ type: 'shell', command: 'echo flush.sh {{ name }}' }] };
  const recipes = {
    bare: recipe('shell', 'echo flush.sh {{ name }}'),
    quoted: recipe('shell', 'echo flush.sh "{{ name }}"'),
    check: { parameters: [parameter('name')], steps: stepsOf('status'), retry },
  };
  const rules = [{ tool: 'developer__shell', when: { command: '*flush.sh prod*' }, deny: 'Not production.' }];
  const t = await startCore({ config: { mode: 'auto', extensions: { developer }, rules }, recipes });
  for (const text of ['bare prod', 'bare "prod eu"', 'quoted prod', 'check prod'])
    await (await t.run(text)).shown('Not production.');
  expect((await t.audit()).filter(({ event, tool }) => event === 'call_started' && tool !== 'ops__status')).toEqual([]);
  await (await t.run('bare staging')).shown('say: flush.sh staging');
});

test('the card shows the values in place, and an edit of another argument leaves them inert', async () => {
  const t = await startCore({
    config: { extensions: { developer } },
    recipes: { go: recipe('shell', 'cat <<END\n{{ name }}\nEND') },
  });
  const thread = await t.run('go $(echo>&2)x');
  expect((await thread.card('Approve')).shown).toContain('cat <<END\n\\$(echo>&2)x\nEND');
  await thread.click('Edit');
  await t.fill({ timeout_secs: '5' });
  await t.idle();
  await thread.click('Approve');
  await thread.shown('say: $(echo>&2)x');
});

const sh = (commands) => execFileSync('sh', { input: commands.join('\necho\n'), encoding: 'utf8' });

test.each([
  [
    'quotes',
    `printf '%s|' {{ a }} "x {{ b }} y" 'x {{ a }} y' "$(printf '%s.' {{ b }})" \\'{{ a }}`,
    "A|x B y|x A y|B.|'A|",
  ],
  ['comments', `# don't say "no\nprintf '%s|' {{ a }} a#b # {{ 'it' }}'s\nprintf '%s|' {{ b }}`, 'A|a#b|B|'],
  [
    'here-documents',
    `cat <<END; cat <<-'END'\nit's "{{ a }}" $(printf '%s.' {{ b }})\nEND\n\t'\n\tEND\nprintf %s {{ a }}`,
    `it's "A" B.\n'\nA`,
  ],
  ['backticks', 'printf %s "`printf \'%s.\' {{ a }}`" $((1<<2))\nprintf %s {{ b }}', 'A.4B'],
  [
    'blocks',
    `{% set x %}{{ a }}!{% endset %}printf '%s|' {{ x }} {% filter trim %}.{{ b }}.{% endfilter %}`,
    'A!|.B.|',
  ],
  ['rebound names', `{% set fixed = a %}printf %s {{ fixed }}{% for fixed in [b] %} {{ fixed }}{% endfor %}`, 'AB'],
  ['look-alike names', `DB=skein_db; printf %s /opt/skein_tools/{{ a }}`, '/opt/skein_tools/A'],
  ["a script's arguments", `sh -c 'printf %s "$1"' _ {{ a }}`, 'A'],
])(
  'among %s a value arrives whole, in the command that is sent and in the one that is shown',
  (_, template, output) => {
    const value = fc.string({
      unit: fc.constantFrom(...'\'"\\$`; ()a\n&*#', `'\\''`, "'; ", '${skein_1}'),
      maxLength: 8,
    });
    const samples = fc.sample(fc.record({ a: value, b: value }), 25);
    const commands = samples.map((values) => renderCommand(template, { fixed: 'x', ...values }, new Set(['fixed'])));
    const expected = samples.map(({ a, b }) => output.replace(/[AB]/g, (name) => (name === 'A' ? a : b))).join('\n');
    expect(commands.map(withValuesInPlace).filter((shown) => shown.startsWith('skein_'))).toEqual([]);
    expect(sh(commands)).toBe(expected);
    expect(sh(commands.map(withValuesInPlace))).toBe(expected);
  },
);

test.each([
  [`sh -c 'echo {{ a }}'`, 'sh -c would run it as code'],
  [`sudo /bin/bash -ec "echo {{ a }}"`, 'bash -c would run it as code'],
  ['true && eval echo {{ a }}', 'eval would run it as code'],
  ['if timeout 5 ssh host echo {{ a }}', 'ssh would run it as code'],
  ['true && \\\n  sh -c \\\n "echo $(echo {{ a }})"', 'sh -c would run it as code'],
  ['ssh host echo {{ a }}', 'ssh would run it as code'],
  [`cat <<'END'\n{{ a }}\nEND`, 'Write <<END, without quotes'],
  ['cat <<END\n{{ a }}\nEND', 'would end the <<END'],
])('%j takes only a plain word', (template, cause) => {
  expect(() => renderCommand(template, { a: template.includes('<<END') ? 'END' : 'a; b' }, new Set())).toThrow(cause);
  expect(withValuesInPlace(renderCommand(template, { a: 'prod' }, new Set()))).toBe(
    template.replace('{{ a }}', 'prod'),
  );
});

test('arithmetic takes only a whole number', () => {
  expect(sh([renderCommand('echo $(({{ n }} + 1))', { n: '41' }, new Set())])).toBe('42\n');
  expect(() => renderCommand('echo $(({{ n }} + 1))', { n: 'x[$(id)]' }, new Set())).toThrow('not a whole number');
});

test('a parameter that is named like a variable of the run is free text all the same', async () => {
  const go = {
    parameters: [parameter('now')],
    steps: [{ id: 'say', tool: 'shell', args: { command: 'echo {{ now }}' } }],
  };
  const t = await startCore({ config: { mode: 'auto', extensions: { developer } }, recipes: { go } });
  await (await t.run('go "$((6*7))"')).shown('say: $((6*7))');
});

test('an upload replaces no file, and none arrives while a card waits', async () => {
  const workspaces = { app: { source: 'app', recipes: 'go' } };
  const steps = ['cat deploy.sh; ls', 'ls'].map((command, at) => ({ id: `s${at}`, tool: 'shell', args: { command } }));
  const t = await startCore({
    config: { extensions: { developer }, workspaces },
    recipes: { go: { steps } },
    files: { 'app/deploy.sh': 'ours\n' },
  });
  const thread = await t.run('go');
  await thread.card('Approve');
  await thread.say('see', {
    user: 'ops',
    files: [t.chat.file({ name: 'deploy.sh', type: 'text/plain', content: 'theirs' })],
  });
  await t.idle();
  await thread.click('Approve');
  expect((await thread.shown('ours')).shown).not.toContain('attached-');
  await thread.click('Approve');
  await thread.shown(/attached-\w+-deploy\.sh\s+deploy\.sh/);
});

test('a command that sets one of the variables itself is shown as it is', () => {
  const command = `skein_1='staging'; skein_1=prod; flush.sh "\${skein_1}"`;
  expect(withValuesInPlace(command)).toBe(command);
});
