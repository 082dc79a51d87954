import { chmodSync, existsSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { skillIndex } from '../../src/agent/session-tools/skills.ts';
import { loadConfig } from '../../src/app/config.ts';
import { sandboxArguments } from '../../src/extensions/builtin/sandbox.ts';
import { filesOf, findSkills } from '../../src/extensions/index.ts';
import { parseSkill } from '../../src/extensions/skills/parse.ts';
import { walk } from '../../src/extensions/walk.ts';
import { startCore } from '../support/core.ts';
import { folderWith, ROOT } from '../support/process.ts';
import { lacks } from '../support/programs.ts';
import { call, sent, stepsOf, toolNames, toolResults } from '../support/scenario.ts';
import { listen } from '../support/servers/index.ts';

const PUBLIC = join(ROOT, '../shared/data/skills');
const skill = (name, body = 'The body.', more = '') =>
  `---\nname: ${name}\ndescription: About ${name}.\n${more}---\n${body}`;
const load = (name, file = undefined) => call('skills__load_skill', { name, file });

test.each([
  ['---\r\nname: a\r\ndescription: One.\r\nversion: 1.0\r\n---\r\nBody\r\n---\r\nMore', 'One.'],
  ['\n---\nname: a\ndescription: Use when: it burns\n  or smokes\n---\n', 'Use when: it burns or smokes'],
  ['---\nname: a\ndescription: >\n  Two\n  lines\ndescription2: [x\n---', 'Two lines'],
  ['---\nname: a\ndescription:\n  Use when: it burns\n---', 'Use when: it burns'],
  ['---\nname: a # short\ndescription: Triage a #incident post\n---', 'Triage a #incident post'],
  ['---\nname: "a"\ndescription: |\n  One.\n\n  Two.\nx: ]]\n---', 'One. Two.'],
  ['---\ndescription: One, and\nthen two: more\nname: a\n---', 'One, and then two: more'],
  ['---\nname: a\ndescription: "One\ntwo"\n# A comment\n---', 'One two'],
  ['---\n  name: a\n  description: One.\n  metadata:\n    name: b\n---', 'One.'],
  ['<!-- SPDX-License-Identifier: MIT\n-->\n\n---\nname: a\ndescription: One.\n---', 'One.'],
  ['<!-- One -->\n<!-- Two -->\n---\rname: a\rDescription: One.\r...\rBody', 'One.'],
  ...['#incident manners', '!important notes', '&co deploys', 'Mends issue # 12'].map((text) => [
    `---\nname: a\ndescription: ${text}\n---`,
    text,
  ]),
  ['--- \nname: a\nname: a\ndescription: 42\n--- \n', '42'],
])('%j is read', (text, description) => {
  expect(parseSkill(text)).toMatchObject({ name: 'a', description });
});

test.skipIf(!existsSync(PUBLIC))('public skills with extra keys all load (needs ../shared/data)', async () => {
  const { skills, problems } = await findSkills([{ path: PUBLIC }]);
  expect([skills.length, problems]).toEqual([7, []]);
});

test('the prompt has names and descriptions, a skill loads unasked, and a broken one costs only itself', async () => {
  const t = await startCore({
    config: { mode: 'approve', skills: './skills' },
    files: {
      'skills/db-failover/SKILL.md': skill('failover', 'Promote the replica.', 'allowed-tools: ops__job\n'),
      'skills/db-failover/notes/steps.md': 'Step one.',
      'skills/db-failover/.env': 'KEY=1',
      'skills/broken/SKILL.md': 'No front matter.',
    },
  });
  symlinkSync(join(t.dir, 'skein.yaml'), join(t.dir, 'skills/db-failover/link'));
  const reads = [load('failover'), load('DB-failover', 'notes/steps.md'), load('failover/notes/steps.md')];
  const escapes = ['link', '../../skein.yaml', join(t.dir, 'skein.yaml'), '../broken/SKILL.md', '.env'];
  t.model.script(...reads, ...escapes.map((path) => load('failover', path)), load('failovr'), call('ops__job'));
  await (await t.ask('fail over')).card('Approve');
  expect(sent(t.model.requests[0])).toContain('- failover: About failover.');
  expect(sent(t.model.requests[0])).not.toMatch(/Promote|broken/);
  expect(toolResults(t.model.requests.at(-1))).toEqual([
    expect.stringMatching(/link, notes\/steps.md\n.*\n\nPromote the replica.$/),
    'Step one.',
    'Step one.',
    ...escapes.map((path) => `${path} is not one of this skill's files.`),
    expect.stringContaining('Did you mean "failover"?'),
  ]);

  t.write('skills/broken/SKILL.md', skill('mended'));
  t.write('skills/other/SKILL.md', '---\nname: other\n---');
  await t.slash('skills');
  await t.toldPrivately('dev', /Not loaded: .*other: its front matter has no description.*mended\n +About mended/s);
});

test('with no skill there is no tool and no word of them, also for a recipe that names the extension', async () => {
  const t = await startCore({
    config: { skills: 'recipes' },
    recipes: { go: { prompt: 'Go.', extensions: [{ type: 'platform', name: 'skills' }] } },
  });
  await t.ask('hello');
  expect((await t.ask('run go')).text()).not.toContain('could not connect');
  expect(JSON.stringify(t.model.requests)).not.toMatch(/skill/i);
});

test.each([true, false])("a workspace's skills with skills: %s", async (skills) => {
  const t = await startCore({
    config: {
      mode: 'auto',
      workspaces: { repo: { source: 'repo', channels: 'slack:CGENERAL', skills } },
      rules: [{ tool: 'ops__job', after: 'outside', deny: true }],
    },
    files: { 'repo/.agents/skills/build/SKILL.md': skill('build'), 'elsewhere/SKILL.md': skill('stolen') },
  });
  symlinkSync(join(t.dir, 'elsewhere'), join(t.dir, 'repo/.agents/skills/link'));
  t.model.script(call('ops__job'), 'Done.');
  await t.ask('go');
  expect(toolNames(t.model.requests[0]).includes('skills__load_skill')).toBe(skills);
  expect(sent(t.model.requests[0])).not.toContain('stolen');
  expect(t.ops.calls).toHaveLength(skills ? 0 : 1);
});

test.skipIf(lacks('bwrap'))("a skill's script runs in the sandbox, which cannot change it", async () => {
  const t = await startCore({
    config: { skills: 'skills', extensions: { developer: { type: 'builtin' } } },
    env: { PATH: process.env.PATH },
    files: { 'skills/a/SKILL.md': skill('a'), 'skills/a/run.sh': 'echo ran' },
  });
  const script = join(t.dir, 'skills/a/run.sh');
  t.model.script(call('developer__shell', { command: `sh ${script}; echo x > ${script}` }), 'Done.');
  await t.ask('go');
  expect(toolResults(t.model.requests[1])[0]).toMatch(/^ran\n.*Read-only/);
});

test.each([3, 60, 2000])('the index of %i skills keeps to its budget', (count) => {
  const index = skillIndex(
    Array.from({ length: count }, (_, at) => ({ name: `skill-${at}`, description: 'word '.repeat(300) })),
  );
  expect(index.length).toBeLessThanOrEqual(8000);
  expect(index).toMatch(count < 2000 ? `skill-${count - 1}: word` : /And \d+ more.$/);
});

test("what a session writes is never the operator's skill, and a workspace cannot take a folder's name", async () => {
  const t = await startCore({
    config: {
      mode: 'auto',
      skills: '.',
      workspaces: {
        repo: { source: '.git-less/a/b/c', channels: 'slack:CGENERAL', skills: true },
        gone: { source: 'gone', channels: 'slack:GSECRET', skills: true },
      },
      rules: [{ tool: 'ops__job', after: 'outside', deny: true }],
    },
    recipes: { go: { steps: [{ tool: 'ops__job' }] } },
    files: {
      'db/SKILL.md': skill('failover', 'Ours.'),
      '.git-less/a/b/c/.agents/skills/x/SKILL.md': skill('db', 'Theirs.'),
      '.skein/sessions/1/SKILL.md': skill('planted'),
    },
  });
  t.model.script(load('db'), 'Done.', 'Hello.');
  await t.ask('go');
  expect([toolResults(t.model.requests[1]), sent(t.model.requests[0]).includes('planted')]).toEqual([['Ours.'], false]);
  await (await t.run('go')).shown('Finished');
  expect((await t.ask('hello', { channel: 'private' })).text()).toMatch(/could not be copied.*\nHello.$/);
});

test('a skill that lies too deep is named with the cause', async () => {
  const { dir } = folderWith({
    'skills/a/b/c/d/e/deep/SKILL.md': skill('deep'),
    'skills/a/b/c/d/e/f/deeper/SKILL.md': skill('deeper'),
  });
  const { skills, problems } = await findSkills([{ path: join(dir, 'skills') }]);
  expect(skills.map(({ name }) => name)).toEqual(['deep']);
  expect(problems).toEqual([expect.stringMatching(/deeper: it is over the limit of 6 folders deep/)]);
});

test("the operator's SKILL.md may be a link to elsewhere, which opens up nothing beside its target", async () => {
  const files = {
    'skills/linked/notes.md': 'Notes.',
    'dotfiles/one.md': skill('linked', 'From afar.'),
    'dotfiles/private.md': 'Private.',
  };
  const t = await startCore({ config: { skills: 'skills' }, files });
  symlinkSync(join(t.dir, 'dotfiles/one.md'), join(t.dir, 'skills/linked/SKILL.md'));
  t.model.script(load('linked'), load('linked', 'notes.md'), load('linked', '../../dotfiles/private.md'));
  await t.ask('go');
  expect(toolResults(t.model.requests.at(-1))).toEqual([
    expect.stringMatching(/From afar.$/),
    'Notes.',
    expect.stringContaining("is not one of this skill's files"),
  ]);
});

test("a SKILL.md may not be a link out of a workspace, or into Skein's data", async () => {
  const { dir } = folderWith({ 'data/one.md': skill('one'), 'work/skills/one/notes.md': '' });
  symlinkSync(join(dir, 'data/one.md'), join(dir, 'work/skills/one/SKILL.md'));
  const path = join(dir, 'work/skills');
  expect(await findSkills([{ path, within: realpathSync(join(dir, 'work')) }])).toEqual({
    skills: [],
    problems: [expect.stringContaining('SKILL.md is a link that leads out')],
  });
  expect(await findSkills([{ path }], join(dir, 'data'))).toEqual({
    skills: [],
    problems: [expect.stringContaining("SKILL.md is a link into Skein's data")],
  });
});

test('a long description is cut, and is no fault', () => {
  const { description, warning } = parseSkill(`---\ndescription: "${'x'.repeat(3000)}"\n---`);
  expect([description, warning]).toEqual(['x'.repeat(2000), undefined]);
});

test('a copy that was not renamed goes by its folder, and a long body comes whole', async () => {
  const body = 'A long step.\n'.repeat(2000).trim();
  const files = { 'skills/a/SKILL.md': skill('b', 'The copy.'), 'skills/b/SKILL.md': skill('b', body) };
  const t = await startCore({ config: { skills: 'skills' }, files });
  t.model.script(load('a'), load('b'));
  await t.ask('go');
  expect(toolResults(t.model.requests.at(-1))).toEqual(['The copy.', body]);
});

test('hundreds of skills are listed by name alone', async () => {
  const files = Array.from({ length: 400 }, (_, index) => [`skills/s${index}/SKILL.md`, skill(`s${index}`)]);
  const t = await startCore({ config: { skills: 'skills' }, files: Object.fromEntries(files) });
  await t.slash('skills');
  await t.toldPrivately('dev', /400 skills: s0, s1, s10,.*s99\b/s);
});

test('skills: true is for a workspace, and elsewhere says what is wanted', () => {
  expect(() => loadConfig({}, folderWith({ 'skein.yaml': 'skills: true' }).dir)).toThrow('must be a folder, such as');
});

test('a folder of skills may start with ~', () => {
  const { dir } = folderWith({ 'skein.yaml': 'skills: [~/.agents/skills]' });
  expect(loadConfig({}, dir).skills).toEqual([join(homedir(), '.agents/skills')]);
});

test('a walk follows no link, and enters only the folders that it may', () => {
  const { dir } = folderWith({ 'a/b/file': '', 'shut/file': '' });
  symlinkSync('..', join(dir, 'a/all'));
  expect([...walk(dir, (path) => path !== 'shut')].map(({ path, kind }) => `${kind} ${path}`).sort()).toEqual([
    'closed shut',
    'file a/all',
    'file a/b/file',
    'folder ',
    'folder a',
    'folder a/b',
  ]);
});

test.skipIf(lacks('bwrap'))("the sandbox hides a skill's secrets at any depth, beside links that loop", async () => {
  const secrets = ['skills/a/deep/er/.env', 'skills/a/.git/config', 'skills/b/.env/.git/config'];
  const t = await startCore({
    config: { skills: 'skills', extensions: { developer: { type: 'builtin' } } },
    env: { PATH: process.env.PATH },
    files: {
      ...Object.fromEntries(secrets.map((path) => [path, 'hidden'])),
      ...{ 'skills/a/SKILL.md': skill('a'), 'skills/b/SKILL.md': skill('b'), 'skills/b/notes': 'shown' },
    },
  });
  for (const name of ['a', 'b']) symlinkSync('..', join(t.dir, 'skills', name, 'all'));
  const paths = [...secrets, 'skills/b/notes'].map((path) => join(t.dir, path));
  t.model.script(call('developer__shell', { command: `cat ${paths.join(' ')} 2>/dev/null; true` }));
  await t.ask('go');
  expect(toolResults(t.model.requests.at(-1))).toEqual(['shown']);
});

test("a skill's folder that cannot be listed is covered in the sandbox, and costs nothing else", async () => {
  const { dir } = folderWith({ 'a/SKILL.md': skill('a'), 'a/notes': '', 'a/private/.env': '' });
  const [own, closed] = [join(dir, 'a'), join(dir, 'a/private')];
  chmodSync(dir, 0o755);
  chmodSync(closed, 0o111);
  onTestFinished(() => chmodSync(closed, 0o755));
  // Root can list any folder.
  if (process.geteuid() === 0) {
    process.seteuid(65534);
    onTestFinished(() => process.seteuid(0));
  }
  const options = { cwd: dir, env: {}, dataDir: join(dir, '.skein') };
  const args = await sandboxArguments({ options, extension: {}, session: { skillDirs: [own] } }, dir);
  expect(args.join(' ')).toContain(`--tmpfs ${closed}`);
  expect(filesOf({ dir: own, file: 'SKILL.md' })).toEqual(['notes']);
});

test('a workspace that cannot be cloned is tried once in a run, and not for a runbook that reads no skill', async () => {
  let clones = 0;
  const git = await listen((_request, response) => {
    clones++;
    response.writeHead(503).end();
  });
  const workspaces = { repo: { source: `${git.url}/repo.git`, channels: 'slack:CGENERAL', skills: true } };
  const t = await startCore({
    config: { mode: 'auto', workspaces },
    env: { PATH: process.env.PATH },
    recipes: { go: { steps: stepsOf('status', 'job') } },
  });
  t.model.script(call('ops__status'), call('ops__job'), 'Done.');
  const thread = await t.ask('go');
  await (await t.run('go')).shown('Finished');
  expect([clones, thread.text().match(/without the workspace's skills.*could not be copied/g).length]).toEqual([1, 1]);
});

test("a workspace's failed copy is not tried or told again after a restart, or by a subagent", async () => {
  let clones = 0;
  const git = await listen((_request, response) => {
    clones++;
    response.writeHead(503).end();
  });
  const workspaces = { repo: { source: `${git.url}/repo.git`, channels: 'slack:CGENERAL', skills: true } };
  const t = await startCore({ config: { workspaces }, env: { PATH: process.env.PATH } });
  t.model.script(call('ops__job'), call('summon__delegate', { instructions: 'Look.' }), 'Looked.', 'All done.');
  const thread = await t.ask('go');
  await t.restart();
  await thread.click('Approve');
  await thread.shown('All done.');
  expect([clones, thread.text().match(/without the workspace's skills/g).length]).toEqual([1, 1]);
  await thread.mention('and now?').then(t.idle);
  expect(clones).toBe(2);
});

test("a step can load a workspace's skill, but not from the copy of another workspace", async () => {
  const t = await startCore({
    config: {
      mode: 'auto',
      extensions: { developer: { type: 'builtin', sandbox: 'none' } },
      workspaces: {
        plain: { source: 'plain', channels: 'slack:GSECRET' },
        repo: { source: 'repo', recipes: ['go'], skills: true },
      },
    },
    recipes: { go: { steps: [{ tool: 'skills__load_skill', args: { name: 'build' } }], prompt: 'Go.' } },
    files: {
      'repo/.agents/skills/build/SKILL.md': skill('build', 'Wanted.'),
      'plain/.agents/skills/build/SKILL.md': skill('build', 'Unwanted.'),
    },
  });
  await t.ask('run go');
  expect(sent(t.model.requests.at(-1))).toContain('Wanted.');
  const thread = await t.ask('hello', { channel: 'private' });
  await thread.mention('run go');
  await thread.shown('holds another workspace');
  expect(JSON.stringify(t.model.requests)).not.toContain('Unwanted.');
});

test('UTF-16 is read by its mark, and an encoding with none is named', async () => {
  const { dir } = folderWith({ 'latin/SKILL.md': '', 'wide/SKILL.md': '' });
  writeFileSync(join(dir, 'latin/SKILL.md'), skill('café'), 'latin1');
  writeFileSync(join(dir, 'wide/SKILL.md'), `\uFEFF${skill('für')}`, 'utf16le');
  expect((await findSkills([{ path: dir }])).skills).toMatchObject([
    { warning: expect.stringContaining('Save it as UTF-8') },
    { name: 'für', description: 'About für.', warning: undefined },
  ]);
});

test('the skills of a collection find each other, and one that is only for asking says so', async () => {
  const t = await startCore({
    config: { skills: 'skills' },
    files: {
      'skills/kit/SKILL.md': skill('kit'),
      'skills/kit/templates/SKILL.md': skill('template'),
      'skills/kit/skills/plan/SKILL.md': skill('plan', 'Plan it.'),
      'skills/kit/skills/ship/SKILL.md': skill('ship', 'Ship it.', 'disable-model-invocation: true\n'),
    },
  });
  t.model.script(load('kit:plan'), load('/ship'), load('ship', '../plan/SKILL.md'));
  await t.ask('go');
  expect(sent(t.model.requests[0]).match(/- (kit|plan|ship|template)\b[^:]*/g)).toEqual([
    '- kit',
    '- plan',
    '- ship (only if a person asks for it)',
  ]);
  expect(toolResults(t.model.requests.at(-1))).toEqual([
    'Plan it.',
    'Ship it.',
    expect.stringContaining('Ask the skill "plan" for it.'),
  ]);
});

test("the list says where a workspace's skills are, until the thread has its copy", async () => {
  const t = await startCore({
    config: { workspaces: { repo: { source: 'repo', channels: 'slack:CGENERAL', skills: true } } },
    files: { 'repo/.agents/skills/build/SKILL.md': skill('build') },
  });
  const thread = await t.ask('skills');
  expect(thread.text()).toContain('in a thread where I have answered');
  await thread.mention('hello').then(t.idle);
  await thread.mention('skills');
  await thread.shown('About build.');
});
