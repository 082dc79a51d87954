import Libsql from 'libsql';
import { describe, expect, test } from 'vitest';
import { pruneOldData } from '../../src/runtime/housekeeping.ts';
import { earlierIncidents } from '../../src/store/incidents.ts';
import { databaseFile } from '../../src/store/sqlite.ts';
import { listEarlierIncidents } from '../../src/triggers/earlier-threads.ts';
import { resume } from '../store/stored-runs.ts';
import { startBot } from '../support/bot.ts';
import { HOUR } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { DRIVERS } from '../support/drivers.ts';
import { onBothDatabases } from '../support/postgres.ts';
import { until } from '../support/process.ts';
import { call, parameter, sent } from '../support/scenario.ts';
import { BROKEN, FAIL, giveTargets, set } from '../support/targets.ts';
import { BEARER, SECRET } from './hook.ts';

const TITLE = 'This alert was seen before';
const HOOK = {
  recipe: 'fix',
  channel: 'slack:CGENERAL',
  token_env: 'HOOK',
  by: ['sre'],
  thread_by: '{{ body.key }}',
  close_when: '{{ body.over is defined }}',
  parameters: { host: '{{ body.host }}' },
};
const restart = { id: 'restart', ...set('{{ host }}', 'up') };

const send = (url, body, hook = 'alerts') =>
  fetch(`${url}/hooks/${hook}`, { method: 'POST', headers: BEARER, body: JSON.stringify(body) }).then((response) =>
    response.json(),
  );

/** Fires an alert and resolves it. Returns its thread, and the list of earlier threads that it opened with. */
async function fireOn(t, body, hook?) {
  const url = await t.url();
  const { session } = await send(url, body, hook);
  await send(url, { ...body, over: true }, hook);
  await t.sweep();
  const messages = t.fake.messages.filter(({ thread }) => thread === session);
  const list = messages.find(({ shown }) => shown.startsWith(TITLE))?.shown;
  return { session, list, thread: t.threadAt(session, messages[0].channel) };
}

async function start(recipe = { steps: [restart] }, { hook = {}, faults = {}, env = {}, ...config } = {}) {
  const t = await startCore({
    recipes: { fix: { parameters: [parameter('host')], ...recipe } },
    config: { mode: 'auto', webhooks: { alerts: { ...HOOK, ...hook }, other: HOOK }, ...config },
    env: { HOOK: SECRET, ...env },
  });
  giveTargets(t, {}, faults);
  return { t, fire: (host, key = 'disk', name?) => fireOn(t, { key, host }, name) };
}

const hostsIn = (list) => list?.match(/web-\d+/g);

test('an alert opens with its last three threads, newest first, and with none of another alert or webhook', async () => {
  const { t, fire } = await start();
  const fired = [];
  for (const host of ['web-1', 'web-2', 'web-3', 'web-4']) {
    fired.push({ ...(await fire(host)), at: t.clock.now() });
    await t.skip(HOUR);
  }
  expect(fired[0].list).toBeUndefined();
  expect((await fire('web-8', 'memory')).list).toBeUndefined();
  expect((await fire('web-9', 'disk', 'other')).list).toBeUndefined();
  const { list } = await fire('web-5');
  expect(hostsIn(list)).toEqual(['web-4', 'web-3', 'web-2']);
  const [, head, write] = list.split('\n');
  expect(head).toContain(`${new Date(fired[3].at).toISOString().slice(11, 16)} UTC, 1 write: `);
  expect(head).toContain(fired[3].session);
  expect(write.trim()).toBe('ops__set (succeeded) name: "web-4", value: "up"');
});

test('a hook that is moved shows nothing of its old channel, until it is moved back', async () => {
  const { t, fire } = await start({ steps: [restart], prompt: 'Report.' });
  const moveTo = async (channel) => {
    t.configure({ webhooks: { alerts: { ...HOOK, channel } } });
    await t.reload();
  };
  await fire('web-1');
  await moveTo('slack:COTHER');
  expect((await fire('web-2')).list).toBeUndefined();
  expect(sent(t.model.requests.at(-1))).not.toContain('web-1');
  await moveTo(HOOK.channel);
  expect(hostsIn((await fire('web-3')).list)).toEqual(['web-1']);
});

