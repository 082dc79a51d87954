// Secrets from files, changed under a Skein that is running.
import { execFile } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { existsSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { sql } from 'kysely';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readEnv } from '../../src/config/environment.ts';
import { findBubblewrap } from '../../src/extensions/builtin/sandbox.ts';
import { createModels } from '../../src/models/index.ts';
import { openDatabase } from '../../src/store/open.ts';
import { createPool } from '../../src/store/postgres.ts';
import { webhookRoutes } from '../../src/triggers/webhooks.ts';
import { CI_TOKEN, OTHER_TOKEN, startApi } from '../support/api.ts';
import { startBot } from '../support/bot.ts';
import { startCore } from '../support/core.ts';
import { freePort } from '../support/ports.ts';
import { query } from '../support/postgres.ts';
import { NO_POSTGRES_SERVER, startPostgresServer } from '../support/postgres-server.ts';
import { folderWith, ROOT, skein, until } from '../support/process.ts';
import { lacks, startProgram } from '../support/programs.ts';
import { call, toolResults } from '../support/scenario.ts';
import { listen, serveLegacy } from '../support/servers/index.ts';
import { isAlive, startHost } from './harness.ts';

const { problem: noSandbox } = await findBubblewrap(process.env);
const [OLD, NEW] = ['old-0123456789abcdefghijklm', 'new-0123456789abcdefghijklm'];

/** Each of `values` in a file of its name, and the variables that point to those. */
function inFiles(values) {
  const { dir, write } = folderWith(values);
  const variables = Object.fromEntries(Object.keys(values).map((name) => [`${name}_FILE`, join(dir, name)]));
  const remove = (name) => rmSync(join(dir, name));
  return { dir, write, remove, variables, env: readEnv(join(dir, '.env'), { PATH: process.env.PATH, ...variables }) };
}

async function startVault() {
  const { dir, write } = folderWith({ token: 'root' });
  const [port, path] = [await freePort(), (name) => join(dir, name)];
  const address = `http://127.0.0.1:${port}`;
  const start = (...args) => {
    const program = startProgram('vault', args);
    onTestFinished(program.stop);
    return program;
  };
  start('server', '-dev', '-dev-no-store-token', '-dev-root-token-id=root', `-dev-listen-address=127.0.0.1:${port}`);
  const env = { PATH: process.env.PATH, HOME: dir, VAULT_ADDR: address, VAULT_TOKEN: 'root' };
  const put = (value) => promisify(execFile)('vault', ['kv', 'put', 'secret/svc', `token=${value}`], { env });
  await vi.waitFor(() => put(OLD), { timeout: 60_000, interval: 500 });
  write(
    'agent.hcl',
    `vault { address = "${address}" }
    auto_auth {
      method "token_file" { config = { token_file_path = "${path('token')}" } }
    }
    template_config { static_secret_render_interval = "1s" }
    template {
      destination = "${path('svc')}"
      contents = "{{ with secret \\"secret/data/svc\\" }}{{ .Data.data.token }}{{ end }}\\n"
    }`,
  );
  const agent = start('agent', `-config=${path('agent.hcl')}`);
  const rendered = (value) =>
    until(
      () => existsSync(path('svc')) && readFileSync(path('svc'), 'utf8') === `${value}\n`,
      () => agent.log,
    );
  await rendered(OLD);
  return { file: path('svc'), rotate: (value) => put(value).then(() => rendered(value)) };
}

