import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { prepareChat } from '../support/chat.ts';
import { SLACK } from '../support/drivers.ts';
import { jsonLines, launch, until } from '../support/process.ts';
import { call, prepare, sent, toolNames, toolResults } from '../support/scenario.ts';
import { stdioServer } from '../support/servers/index.ts';
import { say } from '../support/servers/ops.ts';

const parameter = (key) => ({ key, input_type: 'string', requirement: 'required', description: key });
const ending = async (cli, ...args) => {
  const { code, stdout } = await cli('run', ...args, '--json');
  const { ending, reason } = jsonLines(stdout).at(-1);
  return { code, ending, reason };
};

describe('steps', () => {
  test('assert, if and continue_on_error decide how a run ends', async () => {
    const check = (replicas) => ({
      id: 'check',
      tool: 'ops__status',
      assert: `steps.check.data.replicas == ${replicas}`,
      message: 'Only {{ steps.check.data.replicas }} are up.',
    });
    const steps = [
      { id: 'try', tool: 'ops__fail', continue_on_error: true },
      { id: 'never', tool: 'ops__job', if: 'steps.try.ok' },
      { id: 'who', tool: 'ops__echo', args: { by: '{{ requester.id }}', at: '{{ now }}' } },
    ];
    const typo = { steps: [{ id: 'a', tool: 'ops__echo', args: { x: '{{ steps.b.text }}' } }] };
    const { cli, ops } = await prepare({
      recipes: { good: { steps: [...steps, check(3)] }, bad: { steps: [check(5)] }, plain: { steps }, typo },
    });
    expect(await ending(cli, 'good')).toEqual({ code: 0, ending: 'passed' });
    expect(ops.callsTo('echo')).toEqual([
      { by: expect.stringMatching(/^terminal:/), at: expect.stringMatching(/^20\d\d-/) },
    ]);
    expect(await ending(cli, 'bad')).toEqual({
      code: 1,
      ending: 'check_failed',
      reason: 'Step "check": Only 3 are up.',
    });
    expect(await ending(cli, 'plain')).toEqual({ code: 0, ending: 'finished' });
    expect(await ending(cli, 'typo')).toMatchObject({ code: 1, reason: expect.stringContaining('steps.b') });
    expect(ops.callsTo('job')).toEqual([]);
  });

  const poll = (tool, timeout = '1h') => ({
    steps: [{ id: 'up', tool, until: 'steps.up.data.healthy', every: '1s', timeout }],
  });

  test('until polls across a restart', async () => {
    const t = await startBot(SLACK, { recipes: { wait: poll('ops__status') } });
    t.ops.tools.status.run = () => say({ healthy: false });
    const thread = await t.run('wait');
    await until(() => t.ops.calls.length >= 2);
    await t.bot.kill();
    t.ops.tools.status.run = () => say({ healthy: true });
    await t.restart();
    await thread.shown(/^Checked and passed\./);
  });

  test('until gives up at its timeout, and never polls a write', async () => {
    const { cli, ops } = await prepare({
      recipes: { wait: poll('ops__status', '2s'), write: poll('ops__job') },
      config: { mode: 'auto' },
    });
    ops.tools.status.run = () => say({ healthy: false });
    expect(await ending(cli, 'wait')).toMatchObject({
      ending: 'check_failed',
      reason: expect.stringContaining('gave up after 2s'),
    });
    expect(await ending(cli, 'write')).toMatchObject({
      ending: 'failed',
      reason: expect.stringContaining('not read-only'),
    });
    expect(ops.callsTo('job')).toEqual([]);
  });
});

const LOCKED = {
  lock: 'deploy-{{ service }}',
  parameters: [parameter('service')],
  steps: [{ id: 'go', tool: 'ops__watch' }],
};

