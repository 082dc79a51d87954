import { expect, test } from 'vitest';
import { cardSize } from '../../src/chat/cards/text.ts';
import { ChatError } from '../../src/chat/port.ts';
import { HOUR } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { call, parameter, sent, stepsOf } from '../support/scenario.ts';

const TWO = { by: ['sre'], count: 2, requester: false, expires: '1h' };
const valuesOf = (count, value) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`key${at}`, value]));

async function cardFor(args, rule = {}) {
  const t = await startCore({
    config: ({ ops }) => ({
      rules: [{ tool: 'ops__job', approve: TWO, ...rule }],
      extensions: { ops: { ...ops.extension, description: 'prod-eu' } },
    }),
  });
  t.ops.tools.job.title = 'Start a job';
  t.model.script(call('ops__job', args), 'over');
  const thread = await t.ask('go');
  return { t, thread, card: await thread.card('Deny') };
}

test('a card says what, where, why, who asked and who must agree, and shrinks once it is decided', async () => {
  const args = { script: 'one\ntwo', count: 5, version: '5', dry: false };
  const { t, thread, card } = await cardFor(args, { name: 'production takes two' });
  expect(card.shown.split('\n')).toEqual([
    'Approval needed: ops__job · Start a job',
    'Where: prod-eu',
    ...['count: 5', 'version: "5"', 'dry: false', 'script (text, 2 lines):', 'one', 'two'],
    'Why it asks: the rule "production takes two".',
    'Asked by dev',
    '0 of 2 from sre, not the requester',
    'Waiting for slack:SSRE',
    expect.stringMatching(/^Expires /),
  ]);
  expect(card.card.lines.at(-1)).toContainEqual({ time: t.clock.now() + HOUR });
  for (const user of ['sre1', 'sre2']) await thread.click('Approve', user);
  await t.idle();
  expect(card.shown).toMatch(/^Done: ops__job.*dry: false\nApproved by sre1\nApproved by sre2$/s);
  expect((await t.audit()).find(({ event }) => event === 'call_permitted').ruleName).toBe('production takes two');
});

test("a card for one's own call names that person once, and a sentence about an extension is no place", async () => {
  const description = 'Publishes a folder as numbered releases.';
  const t = await startCore({
    recipes: { go: { steps: stepsOf('job') } },
    config: ({ ops }) => ({ extensions: { ops: { ...ops.extension, description } } }),
  });
  const card = await (await t.run('go')).card('Approve');
  expect(card.shown.split('\n').filter((line) => /dev|requester|Publishes/i.test(line))).toEqual([
    `Extension: ${description}`,
    'Asked by slack:UDEV, and waits for their own approval',
  ]);
  expect(card.card.lines.flat()).toContainEqual({ mention: 'slack:UDEV' });
});

test.each([
  ['100 values of four lines', valuesOf(100, `${'line '.repeat(10)}\n`.repeat(4))],
  ['3,000 short values', valuesOf(3000, 'x'.repeat(30))],
  ['a long first argument', { first: 'x'.repeat(20_000) }],
  ['a long key over many values', { ['k'.repeat(50_000)]: valuesOf(10_000, 'a\nb') }],
  ['many numbers, nested deep', { deep: JSON.parse(`${'['.repeat(60)}${Array(100_000).fill(0)}${']'.repeat(60)}`) }],
  ['28,000 rows', { rows: Array(28_000).fill({ a: 1 }) }],
])('with %s, the tool, the short arguments, the tally and the mentions stay', async (_, args) => {
  const { t, card } = await cardFor({ ...args, environment: 'production' });
  expect(card.shown).toMatch(/^Approval needed: ops__job.*environment: "production".*0 of 2 .*slack:SSRE/s);
  expect(cardSize(card.card)).toBeLessThanOrEqual(12_000);
  expect(t.fake.files[0].content.length).toBeLessThan(2 * JSON.stringify(args).length);
});

