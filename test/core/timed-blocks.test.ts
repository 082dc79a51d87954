import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../support/clock.ts';
import { parameter } from '../support/scenario.ts';
import { ASKS_TWO, BROKEN, set, startTargets } from '../support/targets.ts';

const iso = (at) => new Date(at).toISOString();
const minuteOf = (at) => iso(at).slice(0, 16).replace('T', ' ');

async function start({ block = {}, top = { approve: 'together' }, from = 9 * HOUR, ...options } = {}) {
  const at = Date.now() + from;
  const steps = [{ id: 'night', at: '{{ when }}', steps: [{ id: 'go', ...set('a', 'new') }], ...block }];
  const recipe = { parameters: [parameter('when')], steps, ...top };
  const run = await startTargets(recipe, { rules: ASKS_TWO, command: `go ${iso(at)}`, ...options });
  return { ...run, at, skipTo: (time) => run.t.skip(time - run.t.clock.now()) };
}

const freezeOf = (from, to) => ({
  freezes: { day: { from: minuteOf(Date.now() + from), to: minuteOf(Date.now() + to) } },
  rules: [...ASKS_TWO, { tool: 'ops__set', during: 'day', deny: 'Not by day.' }],
});

test.each([
  ['the recipe', {}],
  ['the block', { top: {}, block: { approve: 'together' } }],
])(
  'with the card of %s, votes are taken during a freeze, and the block runs after it, across a restart',
  async (_name, how) => {
    const { t, thread, press, writes, at, skipTo } = await start({ ...how, ...freezeOf(-HOUR, 6 * HOUR) });
    const { card } = await thread.card('Approve');
    expect(card.lines.flat()).toEqual(expect.arrayContaining([{ time: at }, { time: at + 15 * MINUTE }]));
    await press('Approve', 'sre1', 'sre2');
    await t.restart();
    await skipTo(at - 1000);
    expect(writes()).toEqual([]);
    await skipTo(at);
    expect([(await t.ending()).ending, writes()]).toEqual(['finished', ['a=new']]);
  },
);

test.each([
  [25_000, 'less than a minute after this was asked'],
  [-MINUTE, 'which has come'],
])('a card says of a time %i ms away: %s', async (from, words) => {
  const { thread } = await start({ from });
  expect((await thread.card('Approve')).shown).toContain(words);
});

test('a freeze at that time denies it before any vote', async () => {
  const { t } = await start(freezeOf(8 * HOUR, 12 * HOUR));
  expect(await t.ending()).toMatchObject({ ending: 'denied', reason: expect.stringContaining('Not by day.') });
});

test('a time that is past is refused before any vote and any write, and one just past runs', async () => {
  const first = { steps: [set('b', '1'), { at: '{{ when }}', steps: [set('a', 'new')] }] };
  const past = await start({ from: -16 * MINUTE, top: first, rules: [] });
  expect([(await past.t.ending()).reason, past.writes()]).toEqual([expect.stringContaining('is past'), []]);
  const recent = await start({ from: -10 * MINUTE, rules: [] });
  expect((await recent.t.ending()).ending).toBe('finished');
});

test('if Skein is away at that time, nothing is sent, people are told, and a Retry sends nothing either', async () => {
  const { t, thread, press, writes, at, skipTo } = await start({ block: { latest: '1h' } });
  await press('Approve', 'sre1', 'sre2');
  await t.kill();
  t.clock.advance(at + HOUR - t.clock.now());
  await t.restart();
  await skipTo(at + HOUR);
  expect(thread.texts().at(-1)).toMatch(/no write had succeeded.*Please look at it, slack:UDEV slack:USRE1/s);
  expect(thread.texts().at(-1)).toContain('The time of step "night" is past, so a Retry sends none of its writes.');
  expect(thread.text()).not.toContain('Retry goes on');
  await press('Retry');
  expect([(await t.ending()).ending, writes()]).toEqual(['failed', []]);
});

