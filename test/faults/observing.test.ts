import { expect, test } from 'vitest';
import { startBot, startProcess } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { onBothDatabases } from '../support/postgres.ts';
import { until } from '../support/process.ts';
import { call } from '../support/scenario.ts';
import { AUTO, logged, readiness } from './support.ts';

onBothDatabases((newDatabase) => {
  test('metrics and logs follow a run, and hold none of its text', async () => {
    const t = await startProcess(SLACK, {
      recipes: { look: { steps: [{ id: 'a', tool: 'ops__status' }] } },
      config: { webhooks: { alerts: { recipe: 'look', channel: 'slack:CGENERAL', token_env: 'HOOK_TOKEN' } } },
      env: { ...(await newDatabase()), HOOK_TOKEN: 'a-long-token-for-the-hook' },
    });
    const scrape = async () => (await fetch(`${t.bot.url}/metrics`)).text();
    t.model.script(call('ops__job', { note: 'marmalade' }), call('marmalade'), 'More marmalade.');
    const thread = await t.mention('marmalade');
    await thread.card('Approve');
    expect(await scrape()).toMatch(/^skein_approvals_waiting 1$.*^skein_queue_depth 0$.*"webhook:alerts"} 0$/ms);
    await thread.click('Approve');
    const { session } = await logged(t.bot, 'run ended');

    const metrics = await scrape();
    expect(metrics.split('\n')).toEqual(
      expect.arrayContaining([
        'skein_runs_total{platform="slack",ending="finished"} 1',
        'skein_run_duration_seconds_count 1',
        'skein_tool_calls_total{tool="ops__job",outcome="ok"} 1',
        'skein_tokens_total{model="compatible/fake",kind="input"} 30',
        'skein_message_failures_total{platform="slack",fate="abandoned"} 0',
        'skein_approvals_waiting 0',
      ]),
    );
    expect(t.bot.logs().filter((line) => line.session === session)).toMatchObject([
      { msg: 'run started', requester: 'slack:UDEV' },
      { msg: 'call finished', tool: 'ops__job', outcome: 'ok' },
      { msg: 'call finished', outcome: 'not_run' },
      { msg: 'run ended', ending: 'finished' },
    ]);
    expect(metrics + t.bot.output.stderr).not.toContain('marmalade');
    expect(await readiness(t.bot)).toEqual({ status: 200, ok: true, database: true, platforms: { slack: true } });

    const headers = { authorization: 'Bearer a-long-token-for-the-hook' };
    await fetch(`${t.bot.url}/hooks/alerts`, { method: 'POST', headers, body: '{}' });
    await expect.poll(scrape).toMatch(/"webhook:alerts"} \d{10}/);
  });

  test('a write that a shutdown cut short shows in the metrics of the next process', async () => {
    const t = await startBot(SLACK, {
      config: { ...AUTO, limits: { shutdown_grace: '1s' } },
      env: await newDatabase(),
    });
    t.model.script(call('ops__job', { outcome: 'unknown' }), call('ops__migrate'));
    await t.mention('migrate');
    await until(() => t.ops.held[0]);
    const { logs } = t.bot;
    await t.restart('SIGTERM');
    expect(logs()).toContainEqual(expect.objectContaining({ level: 'warn', outcome: 'unknown' }));
    expect(await (await fetch(`${t.bot.url}/metrics`)).text()).toMatch(/^skein_recent_unknown_outcomes 1$/m);
  });
});

test("a model's failure is logged by its kind, without what the provider said", async () => {
  const t = await startProcess(SLACK);
  t.model.script({ status: 400, error: 'cannot read "marmalade"' });
  await t.mention('marmalade');
  const { session } = await logged(t.bot, 'run ended');
  expect(await logged(t.bot, 'the model failed')).toMatchObject({ level: 'warn', session, kind: 'request' });
  expect(t.bot.output.stderr).not.toContain('marmalade');
});