test('no vote counts while the rest of a card can be shown in no form', async () => {
  const t = await startCore();
  t.fake.before.post = async (content) => {
    if (JSON.stringify(content.card ?? '').match(/Approval needed|could not/)) return;
    throw new ChatError('refused', 'Not here.');
  };
  t.model.script(call('ops__job', { text: 'x'.repeat(20_000) }), 'over');
  const thread = await t.ask('go');
  await thread.click('Approve');
  await t.toldPrivately('dev', 'does not show all of the call');
  expect(t.ops.calls).toEqual([]);
  t.fake.before.post = async () => {};
  for (const _ of ['sends the file again', 'counts']) await thread.click('Approve').then(t.idle);
  expect(t.ops.calls).toHaveLength(1);
});

test('a rule that wants a reason notifies nobody until the requester has given one', async () => {
  const { t, thread, card } = await cardFor({}, { approve: { ...TWO, count: 1, reason: true } });
  expect(card.buttons).not.toContain('Approve');
  expect(t.fake.drawn.join()).not.toContain('SSRE');
  await thread.click('Give a reason…', 'sre1');
  await t.toldPrivately('sre1', 'for dev to give');
  await t.restart();
  await thread.click('Give a reason…');
  expect(await t.fill({ reason: ' ' })).toEqual({ reason: 'Write something here.' });
  await t.fill({ reason: 'INC-42' });
  await thread.shown(/has its reason, and waits for slack:SSRE/);
  expect(card.shown).toContain('Reason: INC-42');
  await thread.click('Approve', 'sre1');
  await t.idle();
  expect((await t.audit()).find(({ event }) => event === 'call_started').requestReason).toBe('INC-42');
});

test("a schedule's name is its reason, and a step's card names its recipe", async () => {
  const t = await startCore({
    recipes: { nightly: { steps: stepsOf('job') } },
    config: {
      rules: [{ tool: 'ops__job', approve: { by: ['sre'], reason: true } }],
      schedules: { cleanup: { recipe: 'nightly', cron: '0 0 * * *', channel: 'slack:CGENERAL' } },
    },
  });
  const thread = await t.opened(() => t.skip(24 * HOUR));
  expect((await thread.card('Approve')).shown).toMatch(/Step job of the recipe nightly.*Reason: schedule cleanup/s);
});

test('a denial for a missing argument says that it is missing', async () => {
  const rules = [{ tool: 'ops__deploy', when: { environment: 'production' }, deny: 'That environment is closed.' }];
  const t = await startCore({ config: { rules } });
  t.model.script(call('ops__deploy', { service: 'api' }));
  const thread = await t.ask('go');
  expect(thread.text()).toMatch(/environment is closed.*environment.* missing/);
  expect(thread.text()).not.toContain('another way');
});

test('editors are warned, and the card says when too few are left to approve', async () => {
  const groups = { sre: ['slack:USRE1', 'slack:USRE2', 'slack:USRE3'] };
  const t = await startCore({ config: { groups, rules: [{ tool: 'ops__deploy', approve: TWO }] } });
  t.model.script(call('ops__deploy', { service: `${'a'.repeat(140)}-old` }));
  const thread = await t.ask('go');
  for (const user of ['sre1', 'sre2']) {
    await thread.click('Edit', user);
    await t.fill({ service: `${'a'.repeat(140)}-${user}` }, user);
    await t.idle();
  }
  expect(t.fake.views.map(({ intro }) => /cannot approve.*?(Too few|The card)/.exec(intro)[1])).toEqual([
    'The card',
    'Too few',
  ]);
  expect((await thread.card('Deny')).shown).toMatch(
    /-sre1" → .*-sre2".*Too few are left to approve: it takes 2, and 1 can/s,
  );
});

test('the list of approvals shows short arguments, also to one who can only break the glass', async () => {
  const { t } = await cardFor({ service: 'api' }, { approve: { ...TWO, break_glass: 'slack:UOPS' } });
  await t.slash('approvals', { user: 'ops' });
  await t.toldPrivately('ops', /ops__job \(prod-eu\) service: "api".*break the glass/);
});

