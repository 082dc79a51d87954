import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, stepsOf } from '../support/scenario.ts';
import { listen } from '../support/servers/index.ts';

const recipes = {
  step: { steps: stepsOf('job', 'status') },
  plan: { steps: [{ approve: 'together', steps: stepsOf('job', 'status') }] },
};

async function restartBesideHang(t) {
  const { url } = await listen(() => {});
  await t.idle();
  t.configure({ extensions: { stuck: { type: 'streamable_http', uri: url, startup_timeout: 3600 } } });
  await t.restart();
}

test.each(Object.keys(recipes))('an approved %s runs after a restart, while another server hangs', async (name) => {
  const t = await startCore({ recipes });
  const thread = await t.run(name);
  await restartBesideHang(t);
  await thread.click('Approve');
  await thread.shown(`Finished: ${name}`);
  expect(t.ops.calls).toHaveLength(2);
});

test.each(['ops__job', 'job'])("the model's approved call to %s does too", async (name) => {
  const t = await startCore();
  t.model.respond(() => call(name));
  const thread = await t.mention('go');
  await restartBesideHang(t);
  await thread.click('Approve');
  await until(() => t.ops.calls.length > 0);
  expect(t.ops.calls).toHaveLength(1);
});
