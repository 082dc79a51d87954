// What a run's cards and its ending say is true of what it did.
import { expect, test } from 'vitest';
import { watchProgress } from '../../src/runtime/progress.ts';
import { HOUR, MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { parameter } from '../support/scenario.ts';
import { ASKS_TWO, BROKEN, get, PREVIEWS, set, startTargets, TWO } from '../support/targets.ts';

test('a host that never comes up is named, and the run has not passed', async () => {
  const hosts = Array.from({ length: 9 }, (_, index) => `h${index}`);
  const poll = {
    ...get('up', '{{ item }}'),
    for_each: hosts,
    until: 'steps.up.text == "up"',
    timeout: '1m',
    every: '1m',
    continue_on_error: true,
  };
  const values = Object.fromEntries(hosts.map((host) => [host, host === 'h4' ? 'down' : 'up']));
  const { t, thread } = await startTargets({ steps: [poll] }, { values });
  await t.skip(MINUTE);
  expect(await t.ending()).toMatchObject({ ending: 'finished' });
  expect(thread.text()).toMatch(
    /8 of 9 done, 1 failed.*1 step failed, and the run went on.\nup \(h4\): It gave up after 1m/s,
  );
});

test.each(['__proto__', 'constructor'])('a lock named %s is like any other', async (service) => {
  const recipe = { parameters: [parameter('service')], lock: '{{ service }}', steps: [set('a', '1')] };
  const { t } = await startTargets(recipe, { command: `go service=${service}` });
  expect(await t.ending()).toMatchObject({ ending: 'finished' });
});

test('a move is stuck when it keeps coming round with nothing new in between', () => {
  const turns = (names) => {
    const { isStuck } = watchProgress();
    return names.map((key) => isStuck({ kind: 'begin', key })).includes(true);
  };
  const rounds = (each) => Array.from({ length: 60 }, (_, round) => each(round)).flat();
  expect([turns(rounds(() => ['a', 'b'])), turns(rounds((round) => ['a', `call ${round}`]))]).toEqual([true, false]);
});

test('now and requester hold across a Retry by someone else', async () => {
  const name = 'snap-{{ now }}-{{ requester.name }}';
  const { t, faults, press, writes } = await startTargets(
    { steps: [set('made', name), set('x', '1'), set('used', name)] },
    { faults: { 'x=1': BROKEN } },
  );
  await t.skip(HOUR);
  delete faults['x=1'];
  await press('Retry', 'ops');
  expect(writes().at(-1).replace('used', 'made')).toBe(writes()[0]);
});

test('whoever gives a run a value is named on its cards, and cannot approve in place of others', async () => {
  const ask = { id: 'which', tool: 'user__ask', args: { question: 'Which?', choices: ['api', 'web'] } };
  const { t, thread, press } = await startTargets(
    { steps: [ask, set('{{ steps.which.data.answer }}', 'v2')] },
    { rules: ASKS_TWO },
  );
  await press('web', 'sre1');
  expect((await thread.card('Approve')).shown).toContain('Asked by dev, with values from sre1');
  await press('Approve', 'sre1');
  await t.toldPrivately('sre1', 'You gave this run a value');
});

test('a plan that waits is voted on by those whom the rules name now', async () => {
  const { t, press, writes } = await startTargets(
    { steps: [{ approve: 'together', steps: [set('a', '1')] }] },
    { rules: ASKS_TWO },
  );
  await t.idle();
  t.configure({ rules: [{ tool: 'ops__set', approve: { by: [t.principal('ops')] } }] });
  await t.restart();
  await press('Approve', 'sre1');
  await t.toldPrivately('sre1', 'can approve this call');
  await press('Approve', 'ops');
  expect(writes()).toEqual(['a=1']);
});

test("a plan carries each extension's default_approve", async () => {
  const steps = [{ approve: 'together', steps: [{ tool: 'ops__job' }, { tool: 'lax__job' }] }];
  const extensions = (ops) => ({ ops: { ...ops.extension, default_approve: TWO }, lax: ops.extension });
  const t = await startCore({ recipes: { go: { steps } }, config: ({ ops }) => ({ extensions: extensions(ops) }) });
  expect((await (await t.run('go')).card('Approve')).shown).toMatch(/0 of 2 from sre.*0 of 1 from the requester/s);
});

test.each([
  [{}, ['Try again', 'Approve without a preview…', 'Deny']],
  [{ required: true }, ['Try again', 'Deny', 'Edit']],
])('a card whose preview failed has no Approve until Try again brings one: %j', async (more, buttons) => {
  const previews = { ops__set: { ...PREVIEWS.ops__set, ...more } };
  const { t, thread, press, writes } = await startTargets(
    { steps: [{ wait: '1m' }, set('a', '1')] },
    { mode: 'approve', previews },
  );
  const { run } = t.ops.tools.diff;
  t.ops.tools.diff.run = () => BROKEN;
  await t.skip(MINUTE);
  await press('Try again');
  expect((await thread.card('Deny')).buttons.slice(0, 3)).toEqual(buttons);
  t.ops.tools.diff.run = run;
  await press('Try again');
  expect(writes()).toEqual([]);
  await press('Approve');
  expect(writes()).toEqual(['a=1']);
});
