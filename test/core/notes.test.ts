import { expect, test } from 'vitest';
import { ChatError } from '../../src/chat/port.ts';
import { pruneOldData } from '../../src/runtime/housekeeping.ts';
import { HOUR, MINUTE } from '../support/clock.ts';
import { exitsOf, placesWith } from '../support/leaks.ts';
import { until } from '../support/process.ts';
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

test('a note without a name is called just that', async () => {
  const { thread } = await startTargets({ steps: [{ notify: 'Hello.', channel: 'discord:42' }] });
  await thread.shown('The note was not posted.');
});

const USE = { id: 'use', ...set('db', '{{ steps.new.text }}') };
const UNDONE = { ...USE, undo: set('db', 'old') };
const PARAMETERS = [{ key: 'token', input_type: 'secret', requirement: 'required' }];
const RECIPES = {
  rotate: { steps: [NEW, USE], outputs: { token: '{{ steps.new.text }}' } },
  tell: { parameters: PARAMETERS, steps: [{ ...HAND_OVER, notify: 'The token is {{ token }}' }] },
  whole: { steps: [NEW, USE, WAIT, HAND_OVER] },
};
const DELEGATE = { tool: 'summon__delegate', args: { source: 'whole' } };
const SUB_RECIPES = [{ name: 'whole', path: 'whole.yaml' }];
const shownTexts = (t) => t.fake.secrets.map(({ text }) => text);
const keptSecrets = (t) => t.app.database.db.selectFrom('sealed').select('id').execute();

test.each([
  ['further on', { steps: [NEW, USE, WAIT, get('a', 'a'), HAND_OVER] }],
  ['in a block', { steps: [NEW, USE, WAIT, { steps: [HAND_OVER] }] }],
  ['in the same turn', { steps: [{ for_each: ['a', 'b'], steps: [NEW, USE, WAIT, HAND_OVER] }] }],
  ['in a called recipe', { steps: [NEW, USE, WAIT, { recipe: 'tell', values: { token: '{{ steps.new.text }}' } }] }],
  [
    "for a called recipe's output",
    { steps: [{ id: 'made', recipe: 'rotate' }, WAIT, { ...HAND_OVER, notify: '{{ steps.made.data.token }}' }] },
  ],
  [
    'that reads a later step',
    { steps: [NEW, USE, WAIT, get('a', 'a'), { ...HAND_OVER, notify: '{{ steps.a.text }} {{ steps.new.text }}' }] },
  ],
  ['in a sub-recipe', { sub_recipes: SUB_RECIPES, steps: [DELEGATE] }],
  ['in a sub-recipe, before a finally', { sub_recipes: SUB_RECIPES, steps: [DELEGATE], finally: [get('a', 'a')] }],
])('a Stop between the write of a secret and a note %s needs attention, until it is handed over', async (_, recipe) => {
  const { t, thread, press, writes } = await startTargets(recipe, { ...VAULT, recipes: RECIPES });
  await t.idle();
  await press('Stop');
  expect((await t.ending()).ending).toBe('needs_attention');
  expect(thread.texts().at(-1)).toMatch(/Step "use.*" has put the secret from new in place, and nobody was given it/);
  await t.restart();
  await press('Try clean-up again');
  await press('Show');
  expect([(await t.ending()).ending, shownTexts(t), writes().length]).toEqual([
    'stopped',
    [expect.stringContaining(TOKEN)],
    1,
  ]);
  expect(placesWith(TOKEN, exitsOf(t))).toEqual([]);
});

test('so does a Stop while the write runs, and the secret is erased once that is marked as handled', async () => {
  const faults = { [`db=${TOKEN}`]: 'hangs' };
  const { t, thread, pressWithReason, writes } = await startTargets(
    { steps: [NEW, USE, HAND_OVER] },
    { ...VAULT, faults },
  );
  await until(() => writes().length > 0);
  await t.passUntil(() => t.fake.messages.some(({ buttons }) => buttons.includes('Stop')));
  await thread.click('Stop');
  await thread.shown('Step "use" may have put the secret from new in place');
  expect([(await t.ending()).ending, (await keptSecrets(t)).length]).toEqual(['needs_attention', 1]);
  await pressWithReason('Mark as handled…');
  expect(await keptSecrets(t)).toEqual([]);
});

test('after a failure it is handed over once, and the run can then be retried', async () => {
  const faults = { 'a=b': BROKEN };
  const { t, press } = await startTargets({ steps: [NEW, USE, set('a', 'b'), HAND_OVER] }, { ...VAULT, faults });
  expect((await t.ending()).ending).toBe('needs_attention');
  await press('Try clean-up again');
  await press('Show');
  await press('Retry');
  expect([(await t.ending()).ending, shownTexts(t)]).toEqual(['failed', [`The token is ${TOKEN}`]]);
  delete faults['a=b'];
  await press('Retry');
  expect((await t.ending()).ending).toBe('finished');
});

test.each([
  ['was never written', [NEW, FAIL, USE, HAND_OVER]],
  ['has been undone', [NEW, UNDONE, FAIL, HAND_OVER]],
  ['is for nobody', [NEW, USE, FAIL, { ...HAND_OVER, notify: 'It went {{ steps.new.ok }}' }]],
  ['has been handed over', [NEW, USE, HAND_OVER, FAIL, { ...HAND_OVER, id: 'again' }]],
])('a secret that %s needs no attention', async (_, steps) => {
  const { t } = await startTargets({ steps }, VAULT);
  expect((await t.ending()).ending).toBe('failed');
});

test('a secret that the clean-up takes back is not handed over', async () => {
  const faults = { 'db=old': BROKEN };
  const { t, thread, press } = await startTargets({ steps: [NEW, UNDONE, FAIL, HAND_OVER] }, { ...VAULT, faults });
  await t.idle();
  delete faults['db=old'];
  await press('Try clean-up again');
  expect([(await t.ending()).ending, thread.text().includes('A private note')]).toEqual(['failed', false]);
});

test.each([
  ['an if', { steps: [NEW, USE, FAIL, { if: 'false', steps: [HAND_OVER] }] }, 'does not hold'],
  ['an ask', { steps: [NEW, USE, FAIL, { id: 'may', ask: 'May they?', by: ['sre'] }, HAND_OVER] }, 'at step "may"'],
  ['an ending', { steps: [NEW, USE, FAIL], finally: [{ ...HAND_OVER, if: 'ending == "finished"' }] }, 'does not hold'],
])('the clean-up does not get round %s that guards the note', async (_, recipe, why) => {
  const { t, thread, press } = await startTargets(recipe, VAULT);
  await t.idle();
  await press('Try clean-up again');
  expect([(await t.ending()).ending, thread.text().includes('A private note')]).toEqual(['needs_attention', false]);
  expect(thread.texts().at(-1)).toContain(why);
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
