import { statSync } from 'node:fs';
import { join } from 'node:path';
import { machineTimeZone, usableTimeZone } from '../common/time-zone.ts';
import { didYouMean, InputError } from '../config/errors.ts';
import { type Giver, loadRecipe, openLibrary, type Recipe, type Values } from '../recipes/index.ts';

/** A recipe as the command line names it: by its path, or by its name in the configured folders. */
export function findRecipe(nameOrPath: string, folders: () => string[]): Recipe {
  if (!/[\\/]|\.(ya?ml|json)$/i.test(nameOrPath)) return openLibrary(folders()).get(nameOrPath);
  const isFolder = statSync(nameOrPath, { throwIfNoEntry: false })?.isDirectory();
  return loadRecipe(isFolder ? join(nameOrPath, 'recipe.yaml') : nameOrPath, folders);
}

export function readParams(recipe: Recipe, params: string[] = []): Values {
  const keys = recipe.parameters.map(({ key }) => key);
  const entries = params.map((param): [string, string] => {
    const at = param.indexOf('=');
    if (at < 1) throw new InputError(`--param ${param}: write it as key=value.`);
    const key = param.slice(0, at).trim();
    if (!keys.some((known) => known.toLowerCase() === key.toLowerCase()) && !didYouMean(key, keys)) {
      console.error(`${recipe.name} has no parameter "${key}", so that value is not used.`);
    }
    return [key, param.slice(at + 1)];
  });
  return Object.fromEntries(entries);
}

/** Whoever gives values on the command line. */
export const operator = (): Giver => ({ trusted: true, timeZone: usableTimeZone(machineTimeZone()) });