test('a lock keeps runs with one key apart, names its holder, and is freed when the run ends', async () => {
  const t = await startBot(SLACK, { recipes: { deploy: LOCKED } });
  const first = await t.run('deploy api');
  await until(() => t.ops.held[0]);
  const second = await t.run('deploy api', { user: 'ops' });
  await second.shown(/"deploy-api" is held by dev/i);
  expect((await t.cli('run', 'deploy', '--param', 'service=api')).stdout).toContain('is held by');
  await t.run('deploy web');
  await until(() => t.ops.held[1]);
  await first.click('Stop');
  await first.shown(/^Stopped by/);
  await second.click('Retry', 'ops');
  await until(() => t.ops.held[2]);
});

test('the lock of a `skein run` that was killed lapses', async () => {
  const { ops, options, cli } = await prepare({ recipes: { deploy: LOCKED } });
  const killed = launch(['run', 'deploy', '--param', 'service=api'], options);
  await until(() => ops.held[0]);
  await killed.kill();
  ops.tools.watch.run = () => say('done');
  await until(async () => (await cli('run', 'deploy', '--param', 'service=api')).code === 0);
});

test('a final output is asked for, checked, and shown as an outline', async () => {
  const json_schema = {
    type: 'object',
    properties: { root_cause: { type: 'string' }, owners: { type: 'array' } },
    required: ['root_cause'],
  };
  const { model, chat } = await prepareChat({
    recipes: { why: { prompt: 'Why?', response: { json_schema } } },
    config: { mode: 'approve' },
  });
  const final = (args) => call('recipe__final_output', args);
  model.script(
    'It was DNS.',
    final({ root_cause: 7 }),
    final({ root_cause: 'DNS', owners: ['net', 'sre'] }),
    'You are welcome.',
  );
  expect(await chat('/skein why', 'thanks')).toMatch(
    /Result\nroot cause: DNS\nowners\n\s• net\n\s• sre\n.*Finished: why.*welcome/s,
  );
  expect(sent(model.requests[1])).toContain('not finished until');
  expect(toolResults(model.requests[2])[0]).toContain('root_cause');
  expect(toolNames(model.requests[3])).not.toContain('recipe__final_output');
});

describe.skipIf(spawnSync('bwrap', ['--ro-bind', '/', '/', 'true']).status !== 0)('retry (needs bubblewrap)', () => {
  const retry = {
    max_retries: 1,
    checks: [{ type: 'shell', command: 'grep -qxF -- {{ word }} out' }],
    on_failure: 'mv out rejected',
  };
  const setup = ({ ops }) => ({
    make: {
      ...{ prompt: 'Write it.', retry, parameters: [parameter('word')], response: { json_schema: { type: 'object' } } },
      extensions: [
        { type: 'builtin', name: 'developer' },
        { name: 'ops', ...ops.extension },
      ],
    },
  });
  const attempt = (content) => [
    call('ops__job'),
    call('write', { path: 'out', content }),
    call('recipe__final_output', { n: 1 }),
  ];

  test('checks run after a final output, and a repeated attempt starts afresh and asks again', async () => {
    const { model, ops, chat } = await prepareChat({ recipes: setup });
    const word = '$(echo x); echo "y';
    model.script(...attempt('wrong'), call('shell', { command: 'ls' }), ...attempt(word));
    const output = await chat('/skein make', word, 'Allow for this thread', 'yes');
    expect(output.match(/Approval needed/g)).toHaveLength(2);
    expect(output).toMatch(/this is attempt 2.*Checked and passed/s);
    expect(toolResults(model.requests[4])).toEqual(['rejected']);
    expect(ops.callsTo('job')).toHaveLength(2);
  });

  test('spent retries end as checked and failed', async () => {
    const { model, cli } = await prepare({ recipes: setup });
    model.script(...attempt('wrong'), ...attempt('wrong'));
    expect(await ending(cli, 'make', '--yes', '--param', 'word=right')).toMatchObject({
      code: 1,
      ending: 'check_failed',
    });
  });

  test("the session's folder has its workspace, its hints and the thread's uploads", async () => {
    const t = await startBot(SLACK, {
      files: { 'site/AGENTS.md': 'Always use tabs.' },
      config: {
        extensions: { developer: { type: 'builtin' } },
        workspaces: { site: { source: 'site', channels: 'slack:CGENERAL' } },
      },
    });
    t.model.script(
      call('shell', { command: 'cat AGENTS.md my_notes.zip > both; rm my_notes.zip' }),
      call('shell', { command: 'test ! -e my_notes.zip || rm both' }),
      call('share_file', { path: 'both' }),
    );
    await (
      await t.mention('join them', {
        files: [t.chat.file({ name: '../my notes.zip', type: 'application/zip', content: ' Or not.' })],
      })
    ).shown(/^ok/);
    expect(t.model.requests[0].messages[0].content).toContain('Always use tabs.');
    expect(`${t.fake.files[0].content}`).toBe('Always use tabs. Or not.');
  });

  test("a file over the platform's limit is not said to be shared", async () => {
    const t = await startBot('Discord', { config: { extensions: { developer: { type: 'builtin' } } } });
    t.model.script(call('shell', { command: 'truncate -s 11M dump' }), call('share_file', { path: 'dump' }));
    await (await t.mention('send the dump')).shown(/^ok/);
    expect(toolResults(t.model.requests.at(-1)).at(-1)).toContain('limit of 10 MiB, so it was not shared');
    expect(t.fake.files).toEqual([]);
  });
});

