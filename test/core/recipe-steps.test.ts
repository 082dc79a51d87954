import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { SECOND } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, parameter, sent, stepsOf, toolNames, toolResults } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

const DEPLOY = { service: '{{ service }}', environment: '{{ environment }}', canary: '{{ canary }}' };
const ship = {
  parameters: [
    parameter('service'),
    { ...parameter('environment', 'select'), options: ['staging', 'production'] },
    { ...parameter('canary', 'number'), requirement: 'optional', default: 50 },
  ],
  steps: [
    { id: 'before', tool: 'ops__status' },
    { id: 'deploy', tool: 'ops__deploy', args: DEPLOY },
    { id: 'after', tool: 'ops__echo', args: { replicas: '{{ steps.before.data.replicas }}' } },
  ],
};

test('steps keep their types, pass the gate, and are known to the conversation that follows', async () => {
  const t = await startCore({ recipes: { ship } });
  const thread = await t.run('SHIP api\u00a0“staging” —canary 10');
  await thread.click('Approve');
  await thread.shown('Finished: ship');
  expect(t.ops.calls.slice(1)).toEqual([
    { name: 'deploy', args: { service: 'api', environment: 'staging', canary: 10 } },
    { name: 'echo', args: { replicas: 3 } },
  ]);
  expect(t.model.requests).toEqual([]);
  await thread.say('did it work?');
  await thread.shown(/^ok/);
  expect(sent(t.model.requests[0])).toMatch(/deployed api.*did it work/s);
});

test('a denial ends the steps', async () => {
  const t = await startCore({ recipes: { ship } });
  const thread = await t.run('ship api production');
  await thread.click('Deny');
  await thread.shown(/Step "deploy" was denied by dev/i);
  expect(t.ops.calls.map(({ name }) => name)).toEqual(['status']);
});

test('Retry goes on from the step that failed, and repeats no write', async () => {
  const steps = [
    { id: 'write', tool: 'ops__job' },
    { id: 'check', tool: 'ops__fail' },
  ];
  const t = await startCore({
    recipes: { go: { steps, lock: 'one' } },
    config: { mode: 'auto' },
    model: false,
  });
  const thread = await t.run('go');
  await thread.shown('Retry goes on from step "check"');
  t.ops.tools.fail = t.ops.tools.status;
  await thread.click('Retry');
  await thread.shown('Finished: go');
  expect(t.ops.calls.map(({ name }) => name)).toEqual(['job', 'fail', 'fail']);
  expect((await t.events()).filter(({ type }) => type === 'lock_taken')).toHaveLength(2);
});

test('a misspelt tool stops a runbook before its first step', async () => {
  const t = await startCore({ config: { mode: 'auto' }, recipes: { typo: { steps: stepsOf('job', 'stauts') } } });
  await t.run('typo');
  expect(await t.ending()).toMatchObject({ ending: 'failed', reason: expect.stringContaining('Nothing has run') });
  expect(t.ops.calls).toEqual([]);
});

test('continue_on_error does not go on past a write whose outcome is unknown', async () => {
  const steps = [
    { id: 'a', tool: 'ops__migrate', continue_on_error: true },
    { id: 'b', tool: 'ops__job' },
  ];
  const t = await startCore({ config: { mode: 'auto' }, recipes: { go: { steps } } });
  const thread = await t.run('go');
  await until(() => t.ops.held[0]);
  await t.restart();
  await thread.shown('Step "a" failed. Outcome unknown');
  expect(t.ops.callsTo('job')).toEqual([]);
});

describe('until', () => {
  const poll = (tool, timeout = '1h') => ({
    steps: [{ id: 'up', tool, until: 'steps.up.data.healthy', every: '1s', timeout }],
  });

  test('polls across a restart', async () => {
    const t = await startCore({ recipes: { wait: poll('ops__status') } });
    t.ops.tools.status.run = () => say({ healthy: false });
    const thread = await t.run('wait');
    await t.skip(SECOND);
    expect(t.ops.calls).toHaveLength(2);
    await t.restart();
    t.ops.tools.status.run = () => say({ healthy: true });
    await t.skip(SECOND);
    await thread.shown(/^Checked and passed\./);
  });

  test('gives up at its timeout, and never polls a write', async () => {
    const t = await startCore({
      recipes: { wait: poll('ops__status', '2s'), write: poll('ops__job') },
      config: { mode: 'auto' },
    });
    t.ops.tools.status.run = () => say({ healthy: false });
    await t.run('wait');
    await t.skip(2 * SECOND);
    expect(await t.ending()).toMatchObject({
      ending: 'check_failed',
      reason: expect.stringContaining('gave up after 2s'),
    });
    await t.skip(SECOND);
    await t.run('write');
    expect(await t.ending()).toMatchObject({ ending: 'failed', reason: expect.stringContaining('not read-only') });
    expect(t.ops.callsTo('job')).toEqual([]);
  });
});

test('a final output is asked for, checked, and shown as an outline', async () => {
  const json_schema = {
    type: 'object',
    properties: { root_cause: { type: 'string' }, owners: { type: 'array' } },
    required: ['root_cause'],
  };
  const t = await startCore({
    recipes: { why: { prompt: 'Why?', response: { json_schema } } },
    config: { mode: 'approve' },
  });
  const final = (args) => call('recipe__final_output', args);
  t.model.script(
    'It was DNS.',
    final({ root_cause: 7 }),
    final({ root_cause: 'DNS', owners: ['net', 'sre'] }),
    'You are welcome.',
  );
  const thread = await t.run('why');
  await thread.shown('Finished: why');
  await thread.mention('thanks');
  await t.idle();
  expect(thread.text()).toMatch(/Result\nroot cause: DNS\nowners\n\s• net\n\s• sre\n.*Finished: why.*welcome/s);
  expect(sent(t.model.requests[1])).toContain('not finished until');
  expect(toolResults(t.model.requests[2])[0]).toContain('root_cause');
  expect(toolNames(t.model.requests[3])).not.toContain('recipe__final_output');
});

test("an upload is in the session's folder before a step's call, also in a thread that has talked", async () => {
  const config = { mode: 'auto', extensions: { developer: { type: 'builtin' } } };
  const t = await startCore({ recipes: { look: { steps: stepsOf('job') } }, config });
  const folders = join(t.app.settings.current.dataDir, 'sessions');
  t.ops.tools.job.run = () => say(readdirSync(folders, { recursive: true }).join(' '));
  const thread = await t.ask('hi');
  await thread.mention('run look', {
    files: [t.chat.file({ name: 'two.txt', type: 'text/plain', content: 'Notes.' })],
  });
  await t.idle();
  expect((await t.events()).findLast(({ type }) => type === 'call_finished').text).toContain('two.txt');
});
