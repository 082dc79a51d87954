import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findRecipeFiles, loadRecipe, openLibrary } from '../../src/recipes/index.ts';
import { startBot } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { folderWith, ROOT } from '../support/process.ts';
import { call, prepare, sent, toolNames, toolResults } from '../support/scenario.ts';

const SHIPPED = join(ROOT, 'recipes');

test('all load with no warning, and no sub-recipe is a command', () => {
  expect(findRecipeFiles(SHIPPED).flatMap((file) => loadRecipe(file).warnings)).toEqual([]);
  expect(openLibrary([SHIPPED]).names().sort()).toEqual([
    'changelog',
    'release',
    'report',
    'rollback',
    'summary',
    'triage',
  ]);
});

test('triage takes a whole webhook body, reads a runbook, and cannot write even in auto mode', async () => {
  const token = 'a-long-hook-token';
  const t = await startBot(SLACK, {
    env: { ALERT_TOKEN: token },
    files: { 'runbooks/disk.md': 'Rotate the WAL archive.' },
    config: {
      mode: 'auto',
      workspaces: { runbooks: { source: 'runbooks', recipes: ['triage'] } },
      webhooks: {
        alerts: {
          recipe: 'triage',
          channel: 'slack:CGENERAL',
          token_env: 'ALERT_TOKEN',
          thread_by: '{{ body.groupKey }}',
        },
      },
    },
  });
  t.model.script(
    {
      calls: [
        { name: 'developer__read', args: { path: 'disk.md' } },
        { name: 'ops__job' },
        { name: 'developer__shell', args: { command: 'rm disk.md' } },
      ],
    },
    call('recipe__final_output', {
      summary: 'The database disk is nearly full.',
      severity: 'major',
      likely_cause: 'WAL is piling up',
      confidence: 'low',
      evidence: ['disk.md'],
      next_steps: ['Rotate the WAL archive.'],
    }),
  );
  const body = JSON.stringify({ groupKey: 'db', status: 'firing', alerts: [{ labels: { alertname: 'DiskFull' } }] });
  const thread = await t.opened(() =>
    fetch(`${t.bot.url}/hooks/alerts`, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body }),
  );
  await thread.shown(/severity.*major.*Rotate the WAL archive/s);
  expect(sent(t.model.requests[0])).toContain('DiskFull');
  expect(toolNames(t.model.requests[0])).toContain('ops__status');
  expect(toolResults(t.model.requests[1])[0]).toContain('Rotate the WAL archive.');
  expect(toolNames(t.model.requests[0]).join()).not.toMatch(
    /shell|write|edit|remember|remove|deploy|job|delegate|schedule/,
  );
  const started = (await t.events()).filter(({ type }) => type === 'call_started');
  expect(started.map(({ tool }) => tool)).toEqual(['developer__read', 'recipe__final_output']);
});

describe.skipIf(spawnSync('bwrap', ['--ro-bind', '/', '/', 'true']).status !== 0)(
  'changelog (needs bubblewrap)',
  () => {
    function repository() {
      const { dir } = folderWith();
      const git = (...args) =>
        execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', ...args], { cwd: dir });
      git('init', '--quiet');
      for (const [subject, tag] of [['Start', 'v1'], ['Add export', 'v2'], ['Fix login']]) {
        git('commit', '--allow-empty', '--message', subject);
        if (tag) git('tag', tag);
      }
      return dir;
    }

    async function changelog(...params) {
      const workspaces = { app: { source: repository(), recipes: ['changelog'] } };
      const { cli, model } = await prepare({ config: { workspaces } });
      return { model, ...(await cli('run', 'changelog', ...params.flatMap((one) => ['--param', one]))) };
    }

    test.each([
      [[], ['Fix login']],
      [['to=v2'], ['Add export']],
      [['to=v1'], ['Start']],
      [['since=v1'], ['Fix login', 'Add export']],
    ])('with %j, the model is given %j', async (params, subjects) => {
      const { code, model } = await changelog(...params);
      const given = sent(model.requests[0]).match(/(?<=\d{4}-\d\d-\d\d )(Start|Add export|Fix login)/g);
      expect([...new Set(given)]).toEqual(subjects);
      expect(code).toBe(0);
    });

    test('names a tag that does not exist, and refuses a value that is not a revision', async () => {
      expect(await changelog('since=v9')).toMatchObject({ code: 1, stdout: expect.stringMatching(/fatal: .*v9/) });
      expect(await changelog("since=v1'; echo '")).toMatchObject({ code: 2 });
    });

    test('says how to set up a workspace when it has none', async () => {
      const { cli, model } = await prepare({});
      expect(await cli('run', 'changelog')).toMatchObject({
        code: 1,
        stdout: expect.stringContaining('recipes: [changelog]'),
      });
      expect(model.requests).toEqual([]);
    });
  },
);

test('summary gets the earlier messages of its thread as quotations', async () => {
  const t = await startBot(SLACK);
  const root = await t.say('Shall we move the launch to Tuesday?');
  const thread = t.threadAt(root.thread, root.channel);
  await thread.say('Agreed. I will tell support.', { user: 'ops' });
  t.model.script('The launch moves to Tuesday.');
  await thread.mention('run summary');
  await thread.shown('The launch moves to Tuesday.');
  expect(sent(t.model.requests[0])).toMatch(
    /Decisions.*Quoted.*move the launch.*Quoted[^\n]*"ops"[^\n]*tell support.*Summarise the messages above/is,
  );
});

test('report runs from a schedule with no values, and its sections read the configured extensions', async () => {
  const t = await startBot(SLACK, {
    config: { schedules: { often: { recipe: 'report', cron: '*/3 * * * * *', channel: 'slack:CGENERAL' } } },
  });
  t.model.respond((request) => {
    const results = toolResults(request);
    if (sent(request).includes('You are a subagent')) {
      if (results.length === 0) return call('ops__status');
      return call('recipe__final_output', { findings: [{ what: results[0], source: 'ops' }], not_covered: [] });
    }
    if (results.length > 0)
      return `Sections with findings: ${results.filter((text) => text.includes('replicas')).length}`;
    return { calls: ['shipped', 'broke', 'stuck'].map((source) => ({ name: 'summon__delegate', args: { source } })) };
  });
  await (await t.opened(() => {})).shown('Sections with findings: 3');
  expect(t.model.requests.map(sent).join()).toMatch(/Which incidents.*the 7 days up to 20\d\d-/s);
});

test("the manual's first page works as it is written", async () => {
  const [, script, settings] = /```sh\n(#!.*?)```.*```yaml\n(.*?)```/s.exec(
    readFileSync(join(ROOT, 'docs/start.md'), 'utf8'),
  );
  const t = await startBot(SLACK, { model: false });
  t.write('skein.yaml', settings.replace('U0123', t.chat.ids.dev).replace('U0456', t.chat.ids.sre1));
  writeFileSync(join(t.dir, 'limit.sh'), script, { mode: 0o755 });
  expect((await t.cli('init', '--platform', 'slack', '--yes')).stdout).toContain(encodeURIComponent('"/limit"'));
  expect((await t.cli('doctor')).stdout).toContain('No check failed');
  await t.restart();
  const thread = await t.run('250', { command: '/limit' });
  expect((await thread.card('Approve')).shown).toContain('-100\n+250');
  await thread.click('Approve', 'sre1');
  await thread.shown('The limit is 250.');
  expect((await t.cli('audit', '--changes', '--json')).stdout.trim().split('\n')).toHaveLength(1);
});
