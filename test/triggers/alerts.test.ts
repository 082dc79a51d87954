import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { freePort } from '../support/ports.ts';
import { folderWith, until } from '../support/process.ts';
import { lacks, startProgram } from '../support/programs.ts';
import { call, deferred, parameter, sent, toolNames } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

const TOKEN = 'a-long-hook-token';
const HOOK = {
  recipe: 'look',
  channel: 'slack:CGENERAL',
  token_env: 'HOOK',
  thread_by: '{{ body.groupKey }}',
  close_when: "{{ body.status == 'resolved' }}",
};
const pods = (count, more = {}) =>
  Array.from({ length: count }, (_, index) => ({
    labels: { alertname: 'PodCrashLooping', severity: 'critical', pod: `api-${index}` },
    annotations: { summary: 'Pods keep restarting.', runbook_url: 'https://runbooks.test/pods' },
    generatorURL: 'https://prometheus.test/graph',
    ...more,
  }));
const firing = (count, more) => ({
  status: 'firing',
  groupKey: 'a',
  alerts: pods(count, { status: 'firing', ...more }),
});

async function start(hook = {}, recipe = {}, config = {}) {
  const look = { prompt: 'Look at {{ alert }}', parameters: [parameter('alert')], ...recipe };
  const t = await startCore({
    recipes: { look },
    config: { webhooks: { alerts: { ...HOOK, ...hook } }, ...config },
    env: { HOOK: TOKEN },
  });
  const url = `${await t.url()}/hooks/alerts`;
  async function post(body) {
    await fetch(url, { method: 'POST', headers: { authorization: `Bearer ${TOKEN}` }, body: JSON.stringify(body) });
    t.app.runtime.serve('slack');
  }
  return { t, url, post };
}

