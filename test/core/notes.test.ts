import { expect, test } from 'vitest';
import { ChatError } from '../../src/chat/port.ts';
import { pruneOldData } from '../../src/runtime/housekeeping.ts';
import { HOUR, MINUTE } from '../support/clock.ts';
import { exitsOf, placesWith } from '../support/leaks.ts';
import { BROKEN, FAIL, get, set, startTargets } from '../support/targets.ts';

const TOKEN = `ghp_${'Ab3'.repeat(12)}`;
const WAIT = { wait: '5m' };
const NEW = { ...get('new', 'vault'), secret: true };
const HAND_OVER = { id: 'tell', notify: 'The token is {{ steps.new.text }}', to: ['requester'], private: true };
const VAULT = { values: { vault: TOKEN } };

const mentionsIn = ({ card }) => card.lines.flat().flatMap((span) => span.mention ?? []);

function refuseNotes(t, isNote) {
  t.fake.before.post = async ({ card }) => {
    if (card && isNote(JSON.stringify(card))) throw new ChatError('refused', 'I am not in that channel.');
  };
}

test('a note notifies only those whom it is for, whatever its text holds', async () => {
  const steps = [get('name', 'name'), { notify: 'Hello {{ steps.name.text }}', to: ['requester', 'slack:UOPS'] }];
  const { t, thread } = await startTargets({ steps }, { values: { name: '<!channel> <@USRE1>' } });
  const note = await thread.shown('Hello <!channel> <@USRE1>');
  expect([mentionsIn(note), (await t.ending()).ending]).toEqual([['slack:UDEV', 'slack:UOPS'], 'finished']);
});

test('a note of finally goes to its channel, with the ending', async () => {
  const note = { notify: 'It has ended: {{ ending }}.', to: ['sre'], channel: 'slack:GSECRET' };
  const { t } = await startTargets({ steps: [FAIL], finally: [note] });
  await t.idle();
  const [posted, ...more] = t.fake.messages.filter(({ channel }) => channel === 'GSECRET');
  expect([posted.shown, mentionsIn(posted).length > 0, more]).toEqual([
    expect.stringContaining('It has ended: failed.'),
    true,
    [],
  ]);
});

test.each(['steps', 'finally'])('a note of %s that is refused fails nothing, and the ending says so', async (place) => {
  const steps = [{ id: 'tell', notify: 'Half way.' }, set('a', 'b')];
  const { t, thread, writes } = await startTargets({ steps: [WAIT], [place]: [WAIT, ...steps] });
  refuseNotes(t, (text) => text.includes('Half way.'));
  for (const _wait of [1, 2]) await t.skip(5 * MINUTE);
  expect([(await t.ending()).ending, writes()]).toEqual(['finished', ['a=b']]);
  expect(thread.texts().at(-1)).toContain('The note tell was not posted. I am not in that channel.');
});

test('a note for another platform says why it was not posted', async () => {
  const { thread } = await startTargets({ steps: [{ id: 'tell', notify: 'Hello.', channel: 'discord:42' }] });
  await thread.shown('The note tell was not posted. Its channel is on discord');
});

test('a platform that is down holds the next step up for a minute at most', async () => {
  const { t, writes } = await startTargets({ steps: [WAIT, { notify: 'Half way.' }, set('a', 'b')] });
  await t.idle();
  t.fake.before.post = () => Promise.reject(new Error('down'));
  t.clock.advance(5 * MINUTE);
  const began = t.clock.now();
  await t.passUntil(() => writes().length > 0);
  expect((await t.events()).find(({ type }) => type === 'note_settled')).toMatchObject({ refusal: /after a minute/ });
  expect(t.clock.now() - began).toBeGreaterThanOrEqual(MINUTE);
});

