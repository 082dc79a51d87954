// The clean-up of a run that no person asked for.
import { expect, test } from 'vitest';
import { countRows } from '../../src/store/health.ts';
import { holdRestoredThreads } from '../../src/store/restore.ts';
import { HOUR, MINUTE } from '../support/clock.ts';
import { BROKEN, FAIL, get, PREVIEWS, set, startTargets } from '../support/targets.ts';

const WAIT = { wait: '5m' };
const BEFORE = get('before', 'api');
const undoable = (name) => ({ id: name, ...set(name, 'new'), undo: set(name, 'old') });
const needingAttention = (t) => countRows(t.app.database.db, 'attention');
const buttonsIn = (thread) => thread.replies().flatMap(({ buttons }) => buttons);

async function startNightly(recipe, { schedule = {}, ...config } = {}) {
  const nightly = { recipe: 'nightly', cron: '0 0 * * *', channel: 'slack:CGENERAL', ...schedule };
  const run = await startTargets(
    { steps: [BEFORE] },
    { recipes: { nightly: recipe }, schedules: { nightly }, ...config },
  );
  const thread = await run.t.opened(() => run.t.skip(24 * HOUR));
  return { ...run, thread, press: (label, user) => thread.click(label, user).then(run.t.idle) };
}

test('the owner of a schedule with no by is asked about its undo on Try clean-up again', async () => {
  const { t, thread, world, press } = await startNightly(
    { steps: [undoable('api'), WAIT, FAIL] },
    { schedule: { owner: 'slack:UOPS' }, previews: PREVIEWS },
  );
  world.set('api', 'hotfix');
  await t.skip(5 * MINUTE);
  await press('Try clean-up again', 'ops');
  expect(buttonsIn(thread), thread.text()).toContain('Approve');
});

test('someone can settle the run of a schedule that has no by and no owner, where there are no admins', async () => {
  const { t, thread, faults, press } = await startNightly(
    { steps: [BEFORE], finally: [set('access', 'revoked')] },
    { faults: { 'access=revoked': BROKEN } },
  );
  delete faults['access=revoked'];
  for (const user of ['dev', 'ops', 'sre1']) if (await needingAttention(t)) await press('Try clean-up again', user);
  expect(await needingAttention(t), thread.text()).toBe(0);
});

test('anyone with access can let a restored run go on that nobody answers for', async () => {
  const { t, thread, press } = await startNightly({ lock: 'db', steps: [set('a', '1'), WAIT], finally: [BEFORE] });
  await holdRestoredThreads(t.app.database, true);
  await t.restart();
  await t.idle();
  await press('Stop', 'ops');
  await thread.shown('Its clean-up waits until');
  await press('Go on', 'ops');
  await t.skip(2 * HOUR);
  expect(await t.app.database.db.selectFrom('claims').selectAll().execute(), thread.text()).toEqual([]);
});
