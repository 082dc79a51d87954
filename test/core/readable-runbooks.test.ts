// What people read of a runbook: its card, its checklist, its ending and its timeline.
import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../support/clock.ts';
import { until } from '../support/process.ts';
import { parameter } from '../support/scenario.ts';
import { ASKS_TWO, BROKEN, get, PREVIEWS, set, startTargets } from '../support/targets.ts';

const HOSTS = Array.from({ length: 30 }, (_, index) => `web-${`${index + 1}`.padStart(2, '0')}`);
const RESTART = {
  parameters: [parameter('host')],
  steps: [
    { id: 'drain', ...set('{{ host }}', 'drained'), undo: set('{{ host }}', 'up') },
    { id: 'boot', ...set('{{ host }}', 'booted'), tries: 2, every: '90s' },
    { wait: '1m' },
  ],
};
const ALL = { id: 'all', recipe: 'restart', values: { host: '{{ item }}' }, for_each: HOSTS, at_once: 5 };
const checklistIn = (thread) => thread.texts().findLast((text) => /^\s*[✓▶…✗◐↩■○] /m.test(text));
const rowsIn = (thread) => checklistIn(thread).replaceAll('\u2003', '  ').split('\n').slice(1);

async function timelineOf(t, thread) {
  await thread.mention('timeline').then(t.idle);
  return `${t.fake.files.at(-1).content}`.replace(/^- \*\*[\d:]+\*\* /gm, '').replace(/\d{4}-[\d-]+ [\d:]+ UTC/g, 'T');
}

test('thirty hosts have a short card and a short checklist, and the ending names those that failed', async () => {
  const { t, thread, press } = await startTargets(
    { approve: 'together', steps: [{ ...ALL, max_failures: 2 }] },
    {
      recipes: { restart: RESTART },
      rules: ASKS_TWO,
      faults: { 'web-02=booted': BROKEN, 'web-29=drained': BROKEN },
    },
  );
  const { shown } = await thread.card('Approve');
  expect(shown.replaceAll('\u2003', '  ').split('\n').slice(2, 10)).toEqual([
    'The loop "all" takes 5 at a time, and goes on while no more than 2 have failed.',
    'It waits 1 minute, 30 times.',
    '1. drain, 30 times: ops__set value: "drained"',
    `  name, in turn: ${HOSTS.map((host) => `"${host}"`).join(', ')}`,
    '2. boot, 30 times: ops__set value: "booted" · up to 2 tries, 1 minute 30 seconds apart',
    '  name, in turn: the same as in 1',
    '3. Only to undo drain, 30 times: ops__set value: "up"',
    '  name, in turn: the same as in 1',
  ]);
  await press('Approve', 'sre1', 'sre2');
  await t.skip(90_000);
  expect(rowsIn(thread).slice(0, 3)).toEqual([
    '… all · 4 of 30 done, 5 waiting, 1 failed',
    '  ✗ web-02 · boot · failed: It broke.',
    '  … web-06 · wait 1m · waiting',
  ]);
  for (let minute = 0; minute < 6; minute++) await t.skip(MINUTE);
  expect(rowsIn(thread)).toEqual([
    '◐ all · 28 of 30 done, 2 failed',
    '  ✗ web-02 · boot · failed: It broke.',
    '  ✗ web-29 · drain · failed: It broke.',
  ]);
  expect(thread.texts().at(-1).split('\n').slice(1, 6)).toEqual([
    '2 steps failed, and the run went on.',
    'boot (web-02): It broke.',
    'drain (web-29): It broke.',
    'Undone: drain (web-02).',
    expect.stringMatching(/^Changed: drain, boot, each for web-01, web-03, .*web-13 and 16 more\.$/),
  ]);
});

test('one host too many ends the run, and the ending has each error under a heading of its own', async () => {
  const { t, thread } = await startTargets(
    { steps: [{ ...ALL, max_failures: 1 }] },
    { recipes: { restart: RESTART }, faults: { 'web-02=drained': BROKEN, 'web-06=drained': BROKEN } },
  );
  await t.idle();
  const { shown, card } = await thread.card('Retry');
  expect(shown).toMatch(/^Step "drain \(web-06\)" failed. It broke.\nBefore that, 1 step had failed/);
  expect(card.lines).toContainEqual([{ strong: 'drain (web-02)' }, ': It broke.']);
});

test('calls that differ in several values each keep their own line of them', async () => {
  const steps = [{ id: 'all', for_each: [1, 2, 3, 4], ...set('n{{ item }}', 'v{{ item }}') }];
  const { thread } = await startTargets({ approve: 'together', steps }, { rules: ASKS_TWO });
  expect((await thread.card('Approve')).shown).toContain(
    [1, 2, 3, 4].map((n) => `name: "n${n}", value: "v${n}"`).join('\n'),
  );
});

