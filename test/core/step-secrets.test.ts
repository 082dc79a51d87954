// A step's results are stored unmasked, and no secret in them gets out.
import { expect, test } from 'vitest';
import { MINUTE } from '../support/clock.ts';
import { call, toolResults } from '../support/scenario.ts';
import { get, set, startTargets } from '../support/targets.ts';

const WAIT = { wait: '5m' };
const PASSWORD = 'Zq8vLm2Xw9Rt4Kp7Hs3Nb6Yc1Jd5Fg0Ua';
const BEFORE = get('before', 'api');

test("a token in a loop's item is masked before the item is cut for a label", async () => {
  const list = [{ name: 'deploy-key-of-orders-production-eu-west', token: `ghp_${'Ab3'.repeat(12)}` }];
  const rotate = { id: 'rotate', for_each: 'steps.list.data', ...set('{{ item.name }}', 'new') };
  const { t, thread } = await startTargets(
    { steps: [{ ...get('list', 'list'), show: false }, rotate] },
    { values: { list } },
  );
  await t.idle();
  expect(thread.text()).not.toContain('ghp_Ab3');
});

test("a search of a step's long result does not tell the model whether it has guessed part of a secret", async () => {
  const api = `${'x\n'.repeat(2000)}password=${PASSWORD}\n`;
  const { t, thread } = await startTargets({ steps: [WAIT, BEFORE] }, { values: { api } });
  t.app.secrets.add(PASSWORD);
  await t.skip(5 * MINUTE);
  const { call: id } = (await t.events()).find(({ blob }) => blob);
  const search = (guess) => call('results__read', { id, search: `password=${guess}` });
  t.model.script(search('Zq8'), search('Zq9'), 'Done.');
  await thread.mention('look').then(t.idle);
  const [right, wrong] = toolResults(t.model.requests.at(-1));
  expect(right.replace('Zq8', 'Zq9')).toBe(wrong);
});

test.each(['title', 'ask'])("a filter in a step's %s does not hide a secret from the mask", async (key) => {
  const step = { ask: 'Go on?', [key]: 'Found {{ steps.before.text | upper }}' };
  const { t, thread } = await startTargets(
    { steps: [WAIT, BEFORE, { steps: [step] }] },
    { values: { api: `password=${PASSWORD}` } },
  );
  t.app.secrets.add(PASSWORD);
  await t.skip(5 * MINUTE);
  expect(thread.text()).not.toContain(PASSWORD.toUpperCase());
});