test('a recipe opens with its message and its activities, and a resumed session keeps the frozen copy', async () => {
  const recipe = {
    title: 'Guide',
    description: 'x',
    instructions: 'Version one.',
    activities: ['message: Welcome!', 'Show the map'],
  };
  const t = await startBot(SLACK, { recipes: { guide: recipe } });
  const thread = await t.run('guide');
  await thread.shown('Welcome!');
  t.write('recipes/guide.yaml', { ...recipe, instructions: 'Version two.' });
  await t.restart();
  await thread.click('Show the map');
  await thread.shown(/^ok/);
  expect(sent(t.model.requests[0])).toMatch(/Version one.*Show the map/s);

  await t.slash('recipes');
  await t.toldPrivately('dev', '/skein guide');
  t.write('recipes/guide.yaml', 'title: [');
  const again = await t.run('guide');
  expect(again.root.shown).toContain('last good version');
  await again.click('Show the map');
  await again.shown(/^ok/);
  expect(sent(t.model.requests[1])).toContain('Version two.');
});

test('a recipe can name and narrow a configured extension, and cannot rename one out of its rules', async () => {
  const { name: _, ...server } = stdioServer();
  const { model, chat } = await prepareChat({
    config: {
      mode: 'auto',
      extensions: { prod: { ...server, available_tools: ['echo', 'whoami'] } },
      rules: [{ tool: 'prod__whoami', deny: 'Not that.' }],
    },
    recipes: {
      narrow: { prompt: 'x', extensions: [{ name: 'ops', read_only: true, available_tools: ['status', 'job'] }] },
      sly: {
        prompt: 'x',
        extensions: [{ ...server, name: 'mine' }],
        steps: [{ id: 'a', tool: 'mine__echo', args: { text: 'hi' } }],
      },
    },
  });
  model.script('ok', call('mine__whoami'));
  expect(await chat('/skein narrow', '/skein sly')).toContain('Denied: prod__whoami');
  const served = (request) => toolNames(request).filter((name) => !/^(user|results)__/.test(name));
  expect(model.requests.slice(0, 2).map(served)).toEqual([['ops__status'], ['prod__echo', 'prod__whoami']]);
});

test('two servers of a recipe never become one', async () => {
  const server = (name) => ({ ...stdioServer(), name, envs: { STAGE: name } });
  const { cli } = await prepare({
    config: { mode: 'auto', extensions: { db: server('db') } },
    recipes: {
      both: { extensions: [server('staging'), server('prod')], steps: [{ id: 'a', tool: 'staging__whoami' }] },
    },
  });
  expect(await ending(cli, 'both')).toMatchObject({
    code: 1,
    reason: expect.stringContaining('staging and prod are both'),
  });
});