test('a card says when it waits until, in which zone and how far off, and leaves no wait out', async () => {
  const at = new Date(Date.now() + 9 * HOUR + 10_000).toISOString();
  const waits = [1, 2, 3, 4, 5, 6].map((minutes) => ({ wait: `${minutes}m` }));
  const steps = [{ id: 'night', at, steps: [set('a', '1'), ...waits] }];
  const recipe = { approve: 'together', steps, finally: [{ id: 'tidy', ...set('z', '1') }] };
  const { thread, press } = await startTargets(recipe, { rules: ASKS_TWO });
  const { shown } = await thread.card('Approve');
  expect(shown).toContain('2. Finally, tidy: ops__set');
  expect(shown).toContain(
    `(${at.slice(11, 16)} UTC), 9 hours after this was asked (night). If those steps cannot begin by`,
  );
  expect(shown.match(/It waits \d minutes?\./g)).toHaveLength(6);
  await press('Approve', 'sre1', 'sre2');
  expect(rowsIn(thread).slice(0, 3)).toEqual([
    `… night · waiting until ${at.slice(0, 16).replace('T', ' ')} UTC`,
    '  ○ ops__set',
    '  ○ wait 1m',
  ]);
});

test('each preview stands under its call, and after the votes the checklist is the latest message', async () => {
  const steps = [{ id: 'all', for_each: ['eu', 'us'], ...set('{{ item }}', 'v2') }, { wait: '1h' }];
  const { thread, press } = await startTargets({ approve: 'together', steps }, { rules: ASKS_TWO, previews: PREVIEWS });
  expect((await thread.card('Approve')).shown).toMatch(
    /1\. all \(eu\).*\n\sPreview.*\neu: undefined becomes v2\n2\. all \(us\).*\n\sPreview.*\nus: /,
  );
  await press('Approve', 'sre1', 'sre2');
  expect(thread.texts()).toEqual([expect.stringMatching(/^Approved/), expect.stringMatching(/^Waiting\n✓ all/)]);
});

const REGIONS = {
  id: 'rollout',
  for_each: ['eu', 'us', 'ap'],
  as: 'region',
  steps: [
    { id: 'deploy', ...set('{{ region }}', 'v2'), undo: set('{{ region }}', 'v1') },
    { wait: '{{ soak }}' },
    { ask: 'Is {{ region }} well?', parameters: [parameter('ticket')] },
  ],
};

test('a region that is stopped at its question has not failed, and the timeline tells all of it', async () => {
  const { t, thread, press } = await startTargets(
    { parameters: [parameter('soak')], steps: [REGIONS] },
    { command: 'go 5m' },
  );
  await t.skip(5 * MINUTE);
  await thread.click('Continue', 'dev');
  await t.fill({ ticket: 'OPS-7' }).then(t.idle);
  await t.skip(5 * MINUTE);
  await press('Stop', 'ops');
  await press('Leave as is');
  expect(rowsIn(thread)).toEqual([
    '■ rollout · 1 of 3 done, 1 stopped',
    '  ✓ eu · done',
    '    ✓ deploy · done',
    '    ✓ wait 5m · done',
    '    ✓ Is eu well? · done',
    '  ■ us · stopped',
    '    ✓ deploy · done',
    '    ✓ wait 5m · done',
    '    ■ Is us well? · stopped',
    '  ○ ap',
  ]);
  const story = await timelineOf(t, thread);
  expect(story).toMatch(/ops__set, for deploy \(eu\), was sent.*The step "wait 5m \(eu\)" waits until T/s);
  expect(story).toMatch(/Skein asked: Is eu well\?\ndev answered\n.*"ticket":"OPS-7"/s);
  expect(story).toContain(
    [
      'ops said stop',
      'The question got no answer: Stopped by ops.',
      'Skein asked whether to undo what was done',
      'dev pressed Leave as is',
      'The run was stopped',
    ].join('\n'),
  );
  expect(story).not.toMatch(/failed|slack:|rollout_/);
});

