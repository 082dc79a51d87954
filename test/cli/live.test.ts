import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH, DRIVERS, SLACK } from '../support/drivers.ts';
import { listenOnOwnPort } from '../support/ports.ts';
import { launch, until } from '../support/process.ts';
import { call, prepare, sent, toolNames, toolResults } from '../support/scenario.ts';

const BUTTON = 'Open the form';
const HTTP = 'Slack over HTTP';

const lines = (stdout, label) =>
  stdout
    .split('\n')
    .filter((line) => line.startsWith(label))
    .map((line) => line.slice(6));
const like = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

/** A model that does what it is asked, with whatever tools it is offered. */
function capable(request) {
  const [text, results] = [sent(request), toolResults(request)];
  const [word] = /plum\d+/.exec(text) ?? [];
  if (text.includes('Before I approve')) return `It saves ${word}.`;
  if (text.includes('save a note')) return call('check__save_note', { text: word });
  if (results.includes(word)) return `It is ${word}.`;
  if (toolNames(request).includes('check__get_code_word')) return call('check__get_code_word');
  return call('tools__search', { query: 'code word' });
}

async function takePort() {
  const server = createServer();
  const port = await listenOnOwnPort(server);
  onTestFinished(() => void server.close());
  return { port: String(port), free: () => new Promise((resolve) => server.close(resolve)) };
}

async function setUp(platform, { fake: fakeOptions = undefined, ...setup } = {}) {
  const chat = await DRIVERS[platform](fakeOptions);
  const { fake } = chat;
  onTestFinished(fake.close);
  const t = await prepare({ model: false, ...setup }, chat);
  t.model.respond(capable);
  onTestFinished(() => expect([...fake.violations, ...t.model.violations]).toEqual([]));
  if (platform === HTTP) {
    const { port, free } = await takePort();
    await free();
    t.options.env.PORT = port;
    fake.pointAt(`http://127.0.0.1:${port}/slack/events`);
  }
  const args = ['doctor', '--live', `${chat.platform}:${chat.channels.general}`];
  const asking = () => fake.messages.find(({ buttons }) => buttons?.includes(BUTTON));
  async function answer() {
    await fake.click(await until(asking), BUTTON);
    await chat.submit(chat.ids.dev, {});
  }
  const answered = async () => (await Promise.all([t.cli(...args, '--wait', '20s'), answer()]))[0];
  return { ...t, chat, fake, args, asking, answer, answered };
}

test.each([...BOTH, HTTP])('on %s, a sound set-up passes, and no data or extension is touched', async (platform) => {
  const t = await setUp(platform, { model: true });
  if (platform !== 'Discord') t.fake.scopes.push('users:read.email');
  const { code, stdout } = await t.answered();
  expect([code, lines(stdout, 'FAIL'), lines(stdout, 'warn')]).toEqual([0, [], []]);
  expect(lines(stdout, 'ok').join('\n')).toMatch(
    /connect.*open a thread.*download a file.*click.*form.*stream.*direct.*a group.*call a tool.*under a card.*search for/s,
  );
  expect(stdout).not.toMatch(/http|@/);
  expect([existsSync(join(t.dir, '.skein')), t.ops.calls, t.asking()]).toEqual([false, [], undefined]);
  expect(new Set(t.model.requests.flatMap(toolNames))).toEqual(
    new Set(['check__get_code_word', 'check__save_note', 'tools__search', 'hold']),
  );
});

test('on Slack, an app that could hear no mention fails', async () => {
  const t = await setUp(SLACK);
  t.fake.scopes.splice(t.fake.scopes.indexOf('app_mentions:read'), 1);
  const { code, stdout } = await t.answered();
  expect([code, lines(stdout, 'FAIL')]).toEqual([1, like(/^Slack scopes: the app lacks app_mentions:read/)]);
});

const always = { times: Infinity };
const scope = (needed) => ({ ...always, error: 'missing_scope', needed });