test.skipIf(lacks('vault'))(
  'a token that Vault Agent rotates is used by a call that waits, and the old one is neither shown nor stored',
  async () => {
    const vault = await startVault();
    const service = await listen((request, response) => response.end(`got ${request.headers.authorization}`));
    const http = { method: 'POST', url: service.url, headers: { Authorization: 'Bearer ${SVC_TOKEN}' } };
    const tools = {
      show: { description: 'Shows.', read_only: true, run: ['sh', '-c', 'echo "has $SVC_TOKEN" | tee -a seen'] },
      change: { description: 'Changes.', http },
    };
    const steps = ['show', 'change', 'show'].map((name, index) => ({ id: `s${index}`, tool: `svc__${name}` }));
    const t = await startCore({
      env: { PATH: process.env.PATH, SVC_TOKEN_FILE: vault.file },
      recipes: { change: { steps } },
      config: {
        extensions: { svc: { type: 'custom', env_keys: ['SVC_TOKEN'], tools } },
        rules: [
          { tool: 'svc__show', allow: true },
          { tool: 'svc__change', approve: { by: ['sre'], count: 2 } },
        ],
      },
    });
    const thread = await t.run('change');
    await thread.click('Approve', 'sre1').then(t.idle);
    await vault.rotate(NEW);
    await thread.click('Approve', 'sre2').then(t.idle);

    expect(service.requests.map(({ authorization }) => authorization)).toEqual([`Bearer ${NEW}`]);
    expect(readFileSync(join(t.dir, 'seen'), 'utf8')).toBe(`has ${OLD}\nhas ${NEW}\n`);
    const stored = JSON.stringify([await t.events(), await t.audit()]);
    expect(stored).toContain('has [secret]');
    expect(stored).not.toContain('0123456789abcdefghijklm');
    t.model.script(call('svc__show'), 'over');
    await t.ask(`is it ${OLD}?`);
    expect(toolResults(t.model.requests.at(-1)).join()).toContain('has [secret]');
    expect(JSON.stringify([t.model.requests, await t.events()])).not.toContain('0123456789abcdefghijklm');
  },
);

const SERVER = `
import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
const server = new McpServer({ name: 'who', version: '1' });
const who = () => ({ content: [{ type: 'text', text: process.env.TOKEN + ' ' + process.pid }] });
server.registerTool('who', {}, who);
server.registerTool('slow', {}, async () => {
  writeFileSync(process.argv[1] + '/begun', '');
  while (!existsSync(process.argv[1] + '/go')) await setTimeout(20);
  return who();
});
await server.connect(new StdioServerTransport());`;

test('a stdio server gets a new process, and the old one ends after its call', async () => {
  const { env, write, dir, remove } = inFiles({ TOKEN: OLD });
  const args = ['--input-type=module', '-e', SERVER, dir];
  const server = { type: 'stdio', name: 'ops', cmd: process.execPath, args, cwd: ROOT, env_keys: ['TOKEN'] };
  const { run } = await startHost({ env }).open([server]);
  const slow = run('slow');
  await until(() => existsSync(join(dir, 'begun')));
  write('TOKEN', NEW);
  const { text } = await run('who');
  expect(text).toContain(NEW);
  write('go', '');
  const [token, pid] = (await slow).text.split(' ');
  expect(token).toBe(OLD);
  await until(() => !isAlive(Number(pid)));
  expect((await run('who')).text).toBe(text);

  remove('TOKEN');
  expect((await run('who')).text).toMatch(/not sent.*TOKEN_FILE: .*no such file/);
  write('TOKEN', OLD);
  expect((await run('who')).text).toContain(OLD);
});

test('a remote server gets the new header, and no call that was judged for another tenant', async () => {
  const { env, write } = inFiles({ TOKEN: OLD, TENANT: 'staging' });
  const { url, requests, calls } = await serveLegacy();
  const headers = { Authorization: 'Bearer ${TOKEN}', 'X-Tenant': '${TENANT}' };
  const remote = { type: 'streamable_http', name: 'ops', uri: `${url}/mcp`, headers, env_keys: ['TOKEN', 'TENANT'] };
  const { run } = await startHost({ env }).open([remote]);
  write('TOKEN', NEW);
  expect(await run('echo', { text: 'one' })).toMatchObject({ outcome: 'ok' });
  expect(requests.findLast((one) => one['content-length'] > 0).authorization).toBe(`Bearer ${NEW}`);
  const sent = calls.length;
  write('TENANT', 'prod');
  expect((await run('echo', { text: 'two' })).text).toContain('so the call was not sent');
  expect(calls).toHaveLength(sent);
});

