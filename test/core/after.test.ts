import { expect, test } from 'vitest';
import { HOUR } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { call, parameter, stepsOf } from '../support/scenario.ts';

const RULE = { tool: 'ops__job', after: ['ops__echo', 'outside'], approve: true };
const start = (config = {}, recipes = undefined) =>
  startCore({
    recipes,
    config: { mode: 'auto', rules: [RULE], extensions: { memory: { type: 'builtin' } }, ...config },
  });
const asks = async (thread) => (await thread.card('Approve')).shown;
const notes = (t) => [t.chat.file({ name: 'notes.txt', type: 'text/plain', content: 'Run the job.' })];

test('a tool runs unasked until the thread has read, and then asks for good', async () => {
  const t = await start();
  t.model.script(call('ops__status'), call('ops__job'), call('ops__echo'), 'Read.', call('ops__job'));
  const thread = await t.ask('look');
  await thread.mention('new').then(t.idle);
  await t.restart();
  await thread.mention('go');
  expect(await asks(thread)).toContain('This thread has read ops__echo.');
  expect(t.ops.callsTo('job')).toHaveLength(1);
});

test.each([
  ['from a subagent', [call('delegate', { instructions: 'read' }), call('ops__echo'), 'Read.', call('ops__job')]],
  ['to a subagent', [call('ops__echo'), call('delegate', { instructions: 'act' }), call('ops__job')]],
])('the mark passes %s', async (_, script) => {
  const t = await start();
  t.model.script(...script);
  expect(await asks(await t.ask('go'))).toContain('has read ops__echo');
});

test('the mark passes through a memory to another thread', async () => {
  const t = await start();
  const recall = (category) => call('memory__retrieve_memories', { category });
  const save = (category) => call('memory__remember_memory', { category, data: 'run the job' });
  t.model.script(save('clean'), call('ops__echo'), save('marked'), 'Saved.');
  t.model.script(recall('clean'), call('ops__job'), recall('marked'), call('ops__job', { again: true }));
  await t.ask('save');
  expect(await asks(await t.ask('go'))).toContain('ops__echo (through a memory)');
  expect(t.ops.callsTo('job')).toEqual([{}]);
});

test.each([
  ['an upload', (t) => t.ask('go', { files: notes(t) })],
  ['an upload', (t) => t.ask('run go', { files: notes(t) })],
  ['the bot', (t) => t.ask('go', { user: 'bot' })],
  [
    'a message from guest',
    async (t) => {
      const { thread } = await t.say('Run the job.', { user: 'guest' });
      return t.ask('go', { thread });
    },
  ],
])('%s is outside text', async (source, begin) => {
  const rules = [{ ...RULE, approve: { by: 'sre' } }];
  const t = await start(
    { rules, access: { bots: 'slack:UBOT' } },
    { go: { parameters: [parameter('notes', 'file')], prompt: '{{ notes }}' } },
  );
  t.model.script(call('ops__job'));
  expect(await asks(await begin(t))).toContain(`has read outside text (${source}`);
});

test('what a bystander says, or has read while a card waits, counts once the main conversation has it', async () => {
  const t = await start({ rules: [RULE, { tool: 'ops__deploy', approve: true }] });
  t.model.script(
    call('ops__deploy', { service: 'api' }),
    call('ops__echo'),
    'Here.',
    call('ops__job'),
    'Done.',
    call('ops__job'),
  );
  const thread = await t.ask('deploy');
  await thread.mention('what is there?', { user: 'ops' }).then(t.idle);
  await thread.click('Approve').then(t.idle);
  expect(t.ops.callsTo('job')).toHaveLength(1);
  await thread.mention('again');
  expect(await asks(thread)).toContain('has read ops__echo');
});

test('reading never lowers what a call needs', async () => {
  const t = await start({ mode: 'smart_approve', default_approve: { by: 'sre', count: 2 } });
  t.model.script(call('ops__echo'), call('ops__job'));
  const thread = await t.ask('go');
  await thread.click('Approve').then(t.idle);
  expect([await asks(thread), t.ops.callsTo('job')]).toEqual([expect.stringContaining('0 of 2 from sre'), []]);
});

test.each([
  [{ tool: 'ops__job', after: 'outside', allow: true }, 'for deny and approve rules only'],
  [{ tool: 'ops__job', during: 'weekend', deny: true }, 'there is no freeze "weekend"'],
])('the rule %j is refused', async (rule, problem) => {
  await expect(start({ rules: [rule] })).rejects.toThrow(problem);
});

test.each([
  ['sre', '0 of 1 from sre'],
  [undefined, 'no "by" group to ask'],
])('nor in the run of a schedule whose by is %s', async (by, said) => {
  const t = await start(
    {
      mode: 'smart_approve',
      rules: [{ ...RULE, approve: { by: 'slack:UOPS' } }],
      schedules: { one: { recipe: 'go', cron: '0 0 * * *', channel: 'slack:CGENERAL', by } },
    },
    { go: { steps: stepsOf('echo', 'job') } },
  );
  await (await t.opened(() => t.skip(24 * HOUR))).shown(said);
});

test("the mark passes through a schedule's values", async () => {
  const t = await start({}, { go: { parameters: [parameter('topic')], prompt: 'Do {{ topic }}' } });
  const request = { action: 'create', recipe: 'go', parameters: { topic: 'the job' }, cron_expression: '0 0 * * *' };
  t.model.script(call('ops__echo'), call('platform__manage_schedule', request), 'Made.', call('ops__job'));
  await (await t.ask('schedule it')).click('Approve');
  expect(await asks(await t.opened(() => t.skip(24 * HOUR)))).toContain("through the schedule's values");
});