test.skipIf(lacks('prometheus-alertmanager'))('a real Alertmanager, from firing to resolved', async () => {
  const { t, url } = await start();
  const route = { receiver: 'skein', group_by: ['alertname'], group_wait: '0s', group_interval: '1s' };
  const receivers = [
    { name: 'skein', webhook_configs: [{ url, http_config: { authorization: { credentials: TOKEN } } }] },
  ];
  const { dir } = folderWith({ 'config.yaml': { route, receivers } });
  const address = `127.0.0.1:${await freePort()}`;
  const flags = {
    'config.file': join(dir, 'config.yaml'),
    'storage.path': dir,
    'web.listen-address': address,
    'cluster.listen-address': '',
  };
  const alertmanager = startProgram(
    'prometheus-alertmanager',
    Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
  );
  const sweeps = setInterval(() => t.app.runtime.serve('slack'), 100);
  onTestFinished(() => clearInterval(sweeps) ?? alertmanager.stop());
  const request = (alerts) => ({
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(alerts),
  });
  const fire = (alerts) =>
    until(
      () =>
        fetch(`http://${address}/api/v2/alerts`, request(alerts)).then(
          ({ ok }) => ok,
          () => false,
        ),
      () => alertmanager.log,
    );

  const thread = await t.opened(() => fire(pods(3)));
  expect(thread.root.shown).toMatch(
    /^PodCrashLooping \(critical\): \d firing\nPods keep restarting.\nRunbook · Source · Alertmanager\n[^{]*$/,
  );
  await fire(pods(40));
  await thread.shown('PodCrashLooping (critical): 40 firing');
  await thread.mention('how bad is it?').then(t.idle);
  expect(sent(t.model.requests.at(-1))).toContain('api-39');
  await fire(pods(40, { endsAt: new Date().toISOString() }));
  await thread.shown(/^Closed after .*\nPodCrashLooping \(critical\): \d+ resolved/);
  expect(t.chat.roots().map(({ root }) => root.shown)).toEqual([
    expect.stringMatching(/^PodCrashLooping \(critical\): \d+ resolved/),
  ]);
});

test('a run that is going gets the latest values at its next turn, and nothing that parameters withholds', async () => {
  const { t, post } = await start({ parameters: { alert: '{{ body.alerts | length }} pods' } });
  const [reached, released] = [deferred(), deferred()];
  t.ops.tools.status.run = () => reached.resolve() ?? released.promise;
  t.model.script(call('ops__status'), 'Bad.');
  const thread = await t.opened(() => post(firing(3)));
  await reached.promise;
  await post(firing(7));
  await post(firing(40));
  await thread.shown('40 firing');
  await thread.mention('hello', { user: 'ops' });
  await until(t.inboxIsEmpty);
  released.resolve(say('ok'));
  await thread.shown('Bad.');
  expect(sent(t.model.requests[1])).toContain('alert: 40 pods');
  expect(sent(t.model.requests[1])).not.toMatch(/7 pods|CrashLooping|critical|runbooks/);
});

test.each([
  [
    { title: '{{ body.alerts[0].labels.pod }}\nis down' },
    firing(1),
    /^api-0 is down\nPodCrashLooping \(critical\): 1 firing. Pods keep/,
  ],
  [{ title: '{{ body.nope.nope }}' }, firing(2), /^PodCrashLooping \(critical\): 2 firing/],
  [
    {},
    {
      ...firing(1, { generatorURL: 'javascript:x', panelURL: 'https://g.test/d/1', annotations: {} }),
      orgId: 1,
      truncatedAlerts: 4,
    },
    /: 1 firing, 4 more not listed\nDashboard\nlook/,
  ],
  [{}, { groupKey: 'a', status: 'odd', alerts: 3 }, /\nalert = JSON, \d+ characters$/],
])('with %j the thread opens readably: %#', async (hook, body, opening) => {
  const { t, post } = await start(hook);
  const thread = await t.opened(() => post(body));
  expect(thread.root.shown).toMatch(opening);
  await thread.shown('Finished');
});

test('with afterwards, responders have the configured tools, under the rules, and the body counts as outside text', async () => {
  const rules = [{ tool: 'ops__job', after: 'outside', approve: true }];
  const { t, post } = await start({ afterwards: 'configured' }, { extensions: [] }, { mode: 'auto', rules });
  t.model.script('Looked.', call('ops__job'), 'Restarted.');
  const thread = await t.opened(() => post(firing(1)));
  await thread.shown('Finished');
  expect(toolNames(t.model.requests[0])).toEqual([]);
  await thread.mention('restart it', { user: 'ops' });
  expect((await thread.card('Approve')).shown).toMatch(/a webhook's body.*Asked by slack:UOPS/s);
  await thread.click('Approve', 'ops');
  await thread.shown('Restarted.');
});

const resolved = (more) => ({ ...firing(1, { status: 'resolved', ...more }), status: 'resolved' });

test.each([
  ['with close_when', {}],
  ['with thread_by alone', { close_when: undefined }],
  ['with neither', { thread_by: undefined, close_when: undefined }],
])('a resolved alert that `if` leaves out updates its thread, and starts nothing: %s', async (_name, hook) => {
  const wanted = "body.status == 'firing' and body.alerts[0].labels.severity == 'critical'";
  const { t, post } = await start({ if: wanted, ...hook });
  const thread = await t.opened(() => post(firing(1)));
  await thread.shown('Finished');
  await post(resolved({ labels: { alertname: 'PodCrashLooping', severity: 'warning' } }));
  await post({ ...resolved(), groupKey: 'never fired' });
  await t.sweep();
  expect(thread.root.shown).toContain('1 firing');

  await post(resolved());
  await until(() => thread.root.shown.includes('1 resolved'));
  await t.sweep();
  expect(t.fake.messages.filter(({ id, thread }) => id === thread)).toHaveLength(1);
  expect(t.model.requests).toHaveLength(1);
});

test('any post that meets close_when closes its thread, whatever `if` says', async () => {
  const { t, post } = await start({ if: "body.status == 'open'", close_when: "body.status == 'done'" });
  const thread = await t.opened(() => post({ groupKey: 'a', status: 'open' }));
  await post({ groupKey: 'a', status: 'seen' });
  await post({ groupKey: 'a', status: 'done' });
  await thread.shown(/^Closed after 1 update, .*: done/);
});
