import { setTimeout as pause } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { stepsOf } from '../support/scenario.ts';
import { manyTools, median, report, startRig } from './rig.ts';

const ROUNDS = 7;

test('100 and 1,000 tools', async () => {
  const bots = [];
  for (const count of [100, 1000]) {
    const bot = { count, ...(await startRig({ config: { extensions: { ops: manyTools(count) } } })), cpuMs: [] };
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
  for (const { count, bytes, cpuMs } of bots)
    rows[count] = { 'first request, bytes': bytes, 'CPU ms a turn': median(cpuMs) };
  report('Tools of one stdio server', rows);
  expect(rows[1000]['first request, bytes']).toBeLessThan(30_000);
  expect(rows[1000]['CPU ms a turn'] / rows[100]['CPU ms a turn']).toBeLessThan(1.2);
});

// A new thread uses the list that its server gave before. A thread that is taken up again asks for it afresh.
test('follow-up turns with 100 and 1,000 tools', async () => {
  const bots = [];
  for (const count of [100, 1000])
    bots.push({ count, ...(await startRig({ config: { extensions: { ops: manyTools(count) } } })), cpuMs: [] });
  for (let round = 0; round <= ROUNDS; round++)
    for (const { t, cpuMs, cpuPer, turn } of bots) {
      t.model.respond(() => 'ok');
      const thread = await turn();
      // The pause lets the thread's worker end.
      cpuMs.push((await cpuPer(20, 1, () => pause(30).then(() => turn(undefined, thread)))).cpuMs);
    }
  const [few, most] = bots.map(({ cpuMs }) => median(cpuMs.slice(1)));
  report('A follow-up turn, with its listing', { 'CPU ms': { 100: few, 1000: most, ratio: most / few } });
  expect(most / few).toBeLessThanOrEqual(1.3);
});

test('an approved call after a restart, beside a server that hangs', async () => {
  const rows = {};
  const stuck = { type: 'stdio', cmd: 'sleep', args: ['1000'] };
  for (const [name, extensions] of Object.entries({ alone: {}, beside: { stuck } })) {
    const { t } = await startRig({ recipes: { go: { steps: stepsOf('job') } } });
    const thread = await t.run('go');
    await thread.shown('Approval needed');
    t.configure({ extensions });
    await t.restart();
    const began = performance.now();
    await thread.click('Approve');
    while (t.ops.calls.length === 0) await pause(2);
    rows[name] = { ms: performance.now() - began };
  }
  report('From the press to the call, after a restart', rows);
  expect(rows.beside.ms).toBeLessThan(rows.alone.ms + 500);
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