test.each([
  ['a wait', { wait: '1h' }],
  ['a poll', { id: 'up', tool: 'ops__get', until: 'false' }],
  ['a read', { tool: 'ops__watch' }],
  ['a time', { at: '2099-01-01T00:00:00Z', steps: [set('b', '1')] }],
])('a Stop during %s is shown as a stop', async (name, step) => {
  const { t, thread, press } = await startTargets({ steps: [{ for_each: ['eu'], steps: [set('a', '1'), step] }] });
  await (name === 'a read' ? until(() => t.ops.held[0]) : t.idle());
  await press('Stop');
  expect(checklistIn(thread)).toMatch(/■ each item · 1 stopped\n\s■ eu · stopped/);
  expect(checklistIn(thread)).not.toMatch(/✗|failed/);
});

test('nested loops and steps with no id are named in words, and each turn is counted once', async () => {
  const batches = [HOSTS.slice(0, 5), HOSTS.slice(5, 10), HOSTS.slice(10, 15)];
  const inner = { for_each: 'batch', as: 'host', ...set('{{ host }}', 'new'), undo: set('{{ host }}', 'old') };
  const steps = [{ id: 'rollout', for_each: batches, as: 'batch', steps: [inner] }];
  const { t, thread } = await startTargets({ steps }, { faults: { 'web-07=new': BROKEN } });
  expect((await t.ending()).reason).toBe('Step "ops__set (web-07)" failed. It broke.');
  expect(rowsIn(thread).slice(0, 3)).toEqual([
    '✗ rollout · 1 failed, 1 undone, 1 not begun',
    '  ↩ web-01 and 4 more · undone',
    '    ↩ ops__set · 5 undone',
  ]);
  expect(thread.text()).not.toMatch(/rollout_|\{\{/);
});

test('two steps with no id that call one tool are told apart', async () => {
  const steps = [{ ...set('a', '1'), undo: set('a', '0') }, set('b', '1')];
  const { t, thread } = await startTargets({ steps }, { faults: { 'b=1': BROKEN } });
  await t.idle();
  expect(thread.texts().at(-1)).toMatch(/^Step "ops__set #2" failed.*Undone: ops__set #1\./s);
});

const FREEZE = {
  freezes: { incident: { by: 'sre' } },
  rules: [...ASKS_TWO, { tool: 'ops__set', during: 'incident', deny: true }],
};
const WHO_AND_WHY = /The freeze incident is on\. It lasts until \d{4}.* UTC\. sre3 started it: "db down"\./;

test('a freeze that denies a call of an approved plan says who, why and until when, on the card too', async () => {
  const steps = [{ wait: '1h' }, { id: 'go', ...set('a', '1') }];
  const { t, thread, press } = await startTargets({ approve: 'together', steps }, FREEZE);
  await press('Approve', 'sre1', 'sre2');
  await t.restart();
  await t.slash('freeze incident 4h db down', { user: 'sre3' });
  await t.skip(HOUR);
  const [card, ending] = [await thread.shown(/^Approved, then denied/), thread.replies().at(-1)];
  for (const { shown, card: drawn } of [card, ending]) {
    expect(shown).toMatch(WHO_AND_WHY);
    expect(drawn.lines.flat()).toContainEqual({ time: expect.any(Number) });
  }
  expect(card.shown).toContain('go was not sent.');
});

test('so does one that begins between two votes', async () => {
  const { t, thread, press } = await startTargets({ steps: [set('a', '1')] }, FREEZE);
  await press('Approve', 'sre1');
  await t.slash('freeze incident 4h db down', { user: 'sre3' }).then(t.idle);
  await press('Approve', 'sre2');
  expect((await thread.shown(/^Denied by a freeze/)).shown).toMatch(WHO_AND_WHY);
});

test('steps with titles are a checklist, though they have no block', async () => {
  const { t, thread } = await startTargets({
    steps: [
      { title: 'Open the door', ...set('door', 'open') },
      { title: 'Leave it open', wait: '2h' },
    ],
    finally: [{ title: 'Close the door', ...set('door', 'closed') }],
  });
  await t.idle();
  expect(checklistIn(thread)).toMatch(/✓ Open the door · done\n… Leave it open · waiting until .+\n○ /);
  await t.skip(2 * HOUR);
  expect(checklistIn(thread)).toContain('✓ Close the door · done');
});

test('an item for which only a read has run is unchanged, and one that was written to is partly done', async () => {
  const steps = [get('look', '{{ item }}'), { if: 'item == "a"', ...set('a', 'free') }, set('{{ item }}', 'asked')];
  const rules = [{ ...ASKS_TWO[0], when: { value: 'asked' } }];
  const { t, thread, press } = await startTargets({ steps: [{ for_each: ['a', 'b'], at_once: 2, steps }] }, { rules });
  await t.idle();
  await press('Stop');
  expect(rowsIn(thread)).toEqual(expect.arrayContaining(['  ◐ a · partly done', '  ○ b · unchanged']));
});
