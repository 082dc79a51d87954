// A pipeline's two ways to a deploy: `skein run --remote`, and the manual's job.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { CI_TOKEN, ROLLOUT } from '../support/api.ts';
import { startProcess } from '../support/bot.ts';
import { examplesIn } from '../support/pages.ts';
import { freePort } from '../support/ports.ts';
import { folderWith, jsonLines, launch, skein, until, variablesWith } from '../support/process.ts';
import { lacks } from '../support/programs.ts';
import { giveTargets } from '../support/targets.ts';

async function startServer() {
  const t = await startProcess('Slack over HTTP', {
    recipes: { rollout: ROLLOUT },
    env: { CI_TOKEN, PORT: `${await freePort()}` },
    config: ({ chat }) => {
      const channel = `slack:${chat.channels.general}`;
      const ci = { token_env: 'CI_TOKEN', channel, recipes: ['rollout'], requester: 'required' };
      const aliases = { octocat: `slack:${chat.ids.sre1}` };
      return { default_approve: { by: ['sre'], requester: false }, api: { callers: { ci } }, aliases };
    },
  });
  const { dir } = folderWith();
  const remote = (...args) =>
    launch(['run', 'rollout', '--remote', t.bot.url, '--requester', 'octocat', ...args], {
      dir,
      env: { SKEIN_TOKEN: CI_TOKEN },
    });
  /** Resolves once the card of what `start` began is there. */
  async function begun(start) {
    let job;
    const thread = await t.opened(() => {
      job = start();
    });
    await thread.card('Approve');
    return { thread, job };
  }
  return { t, remote, begun, ...giveTargets(t, {}, {}) };
}

test('a remote run waits through a restart of the server, and is listed meanwhile', async () => {
  const { t, remote, begun, writes } = await startServer();
  const { thread, job } = await begun(() => remote('--param', 'version=1.30', '--reason', 'Release 7'));
  await until(() => job.output.stderr.includes('It waits for approval from sre (0 of 1).'));
  expect((await t.cli('runs', '--open')).stdout).toMatch(
    /^\S+Z {2}\w+-1 +rollout {2}caller:ci for slack:USRE1 {2}waiting for approval from sre \(0 of 1\) {2}http:\S+\n$/,
  );
  await t.restart();
  await thread.click('Approve', 'sre2');
  expect(await job.exited).toMatchObject({ code: 0, stdout: expect.stringContaining('{"deployed":"1.30"}') });
  expect([writes(), t.chat.roots().length]).toEqual([['api=1.30'], 1]);

  const listed = async (...args) => jsonLines((await t.cli('runs', '--json', ...args)).stdout);
  expect(await listed('--recipe', 'rollout', '--user', 'slack:USRE1', '--since', '1h')).toMatchObject([
    { ending: 'finished' },
  ]);
  expect([await listed('--open'), await listed('--recipe', 'other')]).toEqual([[], []]);
  expect((await t.cli('audit', '--changes')).stdout).toMatch(/with the token: ci\n +for: slack:USRE1\n/);
});

/** Stands where a proxy would, and gives every request the same answer. */
async function answering(status, headers = {}) {
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(request.url);
    response.writeHead(status, headers).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, paths };
}

const runAt = (url, SKEIN_TOKEN = CI_TOKEN) =>
  skein(['run', 'rollout', '--remote', url], { dir: folderWith().dir, env: { SKEIN_TOKEN } });

test('a remote run takes any address that the manual shows, and says where a redirect points', async () => {
  const { url, paths } = await answering(308, { location: 'https://skein.example.com/?state=1' });
  for (const end of ['', '/', '/mcp', '/api/v1/', '/api/v1/runs'])
    expect(await runAt(`${url}/skein${end}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('answered 308: It points to https://skein.example.com/,'),
    });
  expect(paths).toEqual(Array(5).fill('/skein/api/v1/runs'));
});

test.each([`${CI_TOKEN}\nmore`, `“${CI_TOKEN}”`])('the token %j is refused at once, and not shown', async (token) => {
  const { url, paths } = await answering(401);
  const { code, stderr } = await runAt(url, token);
  expect([code, stderr.trim(), paths]).toEqual([
    2,
    'SKEIN_TOKEN has a line break or a character that no token has. Copy it again.',
    [],
  ]);
});

test('a remote run exits by its ending, and a cancelled job leaves no card', async () => {
  const { remote, begun, writes } = await startServer();
  expect(await remote('--param', 'version=latest').exited).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('422'),
  });
  const { thread, job } = await begun(() => remote('--param', 'version=2'));
  await until(() => job.output.stderr.includes('Started the run'));
  expect(await job.kill('SIGTERM')).toMatchObject({ code: 1, stdout: expect.stringContaining('It was stopped.') });
  await until(() => !thread.replies().some(({ buttons }) => buttons.includes('Approve')));
  expect(writes()).toEqual([]);
});

/** Resolves with its exit code and its output. */
function runManualsJob(SKEIN_URL, SKEIN_TOKEN) {
  const { text } = examplesIn('docs/callers.md').find(({ kind }) => kind === 'foreign');
  const github = { GITHUB_RUN_ID: '7', GITHUB_RUN_ATTEMPT: '1', GITHUB_TRIGGERING_ACTOR: 'Octocat' };
  const env = variablesWith({ ...github, SKEIN_URL, SKEIN_TOKEN, VERSION: '1.30' });
  const script = ['-e', '-c', parse(text).jobs.deploy.steps[0].run];
  const options = { cwd: folderWith().dir, env, timeout: 50_000 };
  return new Promise((resolve) =>
    execFile('bash', script, options, (error, stdout) => resolve([error ? error.code : 0, stdout])),
  );
}

const jobTest = test.skipIf(lacks('jq') || lacks('curl'));

jobTest.each([
  ['Approve', 0, ['api=1.30'], /It has finished.*"deployed": "1.30"/s],
  ['Deny', 1, [], /denied by sre2/],
])("the manual's job, after %s and a restart, exits %i", async (label, code, written, words) => {
  const { t, begun, writes } = await startServer();
  // As they are often pasted.
  const { thread, job } = await begun(() => runManualsJob(`${t.bot.url}/`, `${CI_TOKEN}\n`));
  await t.restart();
  await thread.click(label, 'sre2');
  expect([await job, writes()]).toEqual([[code, expect.stringMatching(words)], written]);
});

// With nothing to read, `jq -e` exits 0 in jq 1.6.
jobTest.each([200, 301, 400, 404])("the manual's job fails on an empty answer of %i", async (status) => {
  const { url } = await answering(status);
  expect(await runManualsJob(url, CI_TOKEN)).toEqual([1, `The answer was ${status}: \n`]);
});