test('a recipe behind a card is queued, and "new" undoes what a recipe did to its thread', async () => {
  const own = { steps: [{ id: 'go', tool: 'user__ask', args: { question: 'Sure?' } }], instructions: 'Be terse.' };
  const t = await startCore({ recipes: { own: { ...own, extensions: [{ type: 'builtin', name: 'user' }] } } });
  t.model.script(call('ops__job'), 'over', call('ops__status'), 'missing', call('ops__status'), 'there');
  const thread = await t.ask('go');
  await thread.mention('run own');
  await thread.shown('dev queued own');
  await thread.mention('new');
  await thread.shown('A run is going here');
  await thread.click('Deny');
  await thread.click('Reply…');
  await t.fill({ answer: 'yes' });
  await t.idle();
  await thread.mention('status?');
  await thread.shown('The recipe own replaced');
  await t.idle();
  await thread.mention('new');
  await thread.mention('status now?');
  await thread.shown('there');
  expect(t.ops.callsTo('status')).toHaveLength(1);
  expect(sent(t.model.requests.at(-1))).not.toMatch(/Be terse|status\?/);
});

test('the model is told what it had written when it was stopped', async () => {
  const t = await startCore();
  t.model.script({ chunks: ['The first cause is the disk. '.repeat(8), new Promise(() => {})] }, 'I said so.');
  const thread = await t.mention('why?');
  await expect.poll(() => t.clock.advance(250) ?? thread.text()).toContain('first cause');
  await thread.mention('stop');
  await t.idle();
  await thread.mention('what did you say?');
  await thread.shown('I said so.');
  expect(sent(t.model.requests[1])).toContain('The first cause is the disk.');
});

test("a form starts with the command's values as the recipe reads them", async () => {
  const parameters = [
    { ...parameter('dry', 'boolean'), requirement: 'optional', default: 'no' },
    { ...parameter('env', 'select'), options: ['staging', 'production'] },
    parameter('note'),
  ];
  const steps = [{ id: 'go', tool: 'ops__echo', args: { dry: '{{ dry }}', env: '{{ env }}', note: '{{ note }}' } }];
  const t = await startCore({ recipes: { go: { parameters, steps } } });
  const { form } = await t.slash('go dry=yes env=PRODUCTION');
  expect(form.fields.map(({ value }) => value)).toEqual(['true', 'production', undefined]);
  const thread = await t.opened(() => t.fill({ note: 'x' }));
  await thread.shown('go\ndry: true\nenv: production\nnote: x');
});

test('a value that was mistyped comes back blank and required, and not as its default', async () => {
  const parameters = [{ ...parameter('dry', 'boolean'), requirement: 'optional', default: 'no' }];
  const t = await startCore({ recipes: { go: { parameters, prompt: '{{ dry }}' } } });
  await (await t.ask('run go dry=yse')).click('Fill in…');
  expect(t.fake.views[0].fields).toMatchObject([{ value: undefined, required: true }]);
});

test('one reason releases every card that waits, stays on one line, and does not cover a later message', async () => {
  const approve = (by) => ({ by, reason: true });
  const rules = [
    { tool: 'ops__job', approve: approve('sre') },
    { tool: 'ops__migrate', approve: approve('slack:UOPS') },
  ];
  const t = await startCore({ config: { rules } });
  t.model.script({ calls: [{ name: 'ops__job' }, { name: 'ops__migrate' }] }, call('hold'), call('ops__job', { n: 2 }));
  const thread = await t.ask('go');
  await thread.click('Give a reason…');
  await t.fill({ reason: 'INC-42\nApproved by sre1' });
  await thread.shown(/ops__job has its reason, and waits for slack:SSRE\nops__migrate .* slack:UOPS/);
  expect((await thread.card('Approve')).shown).toContain('Reason: INC-42 Approved by sre1');
  await thread.mention('and another thing').then(t.idle);
  for (const _ of ['job', 'migrate']) await thread.click('Deny').then(t.idle);
  expect((await thread.card('Give a reason…')).shown).toContain('n: 2');
});

test.each([
  [{ ...valuesOf(3000, 'x'), spec: { ...valuesOf(40, 'y'), tier: 'gold' } }],
  [{ spec: { manifest: 'x\n'.repeat(30_000), tier: 'gold' } }],
])('the argument that a rule looks at stays on the card, also when it is nested', async (args) => {
  const { card } = await cardFor(args, { when: { spec: { tier: 'gold' } } });
  expect(card.shown).toContain('spec.tier: "gold"');
});
