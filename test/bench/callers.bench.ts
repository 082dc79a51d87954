// What the API, `/mcp` and the list of runs cost, in the real process.
import { execFileSync, spawn } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import Database from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { CI_TOKEN, callersOf } from '../support/api.ts';
import { serve, startProcess } from '../support/bot.ts';
import { freePort } from '../support/ports.ts';
import { newPostgres, onPostgres, query } from '../support/postgres.ts';
import { folderWith, ROOT, skein, until } from '../support/process.ts';
import { say } from '../support/servers/ops.ts';
import { median, report, startRig, timed } from './rig.ts';

const EVERYTHING = join(ROOT, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');
const JOB = { tool: 'ops__job' };

const withCaller = (config = {}, env = {}) => ({
  env: { CI_TOKEN, ...env },
  config: ({ chat }) => {
    const reach = { channel: `slack:${chat.channels.general}`, tools: ['ops__job', 'all__echo'], per_minute: 10_000 };
    return { api: { callers: { ci: { ...reach, token_env: 'CI_TOKEN', by: ['sre'] } } }, ...config };
  },
});

async function startProxy() {
  const { dir } = folderWith();
  execFileSync('npm', ['install', '--silent', '--ignore-scripts', '--prefix', dir, 'mcp-proxy@6.11.8']);
  const port = await freePort();
  const args = ['--host', '127.0.0.1', '--port', `${port}`, '--', process.execPath, EVERYTHING];
  const child = spawn(process.execPath, [join(dir, 'node_modules/.bin/mcp-proxy'), ...args], { stdio: 'ignore' });
  onTestFinished(() => void child.kill());
  return until(() => callersOf(() => `http://127.0.0.1:${port}`).connect());
}

test('an allowed read through /mcp, beside mcp-proxy', async () => {
  const all = { type: 'stdio', cmd: process.execPath, args: [EVERYTHING] };
  const t = await startProcess('Slack over HTTP', withCaller({ extensions: { all } }));
  const [own, proxy] = [await callersOf(() => t.bot.url).connect(), await startProxy()];
  const ways = { Skein: (args) => own.call('all__echo', args), 'mcp-proxy': (args) => proxy.call('echo', args) };
  let sent = 0;
  async function read(way) {
    const message = `read ${sent++}`;
    expect((await way({ message })).text).toBe(`Echo: ${message}`);
  }
  async function measure(way) {
    const trips = [];
    while (trips.length < 200) trips.push(await timed(() => read(way)));
    const hundred = async () => {
      for (let count = 0; count < 100; count++) await read(way);
    };
    const ms = await timed(() => Promise.all(Array.from({ length: 16 }, hundred)));
    return { ms: median(trips), rate: 1600 / (ms / 1000) };
  }
  const rounds = { Skein: [], 'mcp-proxy': [] };
  for (let round = 0; round < 5; round++)
    for (const [name, way] of Object.entries(ways)) rounds[name].push(await measure(way));
  const [skeins, proxys] = Object.values(rounds).map((all) => ({
    'round trip, ms': median(all.map(({ ms }) => ms)),
    'calls a second': median(all.map(({ rate }) => rate)),
  }));
  report('An allowed read, medians of five', { Skein: skeins, 'mcp-proxy': proxys });
  const { stdout } = await t.cli('audit', '--json');
  expect(stdout.split('"call_finished"').length - 1).toBe(sent / 2);
  expect.soft(skeins['round trip, ms'] / proxys['round trip, ms']).toBeLessThanOrEqual(2);
  expect.soft(skeins['calls a second'] / proxys['calls a second']).toBeGreaterThanOrEqual(0.5);
});

/** The caller waits at `url`, and the vote goes to whichever process came last. */
async function voteToAnswer(title, t, url) {
  const { post, send } = callersOf(() => url);
  t.ops.tools.job.run = () => say('done');
  const times = [];
  while (times.length < 21) {
    let run;
    const thread = await t.opened(async () => {
      run = await post(JOB);
    });
    await thread.card('Approve');
    const answer = send(`/runs/${run.id}?wait=45`);
    await pause(100 + times.length * 10);
    times.push(await timed(() => Promise.all([thread.click('Approve', 'sre1'), answer])));
    expect((await answer).text).toBe('done');
  }
  report("From the last vote to a waiting caller's answer, of 21", {
    [title]: { 'median ms': median(times), 'slowest ms': Math.max(...times) },
  });
  return median(times);
}

test('from the last vote to the answer, on SQLite', async () => {
  const t = await startProcess('Slack over HTTP', withCaller());
  expect(await voteToAnswer('SQLite', t, t.bot.url)).toBeLessThanOrEqual(200);
});

onPostgres(() => {
  test('from the last vote to the answer, across replicas', async () => {
    const t = await startProcess('Slack over HTTP', withCaller({}, await newPostgres()));
    await serve(t.options, [t.chat]);
    expect(await voteToAnswer('Two replicas', t, t.bot.url)).toBeLessThanOrEqual(1000);
  });

  test('1,000 callers that wait', async () => {
    const env = await newPostgres();
    const { t, cpuPer } = await startRig(withCaller({}, env));
    const { post, send } = callersOf(() => t.bot.url);
    const ids = [];
    while (ids.length < 100) ids.push((await post(JOB)).id);
    await until(() => t.fake.messages.filter(({ buttons }) => buttons.includes('Approve')).length === ids.length);
    const commits = 'select xact_commit from pg_stat_database where datname = current_database()';
    const counter = async () => Number((await query(env.DATABASE_URL, commits))[0].xact_commit);

    async function atRest() {
      // The server counts a connection's transactions up to ten seconds late.
      await pause(11_000);
      const before = await counter();
      const { cpuMs, rss, heap } = await cpuPer(10, 1, () => pause(1000));
      const queries = ((await counter()) - before) / 10;
      return { 'queries a second': queries, 'CPU ms a second': cpuMs, 'heap MiB': heap, 'RSS MiB': rss };
    }
    const none = await atRest();
    let answered = 0;
    const waits = Array.from({ length: 1000 }, (_, index) =>
      send(`/runs/${ids[index % ids.length]}?wait=45`).finally(() => answered++),
    );
    const many = await atRest();
    expect(answered).toBe(0);
    report('Callers that wait for 100 runs', { 0: none, '1,000': many });
    await t.bot.kill('SIGTERM');
    expect(new Set((await Promise.all(waits)).map(({ state }) => state))).toEqual(new Set(['waiting']));
    expect.soft(many['queries a second'] - none['queries a second']).toBeLessThan(50);
    expect.soft(((many['RSS MiB'] - none['RSS MiB']) * 2 ** 20) / 1e6).toBeLessThan(50);
  });
});

/** One run waits, and `count` copies of it have ended. */
async function withEndedRuns(count) {
  const t = await startProcess('Slack over HTTP', withCaller());
  await (await t.opened(() => callersOf(() => t.bot.url).post(JOB))).card('Approve');
  await t.bot.kill('SIGTERM');
  const database = new Database(join(t.dir, '.skein/skein.db'));
  database.exec(`
    with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < ${count})
    insert into runs (id, thread_id, run, tool, requester, requester_name, state, ending, started, ended, owner, fingerprint)
    select id || n, thread_id, 'r' || n, tool, requester, requester_name, 'ended', 'finished', started - n, started, owner, fingerprint
    from numbers, runs`);
  database.close();
  return t.options;
}

test('skein runs --open, with 1,000 and 100,000 ended runs', async () => {
  const folders = [await withEndedRuns(1000), await withEndedRuns(100_000)];
  const times = [[], []];
  for (let round = 0; round < 11; round++)
    for (const [index, options] of folders.entries())
      times[index].push(
        await timed(async () => expect((await skein(['runs', '--open'], options)).stdout).toMatch(/^.*waiting.*\n$/)),
      );
  const [few, many] = times.map(median);
  report('skein runs --open, medians of eleven', { '1,000': { ms: few }, '100,000': { ms: many } });
  expect(many / few).toBeLessThanOrEqual(1.5);
});
