import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { serve } from '../support/bot.ts';
import { ROOT } from '../support/process.ts';
import { call, toolResults } from '../support/scenario.ts';
import { stdioServer } from '../support/servers/index.ts';
import { median, report, startRig } from './rig.ts';

/** Two timings of the same work differ by up to a fifth on a shared machine. Growth with size would be tenfold. */
const ABOUT_THE_SAME = 1.5;

const held = ({ children, timers, heap, rss }) => ({ children, timers, 'heap MiB': heap, 'RSS MiB': rss });

test('skein --help', () => {
  const times = Array.from({ length: 21 }, () => {
    const began = performance.now();
    execFileSync(process.execPath, [join(ROOT, 'dist/bin/skein.js'), '--help'], { env: {} });
    return performance.now() - began;
  });
  report('skein --help', { 'median of 21': { ms: median(times) } });
  expect(median(times)).toBeLessThan(200);
});

test('10,000 pending approvals', async () => {
  const { t, turn, cpuPer } = await startRig();
  t.model.respond(call('ops__job'));
  const ask = () => turn(({ buttons }) => buttons.includes('Approve'));
  const rest = () => cpuPer(10, 1, () => pause(1000));
  await cpuPer(500, 20, ask);
  const few = await rest();
  await cpuPer(9500, 20, ask);
  const many = await rest();
  const row = (figures) => ({ ...held(figures), 'idle CPU ms/s': figures.cpuMs });
  report('Pending approvals', { 500: row(few), '10,000': row(many) });
  expect(many.children).toBe(0);
  expect(many.timers).toBeLessThanOrEqual(few.timers + 5);
  expect(many.heap - few.heap).toBeLessThan(10);
});

test('a long thread', async () => {
  const { turn, cpuPer } = await startRig();
  await cpuPer(1000, 20, turn);
  const thread = await turn();
  const more = (turns) => cpuPer(turns, 1, () => turn(undefined, thread));
  // A turn is two messages. History grows and is summarised in cycles, so each figure spans a whole one.
  const short = await more(200);
  await more(700);
  const long = await more(200);
  report('A turn in one thread', {
    '0 to 400 messages': { 'CPU ms': short.cpuMs },
    '1,800 to 2,200 messages': { 'CPU ms': long.cpuMs },
  });
  expect(long.cpuMs / short.cpuMs).toBeLessThan(ABOUT_THE_SAME);
});

test('100,000 stored sessions', async () => {
  const { t, turn, cpuPer } = await startRig();
  await cpuPer(1000, 20, turn);
  await t.bot.kill('SIGTERM');
  cpSync(join(t.dir, '.skein'), join(t.dir, 'few'), { recursive: true });

  const db = new Database(join(t.dir, '.skein/skein.db'));
  const copies = `with recursive n(i) as (select 1 union all select i + 1 from n where i < 99)`;
  db.exec(`${copies} insert into threads (id, platform, channel, thread, private, drawing, updated_at)
      select id || '-' || i, platform, channel, thread || '-' || i, private, drawing, updated_at from threads, n;
    ${copies} insert into events select thread_id || '-' || i, seq, body from events, n;
    ${copies} insert into inbox (key, thread_id) select key || '-' || i, thread_id || '-' || i from inbox, n`);
  const [{ count }] = db
    .prepare('select count(*) as count from threads where id in (select thread_id from events)')
    .all();
  db.close();

  async function startIn(folder) {
    await t.bot.kill('SIGTERM');
    const began = performance.now();
    t.bot = await serve({ ...t.options, env: { ...t.options.env, SKEIN_DATA_DIR: folder } }, [t.chat]);
    return performance.now() - began;
  }
  // The two take turns, so that a drift in the machine's speed falls on both.
  const starts = { few: [], '.skein': [] };
  for (let round = 0; round < 11; round++) {
    for (const [folder, times] of Object.entries(starts)) times.push(await startIn(folder));
  }
  async function measure(folder) {
    await startIn(folder);
    await cpuPer(500, 20, turn);
    return { 'start ms': median(starts[folder]), 'CPU ms a turn': (await cpuPer(1000, 20, turn)).cpuMs };
  }
  const [few, many] = [await measure('few'), await measure('.skein')];
  report('Stored sessions', { '1,000': few, [count.toLocaleString('en')]: many });
  for (const figure of Object.keys(few)) expect(many[figure] / few[figure], figure).toBeLessThan(ABOUT_THE_SAME);
});

test('500 threads on one stdio server', async () => {
  const { t, turn, cpuPer } = await startRig({ config: { mode: 'auto', extensions: { ops: stdioServer() } } });
  const pids = new Set();
  t.model.respond((request) => {
    const [result] = toolResults(request);
    if (result) pids.add(JSON.parse(result).pid);
    return result ? 'ok' : call('ops__whoami');
  });
  const { children } = await cpuPer(500, 100, turn);
  report('One stdio server', { '500 threads': { 'servers that answered': pids.size, children } });
  expect(pids.size).toBe(1);
});

test('20,000 turns', async () => {
  const { turn, cpuPer } = await startRig();
  const rows = {};
  for (let done = 5000; done <= 20_000; done += 5000) rows[done] = held(await cpuPer(5000, 50, turn));
  report('Memory, by turns', rows);
  expect(rows[20_000]['heap MiB'] - rows[5000]['heap MiB']).toBeLessThan(5);
});

/** 50 threads in one channel each have 10 s of progress, and then a card, which is approved as soon as it is there. */
async function busyThreads() {
  const { t } = await startRig();
  t.fake.enforceRateLimits();
  t.model.respond((request) => [call('ops__watch'), call('ops__job'), 'ok'][toolResults(request).length]);
  const began = performance.now();
  const when = async (find) => {
    while (!find()) await pause(100);
    return (performance.now() - began) / 1000;
  };
  const replied = (thread, test) => when(() => thread.replies().some(test));
  const threads = await Promise.all(Array.from({ length: 50 }, () => t.mention('work')));
  await when(() => t.ops.held.length === 50);
  for (let step = 1; step <= 20; step++)
    await Promise.all([pause(500), ...t.ops.held.map((one) => one.progress(step, 20))]);
  for (const one of t.ops.held) one.finish();

  const cards = await Promise.all(
    threads.map(async (thread) => {
      const seconds = await replied(thread, ({ buttons }) => buttons.includes('Approve'));
      await thread.click('Approve');
      return seconds;
    }),
  );
  const answers = () => Promise.all(threads.map((thread) => replied(thread, ({ shown }) => shown === 'ok')));
  return { t, cards, answers };
}

const spread = (seconds) => ({ 'median s': median(seconds), 'last s': Math.max(...seconds) });

test("the cards of 50 busy threads under Slack's rate limits", async () => {
  const rows = {};
  for (let run = 1; run <= 10; run++) {
    const { t, cards } = await busyThreads();
    await t.bot.kill();
    rows[run] = spread(cards);
  }
  report('The approval cards of 50 threads in one channel, by run', rows);
  for (const row of Object.values(rows)) expect(row['last s']).toBeLessThan(20);
});

test("the answers of 50 busy threads under Slack's rate limits", async () => {
  const { t, answers } = await busyThreads();
  const row = spread(await answers());
  report('The answers of 50 threads in one channel', { answer: row });
  expect(t.ops.callsTo('job')).toHaveLength(50);
  expect(row['last s']).toBeLessThan(90);
});