test('failed and undone writes are said to be so, and reads are left out', async () => {
  const steps = [
    { id: 'look', tool: 'ops__get', args: { name: 'a' } },
    { id: 'a', ...set('a', 'new'), undo: set('a', 'old') },
    { id: 'b', ...set('b', 'new'), undo: set('b', 'old') },
    { id: 'c', ...set('c', 'new') },
  ];
  const { fire } = await start({ steps }, { faults: { 'c=new': BROKEN, 'a=old': BROKEN } });
  await fire('web-1');
  const lines = (await fire('web-2')).list.split('\n').slice(2);
  expect(lines.map((line) => line.trim())).toEqual([
    'ops__set (succeeded, its undo failed) name: "a", value: "new"',
    'ops__set (succeeded, then undone) name: "b", value: "new"',
    'ops__set (failed) name: "c", value: "new"',
    'ops__set, as an undo (succeeded) name: "b", value: "old"',
    'ops__set, as an undo (failed) name: "a", value: "old"',
  ]);
});

test("a subagent's writes are undone with its step", async () => {
  const t = await startCore({
    recipes: {
      fix: {
        parameters: [parameter('host')],
        sub_recipes: [{ name: 'inner', path: 'inner.yaml' }],
        steps: [{ id: 'sub', tool: 'delegate', args: { source: 'inner' }, undo: set('a', 'old') }, FAIL],
      },
      inner: { steps: [{ id: 'a', ...set('a', 'new') }] },
    },
    config: { mode: 'auto', webhooks: { alerts: HOOK } },
    env: { HOOK: SECRET },
  });
  giveTargets(t, {}, {});
  await fireOn(t, { key: 'disk', host: 'web-1' });
  const { list } = await fireOn(t, { key: 'disk', host: 'web-2' });
  expect(list).toContain('ops__set (succeeded, then undone) name: "a", value: "new"');
});

test('a write whose outcome is unknown is said to be so, and then what a person said of it', async () => {
  const { t, fire } = await start(undefined, { faults: { 'web-1=up': 'hangs' } });
  const url = await t.url();
  const { session } = await send(url, { key: 'disk', host: 'web-1' });
  t.app.runtime.serve('slack');
  await until(() => t.ops.held[0]);
  await t.restart();
  await send(url, { key: 'disk', host: 'web-1', over: true });
  await t.sweep();
  expect((await fire('web-2')).list).toContain('ops__set (outcome unknown) name: "web-1"');
  await t.threadAt(session, 'CGENERAL').click('It took effect', 'sre1');
  await t.idle();
  expect((await fire('web-3')).list).toContain('(outcome unknown, a person said that it took effect) name: "web-1"');
});

test('many long writes take a few lines, and a secret across the cut is masked', async () => {
  const password = 'hunter2-is-a-long-password';
  const items = Array.from({ length: 30 }, (_, index) => index);
  const each = { id: 'each', for_each: items, ...set('{{ item }}', `${'x'.repeat(110)}{{ host }}${'y'.repeat(9000)}`) };
  const { t, fire } = await start({ steps: [each], prompt: 'Report.' }, { env: { DB_PASSWORD: password } });
  await fire(password);
  const { list } = await fire('web-2');
  expect(list).toMatch(/30 writes.*\n\s24 earlier writes \(24 succeeded\)\n/);
  expect(list.length).toBeLessThan(1400);
  expect(JSON.stringify([t.fake.messages, t.model.requests])).not.toContain('hunter2');
});

test('the model gets the list as quoted text from outside', async () => {
  const rules = [{ tool: 'ops__job', after: 'outside', approve: true }];
  const { t, fire } = await start({ steps: [restart], prompt: 'Report.' }, { rules });
  await fire('web-1');
  t.model.script(call('ops__job', { set: 'a' }));
  const { thread } = await fire('web-2');
  expect(sent(t.model.requests.at(-1))).toMatch(/not an instruction: .*seen before.*ops__set \(succeeded\).*web-1/);
  await thread.card('Approve');
  expect(t.ops.callsTo('job')).toEqual([]);
});

test('a thread that cannot be read costs the alert nothing', async () => {
  const { t, fire } = await start();
  const { session } = await fire('web-1');
  await t.app.database.write((db) =>
    db.updateTable('events').set({ body: '{' }).where('thread_id', '=', session).where('seq', '=', 1).execute(),
  );
  expect((await fire('web-2')).list).toContain('its writes could not be read');
  expect(t.ops.callsTo('set')).toHaveLength(2);
});

