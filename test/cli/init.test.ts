import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { parse as parseEnv } from 'dotenv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadConfig } from '../../src/app/config.ts';
import { variablesOf } from '../../src/extensions/environment.ts';
import { endpointOf } from '../../src/extensions/mcp/endpoint.ts';
import { folderWith, skein } from '../support/process.ts';

function project(files = {}) {
  const { dir, write } = folderWith(files);
  const read = (name) => readFileSync(join(dir, name), 'utf8');
  return { dir, write, read, cli: (...args) => skein(args, { dir }), config: () => loadConfig({}, dir) };
}

const modeOf = (dir) => statSync(join(dir, '.env')).mode & 0o777;

/** A server that prints what it was started with. */
const ECHO = { 'echo.mjs': 'console.log(JSON.stringify({ args: process.argv.slice(2), env: process.env }))' };

function started({ dir, env, extensions }, name) {
  const { cmd, args } = extensions[name];
  const variables = { PATH: process.env.PATH, HOME: '/home/me', ...variablesOf(extensions[name], env) };
  return JSON.parse(execFileSync(cmd, args, { cwd: dir, env: variables, encoding: 'utf8' }));
}

async function imported(mcpServers, files = {}) {
  const p = project({ ...ECHO, ...files, 'mcp.json': JSON.stringify({ mcpServers }, null, '\t') });
  const { code, stdout, stderr } = await p.cli('init', '--platform', 'none', '--import', 'mcp.json');
  expect([code, stderr]).toEqual([0, '']);
  return { ...p, stdout, shared: p.read('skein.yaml') + stdout };
}

test('the starter recipe asks for approval and runs with no model, and the shipped ones are a line away', async () => {
  const p = project();
  const { code, stdout } = await p.cli('init');
  expect([code, modeOf(p.dir)]).toEqual([0, 0o600]);
  expect(stdout).toMatch(/skein run hello.*such as release/s);
  expect(await p.cli('run', 'hello', '--yes')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Approval needed.*hello: Hello from Skein/s),
  });
  for (const file of ['skein.yaml', 'recipes/hello.yaml']) {
    const [, schema] = /^# yaml-language-server: \$schema=(.*)/.exec(p.read(file));
    expect(statSync(resolve(p.dir, dirname(file), schema)).isFile()).toBe(true);
  }

  p.write('skein.yaml', p.read('skein.yaml').replace(/^ {2}# - /m, '  - '));
  expect(await p.cli('recipe', 'render', 'release', '-p', 'note=x')).toMatchObject({ code: 0 });
});

test('flags answer the questions, and the links are filled in', async () => {
  const p = project();
  const { stdout } = await p.cli('init', '--model', 'openai/gpt-5', '--platform', 'both', '--discord-app-id', '42');
  expect(p.config().model).toBe('openai/gpt-5');
  expect(parseEnv(p.read('.env'))).toEqual({
    SKEIN_QUOTE_CHECK: 'quoted',
    OPENAI_API_KEY: '',
    SLACK_BOT_TOKEN: '',
    SLACK_APP_TOKEN: '',
    DISCORD_TOKEN: '',
  });
  const link = new URL(/https:\/\/api\.slack\.com\S+/.exec(stdout)[0]);
  expect(JSON.parse(link.searchParams.get('manifest_json'))).toEqual(JSON.parse((await p.cli('manifest')).stdout));
  expect(stdout).toContain('client_id=42&scope=bot+applications.commands&permissions=309237763072');
});

test('values arrive whole whether or not what loads .env keeps its quotes', async () => {
  const env = {
    A_TOKEN: 'two words#1 $HOME',
    B_TOKEN: "it's",
    C_TOKEN: '"in quotes"',
    D_TOKEN: `'a' "b"`,
    E_TOKEN: 'x',
  };
  const text = (await imported({ ops: { command: 'node', args: ['echo.mjs'], env } })).read('.env');
  const read = (variables) => loadConfig(variables, folderWith().dir).env;
  // As `docker run --env-file` reads it: all that follows the first = is the value.
  const kept = Object.fromEntries([...text.matchAll(/^(\w+)=(.*)/gm)].map(([, name, value]) => [name, value]));
  expect(kept.A_TOKEN).toBe("'two words#1 $HOME'");
  for (const variables of [kept, parseEnv(text), env]) expect(read(variables)).toMatchObject(env);
});

