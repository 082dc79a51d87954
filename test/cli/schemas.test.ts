import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { IDS } from '../../src/app/config.ts';
import { configText, starterText } from '../../src/cli/init/templates.ts';
import { jsonSchemas } from '../../src/cli/json-schemas.ts';
import { readSettings } from '../../src/config/load.ts';
import { parseYaml } from '../../src/config/yaml.ts';
import { findRecipeFiles, loadRecipe } from '../../src/recipes/index.ts';
import { examplesIn, PAGES } from '../support/pages.ts';
import { folderWith, ROOT } from '../support/process.ts';

const stored = (name) => JSON.parse(readFileSync(join(ROOT, 'schemas', name), 'utf8'));
const ajv = new Ajv({ allowUnionTypes: true });
const VALIDATORS = {
  config: ajv.compile(stored('skein.schema.json')),
  recipe: ajv.compile(stored('recipe.schema.json')),
};

const errorsIn = (kind, text) => (VALIDATORS[kind](parse(text, { merge: true })) ? [] : VALIDATORS[kind].errors);

function succeeds(action) {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

const LOADERS = {
  config: (text) => readSettings(parseYaml(text, 'skein.yaml'), IDS),
  recipe: (text) => loadRecipe(join(folderWith({ 'one.yaml': text }).dir, 'one.yaml')),
};

test.each(Object.entries(jsonSchemas()))('%s is current; `npm run schemas` writes it', (name, schema) => {
  expect(stored(name)).toEqual(JSON.parse(JSON.stringify(schema)));
});

const HEAD = 'title: T, description: D, prompt: P';

describe.each([
  ['config', '# nothing', true],
  ['config', 'recipes: ./recipes', true],
  ['config', '{ rules: , mode: , limits: { max_steps: } }', true],
  ['config', '{ groups: { sre: slack:S1 }, rules: [{ tool: a__b, approve: { by: sre } }] }', true],
  ['config', 'rules: [{ tool: [a__b], approve: true }]', true],
  ['config', 'extensions: { ops: { type: stdio, cmd: x, args: [--port, 80], envs: { DEBUG: true } } }', true],
  ['config', 'modle: x', false],
  ['config', 'mode: manual', false],
  ['config', 'groups: { sre: someone }', false],
  ['config', 'rules: [{ tool: a__b, approve: { cuont: 2 } }]', false],
  ['config', 'extensions: { ops: { type: stdio } }', false],
  ['config', 'extensions: { ops: { type: stdio, cmd: x, uri: y } }', false],
  ['recipe', `{ ${HEAD}, version: 1.0, author: me, unknown: 1 }`, true],
  ['recipe', `recipe: { ${HEAD} }`, true],
  ['recipe', `{ ${HEAD}, extensions: [ops, { name: b, read_only: true }, { type: builtin, name: c, more: 1 }] }`, true],
  ['recipe', 'description: D', false],
  ['recipe', `{ ${HEAD}, steps: [{ tool: a__b, iff: x }] }`, false],
  ['recipe', `{ ${HEAD}, extensions: [{ type: stdio, name: a }] }`, false],
])('the %s %s', (kind, text, isValid) => {
  test(`is ${isValid ? 'accepted' : 'refused'} by the loader and the schema alike`, () => {
    expect([succeeds(() => LOADERS[kind](text)), errorsIn(kind, text).length === 0]).toEqual([isValid, isValid]);
  });
});

test.each(PAGES.flatMap(examplesIn).filter(({ kind }) => kind in VALIDATORS))('$where is valid', ({ kind, text }) => {
  expect(errorsIn(kind, text)).toEqual([]);
});

test('what init writes is valid', () => {
  expect([...errorsIn('config', configText('openai/gpt-5', {})), ...errorsIn('recipe', starterText())]).toEqual([]);
});

const invalidAmong = (files) => files.filter((file) => errorsIn('recipe', readFileSync(file, 'utf8')).length > 0);

test('the shipped recipes are valid', () => {
  expect(invalidAmong(findRecipeFiles(join(ROOT, 'recipes')))).toEqual([]);
});

const CORPUS = join(ROOT, '../shared/data/goose-recipes');

test.skipIf(!existsSync(CORPUS))("goose's recipes are valid, where they load and are YAML as written", () => {
  const isPlain = (file) => succeeds(() => loadRecipe(file) && parse(readFileSync(file, 'utf8')));
  const files = findRecipeFiles(CORPUS).filter(isPlain);
  expect(files.length).toBeGreaterThan(20);
  expect(invalidAmong(files)).toEqual([]);
});
