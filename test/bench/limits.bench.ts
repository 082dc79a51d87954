// The inputs that could freeze or end the process, each at its limit and just past it, in a bot of its own.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { afterAll, expect, test } from 'vitest';
import { startProcess } from '../support/bot.ts';
import { ROOT } from '../support/process.ts';
import { inflatingPdf } from '../support/samples.ts';
import { call, parameter, stepsOf, toolResults } from '../support/scenario.ts';
import { stdioServer } from '../support/servers/index.ts';
import { say } from '../support/servers/ops.ts';
import { longestStall, peakOf, report } from './rig.ts';

const MAX_STALL_MS = 250;
const MAX_PEAK_MIB = 500;
const MIB = 2 ** 20;
const TOKEN = 'a-long-hook-token';
const NAME = 'paymentsgateway-production-europewest-canary_v2';

const rows = {};
afterAll(() => report('Hard inputs', rows));

/** The processes that parse documents count as Skein's memory. An MCP server's does not. */
const parsersOf = (pid) =>
  execFileSync('ps', ['-eo', 'pid=,ppid=,args='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, parent, , flag]) => Number(parent) === pid && flag === '-e')
    .map(([id]) => id);

/** `prepare` sets the scene unmeasured, and returns the work. `sizes` are the one at the limit and the one past it. */
function measure(name, sizes, setup, prepare) {
  test.each(sizes.map((size, index) => [size, index ? 'past it' : 'at the limit']))(
    `${name}: %s`,
    async (size, column) => {
      const { platform = 'Slack over HTTP', parses, ...rest } = typeof setup === 'function' ? setup(size) : setup;
      const env = { NODE_OPTIONS: `--import ${join(ROOT, 'test/bench/stalls.mjs')}`, HOOK: TOKEN, X_API_KEY: NAME };
      const t = await startProcess(platform, { config: { mode: 'auto' }, ...rest, env });
      // The first turn loads the provider and the MCP client.
      t.model.script(call('ops__echo', { text: 'hi' }));
      await (await t.mention('hello')).shown(/^ok/);
      // The checks that follow a start are not what is measured.
      await pause(1000);
      const work = await prepare(t, size);
      await longestStall(t.bot);
      let parser = 0;
      const watch = () => {
        parser = Math.max(parser, ...parsersOf(t.bot.child.pid).map(peakOf));
      };
      const watching = parses && setInterval(watch, 20);
      await work().finally(() => clearInterval(watching));
      const [ms, peak] = [Math.round(await longestStall(t.bot)), Math.round(peakOf(t.bot.child.pid) + parser)];
      rows[name] = { ...rows[name], [column]: size, [`${column}, stall ms`]: ms, [`${column}, peak MiB`]: peak };
      expect.soft(ms).toBeLessThanOrEqual(MAX_STALL_MS);
      expect.soft(peak).toBeLessThanOrEqual(MAX_PEAK_MIB);
    },
  );
}

const asking = (t, ending, ...replies) => {
  t.model.script(...replies);
  return async () => (await t.mention('go')).shown(ending);
};
const streamed = (text) => ({ chunks: [text.slice(0, -1), pause(1500), `${text.slice(-1)}\n\nThe end`] });

for (const platform of ['Slack over HTTP', 'Discord']) {
  const name = platform.split(' ')[0];
  measure(`Quotes in quotes, ${name}`, [32, 3000], { platform }, (t, depth) =>
    asking(t, 'The end', streamed(`a | b\n${'>'.repeat(depth)}`)),
  );
  measure(`Links left open, ${name}`, [16, 4500], { platform }, (t, count) =>
    asking(t, 'The end', streamed('[a]('.repeat(count).padEnd(18_000, 'a'))),
  );
}
measure("A reply's characters", [2_000_000, 2_000_001], {}, (t, size) =>
  asking(t, /whole answer|over the limit/, {
    chunks: 'word '
      .repeat(size)
      .slice(0, size)
      .match(/.{1,1000}/g),
  }),
);

for (const [kind, pattern] of [
  ['plain', '^([a-z0-9]+-?)+$'],
  ['with look-around', '^(?!-)([a-z0-9]+-?)+$'],
]) {
  const recipes = { go: { parameters: [{ ...parameter('name'), pattern }], steps: stepsOf('status') } };
  measure(`A value for a pattern, ${kind}`, [1000, 1001], { recipes }, (t, size) => async () => {
    await t.slash(`go ${'a'.repeat(size - 1)}_`);
    await t.toldPrivately('dev', 'name: ');
  });
}

