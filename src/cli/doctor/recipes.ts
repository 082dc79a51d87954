import { realpathSync } from 'node:fs';
import { join, sep } from 'node:path';
import { missingForRecipe } from '../../app/prerequisites.ts';
import { PACKAGE_ROOT } from '../../config/files.ts';
import type { Config } from '../../config/load.ts';
import { needsSecretKey, openLibrary, type Recipe } from '../../recipes/index.ts';
import { secretKeyProblem } from '../../store/secret-key.ts';
import { failure, ok, type Result, warning } from './result.ts';

export async function checkRecipes(config: Config): Promise<Result[]> {
  const library = openLibrary(config.recipes);
  const loaded = await Promise.all(library.list().map((recipe) => checkRecipe(config, recipe)));
  return [...loaded.flat(), ...library.problems().flatMap((problem) => failure('recipe', problem))];
}

async function checkRecipe(config: Config, recipe: Recipe): Promise<Result[]> {
  const subject = `recipe ${recipe.name}`;
  const noKey = needsSecretKey(recipe, Object.values(config.extensions)) && secretKeyProblem(config.env);
  const needs = [...(await missingForRecipe(config, recipe)), ...(noKey ? [noKey] : [])];
  const text = [...needs, ...recipe.warnings].join(' ');
  if (needs.length > 0 && isReliedOn(config, recipe)) return failure(subject, text);
  return text ? warning(subject, text) : ok(subject);
}

/** A shipped recipe is only an example, until a command or a trigger names it. */
export function isReliedOn({ commands, schedules, webhooks, api }: Config, { name, dir }: Recipe): boolean {
  const isShipped = (dir + sep).startsWith(join(realpathSync(PACKAGE_ROOT), 'recipes', sep));
  const triggered = [...Object.values(schedules), ...Object.values(webhooks)].map(({ recipe }) => recipe);
  const listed = [...Object.values(api?.callers ?? {}), api?.people ?? []].flat().flatMap(({ recipes }) => recipes);
  return !isShipped || [...Object.values(commands), ...triggered, ...listed].includes(name);
}
