import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { toolResults } from '../support/scenario.ts';

const quoted = (value: unknown) => JSON.stringify(value);

test('limits.max_output_tokens goes with each request', async () => {
  const t = await startCore({ config: { limits: { max_output_tokens: 9000 } } });
  await t.ask('hello');
  expect(t.model.requests.map(({ max_tokens }) => max_tokens)).toEqual([9000]);
});

test.each([
  ['once', quoted(quoted({ table: 'a "b"' }))],
  ['twice', quoted(quoted(quoted({ table: 'a "b"' })))],
])('arguments that are quoted %s are the object, to rules and to the tool', async (_, args) => {
  const rules = [{ tool: 'ops__migrate', when: { table: 'a "b"' }, approve: { by: 'sre' } }];
  const t = await startCore({ config: { mode: 'auto', rules } });
  t.model.script({ calls: [{ name: 'ops__migrate', args }] });
  const thread = await t.ask('go');
  expect(t.ops.calls).toEqual([]);
  await thread.click('Approve', 'sre1');
  await expect.poll(() => t.ops.calls).toEqual([{ name: 'migrate', args: { table: 'a "b"' } }]);
});

test.each([quoted('users'), quoted('[1]'), quoted('{"table":'), '"{'])('the arguments %s are not run', async (args) => {
  const t = await startCore({ config: { mode: 'auto' } });
  t.model.script({ calls: [{ name: 'ops__migrate', args }] });
  await t.ask('go');
  expect(t.ops.calls).toEqual([]);
  expect(toolResults(t.model.requests.at(-1)).join()).toContain('one JSON object');
});

test.each([
  ['its price', { cache_write: 200 }, '$0.3800'],
  ['a quarter more than input', {}, '$0.2900'],
])('a write to the cache costs %s, in a thread and in the day’s budget', async (_, price, cost) => {
  const prices = { 'compatible/fake': { input: 100, output: 0, cached: 50, ...price } };
  const t = await startCore({ config: { prices, budgets: { person_per_day: '$0.28' } } });
  t.model.respond({ text: 'Done.', usage: { input: 1400, output: 0, cached: 200, cacheWrite: 600 } });
  const thread = await t.ask('one');
  await thread.mention('two');
  await t.idle();
  await thread.mention('usage');
  await thread.shown('You, today');
  expect(thread.text()).toContain(`This thread: 2800 tokens, ${cost}`);
  expect(thread.text()).toContain(`You, today (UTC): 2800 tokens, ${cost}`);
  expect((await t.ask('three')).text()).toContain('has used the daily budget');
});
