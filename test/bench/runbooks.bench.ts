// What a runbook's steps cost, in the real process. BENCH_BASELINE names another built checkout to measure beside this one.
import { randomBytes } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startProcess } from '../support/bot.ts';
import { ROOT, until } from '../support/process.ts';
import { say } from '../support/servers/ops.ts';
import { longestStall, median, peakOf, report } from './rig.ts';

const BASELINE = process.env.BENCH_BASELINE;
const CHECKOUTS = { this: ROOT, ...(BASELINE && { baseline: resolve(BASELINE) }) };
const RESULT_BYTES = 50_000;

const start = (checkout, setup) => startProcess('Slack over HTTP', { checkout, ...setup });

/** Has each checkout measured `rounds` times, and gives the median of each figure. They take turns, as the machine drifts. */
async function compare(title, rounds, measure) {
  const names = Object.keys(CHECKOUTS);
  const runs = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const name of round % 2 ? names.toReversed() : names) runs[name].push(await measure(CHECKOUTS[name]));
  }
  const medians = (all) =>
    Object.fromEntries(Object.keys(all[0]).map((figure) => [figure, median(all.map((run) => run[figure]))]));
  const rows = Object.fromEntries(names.map((name) => [name, medians(runs[name])]));
  report(rounds > 1 ? `${title}, medians of ${rounds}` : title, rows);
  return rows;
}

/** Linux counts it in hundredths of a second. */
function cpuMsOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

/** Each is mostly random, so that no two are alike and compression hides nothing. A step also parses JSON into `data`. */
const LARGE_RESULTS = {
  text: () => listOf(() => `${randomText(12)} ${randomText(150)}`).join('\n'),
  JSON: () => `[${listOf(() => JSON.stringify({ id: randomText(12), value: randomText(150) })).join(',')}]`,
};

const randomText = (bytes) => randomBytes(bytes).toString('base64');
const listOf = (makeItem) => Array.from({ length: Math.round(RESULT_BYTES / (makeItem().length + 1)) }, makeItem);

const tinyResult = () => JSON.stringify({ id: randomText(6) });

/** Unlike `until`, it outlasts a slow build, and ends at once if the bot has died. */
async function finished({ bot }, thread) {
  while (!thread.texts().some((text) => text.startsWith('Finished: '))) {
    if (bot.child.exitCode !== null || bot.child.signalCode) throw new Error(`The bot died:\n${bot.output.stderr}`);
    await pause(10);
  }
}

/** A new bot reads `count` results in one loop. */
async function readInLoop(checkout, count, makeResult, { watchStalls = false } = {}) {
  const loop = (items) => ({
    steps: [{ for_each: `range(${items})`, tool: 'ops__status', args: { n: '{{ item }}' } }],
  });
  const env = watchStalls ? { NODE_OPTIONS: `--import ${join(ROOT, 'test/bench/stalls.mjs')}` } : {};
  const t = await start(checkout, { recipes: { warm: loop(20), go: loop(count) }, env });
  const { pid } = t.bot.child;
  // The first run loads the MCP client and connects.
  await finished(t, await t.run('warm'));
  const results = Array.from({ length: count }, makeResult);
  t.ops.tools.status.run = ({ n }) => say(results[n]);
  t.ops.calls.length = 0;
  if (watchStalls) await longestStall(t.bot);

  const [began, cpuBefore] = [performance.now(), cpuMsOf(pid)];
  const thread = await t.run('go');
  await finished(t, thread);
  // The checkpoint is written after the ending, and read for the next message. Both are part of what the loop costs.
  await t.caughtUp(thread);
  const [stepMs, stepCpuMs] = [(performance.now() - began) / count, (cpuMsOf(pid) - cpuBefore) / count];
  expect(t.ops.calls).toHaveLength(count);

  const stallMs = watchStalls ? await longestStall(t.bot) : undefined;
  const peakMiB = peakOf(pid);
  await t.bot.kill('SIGTERM');
  const sizeOf = (file) => statSync(join(t.dir, '.skein', file), { throwIfNoEntry: false })?.size ?? 0;
  const storedBytes = sizeOf('skein.db') + sizeOf('skein.db-wal');
  return { stepMs, stepCpuMs, stallMs, peakMiB, storedBytes, resultBytes: results.join('').length };
}

