// Recipes under `skein run`: its exit code, its output, and locks between processes.
import { expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { jsonLines, launch, until } from '../support/process.ts';
import { parameter, prepare } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

const ending = async (cli, ...args) => {
  const { code, stdout } = await cli('run', ...args, '--json');
  const { ending, reason } = jsonLines(stdout).at(-1);
  return { code, ending, reason };
};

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
  expect(await cli('run', 'typo')).toMatchObject({ code: 2, stderr: expect.stringContaining('there is no step "b"') });
  expect(ops.callsTo('job')).toEqual([]);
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

test('instructions alone run headless, and `skein trace` has the schemas that the model saw', async () => {
  const { cli, model, events } = await prepare({ recipes: { bare: { instructions: 'Count.' } } });
  await cli('run', 'bare');
  expect(model.requests).toHaveLength(1);
  expect((await events()).find(({ type }) => type === 'tools_visible').schemas).toContainEqual(
    expect.objectContaining({ name: 'ops__status', inputSchema: { type: 'object' } }),
  );
  expect((await cli('trace')).stdout).toMatch(/connected +ops, ops 1\.2\.3/);
});

const LOCKED = {
  lock: 'deploy-{{ service }}',
  parameters: [parameter('service')],
  steps: [{ id: 'go', tool: 'ops__watch' }],
};

test('a lock that is held in chat keeps `skein run` out', async () => {
  const t = await startBot(SLACK, { recipes: { deploy: LOCKED } });
  await t.run('deploy api');
  await until(() => t.ops.held[0]);
  expect((await t.cli('run', 'deploy', '--param', 'service=api')).stdout).toContain('is held by');
});

test('the lock of a `skein run` that was killed lapses', async () => {
  const { ops, options, cli } = await prepare({ recipes: { deploy: LOCKED } });
  const killed = launch(['run', 'deploy', '--param', 'service=api'], options);
  await until(() => ops.held[0]);
  await killed.kill();
  ops.tools.watch.run = () => say('done');
  await until(async () => (await cli('run', 'deploy', '--param', 'service=api')).code === 0);
});
