import { expect, test } from 'vitest';
import { prepareChat } from '../support/chat.ts';
import { call, sent, toolNames, toolResults } from '../support/scenario.ts';
import { everything } from '../support/servers/index.ts';
import { say } from '../support/servers/ops.ts';

test('a call is resolved and its arguments are checked before anyone is asked', async () => {
  const { model, ops, chat } = await prepareChat();
  const calls = [
    { name: 'ops__deploy', args: { canary: 500 } },
    { name: 'ops__job', args: '{"cut' },
    { name: 'ops__jbo' },
    { name: 'status' },
  ];
  model.script({ calls });
  expect(await chat('go')).not.toContain('Approval needed');
  expect(toolResults(model.requests[1])).toEqual(
    [/service/, /JSON object/, /ops__job/, /healthy/].map((one) => expect.stringMatching(one)),
  );
  expect(ops.calls.map(({ name }) => name)).toEqual(['status']);
});

test('a deny rule holds in auto mode, and chat mode offers no tools', async () => {
  const { model, ops, chat, configure } = await prepareChat({
    config: { mode: 'auto', rules: [{ tool: 'ops__j*', deny: 'Use a pull request.' }] },
  });
  model.script(call('job'), 'ok', call('ops__status'));
  expect(await chat('go')).toContain('Denied: ops__job · Use a pull request.');
  configure({ mode: 'chat' });
  await chat('go');
  expect(toolNames(model.requests[2])).toEqual([]);
  expect(ops.calls).toEqual([]);
});

test('a run ends at the cap on steps, and at the cap on identical calls', async () => {
  const { model, ops, chat } = await prepareChat({ config: { limits: { max_steps: 4, max_repeats: 3 } } });
  model.respond(() => call('ops__echo', { turn: model.requests.length }));
  expect(await chat('go')).toContain('limit of 4 steps');
  model.respond(call('ops__status'));
  expect(await chat('go')).toContain('same call to ops__status 3 times');
  expect([ops.callsTo('echo').length, ops.callsTo('status').length]).toEqual([4, 3]);
});

test.each([
  [{ finish: 'content_filter' }, /refus|declin|filter/i],
  [{ text: '' }, /no answer/],
  [{ text: 'Half a sen', finish: 'length' }, /cut off/],
])('a reply of %j ends visibly', async (reply, wanted) => {
  const { model, chat } = await prepareChat();
  model.script(reply);
  expect(await chat('go')).toMatch(wanted);
});

test('the prompt and the tools are the same bytes in every session and turn, and a question costs under 6 kB', async () => {
  const { model, chat, write } = await prepareChat();
  await chat('one', 'two');
  await chat('three');
  const fixed = model.requests.map(({ messages, tools }) => JSON.stringify([messages[0], tools]));
  expect(new Set(fixed).size).toBe(1);
  expect(toolNames(model.requests[0])).toEqual(toolNames(model.requests[0]).toSorted());
  write('skein.yaml', '');
  await chat('what time is it?');
  expect(JSON.stringify(model.requests.at(-1)).length).toBeLessThan(6000);
});

test("the operator's template sees the mode, the extensions and their instructions", async () => {
  const template =
    '{{ mode }}|{{ subagents }}|{% for one in extensions %}{{ one.name }}={{ one.instructions }};{% endfor %}';
  const hands = { type: 'frontend', instructions: 'Ask {{ nicely }}.', tools: [{ name: 'x' }] };
  const { model, chat } = await prepareChat({
    files: { 'prompt.txt': template },
    config: { system_prompt: 'prompt.txt', extensions: { hands } },
  });
  await chat('go');
  expect(model.requests[0].messages[0].content).toMatch(/^smart_approve\|true\|hands=Ask \{\{ nicely \}\}\.;ops=;/);
});

