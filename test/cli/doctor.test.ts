import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { PermissionFlagsBits } from 'discord.js';
import { expect, onTestFinished, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { ID, startDiscord } from '../support/discord/index.ts';
import { SLACK } from '../support/drivers.ts';
import { folderWith, skein } from '../support/process.ts';
import { parameter, prepare } from '../support/scenario.ts';
import { listen } from '../support/servers/index.ts';
import { startSlack } from '../support/slack/index.ts';

const lines = (stdout, label) => stdout.split('\n').filter((line) => line.startsWith(label));
const like = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const doctor = (env, files = {}) => skein(['doctor'], { ...folderWith(files), env });

async function platforms(discordOptions?) {
  const [slack, discord] = await Promise.all([startSlack(), startDiscord(discordOptions)]);
  onTestFinished(async () => {
    await Promise.all([slack.close(), discord.close()]);
    expect([...slack.violations, ...discord.violations]).toEqual([]);
  });
  return { slack, discord, env: { ...slack.env, ...discord.env } };
}

test('with nothing set up, it warns and passes', async () => {
  const { code, stdout } = await doctor({});
  expect([code, lines(stdout, 'FAIL')]).toEqual([0, []]);
  expect(stdout).toMatch(/^warn {2}platforms.*^warn {2}model.*^ok {4}recipe release$/ms);
});

test('a sound set-up passes, with one question to the model and no call to a tool', async () => {
  const { discord, env } = await platforms();
  const config = { rules: [{ tool: 'ops__deploy', approve: true }] };
  const t = await prepare({ env, config, recipes: { look: { steps: [{ tool: 'ops__status' }] } } });
  t.model.script('ok');
  const { code, stdout } = await t.cli('doctor');
  expect([code, lines(stdout, 'FAIL')]).toEqual([0, []]);
  expect(lines(stdout, 'ok').join('\n')).toMatch(
    /Slack scopes.*app token.*intents.*permissions in Test.*model.*database.*recipe look.*ops: connected, 7 of 7.*rules/s,
  );
  expect([t.model.requests.length, t.ops.calls, discord.connections]).toEqual([1, [], []]);
});

test('beside a running Skein, it opens no socket that could take its events', async () => {
  const t = await startBot(SLACK);
  t.model.script('ok', 'still here');
  expect(await skein(['doctor'], { ...t.options, ownProcess: true })).toMatchObject({ code: 0 });
  // On a busy machine the bot may miss a pong, and replace its own socket.
  const replaced = () => t.bot.logs().filter(({ msg }) => msg === 'Reconnected to Slack.').length;
  await expect.poll(() => t.fake.socketsOpened() - replaced()).toBe(1);
  await (await t.mention('hello')).shown('still here');
});

test("an escalation's call is checked and not sent, also where its extension is not enabled", async () => {
  const page = { parameters: [{ key: 'text' }], run: ['touch', '{{ text }}'] };
  const steps = [
    { tool: 'pager__page', args: { text: 'paged' } },
    { tool: 'pager__page', args: { text: 'about-{{ tool }}' } },
    { tool: 'pager__pgae' },
    { tool: 'pager__page', args: { txet: '{{ link }}' } },
    { tool: 'keyless__page', args: { text: 'paged' } },
    { tool: 'ops__pgae' },
  ];
  const pager = { type: 'custom', enabled: false, tools: { page } };
  const t = await prepare({
    model: false,
    config: {
      extensions: { pager, keyless: { ...pager, env_keys: ['PAGER_KEY'] } },
      rules: [{ tool: 'ops__deploy', approve: { escalate: steps.map((step) => ({ after: '5m', ...step })) } }],
    },
  });
  expect(lines((await t.cli('doctor')).stdout, 'FAIL')).toEqual(
    like(
      /escalate\[5\].*matches no known tool/,
      /escalate\[2\].*pager__pgae.*pager__page/,
      /escalate\[3\].*do not fit pager__page/,
      /escalate\[4\].*PAGER_KEY is not set/,
    ),
  );
  expect(existsSync(join(t.dir, 'paged'))).toBe(false);
});

test('wrong tokens are named, and not shown', async () => {
  const { env } = await platforms();
  const wrong = { SLACK_BOT_TOKEN: 'xoxb-wrong', SLACK_APP_TOKEN: 'xapp-wrong', DISCORD_TOKEN: 'quite-wrong' };
  const { code, stdout } = await doctor({ ...env, ...wrong });
  expect([code, lines(stdout, 'FAIL')]).toEqual([
    1,
    like(/SLACK_BOT_TOKEN.*OAuth/, /SLACK_APP_TOKEN.*connections:write/, /DISCORD_TOKEN.*Reset Token/),
  ]);
  expect(stdout).not.toContain('wrong');
});

test('missing scopes, intents and permissions each have their fix', async () => {
  const { slack, discord, env } = await platforms({ messageContent: false });
  slack.scopes.splice(slack.scopes.indexOf('files:write'), 1);
  discord.settings.interactionsUrl = 'https://elsewhere.example';
  for (const role of discord.roles.values()) {
    role.permissions = String(BigInt(role.permissions) & ~PermissionFlagsBits.AttachFiles);
  }
  expect(lines((await doctor(env)).stdout, 'FAIL')).toEqual(
    like(/lacks files:write\./, /Message Content Intent/, /Endpoint URL/, `lack Attach Files\\..*client_id=${ID.app}`),
  );
});

test('one run finds every fault, a line each', async () => {
  const t = await prepare({
    env: { SLACK_BOT_TOKEN: 'xoxb-alone', LEAKY_TOKEN: 'do-not-print' },
    recipes: { broken: 'title: [', lacking: { steps: [{ tool: 'absent__tool' }] } },
    config: ({ ops }) => ({
      commands: { go: 'lackin' },
      extensions: {
        missing: { type: 'stdio', cmd: 'no-such-program' },
        secretless: { type: 'stdio', cmd: 'node', env_keys: ['UNSET_TOKEN'] },
        leaky: { type: 'stdio', cmd: 'sh', args: ['-c', 'echo "$LEAKY_TOKEN" >&2'], env_keys: ['LEAKY_TOKEN'] },
        narrow: { ...ops.extension, available_tools: ['stauts'] },
        off: { type: 'stdio', cmd: 'no-such-program', enabled: false },
      },
      rules: [{ tool: 'ops__deplyo', deny: true }],
      webhooks: { alerts: { recipe: 'lacking', channel: 'slack:C1', token_env: 'ALERT_TOKEN' } },
    }),
  });
  t.model.script({ status: 401, error: 'bad key' });
  const { code, stdout } = await t.cli('doctor');
  expect(lines(stdout, 'FAIL')).toEqual(
    like(
      /Slack: .*SLACK_APP_TOKEN/,
      /model .*OPENAI_COMPATIBLE_API_KEY/,
      /recipe lacking: .*"absent"/,
      /recipe: .*broken\.yaml/,
      /webhook alerts: .*ALERT_TOKEN is not set/,
      /configuration: .*Did you mean "lacking"/,
      /extension missing: .*Install it/,
      /extension secretless: UNSET_TOKEN is not set/,
      /extension leaky: .*not connected/,
      /extension narrow: .*Did you mean "status"/,
      /rules: .*Did you mean "ops__deploy"/,
    ),
  );
  expect([code, stdout.includes('do-not-print')]).toEqual([1, false]);
});

test('an extension that waits for a sign-in fails only if nobody could sign in', async () => {
  const config = ({ ops }) => ({ extensions: { mine: { ...ops.extension, oauth: 'per_person' } } });
  const t = await prepare({ config, model: false, env: { SKEIN_ENCRYPTION_KEY: 'k'.repeat(32) } });
  expect(lines((await t.cli('doctor')).stdout, 'FAIL')).toEqual(like(/mine: .*SKEIN_PUBLIC_URL/));
  t.write('.env', 'SKEIN_PUBLIC_URL=http://127.0.0.1:3000');
  expect(await t.cli('doctor')).toMatchObject({ code: 0, stdout: expect.stringMatching(/warn {2}extension mine/) });
});

test.each([
  [{ 'skein.yaml': 'modle: x' }, {}, /configuration: skein\.yaml:1: .*"model"/],
  [{ file: '' }, { SKEIN_DATA_DIR: 'file/data' }, /database: .*SKEIN_DATA_DIR/],
])('what stops Skein from starting is a failed check: %j', async (files, env, line) => {
  const { code, stdout } = await doctor(env, files);
  expect([code, lines(stdout, 'FAIL')]).toEqual([1, like(line)]);
});

test('a retired model fails, and the fallback is asked too', async () => {
  const { model, cli } = await prepare({ config: { fallback_model: 'compatible/spare' } });
  model.respond((request) => (request.model === 'spare' ? 'ok' : { status: 404, error: 'model: fake' }));
  const { code, stdout } = await cli('doctor');
  expect([code, lines(stdout, 'FAIL')]).toEqual([1, like(/did not find the model fake.*may be retired/)]);
  expect(stdout).toContain('ok    fallback model compatible/spare');
});

test("doctor and start say when Ollama's window is smaller than what Skein sends", async () => {
  const { model } = await prepare({});
  const loaded = [];
  // As in Ollama's docs/api.md: only a model that is loaded is listed.
  const { url } = await listen((request, response) => {
    if (request.url.startsWith('/v1/'))
      return response.writeHead(307, { location: `${model.env.OPENAI_COMPATIBLE_BASE_URL}/chat/completions` }).end();
    if (request.url === '/api/generate') loaded.push({ name: 'qwen3:latest', context_length: 4096 });
    response.end(JSON.stringify({ models: loaded }));
  });
  const env = { SKEIN_MODEL: 'ollama/qwen3', OLLAMA_HOST: url };
  const warning = /window of 4096 tokens.*OLLAMA_CONTEXT_LENGTH/;
  expect((await skein(['start'], { ...folderWith(), env })).stderr).toMatch(warning);
  expect((await doctor(env)).stdout).toMatch(warning);
  expect((await doctor(env, { 'skein.yaml': { limits: { context_tokens: 4096 } } })).stdout).toContain(
    'ok    model ollama',
  );
});

test("a trigger's wrong parameters and channel fail", async () => {
  const { env } = await platforms();
  const [channel, cron] = [`discord:${ID.general}`, '0 9 * * *'];
  const hook = { recipe: 'look', channel, token_env: 'HOOK' };
  const t = await prepare({
    model: false,
    env: { ...env, HOOK: 'a-long-hook-token' },
    recipes: {
      look: { parameters: [parameter('days', 'number')], steps: [{ tool: 'ops__echo', args: { days: '{{ days }}' } }] },
    },
    config: {
      schedules: {
        good: { recipe: 'look', cron, channel, parameters: { days: '7' } },
        typed: { recipe: 'look', cron, channel, parameters: { days: 'seven' } },
        lost: { recipe: 'look', cron, channel: 'slack:CNOWHERE', parameters: { days: '7' } },
        astray: { recipe: 'look', cron, channel: 'discord:999', parameters: { days: '7' } },
      },
      webhooks: {
        fine: { ...hook, parameters: { days: '{{ body.days }}' } },
        typo: { ...hook, parameters: { dasy: '{{ body.days }}' } },
      },
    },
  });
  expect(lines((await t.cli('doctor')).stdout, 'FAIL')).toEqual(
    like(/typed.*days: .*number/, /lost.*no such channel/, /astray.*no such channel/, /typo.*dasy/, /typo.*needs days/),
  );
});

test('a broken script is explained once, however many recipes call it', async () => {
  const recipe = { title: 'Go', description: 'Goes.', steps: [{ tool: 'db__dump' }] };
  const db = { type: 'custom', tools: { dump: { run: ['./dump.sh'] } } };
  const files = { 'skein.yaml': { recipes: 'recipes', extensions: { db } }, 'dump.sh': 'true' };
  const { stdout } = await doctor({}, { ...files, 'recipes/one.yaml': recipe, 'recipes/two.yaml': recipe });
  expect(lines(stdout, 'FAIL')).toEqual(
    like(/recipe one: extension "db" fails its own check.$/, /recipe two: [^:]*$/, /extension db: .*dump.sh.*chmod/),
  );
});
