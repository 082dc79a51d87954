// Plants secrets in every field that a server, a model or a person can fill, and looks for them in all that leaves.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startProcess } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { parameter } from '../support/scenario.ts';

const SEED = Number(process.env.SEED ?? 1);
const ROUNDS = process.env.FUZZ === 'long' ? 20 : 2;

// No eight characters of one are in any ordinary text.
const WORD = 'Zq8vN2kLw5Rt7YxB4mHc9JdF3sGa6PeU';
const PHRASE = 'Tn4<Kd7&Qp2 "Xv9/Lb3é+Hs6 Wm1?Rz5';
const base64 = (text) => Buffer.from(text).toString('base64');
const FORMS = [
  ...[WORD, base64(WORD), base64(`user:${WORD}:`).slice(8, -4), PHRASE, base64(PHRASE), encodeURIComponent(PHRASE)],
  JSON.stringify(PHRASE).slice(1, -1).replaceAll('/', '\\/').replace('é', '\\u00e9'),
];
const TRACES = FORMS.flatMap((form) => Array.from({ length: form.length - 7 }, (_, at) => form.slice(at, at + 8)));

/** Each text holds a secret across one of the places where Skein cuts. */
const CUTS = [0, 40, 60, 70, 80, 100, 120, 160, 200, 300, 500, 1000];
const texts = fc
  .tuple(fc.constantFrom(...CUTS), fc.integer({ min: 9, max: 25 }), fc.constantFrom(...FORMS))
  .map(
    ([cut, before, form]) =>
      `${'.'.repeat(Math.max(0, cut - before))} ${form === FORMS[2] ? base64(`user:${WORD}:`) : form} end`,
  );

test.each(Array.from({ length: ROUNDS }, (_, round) => SEED + round))('seed %i', async (seed) => {
  const samples = fc.sample(texts, { seed, numRuns: 200 });
  const planted = () => samples.pop();
  const t = await startProcess(SLACK, {
    env: { A_API_KEY: WORD, B_API_KEY: PHRASE, HOOK: 'a-long-hook-token', LOG_LEVEL: 'debug' },
    config: {
      audit_log: true,
      webhooks: { in: { recipe: 'go', channel: 'slack:CGENERAL', token_env: 'HOOK', thread_by: 'one' } },
    },
    recipes: {
      go: {
        parameters: [parameter('note')],
        steps: [
          { id: 'echo', tool: 'ops__echo', args: { note: '{{ note }}' } },
          { tool: 'ops__fail', args: { message: '{{ steps.echo.data.note }}' } },
        ],
      },
    },
  });
  const schema = () => ({
    type: 'object',
    properties: {
      note: { type: 'string', title: planted(), description: planted(), default: planted() },
      pick: { type: 'string', enum: [planted(), 'other'] },
    },
  });
  const file = (name, bytes) => ({ type: 'resource', resource: { uri: `file:///${name}`, blob: base64(bytes) } });
  const content = [
    { type: 'text', text: `${'.'.repeat(11_985)}${WORD}${'.'.repeat(20_000)}${planted()}` },
    { type: 'resource_link', uri: `https://example.com/${WORD}`, name: planted() },
    file(`${WORD}.txt`, planted()),
    file('data.bin', Buffer.concat([Buffer.from([0xff]), Buffer.from(planted())])),
  ];
  t.ops.tools[`job_${WORD}`] = {
    description: planted(),
    inputSchema: schema(),
    async run(_args, { sendNotification, _meta: { progressToken } }, server) {
      await sendNotification({
        method: 'notifications/progress',
        params: { progressToken, progress: 1, message: planted() },
      });
      for (const level of ['debug', 'info'])
        await sendNotification({ method: 'notifications/message', params: { level, data: { line: planted() } } });
      await server.elicitInput({ message: planted(), requestedSchema: schema() });
      return { content, structuredContent: { [planted()]: planted() } };
    },
  };
  const job = (args) => (request) => ({
    deltas: [{ reasoning_content: planted() }],
    text: planted(),
    calls: [{ name: request.tools.find((tool) => tool.function.parameters.properties?.pick).function.name, args }],
  });
  const calls = [
    { name: 'user__ask', args: { question: planted(), choices: [planted(), 'Yes'] } },
    { name: 'summon__delegate', args: { instructions: planted() } },
    { name: WORD },
    { name: 'ops__fail', args: { message: planted() } },
  ];
  t.model.script(job({ note: planted(), [WORD]: planted() }), job({ note: 'again' }), { calls }, planted());
  t.model.script(
    { status: 401, error: planted() },
    { chunks: `${planted()}${'\nmore'.repeat(5000)}${planted()}`.match(/.{1,7}/gs) },
  );

  const upload = t.chat.file({ name: `${WORD}.txt`, type: 'text/plain', content: planted() });
  const thread = await t.mention(planted(), { files: [upload] });
  await thread.click('Edit');
  await t.fill({ json: JSON.stringify({ note: planted() }) });
  await thread.shown('was edited');
  await thread.click('Approve');
  await thread.click('Answer…');
  await t.fill({ note: planted() });
  await thread.shown('again');
  await thread.click('Deny with reason…');
  await t.fill({ reason: planted() });
  await thread.click('Yes');
  await thread.click('Retry');
  await thread.shown('answer.md');
  for (const [word, heading] of [
    ['trace', 'Trace'],
    ['tools', 'Tools'],
  ])
    await thread.mention(word).then(() => thread.shown(heading));
  const traces = [await t.cli('trace'), await t.cli('trace', '--json')];

  await (await t.run(`go note='${planted()}'`)).card('Retry');
  await t.slash(`${WORD} ${planted()}`);
  await t.toldPrivately('dev', 'There is no recipe');
  const post = (body) =>
    fetch(`${t.bot.url}/hooks/in`, {
      method: 'POST',
      headers: { authorization: 'Bearer a-long-hook-token' },
      body: JSON.stringify(body),
    });
  const alerts = await t.opened(() => post({ note: planted() }));
  await alerts.card('Retry');
  await post({ status: planted() });
  await alerts.shown('1 update');

  const exits = {
    chat: [t.fake.calls, t.fake.ephemerals, t.fake.files.map(({ content }) => `${content}`)],
    model: t.model.requests,
    log: t.bot.logs(),
    trace: traces.map(({ stdout }) => stdout),
    audit: [(await t.cli('audit', '--json')).stdout, (await t.cli('audit', '--csv')).stdout],
  };
  const textsIn = (value) =>
    typeof value === 'object' && value ? Object.entries(value).flat().flatMap(textsIn) : [`${value}`];
  for (const [exit, value] of Object.entries(exits)) {
    const text = textsIn(value).join('\n');
    const found = TRACES.map((trace) => text.indexOf(trace)).find((at) => at >= 0);
    expect(found && text.slice(Math.max(0, found - 100), found + 100), exit).toBeUndefined();
    expect(text, exit).toContain('[secret]');
  }
  expect(t.ops.calls.map(({ name }) => name)).toContain(`job_${WORD}`);
});