test.each(Object.keys(LARGE_RESULTS))('500 reads of 50 kB of %s', async (kind) => {
  const rows = await compare(`A loop of 500 reads of ${kind}`, 3, async (checkout) => {
    const tiny = await readInLoop(checkout, 500, tinyResult);
    const large = await readInLoop(checkout, 500, LARGE_RESULTS[kind]);
    return {
      'ms a step, tiny': tiny.stepMs,
      'ms a step, 50 kB': large.stepMs,
      'time, to tiny': large.stepMs / tiny.stepMs,
      'CPU, to tiny': large.stepCpuMs / tiny.stepCpuMs,
      'MB stored': large.storedBytes / 1e6,
      'stored, to results': large.storedBytes / large.resultBytes,
    };
  });
  expect.soft(rows.this['time, to tiny']).toBeLessThanOrEqual(1.5);
  expect.soft(rows.this['stored, to results']).toBeLessThanOrEqual(1.5);
});

test.each(Object.keys(LARGE_RESULTS))('1,000 reads of 50 kB of %s', async (kind) => {
  const rows = await compare(`A loop of 1,000 reads of ${kind}`, 1, async (checkout) => {
    const { stallMs, peakMiB } = await readInLoop(checkout, 1000, LARGE_RESULTS[kind], { watchStalls: true });
    return { 'longest stall, ms': stallMs, 'peak MB': (peakMiB * 2 ** 20) / 1e6 };
  });
  expect.soft(rows.this['longest stall, ms']).toBeLessThanOrEqual(250);
  expect.soft(rows.this['peak MB']).toBeLessThanOrEqual(350);
});

/** The target is set against release 55f4c07 as the baseline. */
test.skipIf(!BASELINE)('a step with a tiny result (needs BENCH_BASELINE)', async () => {
  const rows = await compare('A step with a tiny result, in a loop of 500', 7, async (checkout) => {
    const { stepMs, stepCpuMs } = await readInLoop(checkout, 500, tinyResult);
    return { ms: stepMs, 'CPU ms': stepCpuMs };
  });
  expect(rows.this['CPU ms']).toBeLessThanOrEqual(rows.baseline['CPU ms'] / 2);
});

test('a lock passes to the next run', async () => {
  const queued = 9;
  const rows = await compare(
    `From the end of a lock's last call to the next run's first, of ${queued}`,
    1,
    async (checkout) => {
      const t = await start(checkout, {
        recipes: { go: { lock: 'api', lock_wait: '10m', steps: [{ tool: 'ops__watch' }] } },
      });
      await t.run('go');
      await until(() => t.ops.held[0]);
      for (let count = 0; count < queued; count++) await (await t.run('go')).shown('Queued');
      const times = [];
      for (let holder = 0; holder < queued; holder++) {
        const began = performance.now();
        t.ops.held[holder].finish();
        await until(() => t.ops.held[holder + 1]);
        times.push(performance.now() - began);
      }
      await t.bot.kill();
      return { 'median ms': median(times), 'slowest ms': Math.max(...times) };
    },
  );
  expect(rows.this['median ms']).toBeLessThanOrEqual(200);
});

test('group look-ups for a plan of 100 writes', async () => {
  const rows = await compare('Requests to Slack for the members of a group', 1, async (checkout) => {
    const t = await start(checkout, {
      config: { rules: [{ tool: 'ops__job', approve: { by: 'sre', count: 2 } }] },
      recipes: {
        go: { steps: [{ for_each: 'range(100)', approve: 'together', tool: 'ops__job', args: { n: '{{ item }}' } }] },
      },
    });
    const lookUps = () => t.fake.calls.filter(({ method }) => method === 'usergroups.users.list').length;
    const writes = [];
    t.ops.tools.job.run = () => {
      writes.push({ at: performance.now(), lookUps: lookUps() });
      return say('done');
    };
    const thread = await t.run('go');
    await thread.click('Approve', 'sre1');
    await thread.shown('1 of 2');
    await thread.click('Approve', 'sre2');
    await finished(t, thread);
    await t.bot.kill();
    expect(writes).toHaveLength(100);
    const [first, last] = [writes[0], writes.at(-1)];
    // The votes are looked up whatever else is, so none here means that the count is broken.
    expect(first.lookUps).toBeGreaterThan(0);
    return {
      'in all': lookUps(),
      'between the writes': last.lookUps - first.lookUps,
      seconds: (last.at - first.at) / 1000,
    };
  });
  expect(rows.this['between the writes']).toBeLessThanOrEqual(Math.ceil(rows.this.seconds / 10));
});