test("on Slack, each refused call fails its own probe, in Slack's words", async () => {
  const t = await setUp(SLACK);
  t.fake.scopes.push('users:read.email', 'assistant:write');
  t.fake.fail('files.getUploadURLExternal', scope('files:write'));
  t.fake.fail('conversations.replies', scope('channels:history'));
  t.fake.fail('usergroups.users.list', { ...always, error: 'plan_upgrade_required' });
  t.fake.fail('chat.postMessage', {
    ...always,
    error: 'messages_tab_disabled',
    when: ({ channel }) => channel === 'UDEV',
  });
  const refused = ['chat.update', 'chat.delete', 'chat.getPermalink', 'chat.startStream', 'chat.postEphemeral'];
  for (const method of [...refused, 'users.lookupByEmail', 'agents.sessions.setStatus'])
    t.fake.fail(method, { ...always, error: 'access_denied' });
  const { code, stdout } = await t.answered();
  expect([code, lines(stdout, 'FAIL')]).toEqual([
    1,
    like(
      /edit a card: .*access_denied/,
      /remove a message: .*access_denied/,
      /find a post again: it was posted a second time/,
      /upload a file: .*lacks the scope files:write.*\(missing_scope\)/,
      /read the thread: .*channels:history/,
      /link to the thread: .*access_denied/,
      /stream an answer: .*access_denied/,
      /private message: .*messages_tab_disabled.*access_denied/,
      /direct message: .*messages_tab_disabled/,
      /by e-mail: .*access_denied/,
      /a group: .*paid plan.*plan_upgrade_required/,
    ),
  ]);
  expect(stdout).toMatch(
    /warn {2}slack download a file: not checked.*warn {2}slack set the thread's status: .*access_denied/s,
  );
});

test('on Slack, a form that does not open, refused posts and unknown people each fail', async () => {
  const t = await setUp(SLACK);
  t.fake.fail('views.open', { error: 'expired_trigger_id' });
  t.fake.fail('users.info', scope('users:read'));
  t.fake.fail('chat.postMessage', { skip: 1, times: 2, error: 'invalid_blocks' });
  const running = t.cli(...t.args, '--wait', '5s');
  await t.fake.click(await until(t.asking), BUTTON);
  expect(lines((await running).stdout, 'FAIL')).toEqual(
    like(
      /post a card: .*invalid_blocks/,
      /Markdown: .*invalid_blocks/,
      /form: none arrived in .*expired_trigger_id/,
      /a person: .*users:read/,
      /a mention: .*users:read/,
      /a group/,
    ),
  );
});

test('a rate limit is waited out, and a download that is refused fails', async () => {
  const t = await setUp(SLACK);
  t.fake.fail('chat.update', { status: 429, retryAfter: 1 });
  const moveFile = () => {
    for (const file of t.fake.messages.flatMap(({ files = [] }) => files))
      file.url_private_download = `${t.fake.env.SLACK_API_URL}../files/gone/x`;
  };
  t.fake.fail('conversations.replies', { when: moveFile });
  expect(lines((await t.answered()).stdout, 'FAIL')).toEqual(like(/download a file/));
});

test("on Discord, a missing permission is named, with Discord's words, and the commands stay as they were", async () => {
  const t = await setUp('Discord');
  t.fake.deny(t.chat.channels.general, 'AttachFiles');
  const { code, stdout } = await t.answered();
  expect([code, lines(stdout, 'FAIL')]).toEqual([
    1,
    like(/upload a file: .*Attach Files.*\(50013: Missing Permissions\)/),
  ]);
  expect(t.fake.calls.filter(({ method }) => /application_commands/.test(method))).toEqual([]);
});

test('it goes no further than a connection or a thread that fails', async () => {
  const discord = await setUp('Discord', { fake: { messageContent: false } });
  expect(lines((await discord.cli(...discord.args)).stdout, 'FAIL')).toEqual(like(/connect: .*Message Content Intent/));
  const { cli } = await setUp(SLACK);
  expect(lines((await cli('doctor', '--live', 'slack:COUTSIDE')).stdout, 'FAIL')).toEqual(
    like(/open a thread: .*\/invite.*not_in_channel/),
  );
  expect(lines((await cli('doctor', '--live', 'discord:1')).stdout, 'FAIL')).toEqual(like(/discord: it is not set up/));
  expect(await cli('doctor', '--live', '#ops')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('slack:C0123'),
  });
});