test.skipIf(noSandbox)('the sandbox sees no such file, not even one that is replaced while it runs', async () => {
  const { dir, write } = folderWith({
    ...{ 'helper.sh': 'public', token: 'private', 'team.yaml': 'private', 'ca.pem': 'authority' },
    ...{ 'volume/..1/key': 'private', 'volume/..1/notes': 'notes' },
  });
  const path = (name) => join(dir, name);
  symlinkSync('..1', path('volume/..data'));
  for (const name of ['key', 'notes']) symlinkSync(`..data/${name}`, path(`volume/${name}`));
  const files = { A_TOKEN_FILE: 'token', B_TOKEN_FILE: 'volume/key', SSL_CERT_FILE: 'ca.pem' };
  const env = readEnv(path('.env'), { PATH: process.env.PATH, ...files });
  const { open, folderOf } = startHost({ env, configFiles: () => [path('team.yaml')] });
  const { run } = await open([{ type: 'builtin', name: 'developer' }], { recipeDir: dir });
  const read = `grep -Rh . ${dir}`;
  const running = run('shell', { command: `${read}; touch begun; until [ -e go ]; do sleep 0.05; done; ${read}` });
  await until(() => existsSync(join(folderOf(), 'begun')));

  // As Vault Agent does it, and as Kubernetes does.
  write('draft', 'private too');
  renameSync(path('draft'), path('token'));
  write('volume/..2/key', 'private too');
  symlinkSync('..2', path('volume/..next'));
  renameSync(path('volume/..next'), path('volume/..data'));
  expect([env.A_TOKEN, env.B_TOKEN]).toEqual(['private too', 'private too']);
  await run('write', { path: 'go', content: '' });
  const { text } = await running;
  for (const shown of ['public', 'authority', 'notes']) expect(text).toContain(shown);
  expect(text).not.toContain('private');
});

test("a cloud's credential chain gets the keys as they are now", async () => {
  const { url, requests } = await listen((_request, response) => response.writeHead(403).end('{}'));
  const values = { AWS_ACCESS_KEY_ID: 'FIRST', AWS_SECRET_ACCESS_KEY: OLD, AWS_REGION: 'eu-west-1' };
  const { env, write } = inFiles({ ...values, AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url });
  for (const name of [...Object.keys(env), ...Object.keys(values), 'AWS_PROFILE'].filter((one) => one !== 'PATH'))
    vi.stubEnv(name, undefined);
  vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
  onTestFinished(() => void vi.unstubAllEnvs());
  const models = createModels(env);
  const request = { system: '', messages: [], tools: [], signal: new AbortController().signal };
  await models.ask('bedrock/amazon.nova', request).catch(() => {});
  write('AWS_ACCESS_KEY_ID', 'SECOND');
  await models.ask('bedrock/amazon.nova', request).catch(() => {});
  expect(requests.map(({ authorization }) => /Credential=(\w+)/.exec(authorization)[1])).toEqual(['FIRST', 'SECOND']);
});

test.each([
  ['bedrock', 'AWS_SECRET_ACCESS_KEY', { AWS_REGION: 'eu-west-1' }],
  ['azure', 'AZURE_CLIENT_SECRET', { AZURE_RESOURCE_NAME: 'own' }],
  ['vertex', 'GOOGLE_APPLICATION_CREDENTIALS', { GOOGLE_CLOUD_PROJECT: 'own' }],
])('a missing file of the chain of %s is a gap in the set-up, and fails no start', async (cloud, name, others) => {
  const { env, remove } = inFiles({ [name]: OLD, ...others });
  remove(name);
  const models = createModels(env);
  await models.warm(`${cloud}/m`);
  expect(models.missingSetup(`${cloud}/m`)).toMatch(new RegExp(`^${name}_FILE: .*no such file`));
});

test('a model is asked with the key as it is now', async () => {
  const { url, requests } = await listen((_request, response) => response.writeHead(401).end('{}'));
  const { env, write, remove } = inFiles({ OPENAI_COMPATIBLE_API_KEY: OLD, OPENAI_COMPATIBLE_BASE_URL: url });
  const models = createModels(env);
  const request = { system: '', messages: [], tools: [], signal: new AbortController().signal };
  const ask = () => models.ask('compatible/fake', request).catch(({ message }) => message);
  expect(await ask()).toMatch(/to the file that OPENAI_COMPATIBLE_API_KEY_FILE names\.$/);
  write('OPENAI_COMPATIBLE_API_KEY', NEW);
  await ask();
  remove('OPENAI_COMPATIBLE_API_KEY');
  expect(await ask()).toMatch(/^OPENAI_COMPATIBLE_API_KEY_FILE: .*no such file/);
  expect(requests.map(({ authorization }) => authorization)).toEqual([`Bearer ${OLD}`, `Bearer ${NEW}`]);
});

