import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { startProcess } from '../support/bot.ts';
import { ROOT, until } from '../support/process.ts';

export const report = (title, rows) => {
  console.log(`\n${title}`);
  const round = (value) => (typeof value === 'number' ? Number(value.toFixed(2)) : value);
  console.table(
    Object.fromEntries(
      Object.entries(rows).map(([name, row]) => [
        name,
        Object.fromEntries(Object.entries(row).map(([key, value]) => [key, round(value)])),
      ]),
    ),
  );
};

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export const manyTools = (count) => ({
  type: 'stdio',
  cmd: process.execPath,
  args: [join(ROOT, 'test/bench/many-tools.mjs'), `${count}`],
});

/** The most memory that a process has had resident, in MiB. */
export function peakOf(pid) {
  try {
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
  } catch {
    return 0;
  }
}

/** In ms, since it was last asked, of a bot that has `stalls.mjs` loaded. */
export async function longestStall({ output, child }) {
  await pause(50);
  output.stderr = '';
  child.kill('SIGUSR2');
  return Number((await until(() => output.stderr.match(/"stall","ms":([\d.]+)/)))[1]);
}

/** The real bot on Slack's HTTP transport, with a probe inside it. */
export async function startRig(setup = {}) {
  const env = { NODE_OPTIONS: `--import ${join(ROOT, 'test/bench/probe.mjs')}`, LOG_LEVEL: 'info' };
  const t = await startProcess('Slack over HTTP', { ...setup, env: { ...setup.env, ...env } });

  async function probe() {
    const { output, child } = t.bot;
    output.stderr = '';
    child.kill('SIGUSR2');
    const found = await until(() => output.stderr.match(/\{"msg":"probe".*\n/));
    const processes = execFileSync('ps', ['-eo', 'ppid='], { encoding: 'utf8' })
      .split(/\s+/)
      .filter((pid) => Number(pid) === child.pid);
    return { ...JSON.parse(found[0]), children: processes.length };
  }

  /** The fakes keep everything, and would soon be what is measured. */
  function forget(thread) {
    const { messages, calls, pings } = t.fake;
    messages.splice(0, Infinity, ...messages.filter(({ ts, thread_ts }) => (thread_ts ?? ts) !== thread.id));
    for (const list of [calls, pings, t.model.requests, t.ops.calls]) list.length = 0;
    t.bot.output.stderr = t.bot.output.stderr.slice(-2000);
  }

  /** One request, in a new thread or in `thread`, until a reply passes `isEnd`. */
  async function turn(isEnd = ({ shown }) => shown === 'ok', thread = undefined) {
    const place = thread ? await thread.say('and then?').then(() => thread) : await t.mention('hello');
    while (!place.replies().some(isEnd)) await pause(2);
    forget(place);
    return place;
  }

  /** The bot's CPU time for each of `count` pieces of work, done `width` at a time. */
  async function cpuPer(count, width, work) {
    const { cpuAfter } = await probe();
    let left = count;
    await Promise.all(
      Array.from({ length: width }, async () => {
        while (left-- > 0) await work();
      }),
    );
    const after = await probe();
    return { ...after, cpuMs: (after.cpuBefore - cpuAfter) / count };
  }

  return { t, probe, turn, cpuPer };
}