test('a note is posted once, though Skein is killed as it goes out', async () => {
  const { t, thread } = await startTargets({ steps: [WAIT, { notify: 'Half way.' }] });
  await t.idle();
  const drawn = new Promise((resolve) => {
    t.fake.onDrawn = ({ shown }) => shown.includes('Half way.') && resolve(t.kill());
  });
  t.clock.advance(5 * MINUTE);
  await t.passUntil(() => thread.text().includes('Half way.'));
  await drawn;
  t.fake.onDrawn = () => {};
  await t.restart();
  expect([(await t.ending()).ending, thread.texts().filter((text) => text === 'Half way.')]).toEqual([
    'finished',
    ['Half way.'],
  ]);
});

test('Show gives the text to its readers alone, for a day, after the run and a restart, and is audited', async () => {
  const { t, thread, press } = await startTargets({ steps: [NEW, HAND_OVER] }, VAULT);
  expect((await t.ending()).ending).toBe('finished');
  await t.restart();
  await press('Show', 'sre1', 'dev');
  await t.toldPrivately('sre1', 'not for you');
  expect(t.fake.secrets).toEqual([{ user: 'UDEV', text: `The token is ${TOKEN}` }]);
  expect((await t.audit()).filter(({ event }) => event === 'note_shown')).toMatchObject([{ actor: 'slack:UDEV' }]);
  expect(placesWith(TOKEN, exitsOf(t))).toEqual([]);

  await t.skip(24 * HOUR + 1);
  await thread.click('Show');
  await t.toldPrivately('dev', 'expired');
  await pruneOldData(t.app.settings.current, t.app.database, t.clock.now());
  expect(await t.app.database.db.selectFrom('sealed').selectAll().execute()).toEqual([]);
});

test('whoever has left, or has left the group, can no longer open it', async () => {
  const { t, press } = await startTargets({ steps: [NEW, { ...HAND_OVER, to: ['requester', 'sre'] }] }, VAULT);
  await t.idle();
  t.fake.deactivated.add('dev');
  t.chat.setSre(['sre2']);
  await press('Show', 'dev', 'sre1', 'sre2');
  expect(t.fake.secrets.map(({ user }) => user)).toEqual(['USRE2']);
});

test('a Retry by someone else hands the secret to whoever began the run', async () => {
  const faults = { 'a=b': BROKEN };
  const { t, press } = await startTargets({ steps: [NEW, set('a', 'b'), HAND_OVER] }, { ...VAULT, faults });
  await t.idle();
  delete faults['a=b'];
  await press('Retry', 'ops');
  await press('Show', 'ops', 'dev');
  expect(t.fake.secrets.map(({ user }) => user)).toEqual(['UDEV']);
});

test('a secret that could not be handed over needs attention, until it is tried again', async () => {
  const steps = [WAIT, NEW, set('db', '{{ steps.new.text }}'), HAND_OVER];
  const { t, thread, press, writes } = await startTargets({ steps }, VAULT);
  refuseNotes(t, (text) => text.includes('A private note'));
  await t.skip(5 * MINUTE);
  expect((await t.ending()).ending).toBe('needs_attention');
  expect(thread.texts().at(-1)).toContain('Still to hand over, with a secret in it: tell.');
  await press('Try clean-up again');
  expect((await t.ending()).ending).toBe('needs_attention');

  refuseNotes(t, () => false);
  await t.restart();
  await press('Try clean-up again');
  await press('Show');
  expect([(await t.ending()).ending, t.fake.secrets.length, writes().length]).toEqual(['finished', 1, 1]);
});

test.each([
  [{ notify: 'It is {{ steps.new.text }}', to: ['requester'] }, 'only a private note can show'],
  [{ notify: 'Hello', private: true }, 'needs someone who may read it'],
  [{ notify: 'Hello', to: ['{{ requester.id }}'] }, 'must name fixed groups'],
  [{ notify: 'Hello', channel: '{{ where }}' }, 'the fixed id of a channel'],
  [{ notify: 'Hello {{ steps.nwe.ok }}' }, 'Did you mean "new"'],
])('%j is refused when the recipe is read', async (note, message) => {
  const { t } = await startTargets({ steps: [FAIL] }, { recipes: { bad: { steps: [NEW, note] } } });
  await t.slash('bad');
  await t.toldPrivately('dev', message);
});