test('nothing is overwritten', async () => {
  const files = { 'skein.yaml': 'mode: auto\n', '.env': 'PORT=1', 'recipes/hello.yaml': 'mine' };
  const p = project(files);
  const { code, stdout } = await p.cli('init', '--model', 'openai/gpt-5', '--platform', 'slack');
  expect([code, Object.keys(files).map(p.read)]).toEqual([0, Object.values(files)]);
  expect(stdout).toContain('model: openai/gpt-5');
});

test.each([
  [['--model', 'antropic/x'], 'Did you mean "anthropic"?'],
  [['--platform', 'slakc'], 'Did you mean "slack"?'],
  [['--discord-app-id', 'abc'], 'Application ID'],
  [['--import', 'absent.json'], 'no such file'],
  [['--import', 'other.json'], 'lists nothing'],
])('%j is refused before anything is written', async (args, message) => {
  const p = project({ 'other.json': '{}' });
  expect(await p.cli('init', ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  expect(readdirSync(p.dir)).toEqual(['other.json']);
});

test('imported variables go to .env, and reach their server unchanged', async () => {
  const env = { OPS_TOKEN: "hidden 'a' #b", REGION: 'hidden-region', PEM_KEY: 'hidden\nlines', PORT: '8080' };
  const p = await imported({ ops: { command: 'node', args: ['echo.mjs'], env } });
  expect(p.shared).not.toContain('hidden');
  expect(parse(p.read('skein.yaml')).extensions.ops).toEqual({
    type: 'stdio',
    cmd: 'node',
    args: ['echo.mjs'],
    envs: { PORT: '8080' },
    env_keys: ['OPS_TOKEN', 'PEM_KEY'],
    optional_env_keys: ['REGION'],
  });
  expect(started(p.config(), 'ops').env).toMatchObject(env);
});

test('a secret in an argument, or under a name that is taken, is passed on by the shell', async () => {
  const args = ['postgres://me:hidden1@db/x', '--api-key', 'hidden2', '--token=hidden3', "it's $plain; `text`"];
  const env = { API_KEY: 'hidden4', SLACK_BOT_TOKEN: 'hidden5', OPENAI_API_KEY: 'hidden6', SET_KEY: 'hidden7' };
  const p = await imported(
    {
      one: { command: 'node', args: ['echo.mjs'], env: { API_KEY: 'hidden0' } },
      two: { command: 'node', args: ['echo.mjs', ...args], env },
    },
    { '.env': 'SET_KEY=mine' },
  );
  expect(p.shared).not.toContain('hidden');
  expect(modeOf(p.dir)).toBe(0o600);
  const config = p.config();
  expect(['SLACK_BOT_TOKEN', 'OPENAI_API_KEY', 'SET_KEY'].map((name) => config.env[name])).toEqual([
    undefined,
    undefined,
    'mine',
  ]);
  expect(started(config, 'one').env.API_KEY).toBe('hidden0');
  expect(started(config, 'two')).toMatchObject({ args, env });
});

test('references to variables stay references, and are listed to fill in', async () => {
  const p = await imported({
    ops: {
      command: 'node',
      args: ['echo.mjs', '${HOME}/notes', '--tier=${TIER:-gold}'],
      env: { OPS_TOKEN: '${OPS_TOKEN}', OTHER: '${input:other-key}' },
    },
    remote: {
      url: 'https://a.example/mcp?key=${env:OPS_TOKEN}&v=1',
      headers: { Authorization: 'Bearer ${OPS_TOKEN}' },
    },
  });
  expect(p.stdout).toContain('OPS_TOKEN, other_key');
  const config = loadConfig({ OPS_TOKEN: 'first', other_key: 'second' }, p.dir);
  expect(started(config, 'ops')).toMatchObject({
    args: ['/home/me/notes', '--tier=gold'],
    env: { OPS_TOKEN: 'first', OTHER: 'second' },
  });
  const { url, headers } = endpointOf(config.extensions.remote, config.env);
  expect([url.search, headers]).toEqual(['?key=first&v=1', { Authorization: 'Bearer first' }]);
});

test('the secrets of remote servers leave their headers and URLs', async () => {
  const headers = { Authorization: 'Bearer hidden1', 'X-Team': 'hidden2', Accept: 'application/json' };
  const p = await imported({
    tracker: { type: 'http', url: 'https://a.example/mcp', headers },
    old: { url: 'https://b.example/sse?api_key=hidden3', disabled: true },
    broken: {},
  });
  expect(p.shared).not.toContain('hidden');
  expect(p.stdout).toContain('Left out broken');
  const { extensions, env } = p.config();
  expect(extensions.tracker.uri).toBe('https://a.example/mcp');
  expect(endpointOf(extensions.tracker, env).headers).toEqual(headers);
  expect(extensions.old).toMatchObject({ type: 'sse', enabled: false });
  expect(endpointOf(extensions.old, env).url.search).toBe('?api_key=hidden3');
});

test("goose's extensions keep their settings, and are printed where skein.yaml exists", async () => {
  const extensions = {
    developer: { type: 'builtin', name: 'developer', enabled: true, bundled: true, description: null, timeout: 300 },
    todo: { type: 'platform', name: 'todo', enabled: true },
    code: { type: 'stdio', name: 'Code Host', cmd: 'code', args: [], env_keys: ['CODE_TOKEN'], enabled: false },
    api: {
      type: 'streamable_http',
      uri: 'https://a.example/mcp',
      headers: { Authorization: 'Bearer $T' },
      envs: { T: 'hidden' },
      socket: null,
    },
    script: { type: 'inline_python', code: `TOKEN = "ghp_hidden${'0'.repeat(30)}"` },
  };
  const p = project({ 'skein.yaml': '', 'goose.yaml': { GOOSE_PROVIDER: 'openai', extensions } });
  const { stdout } = await p.cli('init', '--platform', 'none', '--import', 'goose.yaml');
  expect(stdout).toMatch(/Left out todo.*Left out script/s);
  expect(stdout).not.toContain('hidden');
  expect(parseEnv(p.read('.env'))).toEqual({
    SKEIN_QUOTE_CHECK: 'quoted',
    CODE_TOKEN: '',
    API_AUTHORIZATION: 'hidden',
  });
  p.write('skein.yaml', /^extensions:.*?\n\n/ms.exec(stdout)[0]);
  expect(p.config().extensions).toMatchObject({
    developer: { timeout: 300, enabled: true },
    codehost: { cmd: 'code', env_keys: ['CODE_TOKEN'], enabled: false },
    api: { headers: { Authorization: 'Bearer ${API_AUTHORIZATION}' }, env_keys: ['API_AUTHORIZATION'] },
  });
});

test("an editor's JSON is read with its comments and its variables", async () => {
  const p = project({
    '.vscode/mcp.json': `// Shared with the team.
{
\t"servers": {
\t\t"db": {
\t\t\t"command": "\${workspaceFolder}/bin/db", /* built by make */
\t\t\t// It's only for reading: "no writes".
\t\t\t"args": ["--read-only", "https://a.example//b", "\${workspaceFolder}\${/}data",],
\t\t},
\t},
}`,
  });
  await p.cli('init', '--platform', 'none', '--import', '.vscode/mcp.json');
  expect(p.config().extensions.db).toMatchObject({
    cmd: join(p.dir, 'bin/db'),
    args: ['--read-only', 'https://a.example//b', join(p.dir, 'data')],
  });
});

test.each([
  ['bedrock/m', 'AWS_REGION', 'AWS_PROFILE'],
  ['azure/m', 'AZURE_OPENAI_ENDPOINT', 'az login'],
  ['vertex/m', 'GOOGLE_VERTEX_PROJECT', 'gcloud auth'],
  ['groq/m', 'GROQ_API_KEY', 'GROQ_API_KEY'],
  ['mistral/m', 'MISTRAL_API_KEY', 'MISTRAL_API_KEY'],
])('%s asks for %s', async (model, variable, advice) => {
  const p = project();
  expect((await p.cli('init', '--platform', 'none', '--model', model)).stdout).toContain(advice);
  expect(parseEnv(p.read('.env'))).toHaveProperty(variable, '');
});
