// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are variables in an operator's files
import { homedir } from 'node:os';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { loadConfig } from '../../src/app/config.ts';
import { PLATFORM_VARIABLES } from '../../src/app/platforms.ts';
import { declarePlatformVariables } from '../../src/config/platform-variables.ts';
import { variablesOf } from '../../src/extensions/environment.ts';
import { endpointOf } from '../../src/extensions/mcp/endpoint.ts';
import { recipeOf } from '../recipes/support.ts';
import { startCore } from '../support/core.ts';
import { folderWith } from '../support/process.ts';

const HOME = homedir();
const load = (settings, env = {}) => loadConfig(env, folderWith({ 'skein.yaml': stringify(settings) }).dir);
const extensionOf = (ops) => load({ extensions: { ops } }).extensions.ops;
const stdio = (fields) => ({ type: 'stdio', cmd: 'ops', ...fields });
const remote = (fields) => ({ type: 'streamable_http', uri: 'https://a.example/mcp', ...fields });
const custom = (go, fields = {}) => ({ type: 'custom', tools: { go }, ...fields });
const KEYS = { env_keys: ['OPS_TOKEN'] };

test.each([
  [stdio({ envs: { OPS_TOKEN: '${OPS_TOKEN}' } }), 'envs.OPS_TOKEN: OPS_TOKEN is not under this extension'],
  [stdio({ envs: { A: '$OPS_TOKEN' } }), 'Add it to env_keys.'],
  [stdio({ envs: { A: '${env:OPS_TOKEN}' }, ...KEYS }), 'Write ${NAME}, with a name from env_keys.'],
  [stdio({ envs: { A: '${OPS_TOKEN:-none}' }, ...KEYS }), 'is not filled in'],
  [stdio({ args: ['--token=${OPS_TOKEN}'], ...KEYS }), 'args[0]: ${OPS_TOKEN} is not filled in to a command'],
  [stdio({ cmd: '${TOOLS}/ops' }), 'cmd: ${TOOLS} is not filled in here'],
  [stdio({ cwd: '$TOOLS/ops' }), 'cwd: ${TOOLS} is not filled in here'],
  [remote({ uri: 'https://${OPS_HOST}/mcp' }), 'uri: OPS_HOST is not under'],
  [remote({ headers: { Authorization: 'Bearer ${OPS_TOKNE}' }, ...KEYS }), 'Did you mean "OPS_TOKEN"?'],
  [remote({ client_id: '${CLIENT}' }), 'client_id: ${CLIENT} is not filled in here'],
  [custom({ run: ['curl', '-H', 'Token: $OPS_TOKEN'] }, KEYS), 'run[2]: ${OPS_TOKEN} is not filled in to a command'],
  [custom({ run: ['sh', '-c', 'echo "$1"', 'sh', '${OPS_TOKEN}'] }, KEYS), 'run[4]'],
  [custom({ run: ['ssh', '-p', '22', '${OPS_HOST}', 'uptime'] }), 'run[3]'],
  [custom({ run: ['jq', '--arg', 'token', '$OPS_TOKEN', '.'] }, KEYS), 'run[3]'],
  [custom({ run: ['sed', 's/a/${VERSION}/'] }), 'run[1]'],
  [custom({ http: { url: 'https://a.example/${TENANT:-main}' } }), 'http.url: ${TENANT:-main} is not filled in'],
])('%j is refused with the fix', (ops, message) => {
  expect(() => extensionOf(ops)).toThrow(message);
  expect(() => recipeOf({ extensions: [{ name: 'ops', ...ops }] })).toThrow(message);
});

test.each([
  [['sh', '-c', 'cd ~/app && echo "$1 $HOME ${OPS_TOKEN:-none}"']],
  [['docker', 'exec', 'db', '/bin/bash', '-cx', '~/run "$PGUSER"']],
  [['node', '-e', 'console.log(`${process.pid}`)']],
  [['ssh', '-i', 'key', 'web', '~/bin/restart', '$HOSTNAME']],
  [['awk', '{ print $NF }']],
  [['jq', '$ENV.REGION']],
  [['psql', '-c', 'select $1, $$OK$$']],
  [['npx', 'mcp-remote@latest', 'https://a.example', '--header', 'Authorization:${AUTH}']],
  [['rsync', 'web:~/logs', 'HEAD~1', 'query($owner: String)']],
])('%j stays as it is', (run) => {
  expect(extensionOf(custom({ run })).tools.go.run).toEqual(run);
});

test('the home folder is filled in to every path', () => {
  const args = ['~/a', '--config=~/b', '${HOME}/c', '$HOME', '$${KEPT}'];
  const filled = [`${HOME}/a`, `--config=${HOME}/b`, `${HOME}/c`, HOME, '${KEPT}'];
  const ops = stdio({ cmd: '~/bin/ops', args, cwd: '~/work', envs: { KUBECONFIG: '~/.kube/prod' } });
  const expected = {
    cmd: `${HOME}/bin/ops`,
    args: filled,
    cwd: `${HOME}/work`,
    envs: { KUBECONFIG: `${HOME}/.kube/prod` },
  };
  expect(extensionOf(ops)).toMatchObject(expected);
  expect(recipeOf({ extensions: [{ name: 'ops', ...ops }] }).extensions[0]).toMatchObject(expected);
  expect(extensionOf(custom({ run: ['~/bin/go', ...args] })).tools.go.run).toEqual([`${HOME}/bin/go`, ...filled]);
  const settings = { recipes: ['~'], skills: '$HOME/s', system_prompt: '~/p.md', workspaces: { a: { source: '~/a' } } };
  expect(load(settings, { SKEIN_DATA_DIR: '~/data' })).toMatchObject({
    ...{ recipes: [HOME], skills: [`${HOME}/s`], system_prompt: `${HOME}/p.md`, dataDir: `${HOME}/data` },
    workspaces: { a: { source: `${HOME}/a` } },
  });
  const { dir } = folderWith({ 'skein.yaml': 'extensions: { ops: { type: stdio, cmd: ops, cwd: ~ } }' });
  expect(loadConfig({}, dir).extensions.ops.cwd).toBe(HOME);
});

