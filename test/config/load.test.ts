import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadAdapters } from '../../src/app/adapters.ts';
import { loadConfig } from '../../src/app/config.ts';
import { readHttp } from '../../src/config/environment.ts';
import { parseYaml } from '../../src/config/yaml.ts';
import { folderWith } from '../support/process.ts';

const load = (files, env = {}) => loadConfig(env, folderWith(files).dir);

test('with no files, everything has its default', () => {
  const config = load({});
  expect(config).toMatchObject({ mode: 'smart_approve', rules: [], dataDir: join(config.dir, '.skein') });
});

test('a BOM, CRLF, accents and unquoted numbers read as a clean file does', () => {
  const yaml =
    'mode: auto\nextensions:\n  ops: { type: stdio, cmd: café, args: [80, 1.50] }\nrules:\n  - { tool: ops__x, deny: Très mal }\n';
  const env = '  # The model\n \nSKEIN_MODEL=ollama/a\nPORT=\n';
  const saved = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
  const { model, extensions, rules, env: read } = load({ 'skein.yaml': saved(yaml), '.env': saved(env) });
  expect(read).toEqual({ SKEIN_MODEL: 'ollama/a' });
  expect({ model, extensions, rules }).toMatchObject({
    model: 'ollama/a',
    extensions: { ops: { name: 'ops', cmd: 'café', args: ['80', '1.50'] } },
    rules: [{ deny: 'Très mal' }],
  });
});

test('the process wins over .env, and that over skein.yaml', () => {
  const files = { 'skein.yaml': 'model: ollama/a', '.env': 'SKEIN_MODEL=ollama/b' };
  expect(load(files).model).toBe('ollama/b');
  expect(load(files, { SKEIN_MODEL: 'ollama/c' }).model).toBe('ollama/c');
});

test.each([
  ['mode: auto\nmodle: x', 'skein.yaml:2: modle: unknown key "modle". Did you mean "model"?'],
  ['mode: aprove', 'Did you mean "approve"?'],
  ['rules:\n  - tool: x', 'skein.yaml:2: rules[0]: needs exactly one of allow, deny and approve.'],
  [
    'groups: { sre: [slack:U1] }\nrules:\n  - { tool: x, approve: { by: [srf] } }',
    'skein.yaml:3: rules[0].approve.by: there is no group "srf". Did you mean "sre"?',
  ],
  ['rules:\n  - { tool: x, approve: { count: 2 } }', 'can never be met'],
  ['rules:\n  - { tool: x, approve: { expires: soon } }', 'must be a time such as'],
  ['groups: { sre: [U0123] }', 'groups.sre[0]: must be an id such as slack:U0123'],
  ['extensions:\n  a: { type: stdio }', 'skein.yaml:2: extensions.a.cmd: is missing. Add it.'],
  ['extensions:\n  a: { type: streamable_http, uri: x, header: {} }', 'Did you mean "headers"?'],
  ['recipes: [nowhere]', 'nowhere does not exist.'],
  ['mode: [', 'not valid YAML'],
])('%j is refused with the place and the fix', (yaml, message) => {
  expect(() => load({ 'skein.yaml': yaml })).toThrow(message);
});

test.each([
  [{ SLACK_BOT_TOKEN: 'x' }, 'needs SLACK_APP_TOKEN'],
  [{ SLACK_APP_TOKEN: 'x' }, 'SLACK_BOT_TOKEN is missing'],
  [{ PORT: 'eighty' }, 'PORT: "eighty" is not a port'],
])('%j is refused', async (env, message) => {
  await expect(loadAdapters(env).then(() => readHttp(env))).rejects.toThrow(message);
});

test('old line ends are read, and a pasted fence or a non-breaking space is named', () => {
  expect(parseYaml('a: 1\rb: 2\r', 'f').data).toEqual({ a: 1, b: 2 });
  expect(() => parseYaml('```yaml\na: 1\n```', 'f')).toThrow('Remove the ``` lines');
  expect(() => parseYaml('a:\u00a01\nb: 2', 'f')).toThrow('non-breaking');
});
