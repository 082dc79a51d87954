import { expect, test } from 'vitest';
import { recordLoad } from '../../src/app/reload.ts';
import { HOUR } from '../support/clock.ts';
import { startCore } from '../support/core.ts';

const BY_HAND = { by: 'sre' };
const minuteIn = (ms) => new Date(Date.now() + ms).toISOString().slice(0, 16);
const ON = { from: minuteIn(-HOUR), to: minuteIn(5 * HOUR) };
const settingsWith = (freezes) => ({
  freezes,
  rules: [{ tool: 'ops__job', during: Object.keys(freezes), deny: 'No changes now.' }],
});

async function start(freezes) {
  const t = await startCore({
    recipes: { go: { steps: [{ tool: 'ops__job' }] } },
    config: { mode: 'auto', approvals_channel: 'slack:GSECRET', ...settingsWith(freezes) },
  });
  const command = (text) => t.slash(text, { user: 'sre1' }).then(t.idle);
  /** As `skein start` does. */
  async function restartWith(next) {
    t.configure(settingsWith(next));
    await t.restart();
    await recordLoad(t.app, t.app.settings.current);
    await t.sweep();
  }
  const announcedIn = () =>
    t.chat
      .roots()
      .filter(({ root }) => root.shown.includes('The freeze incident is lifted: skein.yaml no longer has it.'))
      .map(({ root }) => root.channel)
      .sort();
  const lifts = async () => (await t.audit()).filter(({ event }) => event === 'freeze_lifted');
  await recordLoad(t.app, t.app.settings.current);
  return { t, command, restartWith, announcedIn, lifts };
}

test.each([
  ['renames', { outage: BY_HAND }],
  ['removes', {}],
  ['gives times to', { incident: { from: '2020-01-01', to: '2020-01-02' } }],
])('a reload that %s a freeze is refused until it is lifted', async (_how, freezes) => {
  const { t, command } = await start({ incident: BY_HAND });
  await command('freeze incident 4h db down');
  t.configure(settingsWith(freezes));
  await expect(t.reload()).rejects.toThrow(/The freeze incident is on until .*\/skein unfreeze incident/);
  await (await t.run('go')).shown('The freeze incident is on.');
  await command('unfreeze incident');
  expect(await t.reload()).toContain('freezes.incident');
});

test('a reload may change who lifts a freeze, and drop one that has run out', async () => {
  const { t, command, lifts } = await start({ incident: BY_HAND });
  await command('freeze incident 1h db down');
  t.configure(settingsWith({ incident: { by: 'slack:UDEV' } }));
  await t.reload();
  await t.skip(HOUR);
  t.configure(settingsWith({}));
  await t.reload();
  expect(await lifts()).toEqual([]);
});

test('a freeze on the calendar is ended by its times before a reload can remove it', async () => {
  const { t } = await start({ incident: ON });
  t.configure(settingsWith({}));
  await expect(t.reload()).rejects.toThrow('changing its times');
  t.configure(settingsWith({ incident: { ...ON, to: minuteIn(-HOUR / 2) } }));
  await t.reload();
  t.configure(settingsWith({}));
  await t.reload();
});

test('a start lifts a freeze that the file lacks, once and for good, and announces and audits that', async () => {
  const { t, command, restartWith, announcedIn, lifts } = await start({ incident: BY_HAND });
  await command('freeze incident 4h db down');
  await restartWith({ outage: BY_HAND });
  await restartWith({ outage: BY_HAND });
  expect(announcedIn()).toEqual(['CGENERAL', 'GSECRET']);
  expect(await lifts()).toMatchObject([{ actor: 'skein', args: { freeze: 'incident' } }]);
  await restartWith({ incident: BY_HAND });
  await (await t.run('go')).shown('Finished');
});

test('a start does the same for a freeze on the calendar', async () => {
  const { restartWith, announcedIn, lifts } = await start({ incident: ON });
  await restartWith({ incident: ON });
  expect(await lifts()).toEqual([]);
  await restartWith({});
  expect(announcedIn()).toEqual(['GSECRET']);
  expect(await lifts()).toHaveLength(1);
});