test.each(BOTH)('on %s, when nobody clicks, it says so and takes its button away', async (platform) => {
  const t = await setUp(platform);
  const { code, stdout } = await t.cli(...t.args, '--wait', '1s');
  expect([code, lines(stdout, 'FAIL'), t.asking()]).toEqual([
    1,
    like(/click: none arrived in .*run this again/),
    undefined,
  ]);
});

test('Ctrl-C ends the wait, and takes the button away', async () => {
  const t = await setUp(SLACK);
  const run = launch(t.args, t.options);
  await until(() => run.output.stderr.includes('This waits'));
  const { code, stdout } = await run.kill('SIGINT');
  expect([code, lines(stdout, 'FAIL'), t.asking()]).toEqual([1, like(/stopped before its end/), undefined]);
});

test('with the port taken, it does not connect', async () => {
  const t = await setUp(SLACK, { env: { PORT: (await takePort()).port } });
  const { stdout } = await t.cli(...t.args);
  expect([lines(stdout, 'FAIL'), t.fake.socketsOpened()]).toEqual([like(/If Skein is running, stop it first/), 0]);
});

test("when another Skein has a socket open, it hangs up, and that one's events still arrive", async () => {
  const t = await startBot(SLACK);
  t.model.respond(capable);
  const { stdout } = await t.cli('doctor', '--live', 'slack:CGENERAL');
  expect([lines(stdout, 'FAIL'), t.fake.messages]).toEqual([like(/connect: .*Stop it first/), []]);
  t.model.script('still here');
  await (await t.mention('hello')).shown('still here');
});

test('on Slack, a request that comes meanwhile is left unacknowledged, and the report says so', async () => {
  const t = await setUp(SLACK);
  const running = t.cli(...t.args);
  await until(t.asking);
  expect(await t.fake.say({ text: '<@UBOT> deploy' })).toMatchObject({ acked: false });
  await t.answer();
  const { code, stdout } = await running;
  expect([code, lines(stdout, 'warn')]).toEqual([0, expect.arrayContaining(like(/slack events: 2 came from outside/))]);
});

test('on Discord, a command that comes meanwhile is left to the running Skein', async () => {
  const t = await setUp('Discord');
  t.fake.commands.push({ id: '1', name: 'skein' });
  const running = t.cli(...t.args);
  await until(t.asking);
  await t.fake.command();
  expect(t.fake.calls.filter(({ method }) => /interaction/.test(method))).toEqual([]);
  await t.answer();
  expect(await running).toMatchObject({ code: 0 });
});

async function modelFailures(respond, env = {}) {
  const t = await prepare({ env });
  t.model.respond(respond);
  return lines((await t.cli('doctor', '--live', 'slack:C1')).stdout, 'FAIL').slice(1);
}

test('a model that calls no tools fails each of its probes, and is quoted', async () => {
  expect(await modelFailures('I cannot do that.')).toEqual(
    like(
      /call a tool: it called no tool. It said: "I cannot do that."/,
      /under a card: it did not call/,
      /it did not search/,
    ),
  );
});

test('a model that ignores results, or holds a question, fails', async () => {
  const careless = (request) => {
    if (toolNames(request).includes('hold')) return call('hold');
    return toolResults(request).length > 0 ? 'It is pear.' : capable(request);
  };
  expect(await modelFailures(careless)).toEqual(
    like(/lacks the tool's result/, /kept the question/, /did not use the tool/),
  );
});

test("a provider's refusal is in its own words, with secrets masked, and no fallback hides it", async () => {
  const env = { SKEIN_FALLBACK_MODEL: 'compatible/spare', OPS_TOKEN: 'tr0ub4dor-77' };
  const refusal = { status: 400, error: 'tools are not supported, tr0ub4dor-77' };
  const failures = await modelFailures((request) => (request.model === 'spare' ? capable(request) : refusal), env);
  expect(failures).toEqual(like(...Array(3).fill(/compatible\/fake.*tools are not supported, \[secret\]/)));
});