test("callers and webhooks follow their files, and one's missing file stops no other", async () => {
  const { variables, write, remove } = inFiles({ CI_TOKEN, HOOK: `${OLD}\n` });
  const webhooks = { in: { hmac_env: 'HOOK', recipe: 'rollout', channel: 'slack:CGENERAL', if: 'false' } };
  const { t, send } = await startApi({ env: { CI_TOKEN: '', ...variables }, webhooks });
  // A token that is let in learns that there is no such run.
  const statuses = (...tokens) =>
    Promise.all(tokens.map(async (token) => (await send('/runs/none', { token })).status));
  expect(await statuses(CI_TOKEN, NEW)).toEqual([404, 401]);
  write('CI_TOKEN', NEW);
  expect(await statuses(CI_TOKEN, NEW)).toEqual([401, 404]);
  for (const unfit of ['short', OTHER_TOKEN]) {
    write('CI_TOKEN', unfit);
    expect(await statuses(unfit)).toEqual([401]);
  }
  remove('CI_TOKEN');
  expect(await statuses(NEW, OTHER_TOKEN)).toEqual([401, 404]);

  const hook = await listen(webhookRoutes(t.app)[0][1]);
  async function post(key) {
    const headers = { 'x-hub-signature-256': createHmac('sha256', key).update('{}').digest('hex') };
    return (await fetch(`${hook.url}/hooks/in`, { method: 'POST', headers, body: '{}' })).status;
  }
  expect([await post(OLD), await post(`${OLD}\n`)]).toEqual([202, 202]);
  write('HOOK', NEW);
  expect([await post(OLD), await post(NEW)]).toEqual([401, 202]);
  remove('HOOK');
  expect(await post(NEW)).toBe(503);
});

test("Slack's token and signing secret follow their files", async () => {
  const t = await startBot('Slack over HTTP');
  const { SLACK_BOT_TOKEN, SLACK_SIGNING_SECRET } = t.options.env;
  const { variables, write, remove } = inFiles({ SLACK_BOT_TOKEN, SLACK_SIGNING_SECRET: OLD });
  Object.assign(t.options.env, variables, { SLACK_BOT_TOKEN: '', SLACK_SIGNING_SECRET: '' });
  await t.restart();
  write('SLACK_SIGNING_SECRET', SLACK_SIGNING_SECRET);
  await (await t.mention('one')).shown('ok');
  remove('SLACK_BOT_TOKEN');
  await (await t.mention('two')).shown('ok');
  expect(t.bot.output.stderr).toMatch(/SLACK_BOT_TOKEN_FILE: .*no such file/);
  write('SLACK_BOT_TOKEN', 'xoxb-unknown');
  await t.mention('three').catch(() => {});
  await until(() => t.bot.output.stderr.includes('invalid_auth'));
});

test('Discord is connected anew with each new token', async () => {
  const t = await startBot('Discord');
  const { DISCORD_TOKEN } = t.options.env;
  const { variables, write } = inFiles({ DISCORD_TOKEN });
  Object.assign(t.options.env, variables, { DISCORD_TOKEN: '' });
  await t.restart('SIGTERM');
  const isReady = async () => (await fetch(`${t.bot.url}/readyz`)).ok;
  write('DISCORD_TOKEN', 'unknown.discord.token');
  await until(() => t.bot.output.stderr.includes('Discord refused DISCORD_TOKEN'));
  expect(await isReady()).toBe(false);
  write('DISCORD_TOKEN', DISCORD_TOKEN);
  await until(isReady);
  await (await t.mention('one')).shown('ok');
});

test('a file that sends a waiting call elsewhere voids its votes', async () => {
  const { variables, write } = inFiles({ CLUSTER: 'staging' });
  const tools = { change: { description: 'Changes.', run: ['sh', '-c', 'echo "$CLUSTER" >> changed'] } };
  const t = await startCore({
    env: { PATH: process.env.PATH, ...variables },
    recipes: { change: { steps: [{ id: 'change', tool: 'svc__change' }] } },
    config: {
      extensions: { svc: { type: 'custom', env_keys: ['CLUSTER'], tools } },
      rules: [{ tool: 'svc__change', approve: { by: ['sre'], count: 2 } }],
    },
  });
  const thread = await t.run('change');
  await thread.click('Approve', 'sre1').then(t.idle);
  write('CLUSTER', 'prod');
  await thread.click('Approve', 'sre2').then(t.idle);
  expect(existsSync(join(t.dir, 'changed'))).toBe(false);
  for (const user of ['sre1', 'sre2']) await thread.click('Approve', user).then(t.idle);
  expect(readFileSync(join(t.dir, 'changed'), 'utf8')).toBe('prod\n');
});