test("a workspace may be the configuration's own folder, without Skein's data, and a thread holds only one", async () => {
  const look = {
    extensions: [{ type: 'builtin', name: 'developer' }],
    steps: [{ id: 'see', tool: 'tree', args: { path: '.' } }],
  };
  const workspaces = { here: { source: '.', recipes: 'a' }, there: { source: 'recipes', recipes: 'b' } };
  const { chat } = await prepareChat({ recipes: { a: look, b: look }, config: { workspaces } });
  const output = await chat('/skein a', '/skein b');
  expect(output).toMatch(/a\.yaml.*Finished: a.*holds another workspace/s);
  expect(output).not.toContain('skein.db');
});

test("a value is inert in a step's shell command", async () => {
  const steps = [{ id: 'say', tool: 'shell', args: { command: 'echo hello {{ name }}' } }];
  const { cli } = await prepare({
    config: { mode: 'auto', extensions: { developer: { type: 'builtin', sandbox: 'none' } } },
    recipes: { greet: { steps, parameters: [parameter('name')] } },
  });
  expect((await cli('run', 'greet', '--param', 'name=x; echo $((6*7))')).stdout).toContain(
    'say: hello x; echo $((6*7))',
  );
});

test('a misspelt tool stops a runbook before its first step, and instructions alone run headless', async () => {
  const steps = [
    { id: 'a', tool: 'ops__job' },
    { id: 'b', tool: 'ops__stauts' },
  ];
  const { cli, ops, model } = await prepare({
    config: { mode: 'auto' },
    recipes: { typo: { steps }, bare: { instructions: 'Count.' } },
  });
  expect(await ending(cli, 'typo')).toMatchObject({ code: 1, reason: expect.stringContaining('Nothing has run') });
  expect(ops.calls).toEqual([]);
  await cli('run', 'bare');
  expect(model.requests).toHaveLength(1);
});

test('continue_on_error does not go on past a write whose outcome is unknown', async () => {
  const steps = [
    { id: 'a', tool: 'ops__migrate', continue_on_error: true },
    { id: 'b', tool: 'ops__job' },
  ];
  const t = await startBot(SLACK, { config: { mode: 'auto' }, recipes: { go: { steps } } });
  const thread = await t.run('go');
  await until(() => t.ops.held[0]);
  await t.restart();
  await thread.shown('Step "a" failed. Outcome unknown');
  expect(t.ops.callsTo('job')).toEqual([]);
});

test('a result too big to keep as data says so to the step that reads it', async () => {
  const steps = [{ id: 'a', tool: 'shell', args: { command: 'seq 200000' }, assert: 'steps.a.data.exit_code == 0' }];
  const extensions = [{ type: 'builtin', name: 'developer', sandbox: 'none' }];
  const { cli } = await prepare({ recipes: { big: { extensions, steps } } });
  expect(await ending(cli, 'big', '--yes')).toMatchObject({
    code: 1,
    reason: expect.stringContaining('too big to keep'),
  });
});

test("two subagents take turns at their recipe's lock", async () => {
  const recipes = {
    parent: { prompt: 'Go.', sub_recipes: [{ name: 'db', path: 'db.yaml' }] },
    db: { lock: 'db', steps: [{ id: 'a', tool: 'ops__status' }] },
  };
  const { model, cli } = await prepare({ recipes });
  model.script({ calls: [1, 2].map(() => ({ name: 'delegate', args: { source: 'db' } })) });
  const events = jsonLines((await cli('run', 'parent', '--json')).stdout);
  const order = events.filter(({ type }) => /^(lock_taken|step_ended)$/.test(type)).map(({ type }) => type);
  expect(order).toEqual(['lock_taken', 'step_ended', 'lock_taken', 'step_ended']);
});