test.each([{ skills: ['${SKILLS}'] }, { workspaces: { a: { source: 'https://x:${GIT_TOKEN}@a.example/a.git' } } }])(
  'any other variable in %j is refused',
  (settings) => {
    expect(() => load(settings, { SKILLS: '/srv', GIT_TOKEN: 'the-token' })).toThrow('is not filled in here');
  },
);

test('envs are filled from the variables that the extension lists', () => {
  const ops = extensionOf(
    stdio({
      envs: { OPS_TOKEN: '${OPS_TOKEN}', AUTH: 'Bearer $OPS_TOKEN', PATH: '/opt:$PATH', B: '${EXTRA}', C: '$2b$12$AB' },
      optional_env_keys: ['EXTRA'],
      ...KEYS,
    }),
  );
  expect(variablesOf(ops, { OPS_TOKEN: 'a$HOME', PATH: '/bin' })).toEqual({
    ...{ OPS_TOKEN: 'a$HOME', AUTH: 'Bearer a$HOME', PATH: '/opt:/bin', C: '$2b$12$AB' },
  });
  expect(() => variablesOf(ops, { PATH: '/bin' })).toThrow('OPS_TOKEN is not set');
  const own = { envs: { DISCORD_TOKEN: '${DISCORD_TOKEN}' }, env_keys: ['DISCORD_TOKEN'] };
  const env = declarePlatformVariables({ DISCORD_TOKEN: 'the-token' }, PLATFORM_VARIABLES);
  expect(() => variablesOf(own, env)).toThrow("is Skein's own");
});

test('an optional variable that is not set is never sent as it is written', () => {
  const ops = extensionOf(remote({ headers: { Tenant: '${TENANT}' }, optional_env_keys: ['TENANT'] }));
  expect(endpointOf(ops, { TENANT: 'a' }).headers).toEqual({ Tenant: 'a' });
  expect(() => endpointOf(ops, {})).toThrow('TENANT is not set');
});

test("a script gets a renamed secret, which is masked, and a person's ~ and $ stay text", async () => {
  const run = ['/bin/sh', '-c', 'test "$GH_TOKEN" = tr0ub4dor && echo "$GH_TOKEN $1"', 'sh', '{{ text }}'];
  const svc = custom({ parameters: [{ key: 'text' }], run }, { envs: { GH_TOKEN: '${OPS_TOKEN}' }, ...KEYS });
  const t = await startCore({
    env: { OPS_TOKEN: 'tr0ub4dor' },
    config: { mode: 'auto', extensions: { svc } },
    recipes: { go: { steps: [{ tool: 'svc__go', args: { text: '~/a $HOME' }, show: true }] } },
  });
  const thread = await t.run('go');
  await thread.shown('Finished: go');
  expect(thread.text()).toContain('[secret] ~/a $HOME');
});

const envOf = (text, outer = {}) => loadConfig(outer, folderWith({ '.env': text }).dir).env;

test('.env fills in variables, but not in single quotes', () => {
  const text = `A=1\nB="\${A}-\${OUTER}" # note\nC='\${A}#'\nD=\${UNSET:-d}\nE=pa$$word\nF= # to do\nOUTER=a#b`;
  expect({ ...envOf(text, { OUTER: 'o' }) }).toEqual({
    A: '1',
    B: '1-o',
    C: '${A}#',
    D: 'd',
    E: 'pa$$word',
    OUTER: 'o',
  });
});

test.each([
  ['$BASE/v1', 'https://api/v1'],
  ['"$BASE $BASE"', 'https://api https://api'],
  ['~/.kube/config', `${homedir()}/.kube/config`],
  ['"{\\"a\\": 1}"', '{"a": 1}'],
  ['"~/a"', '~/a'],
  ["'$BASE $(id)'", '$BASE $(id)'],
  ['$2b$12$ABCDEF', '$2b$12$ABCDEF'],
])('%s in .env is %s', (written, value) => {
  expect(envOf(`BASE=https://api\nIT=${written}`).IT).toBe(value);
});

test.each([
  ['A=1\nPASSWORD=abc#def', '.env:2: PASSWORD: the # would cut its value short'],
  ['URL=postgres://a:${PASSWORD}@db', '.env:1: URL: it reads a variable that is not set'],
  ['URL=$BASE/v1', '.env:1: URL: it reads a variable that is not set'],
  ['TOKEN=$(openssl rand -hex 24)', '.env:1: TOKEN: no command is run here'],
  ['TOKEN="abc', '.env:1: TOKEN: its quote is never closed'],
])('%j in .env is refused', (text, message) => {
  expect(() => envOf(text)).toThrow(message);
});