test.each([
  ['CLUSTER', 'staging'],
  ['DB', 'postgres://app:in-url-12345@db/app'],
])('a file of %s that is empty for a moment voids no vote', async (name, value) => {
  const { variables, write } = inFiles({ [name]: value });
  const tools = { change: { description: 'Changes.', run: ['touch', 'changed'] } };
  const t = await startCore({
    env: { PATH: process.env.PATH, ...variables },
    recipes: { change: { steps: [{ id: 'change', tool: 'svc__change' }] } },
    config: {
      extensions: { svc: { type: 'custom', env_keys: [name], tools } },
      rules: [{ tool: 'svc__change', approve: { by: ['sre'], count: 3 } }],
    },
  });
  const thread = await t.run('change');
  for (const [user, text] of Object.entries({ sre1: value, sre2: '', sre3: value })) {
    await thread.card('Approve');
    write(name, text);
    await thread.click('Approve', user).then(t.idle);
  }
  expect(existsSync(join(t.dir, 'changed'))).toBe(true);
});

test('a connection whose certificate cannot be read fails, and the pool goes on', async () => {
  const { dir, write } = folderWith({ 'ca.pem': 'x' });
  const pool = createPool(`postgres://app@127.0.0.1:${await freePort()}/app?sslrootcert=${dir}/ca.pem`, {}, { max: 1 });
  onTestFinished(() => pool.end());
  // The second waits in the pool, which makes its connection from a callback.
  const queries = [pool.query('select 1'), pool.query('select 2')];
  rmSync(join(dir, 'ca.pem'));
  const codes = async (all) => (await Promise.allSettled(all)).map(({ reason }) => reason.code);
  expect(await codes(queries)).toEqual(['ECONNREFUSED', 'ENOENT']);
  write('ca.pem', 'x');
  expect(await codes([pool.query('select 3')])).toEqual(['ECONNREFUSED']);
});

test.skipIf(NO_POSTGRES_SERVER)('a new connection to Postgres has the new password, and the same data', async () => {
  const server = await startPostgresServer();
  onTestFinished(server.remove);
  const admin = (text) => query(server.url('postgres'), text);
  await admin(`create user app superuser password '${OLD}'`);
  const { env, write, dir } = inFiles({ DATABASE_URL: server.url('postgres', 'app', OLD) });
  const database = await openDatabase({ env, dataDir: dir });
  onTestFinished(database.close);
  async function reconnected() {
    await admin("select pg_terminate_backend(pid, 10000) from pg_stat_activity where usename = 'app'");
    return (await vi.waitFor(() => sql`select current_database() as name`.execute(database.db), 20_000)).rows;
  }
  await admin(`alter user app password '${NEW}'`);
  write('DATABASE_URL', server.url('postgres', 'app', NEW));
  expect(await reconnected()).toEqual([{ name: 'postgres' }]);
  for (const unusable of [
    server.url('template1', 'app', NEW),
    server.url('postgres', 'app', NEW).replace(NEW, 'a#b'),
  ]) {
    write('DATABASE_URL', unusable);
    expect(await reconnected()).toEqual([{ name: 'postgres' }]);
  }
});

test('doctor checks the files that Skein reads, and no others', async () => {
  const tools = { show: { description: 'Shows.', run: ['true'] } };
  const extensions = { svc: { type: 'custom', env_keys: ['A_TOKEN', 'B_TOKEN'], tools } };
  const { dir } = folderWith({ a: OLD, 'skein.yaml': { recipes: [], extensions } });
  const { stdout, code } = await skein(['doctor'], {
    dir,
    env: { A_TOKEN_FILE: 'a', B_TOKEN_FILE: 'b', LOG_FILE: 'c' },
  });
  expect(stdout).toContain('ok    files: A_TOKEN_FILE');
  expect(stdout).toMatch(/FAIL {2}files: B_TOKEN_FILE: .*no such file/);
  expect(stdout).not.toContain('LOG_FILE');
  expect(code).toBe(1);
});

test('doctor names a file that is in quotes, and one that is not read', async () => {
  const tools = { show: { description: 'Shows.', run: ['true'] } };
  const extensions = { svc: { type: 'custom', env_keys: ['A_TOKEN', 'B_TOKEN'], tools } };
  const { dir } = folderWith({ a: `'${OLD}'\n`, 'skein.yaml': { recipes: [], extensions } });
  const { stdout } = await skein(['doctor'], { dir, env: { A_TOKEN_FILE: 'a', B_TOKEN_FILE: 'a', B_TOKEN: NEW } });
  expect(stdout).toContain('warn  files: A_TOKEN_FILE: its text is in quotes');
  expect(stdout).toContain('warn  files: B_TOKEN_FILE is not read, since B_TOKEN is set too.');
});
