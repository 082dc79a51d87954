// An event can come again much later: from Slack's retries, or from a replica that wakes.

import { describe, expect, test } from 'vitest';
import { serve, startBot } from '../support/bot.ts';
import { BOTH } from '../support/drivers.ts';
import { newPostgres, onPostgres } from '../support/postgres.ts';
import { until } from '../support/process.ts';
import { call } from '../support/scenario.ts';
import { AUTO } from './support.ts';

/** Says stop, with or without a run to stop, and then has it come again in the middle of a later run's write. */
async function expectLaterRunSpared(t, hadRun, stop, repeat) {
  if (hadRun) {
    t.model.script(call('ops__watch'));
    const earlier = await t.mention('watch');
    await until(() => t.ops.held[0]);
    await stop();
    await earlier.shown(/^Stopped by/);
  } else {
    await stop();
    const isRefusal = ({ shown }) => /Nothing is running|You have no run/.test(shown);
    await until(() => [...t.fake.messages, ...t.fake.ephemerals].some(isRefusal));
  }
  t.model.script(call('ops__migrate'), 'It is done.');
  const later = await t.mention('migrate');
  const migration = await until(() => t.ops.held[Number(hadRun)]);
  await repeat();
  await t.caughtUp(later);
  migration.finish('moved');
  await later.shown('It is done.');
  expect(migration.cancelled).toBe(false);
}

describe.each([true, false])('a stop that found a run: %s', (hadRun) => {
  test.each(BOTH)('on %s, its repeat spares a later run', async (platform) => {
    const t = await startBot(platform, { config: AUTO });
    let said;
    const stop = async () => ({ said } = await t.mention('stop'));
    await expectLaterRunSpared(t, hadRun, stop, () => t.chat.redeliver(said));
  });

  onPostgres(() => {
    test('a frozen replica that hears the command late spares a later run', async () => {
      const t = await startBot('Discord', { config: AUTO, env: await newPostgres() });
      const frozen = await serve({ ...t.options, ownProcess: true }, [t.chat]);
      frozen.child.kill('SIGSTOP');
      async function wake() {
        frozen.child.kill('SIGCONT');
        await until(() => t.fake.violations[0]);
        await frozen.kill('SIGTERM');
        expect(t.fake.violations.splice(0)).toEqual([expect.stringMatching(/already acknowledged/)]);
      }
      await expectLaterRunSpared(t, hadRun, () => t.slash('stop'), wake);
    });
  });
});
