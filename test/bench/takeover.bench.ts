import { setTimeout as pause } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { serve, startProcess } from '../support/bot.ts';
import { newPostgres, onPostgres } from '../support/postgres.ts';
import { until } from '../support/process.ts';
import { call, toolResults } from '../support/scenario.ts';
import { median, report } from './rig.ts';

/** Kills a replica that has `count` threads in the middle of a write, and times their answers from the other. */
async function takeOver(count) {
  const t = await startProcess('Slack over HTTP', { config: { mode: 'auto' }, env: await newPostgres() });
  t.model.respond((request) => (toolResults(request).length ? 'ok' : call('ops__migrate')));
  const threads = [];
  while (threads.length < count) {
    threads.push(await t.mention('migrate'));
    await until(() => t.ops.held.length === threads.length);
  }
  const survivor = await serve(t.options, [t.chat]);

  const killed = performance.now();
  await t.bot.kill();
  const secondsUntil = async (isDone) => {
    while (!isDone()) await pause(50);
    return (performance.now() - killed) / 1000;
  };
  const answers = () => t.fake.messages.filter(({ shown }) => shown === 'ok').length;
  const first = await secondsUntil(() => answers() > 0);
  const last = await secondsUntil(() => answers() === count);
  report("A dead replica's threads answer from another", { [count]: { 'first s': first, 'last s': last } });
  expect(threads.filter((thread) => !thread.texts().includes('ok'))).toEqual([]);
  expect(t.ops.calls).toHaveLength(count);
  await survivor.kill();
  return { first, last };
}

onPostgres(() => {
  test.each([1, 50])('takeover, with %i busy', async (count) => {
    expect((await takeOver(count)).last).toBeLessThan(10);
  });

  // When the last of these answers depends on how much CPU the surviving replica has.
  test('takeover, with 200 busy', async () => {
    const runs = [await takeOver(200), await takeOver(200), await takeOver(200)];
    expect(median(runs.map(({ last }) => last))).toBeLessThan(12);
  });
});