const hook = (template) => ({
  recipes: { go: { parameters: [parameter('count')], steps: stepsOf('status') } },
  config: {
    webhooks: { in: { recipe: 'go', channel: 'slack:CGENERAL', token_env: 'HOOK', parameters: { count: template } } },
  },
});
const posting = (t, body, status) => async () => {
  const headers = { authorization: `Bearer ${TOKEN}` };
  expect((await fetch(`${t.bot.url}/hooks/in`, { method: 'POST', headers, body })).status).toBe(status);
};
measure("unique, over a webhook's bytes", [1_000_000, 1_000_001], hook('{{ body | unique | length }}'), (t, size) => {
  const body = JSON.stringify(Array.from({ length: 140_000 }, (_, index) => index)).padEnd(size);
  return posting(t, body, size > 1_000_000 ? 413 : 202);
});
const loops = hook('{% for a in range(body.n) %}{% for b in range(body.n) %}x{% endfor %}{% endfor %}');
measure('Two nested loops, each of', [446, 6000], loops, (t, n) =>
  posting(t, JSON.stringify({ n }), n > 446 ? 422 : 202),
);

measure("A card's values of four lines", [4000, 100_000], { config: {} }, (t, count) => {
  const args = Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, 'a\nb\nc\nd']));
  return asking(t, /ops__job|over the limit/, call('ops__job', args));
});

const keys = (count) => Array.from({ length: count }, (_, index) => `key${index}: value\n`).join('');
measure(
  'Bytes of YAML data among the recipes',
  [MIB, MIB + 1],
  { recipes: { go: { prompt: 'Go' } } },
  (t, size) => async () => {
    t.write('recipes/data.yaml', keys(60_000).padEnd(size, '\n'));
    await t.slash('recipes');
    await t.toldPrivately('dev', '/skein go');
  },
);

measure('Cards that /skein approvals reads', [10_000], { config: {} }, async (t, count) => {
  t.model.respond(call('ops__job'));
  for (let made = 0; made < count; made += 20) {
    await Promise.all(Array.from({ length: 20 }, async () => (await t.mention('go')).card('Approve')));
    for (const list of [t.fake.messages, t.fake.calls, t.fake.pings, t.model.requests]) list.length = 0;
  }
  return async () => {
    await t.slash('approvals');
    await t.toldPrivately('dev', `${count} approvals`);
  };
});

const paging = (t, first) =>
  asking(t, /^ok/, first, (request) => {
    const id = /id "(.*?)"/.exec(toolResults(request)[0])?.[1];
    const reads = [{ offset: 6_000_000 }, { search: 'needle' }];
    return id ? { calls: reads.map((args) => ({ name: 'results__read', args: { id, ...args } })) } : 'ok';
  });
const returning = (t, text) => {
  t.ops.tools.status.run = () => say(text);
  return paging(t, call('ops__status'));
};
measure(
  'MiB of a result that is paged, stdio',
  [63.9, 64.1],
  { config: { mode: 'auto', extensions: { ops: stdioServer() } } },
  (t, size) => paging(t, call('ops__big', { bytes: Math.round(size * MIB) })),
);
measure('MiB of a result that is paged, HTTP', [63.9, 64.1], {}, (t, size) => {
  const line = '2027-01-04T09:00:00Z INFO request served in 12 ms, id 4f3a9c\n';
  return returning(t, line.repeat((size * MIB) / (line.length + 1)));
});
measure('MiB of base64 JSON', [7], {}, (t, size) =>
  returning(t, Buffer.from(JSON.stringify({ data: 'abc'.repeat((size * MIB) / 4) })).toString('base64')),
);

measure('Levels of arguments', [64, 2250], {}, (t, depth) =>
  asking(t, /^ok/, call('ops__job', `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`)),
);

measure('MiB that a PDF inflates to', [50, 500], { parses: true }, (t, size) => {
  const file = t.chat.file({ name: 'plan.pdf', type: 'application/pdf', content: inflatingPdf(size) });
  return async () => (await t.mention('read it', { files: [file] })).shown(size > 50 ? 'over the limit' : /^ok/);
});
