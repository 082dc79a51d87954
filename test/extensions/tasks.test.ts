import { describe, expect, test, vi } from 'vitest';
import { until } from '../support/process.ts';
import { everything } from '../support/servers/index.ts';
import { serveModernTasks, serveTasks } from '../support/servers/tasks.ts';
import { startHost } from './harness.ts';

describe("server-everything's research", () => {
  test('shows its stages, and puts each question to the thread whose task asks it', async () => {
    const { open } = startHost();
    const research = async (id: string, topic: string, interpretation: string) => {
      const elicit = vi.fn(async () => ({ action: 'accept' as const, content: { interpretation } }));
      const running = (await open([everything], { id })).run(
        'simulate-research-query',
        { topic, ambiguous: true },
        { elicit },
      );
      return {
        ...(await running),
        asked: elicit.mock.calls.map(([{ message }]) => message),
        progress: running.progress,
      };
    };
    const [one, two] = await Promise.all([research('one', 'python', 'snake'), research('two', 'tides', 'current')]);
    expect(one).toMatchObject({ outcome: 'ok', asked: [expect.stringContaining('python')] });
    expect(one.text).toContain('Research Report: python (snake)');
    expect(two.text).toContain('Research Report: tides (current)');
    expect(one.progress.map(({ message }) => message).join()).toContain('Requesting clarification');
  });
});

async function begin(settings = {}, options = {}) {
  const server = await serveTasks(options);
  const running = (await startHost().open([{ ...server.extension, ...settings }])).run('build');
  await until(() => running.progress.length > 0);
  return { server, running, task: server.tasks[0] };
}

test.each([
  ['with a result', (task) => task.finish('Disk full.', 'failed')],
  ['with only a status', (task) => task.update('failed', 'Disk full.')],
])('a task that fails %s is an error', async (_, fail) => {
  const { running, task } = await begin();
  await fail(task);
  expect(await running).toMatchObject({ outcome: 'error', text: expect.stringContaining('Disk full.') });
});

test('a task that failed because its server stopped waiting for another may have had an effect', async () => {
  const { running, task } = await begin();
  await task.update('failed', 'MCP error -32001: Request timed out');
  expect(await running).toMatchObject({ outcome: 'unknown', text: expect.stringContaining('Request timed out') });
});

test('a task that its server cancels may have had an effect', async () => {
  const { running, task } = await begin();
  await task.update('cancelled', 'By the operator.');
  expect(await running).toMatchObject({ outcome: 'unknown', text: expect.stringContaining('By the operator.') });
});

test.each(['timeout', 'max_timeout'])('a task is cancelled at its %s', async (limit) => {
  const { running, task } = await begin({ [limit]: 1 });
  expect(await running).toMatchObject({ outcome: 'unknown', text: expect.stringContaining(`(${limit})`) });
  expect(await task.status()).toBe('cancelled');
});

test('polling outlasts an outage', async () => {
  const { server, running, task } = await begin();
  await server.stop();
  await task.finish('Built.');
  await server.start();
  expect(await running).toMatchObject({ outcome: 'ok', text: 'Built.' });
});

test.each([
  [true, 'ok'],
  [false, 'unknown'],
])('a task whose session expires is not begun again (durable: %s)', async (durable, outcome) => {
  const { server, running, task } = await begin({}, { durable });
  server.sessions.clear();
  await task.finish('Built.');
  expect(await running).toMatchObject({ outcome });
  expect(server.tasks).toHaveLength(1);
});

describe('a task of a 2026 server', () => {
  async function beginModern(context = {}) {
    const server = await serveModernTasks();
    const running = (await startHost().open([server.extension])).run('build', {}, context);
    await until(() => running.progress.length > 0);
    return { running, task: server.tasks[0] };
  }

  test('shows its status, asks its question once, and gives its result', async () => {
    const elicit = vi.fn(async () => ({ action: 'accept', content: { branch: 'main' } }));
    const { running, task } = await beginModern({ elicit });
    await task.status('Compiling');
    await until(() => running.progress.at(-1).message === 'Compiling');
    const requestedSchema = { type: 'object', properties: { branch: { type: 'string' } } };
    const which = { method: 'elicitation/create', params: { message: 'Which?', requestedSchema } };
    expect(await task.requireInput({ which })).toEqual({ which: { action: 'accept', content: { branch: 'main' } } });
    await task.complete({ content: [{ type: 'text', text: 'Built.' }] });
    expect(await running).toMatchObject({ outcome: 'ok', text: 'Built.' });
    expect(elicit).toHaveBeenCalledOnce();
  });

  test('is an error when it fails', async () => {
    const { running, task } = await beginModern();
    await task.fail({ code: -32_603, message: 'Disk full.' });
    expect(await running).toMatchObject({ outcome: 'error', text: 'Disk full.' });
  });

  test('may have had an effect, if it fails because its server lost another', async () => {
    const { running, task } = await beginModern();
    await task.fail({ code: -32_000, message: 'Connection closed' });
    expect(await running).toMatchObject({ outcome: 'unknown', text: expect.stringContaining('Connection closed') });
  });

  test('is cancelled with its call', async () => {
    const { running, task } = await beginModern();
    running.cancel();
    expect(await running).toMatchObject({ outcome: 'unknown' });
    expect(task.signal.aborted).toBe(true);
  });
});
