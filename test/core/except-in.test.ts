import { expect, test } from 'vitest';
import { call, toolResults } from '../support/scenario.ts';
import { FAIL, get, PREVIEWS, set, startTargets } from '../support/targets.ts';

const DENY = { tool: ['ops__set', 'ops__get', 'ops__diff'], deny: 'Ask for access.', except_in: ['Access'] };
const ASKS = [DENY, { tool: 'ops__set', approve: true }];
const GRANT = { ...set('role', 'granted'), undo: set('role', 'revoked') };
const ACCESS = { steps: [GRANT] };
const IMPOSTOR = { title: 'Access', description: 'Has the same name.', ...ACCESS };

const start = (recipe, { access = ACCESS, ...options } = {}) =>
  startTargets(recipe, { rules: [DENY], recipes: { access }, ...options });
const startAccess = (access, options) => start({ steps: [FAIL] }, { access, command: 'access', ...options });

test('its steps, undos, finally and previews pass, and other rules still ask', async () => {
  const access = { approve: 'together', steps: [get('before', 'role'), GRANT, FAIL], finally: [set('log', 'done')] };
  const { t, thread, press, writes } = await startAccess(access, { rules: ASKS, previews: PREVIEWS });
  expect((await thread.card('Approve')).shown).toContain('becomes granted');
  await press('Approve');
  expect([(await t.ending()).ending, writes()]).toEqual(['failed', ['role=granted', 'role=revoked', 'log=done']]);
});

test("it holds for the model, in the recipe's prompt and after it", async () => {
  const { t, writes } = await start({ steps: [FAIL] }, { access: { ...ACCESS, prompt: 'Go on.' } });
  await t.idle();
  t.model.script(
    call('ops__set', { name: 'role', value: 'mine' }),
    'no',
    call('ops__set', { name: 'role', value: 'mine' }),
    'no',
  );
  const thread = await t.run('access');
  await t.idle();
  await thread.mention('again').then(t.idle);
  const denial = expect.stringContaining('Ask for access. Only the recipe access may do this');
  expect([toolResults(t.model.requests.at(-1)), writes()]).toEqual([[denial, denial], ['role=granted']]);
});

test('a card offers no Edit when every edit would be denied', async () => {
  const { t, thread, press, writes } = await startAccess({ steps: [GRANT, FAIL] }, { rules: ASKS });
  for (const shown of ['granted', 'revoked']) {
    const card = await thread.card('Approve');
    expect([card.shown, card.card.buttons.map(({ label }) => label)]).toEqual([
      expect.stringContaining(shown),
      ['Approve', 'Deny', 'Deny with reason…'],
    ]);
    await press('Approve');
  }
  expect([(await t.ending()).ending, writes()]).toEqual(['failed', ['role=granted', 'role=revoked']]);
});

const ONLY_ROLES = [{ ...DENY, when: { name: 'role' } }, ASKS[1]];

test("an edit can take a call out of the rule's `when`", async () => {
  const { t, thread, press, writes } = await startAccess(ACCESS, { rules: ONLY_ROLES });
  await thread.click('Edit');
  await t.fill({ json: '{"name":"log","value":"asked"}' });
  await t.idle();
  await press('Approve');
  expect([(await t.ending()).ending, writes()]).toEqual(['finished', ['log=asked']]);
});

test('it holds for an edited call', async () => {
  const { t, thread, writes } = await startAccess(ACCESS, { rules: ONLY_ROLES });
  await thread.click('Edit');
  await t.fill({ json: '{"name":"role","value":"superuser"}' });
  expect([await t.ending(), writes()]).toMatchObject([
    { ending: 'denied', reason: expect.stringContaining('no edit') },
    [],
  ]);
});

test("it is lifted for the recipe's steps when another calls it, and not for that caller's own", async () => {
  const { t, writes } = await start({ steps: [{ recipe: 'access' }, set('role', 'mine')] });
  expect([(await t.ending()).ending, writes()]).toEqual(['denied', ['role=granted', 'role=revoked']]);
});

test('it holds for a recipe that the named one calls', async () => {
  const { t, writes } = await startAccess(undefined, {
    recipes: { access: { steps: [{ recipe: 'other' }] }, other: ACCESS },
  });
  expect([(await t.ending()).ending, writes()]).toEqual(['denied', []]);
});

test("it holds for a caller's preview of the recipe's step", async () => {
  const previews = { ops__set: { tool: 'ops__get', args: { name: 'password' } } };
  const { t, thread } = await start({ previews, steps: [{ recipe: 'access' }] }, { rules: ASKS });
  await thread.showing('Ask for access.');
  expect(t.ops.callsTo('get')).toEqual([]);
});

test.each([
  ['is called', { recipe: 'access' }, '../elsewhere/access.yaml'],
  ['is delegated to', { tool: 'summon__delegate', args: { source: 'access' } }, '../elsewhere/access.yaml'],
  ['is the same file, run by a subagent', { tool: 'summon__delegate', args: { source: 'access' } }, 'access.yaml'],
])('it holds for a sub-recipe of the same name that %s', async (_how, step, path) => {
  const { t, writes } = await start({ steps: [FAIL] });
  t.write('elsewhere/access.yaml', IMPOSTOR);
  t.write('recipes/holder.yaml', { ...IMPOSTOR, sub_recipes: [{ name: 'access', path }], steps: [step] });
  await (await t.run('holder')).showing('Ask for access.');
  expect(writes()).toEqual([]);
});
