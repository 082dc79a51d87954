import { rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { InputError } from '../../src/config/errors.ts';
import { findRecipeFiles, loadRecipe, openLibrary, resolveRecipe } from '../../src/recipes/index.ts';
import { folderWith, HEAD, parameter, promptOf, recipeOf, TRUSTED, yamlOf } from './support.ts';

describe('loadRecipe', () => {
  test('names a recipe after its file, or its folder', () => {
    const folder = folderWith({
      'Ship.yml': yamlOf({}),
      'Triage/recipe.json': '{"title":"t","description":"d","prompt":"p"}',
    });
    expect(findRecipeFiles(folder).map((file) => loadRecipe(file).name)).toEqual(['ship', 'triage']);
  });

  test('reads a BOM, CRLF, accents and unquoted numbers as clean text', () => {
    const clean = `title: "2024"\ndescription: café\nprompt: |\n  né\n  deux\n`;
    const saved = `\ufeff${clean.replaceAll('\n', '\r\n').replaceAll('"', '')}`;
    expect(resolveRecipe(recipeOf(saved), {}, TRUSTED).hash).toBe(resolveRecipe(recipeOf(clean), {}, TRUSTED).hash);
    expect(promptOf(saved)).toBe('né\ndeux\n');
  });

  test('keeps named extensions apart from defined ones, and no list apart from an empty one', () => {
    const extensions = [
      'ops',
      { name: 'github', read_only: true },
      { type: 'builtin', name: 'memory', read_only: true },
    ];
    expect(recipeOf({ extensions })).toMatchObject({
      extensions: [{ name: 'memory', read_only: true }],
      named_extensions: [{ name: 'ops' }, { name: 'github', read_only: true }],
    });
    expect(recipeOf({}).extensions).toBeUndefined();
    expect(recipeOf({ extensions: [] }).extensions).toEqual([]);
  });

  test('warns of what goose refuses or ignores', () => {
    expect(recipeOf({ parameters: [parameter('a', { requirement: 'optional' })], setings: {} }).warnings).toEqual([
      expect.stringMatching(/setings: unknown key.*"settings"/),
      expect.stringMatching(/demo.yaml:5: .*optional with no default/),
      expect.stringMatching(/"a" is never used/),
    ]);
  });

  const aliases = Array.from({ length: 9 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`).join('\n');

  test.each<[string, string | object, RegExp]>([
    ['an empty file', '', /demo.yaml:1: title: is missing/],
    ['a misspelt prompt', `${HEAD}promt: p`, /nothing to do.*\n.*Did you mean "prompt"/],
    ['a wrapped mistake', 'recipe:\n  title: t\n  description: d\n  prompt: "{{ a }}"', /:4: recipe.prompt: "a"/],
    ['a select without options', { parameters: [parameter('a', { input_type: 'select' })] }, /needs options/],
    ['a bad pattern', { parameters: [parameter('a', { pattern: 'a)|(b' })] }, /pattern: Invalid regular/],
    ['a file with a default', { parameters: [parameter('a', { input_type: 'file', default: 'x' })] }, /cannot have/],
    ['an extension without a type', { extensions: [{ name: 'a', cmd: 'b' }] }, /extensions\[0\].type: must be one of/],
    ['a misspelt step key', { steps: [{ tool: 'a', iff: 'x' }] }, /Did you mean "if"/],
    [
      'a repeated step id',
      { steps: ['a', 'b'].map((tool) => ({ id: 'x', tool })) },
      /steps\[1\].id: "x" is used twice/,
    ],
    ['half an expression', { steps: [{ tool: 'a', if: '{{ now }} == 1' }] }, /must be one expression/],
    ['a broken condition', { steps: [{ tool: 'a', if: 'now = 1' }] }, /must be one expression/],
    ['unquoted braces', `${HEAD}steps:\n- tool: a\n  args:\n    x: {{ now }}`, /:6: steps\[0\].args.x: .*in quotes/],
    ['every without until', { steps: [{ tool: 'a', every: '5s' }] }, /only with "until"/],
    ['a run name in the lock', { lock: '{{ now }}' }, /Only steps, instructions and the prompt/],
    ['a bad schema', { response: { json_schema: { type: 'thing' } } }, /not a valid JSON Schema/],
    ['no retries', { retry: { max_retries: 0, checks: [] } }, /max_retries: must be more than 0/],
    [
      'a missing sub-recipe',
      { sub_recipes: [{ name: 'a', path: 'gone.yaml' }] },
      /sub_recipes\[0\].path: .*no such file/,
    ],
    ['a cycle', { sub_recipes: [{ name: 'a', path: '{{ recipe_dir }}/demo.yaml' }] }, /cycle: demo.yaml → demo.yaml/],
    ['a huge file', `${HEAD}prompt: ${'x'.repeat(2 ** 20)}`, /limit of 1 MiB/],
    ['deep nesting', `${HEAD}x: ${'['.repeat(100)}${']'.repeat(100)}`, /levels deep/],
    ['an alias bomb', `${HEAD}a0: &a0 [x]\n${aliases}`, /fewer aliases/],
  ])('refuses %s', (_name, recipe, message) => {
    expect(() => recipeOf(recipe)).toThrow(message);
    expect(() => recipeOf(recipe)).toThrow(InputError);
  });
});

test('findRecipeFiles passes over what is not a recipe', () => {
  const recipe = yamlOf({});
  const folder = folderWith({
    'a.yaml': recipe,
    'x/y/b.yml': recipe,
    'package.json': '{}',
    'node_modules/c.yaml': recipe,
  });
  expect(findRecipeFiles(folder).map((file) => relative(folder, file))).toEqual(['a.yaml', 'x/y/b.yml']);
  expect(() => findRecipeFiles(join(folder, 'gone'))).toThrow(/no such file or folder/);
});

describe('openLibrary', () => {
  test('serves the good recipes beside a broken one', () => {
    const good = yamlOf({});
    const files = { 'release.yaml': good, 'release.json': good, 'a/recipe.yaml': good, 'parts/b.yaml': good };
    const folder = folderWith({ ...files, 'broken.yaml': 'title: [', 'package.json': '{}' });
    const library = openLibrary([folder, join(folder, 'gone')]);
    expect(library.list().map(({ name }) => name)).toEqual(['a', 'release']);
    expect(library.get('RELEASE').file).toMatch(/release.yaml$/);
    expect(() => library.get('relase')).toThrow('Did you mean "release"?');
    expect(() => library.get('broken')).toThrow(/broken.yaml:1: not valid YAML/);
    expect(library.problems()).toEqual(
      [/no such folder/, /broken.yaml/, /is taken by/].map((one) => expect.stringMatching(one)),
    );
  });

  test('follows edits, and keeps the last good version through a broken one', () => {
    const folder = folderWith({ 'a.yaml': yamlOf({ prompt: 'one' }) });
    const file = join(folder, 'a.yaml');
    const library = openLibrary([folder]);
    expect(library.problems()).toEqual([]);
    writeFileSync(file, '');
    expect(library.get('a')).toMatchObject({ prompt: 'one', brokenEdit: expect.stringContaining('last good version') });
    expect(library.problems()).toHaveLength(1);
    writeFileSync(file, yamlOf({ prompt: 'second' }));
    expect(library.get('a')).toMatchObject({ prompt: 'second' });
    expect(library.get('a').brokenEdit).toBeUndefined();
    expect(library.problems()).toEqual([]);
    rmSync(file);
    expect(library.list()).toEqual([]);
  });

  test('notices a change in an included file or a sub-recipe', () => {
    const folder = folderWith({
      'a.yaml': `${HEAD}prompt: {% include "text.md" %}\nsub_recipes: [{name: b, path: parts/b.yaml}]`,
      'text.md': 'one',
      'parts/other.txt': '',
    });
    const library = openLibrary([folder]);
    expect(library.list()).toEqual([]);
    writeFileSync(join(folder, 'parts/b.yaml'), yamlOf({}));
    expect(library.get('a').prompt).toBe('one');
    writeFileSync(join(folder, 'text.md'), 'second');
    expect(library.get('a').prompt).toBe('second');
  });
});
