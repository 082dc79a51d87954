// A folder with `define_tools: false` starts no program, reads no file outside it and gets no variable.
import { execFileSync } from 'node:child_process';
import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadRecipe } from '../../src/recipes/index.ts';
import { recipeSchema } from '../../src/recipes/schema.ts';
import { startCore } from '../support/core.ts';
import { exitsOf, placesWith } from '../support/leaks.ts';
import { skein } from '../support/process.ts';
import { giveReleases, SERVICE } from '../support/releases.ts';
import { sent } from '../support/scenario.ts';
import { TWO } from '../support/targets.ts';

const KEPT = 'Kept7Outside9The2Folder';
const JOB = { tool: 'ops__job' };
const recipe = (fields) => ({ title: 'Web', description: 'A team wrote this.', steps: [JOB], ...fields });
const DEFINES = {
  extensions: [{ type: 'custom', name: 'own', env_keys: ['PLACE'], tools: { env: { run: ['env'] } } }],
};

/** `team` has the fields of the recipes in the restricted folder, which comes first. */
async function start(team, { own = {}, files = {}, ...config } = {}) {
  const theirs = Object.entries(team).map(([name, fields]) => [`team/${name}.yaml`, recipe(fields)]);
  const t = await startCore({
    recipes: { other: { steps: [JOB] }, ...own },
    files: { ...Object.fromEntries(theirs), 'kept.txt': KEPT, 'kept.yaml': `title: [${KEPT}`, ...files },
    env: { PLACE: KEPT },
    config: { mode: 'auto', recipes: [{ path: 'team', define_tools: false }, 'recipes'], ...config },
  });
  t.ops.tools.job.run = () => ({ content: [{ type: 'text', text: 'done' }] });
  return t;
}

const file = { key: 'text', input_type: 'file', requirement: 'required' };
const secret = { key: 'password', input_type: 'secret', requirement: 'required' };
const types = [
  { type: 'stdio', cmd: 'env' },
  { type: 'streamable_http', uri: 'http://127.0.0.1:1/mcp', env_keys: ['PLACE'] },
  { type: 'inline_python', code: '' },
  { type: 'builtin', sandbox: 'none' },
  { type: 'platform' },
  { type: 'frontend', tools: [] },
];

const REFUSED = [
  ...types.map((type) => [{ extensions: [{ name: 'developer', ...type }] }, 'cannot define an extension']),
  [DEFINES, 'cannot define an extension'],
  [{ extensions: [{ name: 'ops', env_keys: ['PLACE'] }] }, 'unknown key "env_keys"'],
  [{ previews: { ops__job: { tool: 'ops__status' } } }, 'cannot define a preview'],
  [{ prompt: 'Go.', retry: { max_retries: 1, checks: [], on_failure: 'env' } }, 'cannot run a shell check'],
  [{ parameters: [secret] }, 'cannot use a secret value'],
  [{ steps: [{ steps: [{ ask: 'Which?', parameters: [secret] }] }] }, 'cannot use a secret value'],
  [{ finally: [{ ...JOB, secret: true }] }, 'cannot use a secret value'],
  [{ steps: [{ notify: 'Hello.', channel: 'slack:CPRIVATE' }] }, 'cannot post in another channel'],
  [{ sub_recipes: [{ name: 'sub', path: '../kept.yaml' }] }, 'cannot use a file outside'],
  [{ sub_recipes: [{ name: 'sub', path: '{{ recipe_dir }}/../recipes/other.yaml' }] }, 'cannot use a file outside'],
  [{ sub_recipes: [{ name: 'sub', path: 'link.txt' }] }, 'cannot use a file outside'],
  [{ sub_recipes: [{ name: 'sub', path: 'deep/sub.yaml' }] }, 'cannot define an extension'],
  [{ steps: [{ recipe: 'armed' }] }, 'cannot define an extension'],
  [{ prompt: "{% include '../kept.txt' %}" }, "outside the recipe's folder"],
  [{ prompt: "{% include 'link.txt' %}" }, "outside the recipe's folder"],
  [{ prompt: '{{ env.PLACE }}{{ process.env.PLACE }}' }, 'is undefined'],
  [{ parameters: [{ ...file, requirement: 'optional', default: '../kept.txt' }], prompt: '{{ text }}' }, 'default'],
];

