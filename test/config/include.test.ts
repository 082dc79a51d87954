import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/app/config.ts';
import { startCore } from '../support/core.ts';
import { folderWith, skein } from '../support/process.ts';
import { stepsOf } from '../support/scenario.ts';

const MAIN = { include: ['teams/*.yaml'], groups: { sre: ['slack:S1'] } };
const load = (files) => {
  const { dir, write } = folderWith({ 'skein.yaml': MAIN, ...files });
  return { dir, write, config: loadConfig({}, dir) };
};

test('each file adds its named things and lists, with paths from its own folder', () => {
  const { dir, config } = load({
    'skein.yaml': { ...MAIN, rules: [{ tool: 'a__*', approve: { by: 'web' } }] },
    'teams/web.yaml': `
x-sre: &sre { by: [sre] }
groups: { web: [slack:S2] }
recipes: ./web
workspaces: { site: { source: ./web } }
rules: [{ tool: web__*, approve: *sre }]
access: { recipes: { ship: { allow: web } } }
api: { callers: { ci: { token_env: T, channel: slack:C1 } } }`,
    'teams/web/README.md': '',
    'teams/empty.yaml': '# Nothing yet.',
    'teams/.web.yaml': 'an editor: [',
  });
  expect(config).toMatchObject({
    groups: { sre: ['slack:S1'], web: ['slack:S2'] },
    recipes: [expect.stringMatching(/recipes$/), join(dir, 'teams/web')],
    workspaces: { site: { source: join(dir, 'teams/web') } },
    rules: [{ tool: ['a__*'] }, { tool: ['web__*'], approve: { by: ['sre'] } }],
    access: { recipes: { ship: { allow: ['web'] } } },
    api: { wait: 45, callers: { ci: { token_env: 'T' } } },
  });
});

const custom = (name) => ({ type: 'custom', name, tools: { go: { run: ['echo', '{{ nothing }}'] } } });

test.each([
  [{ groups: { sre: ['slack:S2'] } }, /^teams\/b.yaml:2: groups.sre: this name is taken at skein.yaml:4\./],
  [{ freezes: { f: { by: 'sre' } } }, /^teams\/b.yaml:2: freezes.f: this name is taken at teams\/a.yaml:2\./],
  [{ aliases: { OCTOCAT: 'nobody' } }, /^teams\/b.yaml:2: aliases.OCTOCAT: this name is taken at teams\/a.yaml:5\./],
  [{ rules: [{ name: 'R', tool: 'x', deny: true }] }, /^teams\/b.yaml:2: rules\[0\].name: rules\[0\] of teams\/a.yaml/],
  [{ rules: [{ tool: 'x', approve: { by: 'nope' } }] }, /^teams\/b.yaml:4: rules\[0\].approve.by: there is no group/],
  [{ extensions: { own: custom('Other Name') } }, /^teams\/b.yaml:\d+: extensions.own.tools.go.run\[1\]/],
  [{ mode: 'auto' }, /^teams\/b.yaml:1: mode: can stand only in the main file/],
  [{ access: { allow: ['sre'] } }, /^teams\/b.yaml:2: access.allow: can stand only in the main file/],
  [{ include: ['c.yaml'] }, /^teams\/b.yaml:1: include: can stand only in the main file/],
  [{ rulez: [] }, /^teams\/b.yaml:1: rulez: unknown key "rulez". Did you mean "rules"/],
  [{ recipes: [{ path: '.', define_tools: false }] }, /^teams\/b.yaml:2: recipes\[0\]: .*a.yaml lies in this folder/],
])('%j in a second file is an error that names the file', (second, error) => {
  const first = {
    freezes: { f: { by: 'sre' } },
    aliases: { octocat: 'nobody' },
    rules: [{ name: 'r', tool: 'x', deny: true }],
  };
  expect(() => load({ 'teams/a.yaml': first, 'teams/b.yaml': second })).toThrow(error);
});

test.each([
  [{}, 'teams/*.yaml matches no file'],
  [{ 'teams/a.yaml': {}, 'teams/b.yml': {} }, 'b.yml would be left out'],
  [{ 'skein.yaml': { include: 'teams/**/*.yaml' } }, '** is not supported'],
])('no file is left out in silence: %j', (files, error) => {
  expect(() => load(files)).toThrow(error);
});

test('a file that is reached twice, and the main file, are read once', () => {
  const { dir } = folderWith({
    'skein.yaml': { include: ['*.yaml', '*/*.yaml'] },
    'a.yaml': { groups: { a: 'slack:S1' } },
    'in/README.md': '',
  });
  symlinkSync(join(dir, 'a.yaml'), join(dir, 'in/b.yaml'));
  expect(Object.keys(loadConfig({}, dir).groups)).toEqual(['a']);
});

test('the hash covers each file, and one that has been emptied is refused at a reload and at a start', () => {
  const { config, dir, write } = load({ 'teams/a.yaml': { admins: ['sre'] } });
  write('teams/a.yaml', { admins: [] });
  expect(config.reread().hash).not.toBe(config.hash);
  write('teams/a.yaml', '');
  expect(() => config.reread()).toThrow('teams/a.yaml is empty');
  expect(() => loadConfig({}, dir)).toThrow('teams/a.yaml is empty');
});

test("a team's script runs from its own folder, and the audit and policy list name its file", async () => {
  const team = (more = []) => ({
    extensions: { web: { type: 'custom', tools: { ship: { run: ['sh', './ship.sh'] } } } },
    rules: [{ tool: 'web__ship', approve: true }, ...more],
  });
  const t = await startCore({
    files: { 'teams/web.yaml': team(), 'teams/ship.sh': 'echo "shipped from $(basename "$PWD")"' },
    recipes: { go: { steps: [{ tool: 'web__ship', show: true }, ...stepsOf('status')] } },
    config: { include: ['teams/*.yaml'], rules: [{ tool: 'ops__fail', deny: true }] },
  });
  const thread = await t.run('go');
  await thread.click('Approve');
  await thread.shown('shipped from teams');
  await t.idle();
  await t.reload();
  t.write('teams/web.yaml', team([{ tool: 'ops__job', deny: true }]));
  await t.reload();
  const audit = await t.audit();
  expect(audit.find(({ event }) => event === 'approval_requested').rule).toBe('rule 1 of teams/web.yaml: web__ship');
  expect(audit.at(-1).reason).toBe('added rule {"tool":["ops__job"],"deny":true} in teams/web.yaml');
  const { stdout } = await skein(['policy', 'list'], t.options);
  expect(stdout).toMatch(/web__ship \(writes, from teams\/web.yaml\)\n.*\(rule 1 of teams\/web.yaml: web__ship\)/);
});
