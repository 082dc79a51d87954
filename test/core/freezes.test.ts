import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { call } from '../support/scenario.ts';

const job = (set) => ({ tool: 'ops__job', args: { set } });
const DENY = { tool: 'ops__job', during: ['incident', 'soon'], deny: 'No changes now.' };
const minuteIn = (ms) => new Date(Date.now() + ms).toISOString().slice(0, 16);

async function start({ rules = [], ...config } = {}, recipes = undefined) {
  const freezes = { incident: { by: 'sre' }, soon: { from: minuteIn(30 * MINUTE), to: minuteIn(5 * HOUR) } };
  const t = await startCore({ recipes, config: { mode: 'auto', freezes, rules: [DENY, ...rules], ...config } });
  const command = (text, user = 'sre1') => t.slash(text, { user }).then(t.idle);
  return { t, command, sets: () => t.ops.callsTo('job').map(({ set }) => set) };
}

test('a freeze is started by its group, announced, audited, kept over a restart and lifted', async () => {
  const { t, command, sets } = await start({ approvals_channel: 'slack:GSECRET' }, { go: { steps: [job('a')] } });
  await command('freeze incident 4h db down', 'dev');
  await t.toldPrivately('dev', 'Only sre can');
  await command('freeze incident db down');
  await t.toldPrivately('sre1', 'Say for how long');
  await command('unfreeze soon');
  await t.toldPrivately('sre1', 'follows its times');
  await command('freeze incident 9 minutes 60s db down');
  const announced = t.chat
    .roots()
    .filter(({ root }) => /The freeze incident is on until .* sre1 started it: db down/.test(root.shown));
  expect(announced.map(({ root }) => root.channel)).toEqual(['CGENERAL', 'GSECRET']);

  await t.restart();
  await command('freeze', 'dev');
  await t.toldPrivately('dev', /On: incident, until .*, by sre1: db down\nNext: soon/);
  const thread = await t.run('go');
  await thread.shown('No changes now. The freeze incident is on.');
  await thread.mention('unfreeze incident', { user: 'sre2' });
  await thread.shown('The freeze incident is lifted by sre2.');
  await t.idle();
  await (await t.run('go')).shown('Finished');
  expect(sets()).toEqual(['a']);
  expect((await t.audit()).filter(({ event }) => event.startsWith('freeze'))).toMatchObject([
    {
      event: 'freeze_started',
      actor: 'slack:USRE1',
      args: { freeze: 'incident', until: new Date(t.clock.now() + 10 * MINUTE).toISOString() },
      reason: 'db down',
    },
    { event: 'freeze_lifted', actor: 'slack:USRE2' },
  ]);
});

test('a card says that a freeze is coming, and a vote after it has begun runs nothing', async () => {
  const { t, sets } = await start({ rules: [{ tool: ['ops__job', 'ops__deploy'], approve: { expires: '1h' } }] });
  t.model.script(call('ops__deploy', { service: 'api' }), call('ops__job'), 'Denied.');
  expect((await (await t.ask('deploy')).card('Approve')).shown).not.toContain('freeze');
  const thread = await t.ask('go');
  expect((await thread.card('Approve')).shown).toContain('The freeze soon begins');
  await t.skip(31 * MINUTE);
  await thread.click('Approve');
  await thread.shown('The freeze soon is on.');
  expect(sets()).toEqual([]);
});

test('a freeze that begins while the requester is looked up still stops the call', async () => {
  const { t, sets } = await start({}, { go: { steps: [{ tool: 'ops__status' }, job('a')] } });
  t.fake.before.identify = async () =>
    t.ops.calls.length > 0 && t.clock.now() < Date.now() + MINUTE && t.clock.advance(HOUR);
  await (await t.run('go')).shown('The freeze soon is on.');
  expect(sets()).toEqual([]);
});

test('a run that had written may undo and clean up in a freeze, when asked, and a later run may not', async () => {
  const go = { steps: [{ ...job('a'), undo: job('undo a') }, { wait: '1h' }, job('b')], finally: [job('last')] };
  const { t, sets } = await start({}, { go });
  const thread = await t.run('go');
  await t.skip(HOUR);
  expect(sets()).toEqual(['a']);
  await thread.click('Undo').then(t.idle);
  expect(sets()).toEqual(['a', 'undo a', 'last']);
  await (await t.run('go')).shown('Denied');
  expect(sets()).toHaveLength(3);
});

test('a recipe named freeze keeps its name, and other talk of freezing is for the model', async () => {
  const { t, sets } = await start({}, { freeze: { steps: [job('own')] } });
  await (await t.run('freeze')).shown('Finished');
  expect(sets()).toEqual(['own']);
  t.model.script('Which ones?');
  expect((await t.ask('freeze the deploys')).text()).toBe('Which ones?');
});

test('an undo that someone edits is frozen like any call, and a question lifts nothing', async () => {
  const go = { steps: [{ ...job('a'), undo: job('undo a') }, { wait: '1m' }, job('b')] };
  const { t, command, sets } = await start(
    { rules: [{ tool: 'ops__job', when: { set: 'undo a' }, approve: true }] },
    { go },
  );
  const thread = await t.run('go');
  await t.skip(1);
  await command('freeze incident 4h db down');
  await t.ask('unfreeze incident or wait?', { user: 'sre1' });
  await t.skip(MINUTE);
  await thread.click('Undo');
  await thread.click('Edit');
  const [{ key, value }] = t.fake.views.at(-1).fields;
  await t.fill({ [key]: value.replace('undo a', 'something else') });
  await thread.shown('The undo stopped at ops__job #1. No changes now.');
  expect(sets()).toEqual(['a']);
});
