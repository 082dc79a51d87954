import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import {
  effectiveRecipe,
  findRecipeFiles,
  loadRecipe,
  type Recipe,
  renderText,
  resolveRecipe,
  type Values,
} from '../../src/recipes/index.ts';
import { folderWith, TRUSTED, UNTRUSTED } from './support.ts';

const DATA = fileURLToPath(new URL('../../../shared/data/goose-recipes', import.meta.url));
const present = existsSync(DATA);
const read = (name: string) => JSON.parse(readFileSync(join(DATA, name), 'utf8'));

/** The recorded `file` values are paths relative to `folder`. */
function withPaths(recipe: Recipe, given: Values, folder: string): Values {
  const files = recipe.parameters.filter(({ key, input_type }) => input_type === 'file' && key in given);
  return { ...given, ...Object.fromEntries(files.map(({ key }) => [key, join(folder, given[key] ?? '')])) };
}

test('the recorded goose output is at hand', ({ skip }) => {
  skip(!present, '../shared/data/goose-recipes is absent, so nothing is compared with goose');
});

describe.runIf(present)('public recipes', () => {
  const cases: { file: string; params?: Values; prompt?: string; instructions?: string; refused?: string }[] = present
    ? read('expected.json')
    : [];

  test.each(cases.filter(({ refused }) => !refused))('$file renders as in goose', (expected) => {
    const recipe = loadRecipe(join(DATA, 'files', expected.file));
    const resolved = resolveRecipe(recipe, withPaths(recipe, expected.params ?? {}, DATA), TRUSTED);
    const text = renderText(resolved, { steps: {} });
    for (const field of ['prompt', 'instructions'] as const) {
      const wanted = expected[field]?.replaceAll('$CORPUS', realpathSync(join(DATA, 'files'))).trim();
      expect(text[field]?.trim()).toBe(wanted);
      expect(effectiveRecipe(resolved)[field]).toBe(text[field]);
    }
    expect(() => resolveRecipe(recipe, expected.params ?? {}, UNTRUSTED)).not.toThrow();
  });

  test.each(cases.filter(({ refused }) => refused))(
    '$file, which goose refuses, loads or says what to fix',
    ({ file }) => {
      const load = () => loadRecipe(join(DATA, 'files', file));
      if (file.endsWith('pull-request-generator.json')) expect(load).toThrow(/\.json:6: prompt: .* Declare it/);
      else expect(load).not.toThrow();
    },
  );

  test('all are found in their folder', () => {
    expect(findRecipeFiles(join(DATA, 'files')).sort()).toEqual(
      cases.map(({ file }) => join(DATA, 'files', file)).sort(),
    );
  });

  test('csv-file-merger refuses / as the root of its filesystem server', () => {
    const { file = '', params } = cases.find(({ file }) => file.endsWith('csv-file-merger.yaml')) ?? {};
    const recipe = loadRecipe(join(DATA, 'files', file));
    expect(() => resolveRecipe(recipe, { ...params, directory_path: '/' }, UNTRUSTED)).toThrow(
      /directory_path.*relative/,
    );
  });
});

describe.runIf(present)('probes', () => {
  type Probe = { name: string; recipe: string; params: string[]; ok: boolean; output: string };
  const probes: { files: Values; cases: Probe[] } = present ? read('probes.json') : { files: {}, cases: [] };

  /** Where Skein differs on purpose: the prompt that it gives, or its error. */
  const DIFFERENT: Record<string, string | RegExp> = {
    bool_false: 'TRUTHY eqtrue',
    bool_false2: 'falsy',
    select_bad: /must be one of x, y/,
    number_bad: /must be a number/,
    file_multi: 'l1\nl2: x',
    newkey: 'hi\nactivities: [added]',
    wrapped_num: 'x 5',
    tojson: 'v "1"',
    multi: 'l1\nl2',
    quote: 'v say "hi"',
    odd_in_raw: '{{ .State }}',
    hash: '${#arr[@]}',
    gha: '${{ secrets.X }}',
    ...Object.fromEntries(
      ['comment', 'sse', 'frontend', 'inline', 'noargs', 'numargs', 'author'].map((name) => [name, 'p']),
    ),
  };

  function promptOf(probe: Probe): string {
    const beside = Object.entries(probes.files).map(([name, text]) => [join('in', name), text]);
    const file = join(folderWith({ ...Object.fromEntries(beside), 'in/probe.yaml': probe.recipe }), 'in/probe.yaml');
    const recipe = loadRecipe(file);
    const given = Object.fromEntries(probe.params.map((pair) => pair.split(/=(.*)/s)));
    return String(
      effectiveRecipe(resolveRecipe(recipe, withPaths(recipe, given, dirname(file)), TRUSTED)).prompt,
    ).trim();
  }

  test.each(probes.cases)('$name', (probe) => {
    const expected =
      DIFFERENT[probe.name] ?? (probe.ok ? parse(probe.output).prompt.trim() : /^(\S+\.yaml:\d+|probe): /);
    if (typeof expected === 'string') expect(promptOf(probe)).toBe(expected);
    else expect(() => promptOf(probe)).toThrow(expected);
  });
});
