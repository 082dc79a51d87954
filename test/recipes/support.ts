import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { loadRecipe, renderText, resolveRecipe, type Values } from '../../src/recipes/index.ts';

export const TRUSTED = { trusted: true };
export const UNTRUSTED = { trusted: false };
export const HEAD = 'title: t\ndescription: d\n';

/** A temporary folder that holds these files until the test ends. */
export function folderWith(files: Record<string, string>): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'skein-recipes-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

export const yamlOf = (fields: object) => stringify({ title: 't', description: 'd', prompt: 'p', ...fields });

/** Loads `demo.yaml`, given as its text or as the fields that differ from a minimal recipe. */
export function recipeOf(recipe: string | object, beside: Record<string, string> = {}) {
  const text = typeof recipe === 'string' ? recipe : yamlOf(recipe);
  return loadRecipe(join(folderWith({ 'demo.yaml': text, ...beside }), 'demo.yaml'));
}

export const parameter = (key: string, fields: object = {}) => ({
  key,
  input_type: 'string',
  requirement: 'default' in fields ? 'optional' : 'required',
  description: 'd',
  ...fields,
});

export function promptOf(recipe: string | object, given: Values = {}, beside: Record<string, string> = {}) {
  return renderText(resolveRecipe(recipeOf(recipe, beside), given, UNTRUSTED), { steps: {} }).prompt;
}
