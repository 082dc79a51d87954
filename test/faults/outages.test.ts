// OUTAGE_SECONDS=60 makes each outage last a minute.

import { execFileSync, spawnSync } from 'node:child_process';
import { openSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { serve, startBot, startProcess } from '../support/bot.ts';
import { BOTH, DRIVERS, SLACK } from '../support/drivers.ts';
import { newPostgres, onPostgres, startProxy } from '../support/postgres.ts';
import { folderWith, ROOT, until } from '../support/process.ts';
import { call, prepare, toolResults } from '../support/scenario.ts';
import { listen } from '../support/servers/index.ts';
import { startOps } from '../support/servers/ops.ts';
import { AUTO, logged, outage, outageLasts, readiness } from './support.ts';

const count = (thread, text) => thread.texts().filter((shown) => shown.includes(text)).length;

describe('the model', () => {
  test('429 and 5xx are tried again, and a model that stays down ends the run in sight', async () => {
    const t = await startBot(SLACK);
    t.model.script({ status: 429 }, { status: 503 }, 'at last');
    const thread = await t.mention('hello');
    await thread.shown('at last');
    t.model.respond({ status: 500 });
    await thread.say('again');
    await thread.shown(/I tried \d+ times/);
    t.model.respond('back');
    await thread.say('and now?');
    await thread.shown(/^back/);
  });

  test('while it is away a run waits or fails in sight, and the thread goes on after', outage, async () => {
    const t = await startBot(SLACK);
    const proxy = await startProxy(t.options.env.OPENAI_COMPATIBLE_BASE_URL);
    t.options.env.OPENAI_COMPATIBLE_BASE_URL = proxy.url;
    await t.restart();
    proxy.away();
    const thread = await t.mention('hello');
    await thread.showing('Trying again');
    await outageLasts();
    proxy.back();
    await logged(t.bot, 'run ended');
    await thread.shown(/^ok|I tried \d+ times/);
    t.model.script('back');
    await thread.say('and now?');
    await thread.shown(/^back/);
  });
});

describe.each(BOTH)('the API of %s', (platform) => {
  test('429, 5xx and lost replies delay a card, and never double it', async () => {
    const t = await startBot(platform);
    for (const fault of [{ status: 429, retryAfter: 1 }, { status: 503 }, { drop: 'after' }])
      t.fake.fail(t.chat.postMethod, fault);
    t.model.script(call('ops__job'), 'it ran');
    const thread = await t.mention('run the job');
    await thread.click('Approve');
    await thread.shown('it ran');
    expect(count(thread, 'Approved by')).toBe(1);
    expect(t.ops.calls).toHaveLength(1);
  });

  test('work that ends while it is away is drawn once it is back', outage, async () => {
    const t = await startBot(platform, { config: AUTO });
    t.model.script(call('ops__migrate'), 'migrated');
    const thread = await t.mention('migrate');
    await thread.card('Stop');
    const methods = [t.chat.postMethod, t.chat.editMethod, ...(platform === SLACK ? ['chat.startStream'] : [])];
    const lifts = methods.map((method) => t.fake.fail(method, { drop: 'before', times: Infinity }));
    (await until(() => t.ops.held[0])).finish();
    await logged(t.bot, 'run ended');
    await logged(t.bot, 'could not draw');
    await outageLasts();
    for (const lift of lifts) lift();
    await expect.poll(() => count(thread, 'migrated'), { timeout: 60_000 }).toBe(1);
    await expect.poll(() => thread.replies().flatMap(({ buttons }) => buttons), { timeout: 60_000 }).toEqual([]);
    expect(t.model.requests).toHaveLength(2);
  });
});

describe('an MCP server', () => {
  test('a write that times out ends as unknown, and is not sent again', async () => {
    const t = await startBot(SLACK, {
      config: ({ ops }) => ({ ...AUTO, extensions: { ops: { ...ops.extension, timeout: 3 } } }),
    });
    t.model.script(call('ops__migrate'), 'I will check');
    await (await t.mention('migrate')).shown('I will check');
    expect(toolResults(t.model.requests.at(-1))[0]).toContain('Outcome unknown');
    expect(t.ops.calls).toHaveLength(1);
  });

  test.each([429, 503])('one that answers %i does not keep the model from answering', async (status) => {
    const { url } = await listen((_request, response) => response.writeHead(status).end());
    const t = await startBot(SLACK, { config: { extensions: { ops: { type: 'streamable_http', uri: url } } } });
    await (await t.mention('hello')).shown(/^ok/);
    expect((await t.events()).map(({ type }) => type)).toContain('extension_failed');
    expect(await logged(t.bot, 'an extension did not connect')).toMatchObject({ level: 'warn', extension: 'ops' });
  });

  test('one that goes away in a write leaves it unknown, and is used again once back', outage, async () => {
    const ops = await startOps();
    const proxy = await startProxy(ops.extension.uri);
    const t = await startBot(SLACK, { config: { ...AUTO, extensions: { ops: { ...ops.extension, uri: proxy.url } } } });
    t.model.script(call('ops__migrate'), 'I will check');
    const thread = await t.mention('migrate');
    await until(() => ops.held[0]);
    proxy.away();
    await thread.shown('I will check');
    expect(toolResults(t.model.requests.at(-1))[0]).toContain('Outcome unknown');
    await outageLasts();
    proxy.back();
    t.model.respond(({ messages }) => (messages.at(-1).role === 'tool' ? 'looked' : call('ops__status')));
    await until(async () => {
      await (await t.mention('look')).shown('looked');
      return ops.callsTo('status').length > 0;
    });
    expect(ops.callsTo('migrate')).toHaveLength(1);
  });
});

/** With a tool running and a card waiting, the database fails and comes back. */
async function expectNothingLost(t, fail, mend) {
  t.model.script(call('ops__watch'), call('ops__job'));
  const watching = await t.mention('watch');
  const watch = await until(() => t.ops.held[0]);
  const asking = await t.mention('run the job');
  const card = await asking.card('Approve');
  const undecided = card.shown;
  const secondClick = t.fake.clickPayload(card, 'Approve');

  fail();
  watch.finish('the result');
  const [click, said] = await Promise.all([asking.click('Approve'), t.say(`${t.chat.mention} hello`)]);
  expect([click.acked, said.acked]).toEqual([false, false]);
  expect(await readiness(t.bot)).toMatchObject({ status: 503, database: false });
  expect((await fetch(`${t.bot.url}/healthz`)).status).toBe(200);
  await outageLasts();
  expect([card.shown, t.ops.callsTo('job')]).toEqual([undecided, []]);

  mend();
  await watching.shown(/^ok/);
  expect(t.model.requests.flatMap(toolResults)).toContain('the result');
  await until(async () => (await readiness(t.bot)).ok);
  await t.chat.redeliver(said);
  await t.threadAt(said.thread, said.channel).shown(/^ok/);
  await t.fake.deliver(secondClick);
  await asking.shown(/^ok/);
  expect(t.ops.calls.map(({ name }) => name)).toEqual(['watch', 'job']);
}

test.runIf(process.platform === 'linux')('a full disk acknowledges nothing and loses nothing', outage, async () => {
  const t = await startProcess(SLACK);
  const limit = (bytes) => () => execFileSync('prlimit', [`--pid=${t.bot.child.pid}`, `--fsize=${bytes}:`]);
  await expectNothingLost(t, limit(0), limit('unlimited'));
});

test.runIf(process.platform === 'linux')('a log on a full disk stops neither the work nor the exit', async () => {
  const { dir } = folderWith();
  const script = `
    import { createLog } from '${ROOT}dist/src/config/log.js';
    const log = createLog({}, { mask: (line) => line }, 'info');
    log.info('first');
    setImmediate(() => (log.info('second'), process.exit(7)));`;
  const stdio = ['ignore', 'ignore', openSync(join(dir, 'log'), 'w')];
  const node = [process.execPath, '--input-type=module', '-e', script];
  expect(spawnSync('prlimit', ['--fsize=0', ...node], { stdio, timeout: 30_000 }).status).toBe(7);
});

test('rate limits, however many, lose no message, and each is counted', async () => {
  const t = await startBot('Discord');
  t.fake.fail('create_message', { status: 429, retryAfter: 0.001, times: 100 });
  await (await t.mention('hello')).shown('ok');
  const metrics = await (await fetch(`${t.bot.url}/metrics`)).text();
  expect(metrics).toMatch(/^skein_message_failures_total{platform="discord",fate="retried"} \d{3}$/m);
});

onPostgres(() => {
  test.each(['away', 'silent'])('a database that is %s acknowledges nothing and loses nothing', outage, async (how) => {
    const proxy = await startProxy((await newPostgres()).DATABASE_URL);
    const t = await startBot(SLACK, { env: { DATABASE_URL: proxy.url } });
    await expectNothingLost(t, proxy[how], proxy.back);
  });

  test('SIGTERM exits 0 with the database away', async () => {
    const proxy = await startProxy((await newPostgres()).DATABASE_URL);
    const t = await startProcess(SLACK, {
      env: { DATABASE_URL: proxy.url },
      config: { limits: { shutdown_grace: '1s' } },
    });
    t.model.script(call('ops__watch'));
    await t.mention('watch');
    await until(() => t.ops.held[0]);
    proxy.away();
    expect(await t.bot.kill('SIGTERM')).toMatchObject({ code: 0 });
  });
});

test.each([
  ['slack', 'discord'],
  ['discord', 'slack'],
])(
  'a %s socket that stops answering fails readiness and is replaced, while %s is served',
  async (stalled, quiet) => {
    const chats = { slack: await DRIVERS[SLACK](), discord: await DRIVERS.Discord({ heartbeatMs: 2000 }) };
    for (const { fake } of Object.values(chats)) onTestFinished(fake.close);
    const { options } = await prepare({ env: chats.discord.fake.env }, chats.slack);
    const bot = await serve(options, Object.values(chats));
    async function expectAnswer({ fake, mention, ids, channels }) {
      const { thread } = await fake.say({ text: `${mention} hello`, user: ids.dev, channel: channels.general });
      await until(() => fake.replies(thread).some(({ shown }) => shown.startsWith('ok')));
    }
    await until(async () => (await readiness(bot)).ok);

    // Kept from reconnecting, so that the state can be seen however slow the machine is.
    const refuse = (times) => chats.discord.fake.disconnect({ refuse: times, refresh: true });
    const lift =
      stalled === 'slack'
        ? chats.slack.fake.fail('apps.connections.open', { status: 503, times: Infinity })
        : () => refuse(0);
    chats[stalled].fake.stall();
    if (stalled === 'discord') refuse(Infinity);
    await expect
      .poll(() => readiness(bot), { timeout: 40_000, interval: 100 })
      .toEqual({ status: 503, ok: false, database: true, platforms: { [stalled]: false, [quiet]: true } });
    await expectAnswer(chats[quiet]);

    lift();
    await until(async () => (await readiness(bot)).ok);
    await chats[stalled].fake.connected();
    await expectAnswer(chats[stalled]);
    const opens = chats.slack.fake.calls.filter(({ method }) => method === 'apps.connections.open');
    expect({ slack: opens, discord: chats.discord.fake.connections }[quiet]).toHaveLength(1);
  },
  outage.timeout,
);
