import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { deferred, stepsOf } from '../support/scenario.ts';

const taking = (count) => ({ rules: [{ tool: 'ops__job', approve: { by: 'sre', count } }] });
const recipes = {
  one: { steps: stepsOf('job') },
  plan: { steps: [{ id: 'all', approve: 'together', steps: stepsOf('job') }] },
  slow: { steps: stepsOf('migrate') },
};

async function start(recipe = 'one') {
  const t = await startCore({ recipes, config: { mode: 'auto', ...taking(2) } });
  const thread = await t.run(recipe);
  async function reload(settings) {
    t.configure(settings);
    const changes = await t.reload();
    await t.idle();
    return changes;
  }
  return { t, thread, reload };
}

test.each([
  ['one', taking(1), 'sre1'],
  ['one', { rules: [] }, 'sre2'],
  ['plan', taking(1), 'dev'],
  ['plan', { rules: [] }, 'sre1'],
])('%s, with looser rules %j, runs only once %s presses', async (recipe, settings, user) => {
  const { t, thread, reload } = await start(recipe);
  await thread.click('Approve', 'sre1').then(t.idle);
  await reload(settings);
  await reload(settings);
  await t.restart();
  await thread.click('Approve', 'ops').then(t.idle);
  expect((await thread.card('Approve')).shown).toContain('It runs when Approve is pressed.');
  expect(thread.texts().filter((text) => text.includes('under the new rules'))).toHaveLength(1);
  expect(t.ops.calls).toEqual([]);
  await thread.click('Approve', user).then(t.idle);
  expect(t.ops.callsTo('job')).toHaveLength(1);
});

test('tighter rules show on the card, which keeps its votes, and a denial ends it', async () => {
  const { t, thread, reload } = await start();
  await thread.click('Approve', 'sre1').then(t.idle);
  await reload(taking(1));
  await reload(taking(3));
  expect((await thread.card('Approve')).shown).toContain('1 of 3');
  const changes = await reload({ rules: [{ tool: 'ops__job', deny: 'Not today.' }], groups: { sre: 'slack:UOPS' } });
  await thread.shown('Not today.');
  expect(changes).toMatch(
    /changed groups.sre from \["slack:SSRE"\] to \["slack:UOPS"\].*removed rule.*"count":3.*added rule.*Not today/,
  );
  expect((await t.audit()).findLast(({ event }) => event === 'config_loaded')).toMatchObject({
    configHash: expect.stringMatching(/^[0-9a-f]{64}$/),
    reason: changes,
  });
});

test.each([
  ['rules: [', 'skein.yaml:'],
  ['', 'is empty'],
  ['fallback_model: nope', 'fallback_model'],
  ['budgets: { run: $1 }', 'needs a price'],
  ['commands: { go: nope }', 'no recipe "nope"'],
  ['system_prompt: gone.md', 'gone.md'],
  ['webhooks: { a: { recipe: one, channel: "slack:C1", token_env: UNSET } }', 'UNSET is not set'],
])('the file %j changes nothing', async (text, problem) => {
  const { t } = await start();
  const before = t.app.settings.current;
  t.write('skein.yaml', text);
  await expect(t.reload()).rejects.toThrow(problem);
  expect(t.app.settings.current).toBe(before);
  expect((await t.audit()).filter(({ event }) => event === 'config_loaded')).toEqual([]);
});

test('a running call finishes, also when its server is changed under it', async () => {
  const { t, thread } = await start('slow');
  const running = await until(() => t.ops.held[0]);
  t.configure({ extensions: { ops: { ...t.ops.extension, timeout: 99 } } });
  await t.reload();
  running.finish();
  await thread.shown('Finished');
});

test('a vote that is being weighed when the rules loosen starts nothing', async () => {
  const { t, thread } = await start();
  await thread.card('Approve');
  const [reached, released] = [deferred(), deferred()];
  t.fake.before.identify = () => reached.resolve() ?? released.promise;
  const click = thread.click('Approve', 'sre1');
  await reached.promise;
  t.configure(taking(1));
  await t.reload();
  released.resolve();
  await click.then(t.idle);
  await thread.shown('It runs when Approve is pressed.');
  expect(t.ops.calls).toEqual([]);
});
