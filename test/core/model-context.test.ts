// What the model is sent, and how that is kept small.
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { call, sent, toolNames } from '../support/scenario.ts';

test('the prompt and the tools are the same bytes in every session and turn, and a question costs under 6 kB', async () => {
  const t = await startCore();
  await (await t.ask('one')).say('two');
  await t.idle();
  await t.restart();
  await t.ask('three');
  expect(t.model.requests).toHaveLength(3);
  const fixed = t.model.requests.map(({ messages, tools }) => JSON.stringify([messages[0], tools]));
  expect(new Set(fixed).size).toBe(1);
  expect(toolNames(t.model.requests[0])).toEqual(toolNames(t.model.requests[0]).toSorted());
  t.write('skein.yaml', '');
  await t.restart();
  await t.ask('what time is it?');
  expect(JSON.stringify(t.model.requests.at(-1)).length).toBeLessThan(6000);
});

test("the operator's template sees the mode, the extensions and their instructions", async () => {
  const template =
    '{{ mode }}|{{ subagents }}|{% for one in extensions %}{{ one.name }}={{ one.instructions }};{% endfor %}';
  const hands = { type: 'frontend', instructions: 'Ask {{ nicely }}.', tools: [{ name: 'x' }] };
  const t = await startCore({
    files: { 'prompt.txt': template },
    config: { system_prompt: 'prompt.txt', extensions: { hands } },
  });
  await t.ask('go');
  expect(t.model.requests[0].messages[0].content).toMatch(/^smart_approve\|true\|hands=Ask \{\{ nicely \}\}\.;ops=;/);
});

test.each([
  ['near the window', [{ ...call('ops__status'), usage: { input: 120_000 } }]],
  [
    'on an overflow',
    [call('ops__status'), { status: 400, error: "This model's maximum context length is 8192 tokens" }],
  ],
])('%s, history is summarised and the run goes on', async (_when, replies) => {
  const t = await startCore();
  t.model.script('noted', ...replies, 'THE SUMMARY', 'All done.');
  const thread = await t.ask('the password is swordfish');
  await thread.mention('check');
  await t.idle();
  expect(thread.text()).toContain('All done.');
  expect(sent(t.model.requests.at(-2))).toContain('swordfish');
  expect(sent(t.model.requests.at(-1))).toContain('THE SUMMARY');
  expect(sent(t.model.requests.at(-1))).not.toContain('swordfish');
  expect(JSON.stringify(await t.events())).toContain('swordfish');
  expect(t.model.violations).toEqual([]);
});

test('a summary keeps the request under way, and an empty one is not taken', async () => {
  const t = await startCore();
  const crowded = { ...call('ops__status'), usage: { input: 120_000 } };
  t.model.script(crowded, { text: '' }, 'THE SUMMARY', 'All done.');
  const thread = await t.ask('count the replicas');
  await thread.shown('failed to summarise');
  await thread.click('Retry');
  await thread.shown('All done.');
  expect(sent(t.model.requests.at(-1))).toMatch(/THE SUMMARY.*count the replicas/s);
});
