import { realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { machineTimeZone, usableTimeZone } from '../common/time-zone.ts';
import { didYouMean, InputError } from '../config/errors.ts';
import type { RecipeFolder } from '../config/recipe-folders.ts';
import { type Giver, loadRecipe, openLibrary, type Recipe, type Values } from '../recipes/index.ts';

/** A recipe as the command line names it: by its path, or by its name in the configured folders. */
export function findRecipe(nameOrPath: string, folders: RecipeFolder[]): Recipe {
  if (!/[\\/]|\.(ya?ml|json)$/i.test(nameOrPath)) return openLibrary(folders).get(nameOrPath);
  const isFolder = statSync(nameOrPath, { throwIfNoEntry: false })?.isDirectory();
  return loadRecipe(isFolder ? join(nameOrPath, 'recipe.yaml') : nameOrPath, folders);
}

/** The same, for a recipe that is to pass the rules. A path may lead to one that is on offer. */
export function findRecipeToRun(nameOrPath: string, folders: RecipeFolder[]): Recipe {
  const recipe = findRecipe(nameOrPath, folders);
  if (recipe.isOffered) return recipe;
  const offered = openLibrary(folders)
    .list()
    .find(({ name }) => name === recipe.name);
  return offered && realpathSync(offered.file) === realpathSync(recipe.file) ? offered : recipe;
}

export function splitParam(param: string): [string, string] {
  const at = param.indexOf('=');
  if (at < 1) throw new InputError(`--param ${param}: write it as key=value.`);
  return [param.slice(0, at).trim(), param.slice(at + 1)];
}

export function readParams(recipe: Recipe, params: string[] = []): Values {
  const keys = recipe.parameters.map(({ key }) => key);
  const entries = params.map((param): [string, string] => {
    const [key, value] = splitParam(param);
    if (!keys.some((known) => known.toLowerCase() === key.toLowerCase()) && !didYouMean(key, keys)) {
      console.error(`${recipe.name} has no parameter "${key}", so that value is not used.`);
    }
    return [key, value];
  });
  return Object.fromEntries(entries);
}

/** Whoever gives values on the command line. */
export const operator = (): Giver => ({ trusted: true, timeZone: usableTimeZone(machineTimeZone()) });
