import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkValues, resolveRecipe } from '../../src/recipes/index.ts';
import { folderWith, parameter, recipeOf, TRUSTED, UNTRUSTED } from './support.ts';

const select = { input_type: 'select', options: ['staging', 'production'] };
const check = (fields: object, a: string, trust = UNTRUSTED) =>
  checkValues(recipeOf({ parameters: [parameter('a', fields)] }), { a }, trust);

test.each([
  [{ input_type: 'number' }, ' 1.50 ', '1.50'],
  [{ input_type: 'boolean' }, 'No', 'false'],
  [{ input_type: 'date' }, '2028-02-29', '2028-02-29'],
  [select, 'STAGING', 'staging'],
  [{ pattern: 'v\\d+' }, 'v12', 'v12'],
  [{ input_type: 'number', default: 3 }, '', '3'],
  [{ default: 'x' }, '', ''],
])('%j takes %j', (fields, text, a) => {
  expect(check(fields, text)).toEqual({ values: { a }, missing: [], errors: {} });
});

test.each([
  [{ input_type: 'number' }, '0x10', /a number/],
  [{ input_type: 'number' }, '1e999', /a number/],
  [{ input_type: 'boolean' }, 'maybe', /true or false/],
  [{ input_type: 'date' }, '2026-02-30', /YYYY-MM-DD/],
  [select, 'prodution', /Did you mean "production"/],
  [{ pattern: 'a|v\\d+' }, 'v1\nmore', /must match/],
  [{}, 'a\0b', /NUL/],
])('%j refuses %j', (fields, text, message) => {
  expect(check(fields, text).errors.a).toMatch(message);
});

test('missing and misspelt parameters are named', () => {
  const parameters = [
    parameter('version'),
    parameter('why', { requirement: 'user_prompt' }),
    parameter('target', { default: 'x' }),
  ];
  const recipe = recipeOf({ parameters });
  const given = { version: ' ', taget: 'y', unrelated: 'z' };
  const { missing, errors } = checkValues(recipe, given, UNTRUSTED);
  expect(missing.map(({ key }) => key)).toEqual(['version', 'why']);
  expect(errors).toEqual({ taget: 'no such parameter. Did you mean "target"?' });
  expect(() => resolveRecipe(recipe, given, UNTRUSTED)).toThrow('demo: version: is missing');
});

test('a file value is a path only for the operator', () => {
  const path = join(folderWith({ 'a.txt': 'contents' }), 'a.txt');
  expect(check({ input_type: 'file' }, path, TRUSTED).values.a).toBe('contents');
  expect(check({ input_type: 'file' }, path).values.a).toBe(path);
  expect(check({ input_type: 'file' }, `${path}.gone`, TRUSTED).errors.a).toMatch(/no such file/);
});

describe('an untrusted value in an extension', () => {
  const withExtension = (extension: object, fields: object = {}) =>
    recipeOf({
      parameters: [parameter('a', fields)],
      extensions: [{ type: 'stdio', name: 'x', cmd: 'server', ...extension }],
    });
  const command = (line: string) => {
    const [cmd, ...args] = line.replace('@@', '{{a}}').split(' ');
    return withExtension({ cmd, args });
  };

  test.each([
    { cmd: '{{ a }}' },
    { cwd: '{{ a }}' },
    { envs: { A: '{% set b = a %}{{ b }}' } },
    { env_keys: ['{{ a }}'] },
    { args: ['{{ a }}'], cwd: '/srv' },
    { type: 'streamable_http', uri: 'http://{{ a }}/' },
    { type: 'sse', uri: 'http://127.0.0.1/', headers: { A: '{{ a }}' } },
    { type: 'inline_python', code: '{{ a }}' },
    { type: 'inline_python', code: 'pass', dependencies: ['{{ a }}'] },
    { type: 'builtin', name: '{{ a }}' },
  ])('reaches %j only when the recipe bounds it', (extension) => {
    const errorOf = (fields: object, a: string, trust = UNTRUSTED) =>
      checkValues(withExtension(extension, fields), { a }, trust).errors.a;
    expect(errorOf({ default: 'usual' }, 'other')).toMatch(/cannot be free text/);
    expect(errorOf({}, 'other', TRUSTED)).toBeUndefined();
    expect(errorOf({ default: 'usual' }, 'usual')).toBeUndefined();
    expect(errorOf(select, 'staging')).toBeUndefined();
    expect(errorOf({ input_type: 'number' }, '80')).toBeUndefined();
    expect(errorOf({ pattern: '[a-z]+' }, 'other')).toBeUndefined();
  });

  test('may steer a condition, or go into a description', () => {
    const recipe = withExtension({ args: ['{% if a == "x" %}-v{% endif %}'], description: '{{ a }}' });
    expect(checkValues(recipe, { a: '/ any' }, UNTRUSTED).errors).toEqual({});
  });

  test.each([
    'npx -y @scope/files @@',
    'uvx mcp-server-git --repository @@',
    'node {{recipe_dir}}/server.js --root=@@',
    'uv run python -m files ./@@/out',
    'server @@',
  ])('may be a relative path in: %s', (line) => {
    expect(resolveRecipe(command(line), { a: 'data/été 1' }, UNTRUSTED).start_in_session_folder).toEqual(['x']);
  });

  test.each(['/', '..', 'a/../..', '~', '--flag', 'C:\\', 'file:///x', '$HOME'])('may not be the path %s', (a) => {
    expect(checkValues(command('npx -y files @@'), { a }, UNTRUSTED).errors.a).toMatch(/relative path/);
  });

  test.each([
    'npx -y @@',
    'npx -p tool @@',
    'npx tsx@4 @@',
    '/usr/bin/python3 -m @@',
    'uv run --with x @@',
    'node --require a.js @@',
    'sh -c @@',
    'docker run -i --rm @@',
    'server --exec @@',
    'server -- @@',
    'server /@@',
    'server .@@',
    'server {{a|replace("_","/")}}',
  ])('may not be the program, or leave the folder, in: %s', (line) => {
    expect(checkValues(command(line), { a: 'data' }, UNTRUSTED).errors.a).toMatch(/cannot be free text/);
  });
});