test.each([
  ['its plan is never approved', {}, []],
  [
    'its preview has moved, and nobody votes again',
    { previews: { ops__set: { tool: 'ops__diff' } } },
    ['sre1', 'sre2'],
  ],
  ['its own card comes at night', { top: {} }, []],
])('it fails at the end of its window when %s', async (_name, options, voters) => {
  const { t, thread, world, writes, at, skipTo } = await start(options);
  for (const voter of voters) await thread.click('Approve', voter).then(t.idle);
  world.set('a', 'hotfix');
  await skipTo(at);
  const card = await thread.card('Approve');
  await skipTo(at + 15 * MINUTE);
  expect(await t.ending()).toMatchObject({
    ending: 'failed',
    reason: expect.stringContaining('no write had succeeded'),
  });
  expect([card.buttons, writes()]).toEqual([[], []]);
});

test('neither tries, continue_on_error nor max_failures get a first write past it', async () => {
  const steps = [
    {
      for_each: ['a', 'b'],
      max_failures: 2,
      ...set('{{ item }}', 'new'),
      tries: 9,
      every: '10m',
      continue_on_error: true,
    },
  ];
  const { t, writes, at, skipTo } = await start({ block: { steps }, rules: [], faults: { 'a=new': BROKEN } });
  for (const minutes of [0, 10, 20, 30]) await skipTo(at + minutes * MINUTE);
  expect([(await t.ending()).ending, writes()]).toEqual(['failed', ['a=new', 'a=new']]);
});

test('a write whose next try comes too late is not said to be unsent, and its error is named', async () => {
  const steps = [{ id: 'go', ...set('a', 'new'), tries: 3, every: '20m' }];
  const { t, at, skipTo } = await start({ block: { steps }, rules: [], faults: { 'a=new': BROKEN } });
  for (const minutes of [0, 20]) await skipTo(at + minutes * MINUTE);
  expect((await t.ending()).reason).toMatch(/failed, and was not sent again.*Try 1 of 3 failed. It broke./s);
});

test("nor do the tries of a subagent's step", async () => {
  const { t, writes, at, skipTo } = await start({
    top: { sub_recipes: [{ name: 'inner', path: 'inner.yaml' }] },
    block: { steps: [{ tool: 'delegate', args: { source: 'inner' } }] },
    recipes: { inner: { steps: [{ ...set('a', 'new'), tries: 3, every: '10m' }] } },
    rules: [],
    faults: { 'a=new': BROKEN },
  });
  for (const minutes of [0, 10, 20]) await skipTo(at + minutes * MINUTE);
  expect([(await t.ending()).ending, writes()]).toEqual(['failed', ['a=new', 'a=new']]);
});

test('once it has written, it may go on past its window', async () => {
  const { t, writes, at, skipTo } = await start({
    block: { steps: [set('a', '1'), { wait: '1h' }, set('b', '1')] },
    rules: [],
  });
  await skipTo(at);
  await t.skip(HOUR);
  expect(writes()).toEqual(['a=1', 'b=1']);
});

test('a first write that its loop has undone still counts, until a Retry', async () => {
  const write = { ...set('{{ item }}', 'new'), undo: set('{{ item }}', 'old') };
  const loop = { for_each: ['a', 'b'], max_failures: 2, steps: [write, { wait: '1h' }, { assert: 'false' }] };
  const { t, press, faults, writes, at, skipTo } = await start({
    block: { steps: [loop, set('z', '1')] },
    rules: [],
    faults: { 'z=1': BROKEN },
  });
  for (const hours of [0, 1, 2]) await skipTo(at + hours * HOUR);
  expect(writes()).toEqual(['a=new', 'a=old', 'b=new', 'b=old', 'z=1']);
  delete faults['z=1'];
  await press('Retry');
  expect([(await t.ending()).ending, writes().length]).toEqual(['failed', 5]);
});

test('Stop ends the wait', async () => {
  const { t, press, writes, at, skipTo } = await start({ rules: [] });
  await t.idle();
  await press('Stop');
  await skipTo(at);
  expect([(await t.ending()).ending, writes()]).toEqual(['stopped', []]);
});

test('a time without a zone is refused', async () => {
  const { t } = await startTargets(
    { steps: [set('a', '1')] },
    { recipes: { bad: { steps: [{ at: '2030-01-01 02:00', steps: [set('a', '1')] }] } } },
  );
  expect(t.app.library.problems().join()).toContain('not a date and a time with a zone');
});