test.each(REFUSED)('%j does not load', async (fields, error) => {
  const t = await start(
    { web: fields, 'deep/sub': DEFINES },
    { own: { armed: { ...DEFINES, steps: [{ tool: 'own__env' }] } } },
  );
  symlinkSync(join(t.dir, 'kept.yaml'), join(t.dir, 'team/link.txt'));
  expect(() => t.app.library.get('web')).toThrow(error);
  expect(() => loadRecipe(join(t.dir, 'team/web.yaml'), t.app.settings.current.recipes)).toThrow(error);
  expect(t.app.library.problems().join()).not.toContain(KEPT);
});

test('each key of a recipe is either limited there, or known to reach nothing', () => {
  const limited = new Set(REFUSED.flatMap(([fields]) => Object.keys(fields)));
  // The last is a template like the prompt, and the others are text, numbers and switches.
  const harmless =
    'version title description author activities settings response lock lock_wait approve outputs afterwards instructions';
  expect(
    Object.keys(recipeSchema.shape).filter((key) => !limited.has(key) && !harmless.split(' ').includes(key)),
  ).toEqual([]);
});

test('a recipe that is a link to outside is not read, and one that was loaded before the restriction is dropped', async () => {
  const t = await start({ web: DEFINES }, { recipes: ['team'] });
  expect(t.app.library.get('web').extensions).toHaveLength(1);
  symlinkSync(join(t.dir, 'kept.yaml'), join(t.dir, 'team/link.yaml'));
  t.configure({ recipes: [{ path: 'team', define_tools: false }] });
  await t.reload();
  expect(() => t.app.library.get('web')).toThrow('cannot define an extension');
  expect(() => t.app.library.get('link')).toThrow('cannot use a file outside');
});

test.each([
  [{ extensions: ['developer'], steps: [{ tool: 'developer__shell', args: { command: 'env' } }] }, 'developer is not'],
  [{ extensions: ['off'], steps: [{ tool: 'off__env' }] }, 'off is not'],
  [{ steps: [{ recipe: 'hidden' }] }, 'off is not'],
  [
    {
      steps: [
        { id: 'a', tool: 'vault__read' },
        { notify: '{{ steps.a.text }}', to: 'requester', private: true },
      ],
    },
    'may not use one',
  ],
  [
    { steps: [{ tool: 'ops__job', args: { a: '{{ range.constructor("return process.env.PLACE")() }}' } }] },
    'cannot be called',
  ],
])('%j fails as it runs', async (fields, error) => {
  const tools = { env: { run: ['env'] }, read: { run: ['printenv', 'PLACE'], secret: true } };
  const extension = { type: 'custom', env_keys: ['PLACE'], tools };
  const own = { hidden: { extensions: ['off'], steps: [{ tool: 'off__env' }] } };
  const t = await start(
    { web: fields },
    { own, extensions: { off: { ...extension, enabled: false }, vault: extension } },
  );
  await t.slash('web').then(t.idle);
  expect([...t.fake.messages, ...t.fake.ephemerals].map(({ shown }) => shown).join('\n')).toMatch(error);
  expect([t.ops.calls, placesWith(KEPT, exitsOf(t))]).toEqual([[], []]);
});

test("a sub-recipe's file parameter is never a path", async () => {
  const sub_recipes = [{ name: 'sub', path: 'deep/sub.yaml', values: { text: '{{ recipe_dir }}/../kept.txt' } }];
  const t = await start({
    web: { sub_recipes, steps: [{ tool: 'summon__delegate', args: { source: 'sub' } }] },
    'deep/sub': { parameters: [file], steps: [], prompt: 'Read {{ text }}' },
  });
  t.model.script('Read.');
  await t.run('web').then(t.idle);
  expect(sent(t.model.requests[0])).toContain('/../kept.txt');
  expect(placesWith(KEPT, exitsOf(t))).toEqual([]);
});

test("a value that it gives to the operator's recipe is never a path", async () => {
  const sub_recipes = [{ name: 'sub', path: 'sub.yaml', values: { text: '{{ recipe_dir }}/{{ note }}' } }];
  const steps = [{ tool: 'summon__delegate', args: { source: 'sub' } }];
  const own = {
    report: { parameters: [{ key: 'note', input_type: 'string' }], sub_recipes, steps },
    sub: { parameters: [file], prompt: 'Read {{ text }}' },
  };
  const t = await start({ web: { steps: [{ recipe: 'report', values: { note: '../kept.txt' } }] } }, { own });
  t.model.script('Read.');
  await t.run('web').then(t.idle);
  expect(sent(t.model.requests[0])).toContain('/../kept.txt');
  expect(placesWith(KEPT, exitsOf(t))).toEqual([]);
});

const OFF = { type: 'custom', enabled: false, tools: { list: { read_only: true, run: ['echo', '["a"]'] } } };

