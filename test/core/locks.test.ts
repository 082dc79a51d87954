import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { parameter, stepsOf } from '../support/scenario.ts';

test('a lock keeps runs with one key apart, names its holder, and is freed when the run ends', async () => {
  const deploy = { lock: 'deploy-{{ service }}', parameters: [parameter('service')], steps: stepsOf('watch') };
  const t = await startCore({ recipes: { deploy } });
  const first = await t.run('deploy api');
  await until(() => t.ops.held[0]);
  const second = await t.run('deploy api', { user: 'ops' });
  await second.shown(/"deploy-api" is held by dev/i);
  await t.run('deploy web');
  await until(() => t.ops.held[1]);
  await first.click('Stop');
  await first.shown(/^Stopped by/);
  await second.click('Retry', 'ops');
  await until(() => t.ops.held[2]);
});

test("two subagents take turns at their recipe's lock", async () => {
  const recipes = {
    parent: { prompt: 'Go.', sub_recipes: [{ name: 'db', path: 'db.yaml' }] },
    db: { lock: 'db', steps: [{ id: 'a', tool: 'ops__status' }] },
  };
  const t = await startCore({ recipes });
  t.model.script({ calls: [1, 2].map(() => ({ name: 'delegate', args: { source: 'db' } })) });
  await (await t.run('parent')).shown('Finished: parent');
  const events = await t.events();
  const order = events.filter(({ type }) => /^(lock_taken|step_ended)$/.test(type)).map(({ type }) => type);
  expect(order).toEqual(['lock_taken', 'step_ended', 'lock_taken', 'step_ended']);
});
