import { expect, test } from 'vitest';
import { recipeExtension } from '../../src/config/extension.ts';
import { serverHash } from '../../src/extensions/destination.ts';

const stdio = { type: 'stdio', cmd: 'node', args: ['ops.js'], env_keys: ['TOKEN'] };
const remote = {
  type: 'streamable_http',
  uri: 'https://${HOST}/${TENANT}/mcp?t=${TOKEN}',
  env_keys: ['HOST', 'TENANT', 'TOKEN'],
};
const python = { type: 'inline_python', code: 'print(1)' };

function hash(extension, env = {}) {
  const variables = { HOST: 'a.example', TENANT: 'eu', TOKEN: 'one', ...env };
  return serverHash(recipeExtension.parse({ name: 'ops', ...extension }), { cwd: '/srv', env: variables });
}

test.each(
  [
    [stdio, { cmd: 'deno' }],
    [stdio, { args: ['ops.js', '--prod'] }],
    [stdio, { cwd: 'other' }],
    [stdio, { envs: { CLUSTER: 'prod' } }],
    [remote, { type: 'sse' }],
    [remote, { uri: 'https://b.example/mcp' }],
    [remote, { headers: { 'X-Scope-OrgID': 'prod' } }],
    [remote, { headers: { 'X-Keyspace': 'prod' } }],
    [remote, { headers: { 'X-Project-Key': 'prod' } }],
    [remote, {}, { HOST: 'b.example' }],
    [remote, {}, { TENANT: 'us' }],
    [python, { code: 'print(2)' }],
    [python, { dependencies: ['requests'] }],
    [{ type: 'builtin' }, { sandbox: 'none' }],
    [{ type: 'builtin' }, { network: true }],
  ].map(([before, change, env]) => ({ before, change, env })),
)('$change with $env is another server', ({ before, change, env }) => {
  expect(hash({ ...before, ...change }, env)).not.toBe(hash(before));
});

test.each([
  [stdio, { description: 'New.', timeout: 5, available_tools: ['a'], cwd: '.' }],
  [stdio, { env_keys: ['OTHER_TOKEN'] }],
  [remote, { headers: { Authorization: 'Bearer two', 'X-Api-Key': 'two', 'X-GitHub-PAT': 'two' } }],
  [{ type: 'builtin' }, { type: 'platform' }],
])('%j with %j and a new secret is the same', (before, change) => {
  expect(hash({ ...before, ...change }, { TOKEN: 'two' })).toBe(hash(before));
});
