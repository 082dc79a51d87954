// A thousand tools, a server that hangs, and a long loop.
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { ROOT, until } from '../support/process.ts';
import { median, report, startRig } from './rig.ts';

const many = (count) => ({
  type: 'stdio',
  cmd: process.execPath,
  args: [join(ROOT, 'test/bench/many-tools.mjs'), `${count}`],
});

const ROUNDS = 7;

test('100 and 1,000 tools', async () => {
  const bots = [];
  for (const count of [100, 1000]) {
    const bot = { count, ...(await startRig({ config: { extensions: { ops: many(count) } } })), cpuMs: [] };
    bot.t.model.respond((request) => {
      bot.bytes ??= JSON.stringify(request).length;
      return 'ok';
    });
    await bot.cpuPer(300, 10, bot.turn);
    bots.push(bot);
  }
  // They take turns, since the machine's speed drifts by more than they differ.
  for (let round = 0; round < ROUNDS; round++)
    for (const { cpuMs, cpuPer, turn } of bots) cpuMs.push((await cpuPer(200, 10, turn)).cpuMs);
  const rows = {};
  for (const { count, bytes, cpuMs, cpuPer, turn } of bots) {
    // A new thread uses the list that its server gave before. A thread that is taken up again asks for it afresh.
    const thread = await turn();
    const later = await cpuPer(50, 1, () => pause(30).then(() => turn(undefined, thread)));
    rows[count] = { 'first request, bytes': bytes, 'CPU ms a turn': median(cpuMs), 'with listing': later.cpuMs };
  }
  report('Tools of one stdio server', rows);
  expect(rows[1000]['first request, bytes']).toBeLessThan(30_000);
  expect(rows[1000]['CPU ms a turn'] / rows[100]['CPU ms a turn']).toBeLessThan(1.2);
});

test('a server that hangs at its start', async () => {
  const stuck = { type: 'stdio', cmd: 'sleep', args: ['1000'], startup_timeout: 2 };
  const { turn } = await startRig({ config: { extensions: { stuck } } });
  const times = [];
  for (let count = 0; count < 20; count++) {
    const began = performance.now();
    await turn();
    times.push(performance.now() - began);
    await pause(700);
  }
  const [first, ...later] = times;
  report('Turns over 15 s, beside a server that hangs for 2 s', {
    ms: { first, median: median(later), 'slowest of the rest': Math.max(...later) },
  });
  expect(Math.max(...later)).toBeLessThan(1000);
});

test('loops of 100 and 1,000 items', async () => {
  const loop = (count) => ({
    steps: [
      {
        for_each: `range(${count})`,
        approve: 'together',
        tool: 'ops__job',
        args: { n: '{{ item }}' },
        undo: { tool: 'ops__job' },
      },
    ],
  });
  const t = await startCore({ recipes: { 10: loop(10), 100: loop(100), 1000: loop(1000) } });
  const rows = {};
  for (const count of [10, 100, 1000]) {
    const began = performance.now();
    const thread = await t.run(`${count}`);
    await t.idle();
    await thread.click('Approve').then(t.idle);
    await until(() => thread.text().includes('Changed'));
    rows[count] = { seconds: (performance.now() - began) / 1000 };
  }
  report('A planned loop with undos, in process', rows);
  expect(rows[1000].seconds / rows[100].seconds).toBeLessThan(15);
});
