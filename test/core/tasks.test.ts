import { expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { startCore } from '../support/core.ts';
import { BOTH } from '../support/drivers.ts';
import { until } from '../support/process.ts';
import { call, toolResults } from '../support/scenario.ts';
import { everything } from '../support/servers/index.ts';
import { serveModernTasks, serveTasks } from '../support/servers/tasks.ts';

const hasTask = async (t) => (await t.events()).some(({ type }) => type === 'task_started');
const lastResult = (t) => toolResults(t.model.requests.at(-1)).at(-1);

async function begin(tool = 'build', options = {}) {
  const server = await serveTasks(options);
  const t = await startCore({ config: { extensions: { jobs: server.extension } } });
  t.model.script(call(`jobs__${tool}`));
  const thread = await t.mention('go');
  if (tool === 'build') await thread.click('Approve');
  await until(() => hasTask(t));
  return { t, thread, server, task: server.tasks[0] };
}

test('Stop cancels a task', async () => {
  const { t, thread, task } = await begin();
  await thread.mention('stop');
  expect(await t.ending()).toMatchObject({ ending: 'stopped' });
  expect(await task.status()).toBe('cancelled');
});

test('a task that is cut off under a waiting card is cancelled', async () => {
  const server = await serveTasks();
  const t = await startCore({ config: { extensions: { jobs: server.extension } } });
  t.model.script(call('jobs__build'), call('jobs__scan'), 'It took too long.');
  const thread = await t.ask('build');
  await thread.mention('is it clean?');
  await until(async () => JSON.stringify(await t.events()).includes('task_started'));
  t.clock.advance(20_000);
  await thread.shown('It took too long.');
  expect(lastResult(t)).toContain('the limit of 20 s');
  expect(await server.tasks[0].status()).toBe('cancelled');
});

test.each([
  ['in its old session', false],
  ['in a new session', true],
])('after a crash, the result of a task is fetched %s', async (_, durable) => {
  const { t, thread, server, task } = await begin('build', { durable });
  await t.kill();
  if (durable) server.sessions.clear();
  await task.finish('Built.');
  await t.restart();
  await thread.shown(/^ok/);
  expect([lastResult(t), server.tasks.length]).toEqual(['Built.', 1]);
});

test('after a crash, the result of a 2026 server’s task is fetched', async () => {
  const server = await serveModernTasks();
  const t = await startCore({ config: { mode: 'auto', extensions: { jobs: server.extension } } });
  t.model.script(call('jobs__build'));
  const thread = await t.mention('go');
  await until(() => hasTask(t));
  await t.kill();
  await server.tasks[0].complete({ content: [{ type: 'text', text: 'Built.' }] });
  await t.restart();
  await thread.shown(/^ok/);
  expect([lastResult(t), server.tasks.length]).toEqual(['Built.', 1]);
});

test('after a crash, a runbook goes on from the result of its step’s task', async () => {
  const server = await serveTasks();
  const steps = [{ id: 'build', tool: 'jobs__build' }, { assert: "steps.build.text == 'Built.'" }];
  const t = await startCore({
    config: { mode: 'auto', extensions: { jobs: server.extension } },
    recipes: { ship: { title: 'Ship', description: 'Ships', steps } },
  });
  await t.run('ship');
  await until(() => hasTask(t));
  await t.kill();
  await server.tasks[0].finish('Built.');
  await t.restart();
  await until(async () => (await t.events()).some(({ type }) => type === 'run_ended'));
  expect([(await t.ending()).ending, server.tasks.length]).toEqual(['passed', 1]);
});

test('Stop cancels a task that was begun before a crash', async () => {
  const { t, thread, server, task } = await begin();
  await t.kill();
  const [session] = [...server.sessions.keys()].slice(-1);
  const seen = server.requests.length;
  await t.restart();
  await until(() => server.requests.slice(seen).some((headers) => headers['mcp-session-id'] === session));
  await thread.mention('stop');
  await t.ending();
  expect(await task.status()).toBe('cancelled');
});

test('a write whose task is gone after a crash has an unknown outcome, and is not sent again', async () => {
  const { t, thread, server } = await begin();
  await t.kill();
  server.sessions.clear();
  await t.restart();
  await thread.shown(/^ok/);
  expect(lastResult(t)).toMatch(/Outcome unknown.*no longer has its task/);
  expect(server.tasks).toHaveLength(1);
});

test('a read whose task is gone after a crash is sent once more', async () => {
  const { t, thread, server } = await begin('scan');
  await t.kill();
  server.sessions.clear();
  await t.restart();
  await (await until(() => server.tasks[1])).finish('Clean.');
  await thread.shown(/^ok/);
  expect(lastResult(t)).toBe('Clean.');
});

test('a task ends with its stdio server, and is not begun again', async () => {
  const t = await startCore({ config: { mode: 'auto', extensions: { everything } } });
  t.model.script(call('everything__simulate-research-query', { topic: 'python', ambiguous: true }));
  const thread = await t.mention('go');
  await thread.shown('multiple interpretations');
  await t.restart();
  await thread.shown(/^ok/);
  expect(lastResult(t)).toContain('Outcome unknown');
  expect((await t.events()).filter(({ type }) => type === 'call_started')).toHaveLength(1);
});

test('a task shows its status, and runs on through a shutdown', async () => {
  const server = await serveTasks();
  const config = { mode: 'auto', limits: { shutdown_grace: '1s' }, extensions: { jobs: server.extension } };
  const t = await startBot(BOTH[0], { config });
  t.model.script(call('jobs__build'));
  const thread = await t.mention('go');
  const task = await until(() => server.tasks[0]);
  await task.update('working', 'Compiling');
  await thread.showing('Compiling');
  await t.restart('SIGTERM');
  await task.finish('Built.');
  await thread.shown(/^ok/);
  expect([lastResult(t), server.tasks.length]).toEqual(['Built.', 1]);
});
