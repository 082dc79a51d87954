import { expect, test } from 'vitest';
import { HOUR } from '../support/clock.ts';
import { BROKEN, FAIL, set, startTargets } from '../support/targets.ts';

const EMAIL = '{{ requester.email }}';
const GRANT = { steps: [{ ...set(EMAIL, 'granted'), undo: set(EMAIL, 'revoked') }] };

test('undos and finally have the address after the requester has left and Skein has restarted', async () => {
  const recipe = { steps: [{ recipe: 'grant' }, { wait: '2h' }, FAIL], finally: [set(EMAIL, 'gone')] };
  const { t, writes } = await startTargets(recipe, { recipes: { grant: GRANT } });
  await t.idle();
  t.fake.deactivated.add('dev');
  await t.restart();
  await t.skip(2 * HOUR);
  expect(writes()).toEqual(['granted', 'revoked', 'gone'].map((value) => `dev@example.com=${value}`));
});

test("another person's Retry keeps the address of whoever asked", async () => {
  const faults = { 'a=1': BROKEN };
  const { t, press, writes } = await startTargets({ steps: [set('a', '1'), set(EMAIL, 'granted')] }, { faults });
  await t.idle();
  delete faults['a=1'];
  await press('Retry', 'ops');
  expect(writes().at(-1)).toBe('dev@example.com=granted');
});

test('a sub-recipe has it, and a recipe that does not read it does not store it', async () => {
  const delegate = { tool: 'summon__delegate', args: { source: 'grant' } };
  const recipe = { sub_recipes: [{ name: 'grant', path: 'grant.yaml' }], steps: [delegate] };
  const { t, writes } = await startTargets(recipe, { recipes: { grant: GRANT, plain: { steps: [set('a', '1')] } } });
  await t.idle();
  expect(writes()).toEqual(['dev@example.com=granted']);
  await t.skip(HOUR);
  await t.run('plain');
  expect((await t.ending()).ending).toBe('finished');
  expect(JSON.stringify(await t.events())).not.toMatch(/example\.com|grant/);
});

async function startNightly(nightly) {
  const schedules = { nightly: { recipe: 'nightly', cron: '0 0 * * *', channel: 'slack:CGENERAL' } };
  const run = await startTargets({ steps: [{ wait: '1s' }] }, { recipes: { nightly, grant: GRANT }, schedules });
  return { ...run, thread: await run.t.opened(() => run.t.skip(24 * HOUR)) };
}

test.each([
  ['finally', { steps: [set('a', '1')], finally: [set(EMAIL, 'gone')] }],
  ['a called recipe', { steps: [set('a', '1'), { recipe: 'grant' }] }],
  ['a condition', { steps: [set('a', '1'), { ...set('b', '1'), if: 'requester.email != ""' }] }],
  ['another name', { steps: [set('a', '1'), set('{% set who = requester %}{{ who.email }}', '1')] }],
  ['a branch', { steps: [{ id: 'a', ...set('a', '1') }, set(`{% if steps.a.ok %}${EMAIL}{% endif %}`, '1')] }],
])('where it is not known, a recipe that reads it in %s is refused before any write', async (_where, recipe) => {
  const { thread, writes } = await startNightly(recipe);
  await thread.shown('reads requester.email, which is not known: no person has asked');
  expect(writes()).toEqual([]);
});

test('a recipe may go without it by saying so', async () => {
  const steps = [
    set('{{ requester.email | default(requester.id) }}', '1'),
    set(`{% if requester.email is defined %}${EMAIL}{% else %}nobody{% endif %}`, '2'),
    { ...set(EMAIL, '3'), if: 'requester.email is defined' },
  ];
  const { thread, writes } = await startNightly({ steps });
  await thread.shown('Finished');
  expect(writes()).toEqual(['schedule:nightly=1', 'nobody=2']);
});