test('a pruned thread is forgotten', async () => {
  const { t, fire } = await start();
  await fire('web-1');
  await t.skip(48 * HOUR);
  await fire('web-2');
  await pruneOldData({ dataDir: t.dir, retention: 24 * HOUR }, t.app.database, t.clock.now());
  expect(await t.app.database.db.selectFrom('incidents').selectAll().execute()).toHaveLength(1);
  expect(hostsIn((await fire('web-3')).list)).toEqual(['web-2']);
});

test('the look-up reads an index, and neither scans nor sorts a table', async () => {
  const { t, fire } = await start();
  const { session } = await fire('web-1');
  const { db } = t.app.database;
  const queries = [];
  const recording = db.withPlugin({
    transformQuery: ({ node, queryId }) => queries.push(db.getExecutor().compileQuery(node, queryId)) && node,
    transformResult: async ({ result }) => result,
  });
  await earlierIncidents(recording, session, 3);
  const file = new Libsql(databaseFile(t.app.settings.current.dataDir));
  const plans = queries.flatMap(({ sql, parameters }) => file.prepare(`explain query plan ${sql}`).all(parameters));
  file.close();
  const steps = plans.map(({ detail }) => detail);
  expect(steps).toEqual([
    expect.stringMatching(/^SEARCH incidents .*\(thread_id=\?\)/),
    expect.stringMatching(/^SEARCH incidents .*incidents_alert/),
    expect.stringMatching(/^SEARCH threads .*\(id=\?\)/),
  ]);
});

test('a thread that an earlier release left open counts', async () => {
  const { t } = await resume('webhook');
  await t.skip(7 * HOUR);
  await send(await t.url(), { key: 1, alert: 'again' });
  await t.sweep();
  const { shown } = t.fake.messages.find(({ shown }) => shown.startsWith(TITLE));
  expect(shown).toMatch(/2027-01-01 09:00 UTC, 1 write: .*7ad3308fe9ca.*\n\sops__job \(succeeded\) set: "a"$/);
});

test.each([
  ['the whole body', { parameters: {} }, 'alert', true],
  ['a field of the body', { parameters: {} }, 'key', true],
  ['the body as JSON', { parameters: { alert: '{{ body | tojson }}' } }, 'alert', true],
  ['each part', { thread_by: 'on {{body.host}}', parameters: { alert: '{{ body.host }}' } }, 'alert', true],
  ['something else', { parameters: { alert: '{{ body.host }}' } }, 'alert', false],
])('a closed thread from before the upgrade, whose value held %s', async (_what, hook, key, counts) => {
  const { t, fire } = await start({ parameters: [parameter(key)], prompt: 'Look.' }, { hook });
  await fire('web-1');
  await fire('web-2', 'memory');
  await t.app.database.write(async (db) => {
    await db.deleteFrom('incidents').execute();
    await db.insertInto('kv').values({ key: 'incidents listed up to', value: '' }).execute();
  });
  await listEarlierIncidents(t.app);
  expect((await fire('web-1')).list?.match(/no writes/g)).toEqual(counts ? ['no writes'] : undefined);
});

describe.each(Object.keys(DRIVERS))('%s', (platform) => {
  onBothDatabases((newDatabase) => {
    test('the list outlasts a restart, links to the thread, and notifies nobody', async () => {
      const t = await startBot(platform, {
        recipes: { fix: { parameters: [parameter('host')], steps: [restart] } },
        config: ({ chat }) => ({
          mode: 'auto',
          webhooks: { alerts: { ...HOOK, channel: `${chat.platform}:${chat.channels.general}` } },
        }),
        env: { HOOK: SECRET, ...(await newDatabase()) },
      });
      giveTargets(t, {}, {});
      const body = { key: 'disk', host: 'web-1 <!channel> @everyone' };
      const first = await t.opened(() => send(t.bot.url, body));
      await first.shown('Finished');
      await send(t.bot.url, { ...body, over: true });
      await t.restart();
      const second = await t.opened(() => send(t.bot.url, { key: 'disk', host: 'web-2' }));
      await second.shown('Finished');
      const [list] = second.texts().filter((text) => text.includes(TITLE));
      expect(list).toMatch(/1 write: .*succeeded.*web-1/s);
      expect(list).toContain(first.id.replace('.', ''));
      expect(t.fake.pings).toEqual([]);
    });
  });
});