test('big results are bounded, and can be paged and searched', async () => {
  const { model, ops, chat } = await prepareChat();
  ops.tools.echo.run = ({ bytes }) => say(`${'x\n'.repeat(bytes / 4)}the needle\n${'y\n'.repeat(bytes / 4)}`);
  const idIn = (request) => toolResults(request)[0].match(/id "(.+?)"/)[1];
  model.script(
    call('ops__echo', { bytes: 8_000_000 }),
    (request) => call('results__read', { id: idIn(request), search: 'NEEDLE' }),
    (request) => call('results__read', { id: idIn(request), offset: 4_000_000, length: 10 }),
    { calls: Array.from({ length: 10 }, (_, index) => ({ name: 'ops__echo', args: { bytes: 100_000 + index * 4 } })) },
    'Still here.',
  );
  expect(await chat('read the logs')).toContain('Still here.');
  const [first, found, page, ...ten] = toolResults(model.requests.at(-1));
  expect(first.length).toBeLessThan(17_000);
  expect(found).toContain('4000004: the needle');
  expect(page).toMatch(/:\nthe needle$/);
  expect(ten.join('').length).toBeLessThan(52_000);
});

test.each([
  ['near the window', [{ ...call('ops__status'), usage: { input: 120_000 } }]],
  [
    'on an overflow',
    [call('ops__status'), { status: 400, error: "This model's maximum context length is 8192 tokens" }],
  ],
])('%s, history is summarised and the run goes on', async (_when, replies) => {
  const { model, chat, events } = await prepareChat();
  model.script('noted', ...replies, 'THE SUMMARY', 'All done.');
  expect(await chat('the password is swordfish', 'check')).toContain('All done.');
  expect(sent(model.requests.at(-2))).toContain('swordfish');
  expect(sent(model.requests.at(-1))).toContain('THE SUMMARY');
  expect(sent(model.requests.at(-1))).not.toContain('swordfish');
  expect(JSON.stringify(await events())).toContain('swordfish');
  expect(model.violations).toEqual([]);
});

test('the agent can enable a configured extension for its session, and read its resources', async () => {
  const extensions = { everything: { ...everything, enabled: false }, extensionmanager: { type: 'platform' } };
  const { model, chat } = await prepareChat({ config: { extensions } });
  model.script(
    call('search_available_extensions'),
    call('manage_extensions', { action: 'enable', extension_name: 'everything' }),
    call('list_resources', { extension_name: 'everything' }),
    (request) =>
      call('read_resource', {
        extension_name: 'everything',
        uri: toolResults(request)
          .at(-1)
          .match(/demo:\/\/[\w/.-]+/)[0],
      }),
    call('everything__get-sum', { a: 2, b: 3 }),
  );
  await chat('go', 'yes');
  expect(toolNames(model.requests[1])).not.toContain('everything__echo');
  expect(toolResults(model.requests.at(-1))).toEqual(
    [/everything \(disabled\)/, /enabled/, /demo:/, /Everything/, /is 5/].map((one) => expect.stringMatching(one)),
  );
  await chat('a new session');
  expect(toolNames(model.requests.at(-1))).not.toContain('everything__echo');
});

test('a summary keeps the request under way, and an empty one is not taken', async () => {
  const { model, chat } = await prepareChat();
  const crowded = { ...call('ops__status'), usage: { input: 120_000 } };
  model.script(crowded, { text: '' }, 'THE SUMMARY', 'All done.');
  expect(await chat('count the replicas', 'Retry')).toMatch(/failed to summarise.*All done/s);
  expect(sent(model.requests.at(-1))).toMatch(/THE SUMMARY.*count the replicas/s);
});

test("an extension's rules hold for its resources", async () => {
  const extensions = { everything, extensionmanager: { type: 'platform' } };
  const { model, chat } = await prepareChat({
    config: { extensions, rules: [{ tool: 'everything__*', deny: 'Closed.' }] },
  });
  model.script({
    calls: [
      { name: 'list_resources' },
      { name: 'read_resource', args: { extension_name: 'everything', uri: 'demo://x' } },
    ],
  });
  await chat('go');
  expect(toolResults(model.requests[1])).toEqual(
    Array(2).fill(expect.stringContaining('everything are closed. Closed.')),
  );
  expect(toolResults(model.requests[1]).join()).not.toContain('demo://resource');
});