test.each([
  [
    'off is not',
    { extensions: ['off'], parameters: [{ ...SERVICE, options_from: { tool: 'off__list' } }] },
    { extensions: { off: OFF } },
  ],
  [
    'The mode wants approval',
    { parameters: [SERVICE] },
    { mode: 'approve', rules: [{ tool: 'ops__releases', recipes: 'web', allow: true }] },
  ],
])("its form's list keeps to the limits: %s", async (why, web, config) => {
  const t = await start({ web }, config);
  giveReleases(t.ops);
  const { form } = await t.slash('web');
  const choices = await t.app.inboundHandlerFor(t.chat.createAdapter()).choices({
    ...{ user: t.principal('dev'), where: { channel: 'CGENERAL' }, of: { form: form.id } },
    ...{ key: 'service', values: {}, limit: 25 },
  });
  expect(choices).toMatchObject({ state: 'failed', notice: expect.stringContaining(why), options: [] });
  expect(await t.audit()).toEqual([]);
});

test('a repository in the folder gets no command run', async () => {
  const t = await start({ web: {} });
  const [cwd, mark] = [join(t.dir, 'team'), join(t.dir, 'ran')];
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=Skein', '-c', 'user.email=skein@example.com', ...args], { cwd })
      .toString()
      .trim();
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'First'],
  ])
    git(...args);
  const tree = git('rev-parse', 'HEAD^{tree}');
  rmSync(join(cwd, '.git/objects', tree.slice(0, 2), tree.slice(2)));
  const remote = { url: cwd, promisor: 'true', uploadpack: `touch ${mark}; false` };
  for (const [key, value] of Object.entries(remote)) git('config', `remote.origin.${key}`, value);
  await t.run('web').then(t.idle);
  expect([t.ops.calls.length, existsSync(mark)]).toEqual([1, false]);
});

test("it names configured extensions, and calls its own recipes and the operator's", async () => {
  const t = await start({
    web: { extensions: ['ops', 'user'], steps: [{ recipe: 'inner' }, { recipe: 'other' }] },
    inner: {},
  });
  await t.run('web').then(t.idle);
  expect([(await t.ending()).ending, t.ops.calls.length]).toEqual(['finished', 2]);
});

test("it takes no name from a recipe, a tool or a command, and no operator's recipe calls it by a name", async () => {
  const t = await start(
    { other: {}, ops__job: {}, usage: {}, twin: {}, helper: {} },
    {
      own: { parent: { steps: [{ recipe: 'helper' }] } },
      files: { 'second/twin.yaml': recipe({}) },
      recipes: [{ path: 'team', define_tools: false }, { path: 'second', define_tools: false }, 'recipes'],
    },
  );
  const { library } = t.app;
  expect([library.get('other').title, library.names().includes('ops__job')]).toEqual(['other', false]);
  expect(() => library.get('twin')).toThrow('is taken by');
  expect(() => library.get('parent')).toThrow('only the recipes of that folder can call it');
  await t.slash('usage').then(t.idle);
  await t.toldPrivately('dev', 'tokens');
  expect(t.ops.calls).toEqual([]);
});

const HOTFIX = { name: 'sub', path: 'deep/hotfix.yaml' };

test.each([
  ['its own name', 'web', {}],
  ["a called recipe's", 'hotfix', { sub_recipes: [HOTFIX], steps: [{ recipe: 'sub' }] }],
  ["a subagent's", 'hotfix', { sub_recipes: [HOTFIX], steps: [{ tool: 'summon__delegate', args: { source: 'sub' } }] }],
])('%s makes no call easier', async (_what, name, web) => {
  const summon = { tool: 'summon__*', allow: true };
  for (const [rule, shown] of [
    [{ recipes: name, allow: true }, '0 of 2'],
    [{ recipes: name, approve: true }, '0 of 2'],
    [{ except_in: name, deny: 'Not today.' }, 'Not today.'],
    [{ recipes: name, deny: 'Not there.' }, 'Not there.'],
  ]) {
    const config = { mode: 'approve', default_approve: TWO, rules: [summon, { ...JOB, ...rule }] };
    const t = await start({ web, 'deep/hotfix': {} }, config);
    await (await t.run('web')).shown(shown);
    expect(t.ops.calls).toEqual([]);
  }
});

test('policy list says that such a name lifts nothing', async () => {
  const t = await start({ web: {} }, { rules: [{ ...JOB, recipes: 'web', allow: true }] });
  expect((await skein(['policy', 'list'], t.options)).stdout).toContain(
    '"web" lies in a folder with define_tools: false',
  );
});
