// A run outlasts what fails around it: the platform's look-ups, Skein's own process, and its database's last hours.
import { expect, test } from 'vitest';
import { holdRestoredThreads } from '../../src/store/restore.ts';
import { HOUR, MINUTE, SECOND } from '../support/clock.ts';
import { until } from '../support/process.ts';
import { deferred } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';
import { ASKS_TWO, PREVIEWS, set, startTargets } from '../support/targets.ts';

const WAIT = { wait: '5m' };
const PLAN = { steps: [{ approve: 'together', steps: [set('eu', 'v2'), WAIT, set('us', 'v2')] }] };

async function lookUpsFailBetweenRegions(ms) {
  const run = await startTargets(PLAN, { rules: ASKS_TWO });
  const { t, press } = run;
  await press('Approve', 'sre1', 'sre2');
  let until;
  t.fake.before.identify = () => {
    until ??= t.clock.now() + ms;
    return t.clock.now() < until && Promise.reject(new Error('The connection was dropped.'));
  };
  t.clock.advance(5 * MINUTE);
  return run;
}

test('look-ups that fail for three seconds only delay a write', async () => {
  const { t, thread, writes } = await lookUpsFailBetweenRegions(3 * SECOND);
  await t.passUntil(() => writes().length === 2);
  await thread.shown('Finished');
});

test("after a minute of that the call waits for Try again, and keeps its plan's votes", async () => {
  const { t, thread, press, writes } = await lookUpsFailBetweenRegions(HOUR);
  await t.passUntil(() => thread.text().includes('Not sent yet'));
  t.fake.before.identify = () => {};
  for (const user of ['dev', 'ops']) await t.slash('approvals', { user });
  await t.toldPrivately('dev', 'ops__set, asked by dev, waiting for Try again');
  await t.toldPrivately('ops', 'No approval waits for you.');
  await press('Try again');
  expect(writes()).toEqual(['eu=v2', 'us=v2']);
});

test('no write starts while Skein shuts down, and the next process sends it', async () => {
  const { t, thread, press, writes } = await startTargets(
    { steps: [set('eu', 'v2')] },
    { rules: ASKS_TWO, previews: PREVIEWS },
  );
  await press('Approve', 'sre1');
  const [{ run }, last] = [t.ops.tools.diff, deferred()];
  t.ops.tools.diff.run = (args) => last.promise.then(() => run(args));
  await thread.click('Approve', 'sre2');
  await until(() => t.ops.callsTo('diff').length === 2);
  const stopping = t.app.runtime.stop(MINUTE);
  last.resolve();
  await stopping;
  expect(writes()).toEqual([]);
  await t.restart();
  await t.idle();
  expect(writes()).toEqual(['eu=v2']);
});

test('a run in a restored database waits for someone who answers for it', async () => {
  const { t, thread, press, writes } = await startTargets(PLAN, { rules: ASKS_TWO });
  await press('Approve', 'sre1', 'sre2');
  await holdRestoredThreads(t.app.database, true);
  await t.restart();
  await t.skip(HOUR);
  expect((await thread.card('Go on')).shown).toContain('may have gone on since');
  await press('Go on', 'dev');
  expect(writes()).toEqual(['eu=v2']);
  await press('Go on', 'sre1');
  expect(writes()).toEqual(['eu=v2', 'us=v2']);
});

test('a card that waited when the copy was made is drawn again, and its voters can let the run go on', async () => {
  const { t, thread, press } = await startTargets(PLAN, { rules: ASKS_TWO });
  await press('Approve', 'sre1');
  const card = await thread.card('Approve');
  Object.assign(card, { shown: 'Approved', buttons: [] });
  await holdRestoredThreads(t.app.database, true);
  await t.restart();
  await press('Go on', 'sre1');
  await thread.shown('sre1 has checked');
  expect(card.buttons).toContain('Approve');
});

test('a loop of long results keeps each once, and a later step reads them all', async () => {
  const steps = [
    { id: 'all', for_each: 'range(40)', tool: 'ops__echo', args: { n: '{{ item }}' } },
    WAIT,
    { assert: 'steps.all.items | map(attribute="data") | map(attribute="n") | sum == 780' },
  ];
  const { t } = await startTargets({ steps: [WAIT, ...steps] });
  t.ops.tools.echo.run = ({ n }) => say({ n, filler: `${n} `.repeat(50_000) });
  for (const _ of [1, 2]) await t.skip(5 * MINUTE);
  expect(await t.ending()).toMatchObject({ ending: 'passed' });
  const { db } = t.app.database;
  const { checkpoint } = await db.selectFrom('threads').select('checkpoint').executeTakeFirstOrThrow();
  expect(checkpoint.length + JSON.stringify(await t.events()).length).toBeLessThan(300_000);
});
