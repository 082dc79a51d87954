import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { effectiveRecipe, renderText, resolveRecipe, resolveSubRecipe } from '../../src/recipes/index.ts';
import { parameter, recipeOf, TRUSTED, UNTRUSTED, yamlOf } from './support.ts';

const parameters = [parameter('a')];

test('fills every field, and is plain JSON', () => {
  const recipe = recipeOf({
    parameters,
    title: 'Ship {{ a }}',
    lock: 'deploy-{{ a }}',
    settings: { goose_model: '{{ a }}', max_turns: 3 },
    activities: ['{{ a }}', 'Message: hello {{ a }}'],
    extensions: [{ type: 'stdio', name: 'x', cmd: 'node', args: ['{{ recipe_dir }}/x.js'] }],
  });
  const resolved = resolveRecipe(recipe, { a: 'message: x' }, UNTRUSTED);
  expect(resolved).toStrictEqual(JSON.parse(JSON.stringify(resolved)));
  expect(resolved).toMatchObject({
    title: 'Ship message: x',
    lock: 'deploy-message: x',
    settings: { goose_model: 'message: x', max_turns: 3 },
    activities: ['message: x'],
    opening: 'hello message: x',
    extensions: [{ args: [`${recipe.dir}/x.js`] }],
  });
});

test('the hash follows values and sub-recipes, not the folder', () => {
  const hashOf = (a: string, prompt: string) => {
    const recipe = recipeOf(
      { parameters, sub_recipes: [{ name: 's', path: 's.yaml' }] },
      { 's.yaml': yamlOf({ prompt }) },
    );
    return resolveRecipe(recipe, { a }, TRUSTED).hash;
  };
  expect(hashOf('1', 'p')).toBe(hashOf('1', 'p'));
  expect(new Set([hashOf('1', 'p'), hashOf('2', 'p'), hashOf('1', 'q')]).size).toBe(3);
});

test('the commit is recorded once git holds the file', () => {
  const recipe = recipeOf({});
  const identity = ['-c', 'user.name=t', '-c', 'user.email=t@example.test', '-c', 'commit.gpgsign=false'];
  const git = (...args: string[]) => execFileSync('git', [...identity, ...args], { cwd: recipe.dir, stdio: 'pipe' });
  git('init');
  git('commit', '--allow-empty', '-m', 'Start');
  expect(resolveRecipe(recipe, {}, TRUSTED).commit).toBeUndefined();
  git('add', '.');
  git('commit', '-m', 'Add');
  expect(resolveRecipe(recipe, {}, TRUSTED).commit).toBe(String(git('rev-parse', 'HEAD')).trim());
});

test('the effective recipe leaves in braces what only a run knows', () => {
  const resolved = resolveRecipe(recipeOf({ parameters, prompt: '{{ a }} {{ steps.x.text }}' }), { a: '1' }, TRUSTED);
  expect(effectiveRecipe(resolved)).toMatchObject({ title: 't', prompt: '1 {{ steps.x.text }}', hash: resolved.hash });
});

describe('sub-recipes', () => {
  const parentOf = (child: object, values: object) =>
    recipeOf({ parameters, sub_recipes: [{ name: 'child', path: 'c.yaml', values }] }, { 'c.yaml': yamlOf(child) });

  test('freeze without their file, and presets win', () => {
    const recipe = parentOf(
      { parameters: [parameter('x'), parameter('y')], prompt: '{{ x }} {{ y }}' },
      { x: '{{ a }}', z: [1] },
    );
    const parent = resolveRecipe(recipe, { a: '{{ 7*7 }}' }, UNTRUSTED);
    rmSync(`${recipe.dir}/c.yaml`);
    expect(renderText(resolveSubRecipe(parent, 'child', { X: 'no', y: '2' }), { steps: {} }).prompt).toBe(
      '{{ 7*7 }} 2',
    );
    expect(() => resolveSubRecipe(parent, 'chlid', {})).toThrow('Did you mean "child"?');
  });

  test('a value stays untrusted through a preset', () => {
    const child = { parameters, extensions: [{ type: 'stdio', name: 'x', cmd: '{{ a }}' }] };
    const resolveChild = (values: object, trust = UNTRUSTED) =>
      resolveSubRecipe(resolveRecipe(parentOf(child, values), { a: 'chosen' }, trust), 'child', { a: 'model' });
    expect(resolveChild({ a: 'fixed' }).extensions).toMatchObject([{ cmd: 'fixed' }]);
    expect(resolveChild({ a: '{{ a }}' }, TRUSTED).extensions).toMatchObject([{ cmd: 'chosen' }]);
    expect(() => resolveChild({ a: '{{ a }}' })).toThrow(/cannot be free text/);
    expect(() => resolveChild({}, TRUSTED)).toThrow(/cannot be free text/);
  });
});

test.each(['{{ a }}', '"{{ a }}"', "'{{ a }}'", '"$(printf %s "{{ a }}")"'])(
  'a value is inert as %s in a retry command',
  (word) => {
    const a = `x'; echo "ran" $(echo ran) \`echo ran\` \\`;
    const recipe = recipeOf({
      parameters: [...parameters, parameter('print', { default: 'printf %s' })],
      retry: { max_retries: 1, checks: [{ type: 'Shell', command: `{{ print }} \\'${word}` }] },
    });
    const command = resolveRecipe(recipe, { a }, UNTRUSTED).retry?.checks[0]?.command ?? '';
    const printed = execFileSync('sh', ['-c', command], { cwd: recipe.dir, encoding: 'utf8' });
    expect(printed).toBe(`'${a}`);
  },
);
