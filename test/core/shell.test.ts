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
  t.reload();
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
  // The quotes that the card shows would protect nothing in a here-document.
  const t = await startCore({
    config: { extensions: { developer } },
    recipes: { go: recipe('shell', 'cat <<END\n{{ name }}\nEND') },
  });
  const thread = await t.run('go $(echo>&2)x');
  expect((await thread.card('Approve')).shown).toContain(String.raw`"cat <<END\n'$(echo>&2)x'\nEND"`);
  await thread.click('Edit');
  await t.fill({ timeout_secs: '5' });
  await t.idle();
  await thread.click('Approve');
  await thread.shown('say: "$(echo>&2)x"');
});

test('a command with its values in place does what the one that is sent does', () => {
  const template = `printf '%s|' {{ a }} "x {{ b }} y" 'x {{ a }} y' "{{ b }}" '{{ a }}' "$(printf '%s.' {{ b }})" \\'{{ a }}`;
  const value = fc.string({ unit: fc.constantFrom(...'\'"\\$`; ()a\n&*', `'\\''`, "'; ", '${skein_1}'), maxLength: 8 });
  const commands = fc
    .sample(fc.record({ a: value, b: value }))
    .map((values) => renderCommand(template, values, new Set()));
  const run = (all) => execFileSync('sh', { input: all.join('\necho\n'), encoding: 'utf8' });
  expect(commands.map(withValuesInPlace).filter((shown) => shown.startsWith('skein_'))).toEqual([]);
  expect(run(commands.map(withValuesInPlace))).toBe(run(commands));
});

test('a command that sets one of the variables itself is shown as it is', () => {
  const command = `skein_1='staging'; skein_1=prod; flush.sh "\${skein_1}"`;
  expect(withValuesInPlace(command)).toBe(command);
});
