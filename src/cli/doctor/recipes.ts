import { realpathSync } from 'node:fs';
import { join, sep } from 'node:path';
import { missingForExtension, missingForRecipe } from '../../app/prerequisites.ts';
import { refusedExtensions } from '../../app/refused-extensions.ts';
import { PACKAGE_ROOT } from '../../config/files.ts';
import type { Config } from '../../config/load.ts';
import { needsSecretKey, type Recipe } from '../../recipes/index.ts';
import { secretKeyProblem } from '../../store/secret-key.ts';
import type { SetUp } from './report.ts';
import { failure, ok, type Result, warning } from './result.ts';

export async function checkRecipes({ config, library }: SetUp): Promise<Result[]> {
  const enabled = Object.values(config.extensions).filter((one) => one.enabled);
  const told = (await Promise.all(enabled.map((one) => missingForExtension(config, one)))).flat();
  const loaded = await Promise.all(library.list().map((recipe) => checkRecipe(config, recipe, told)));
  return [...loaded.flat(), ...library.problems().flatMap((problem) => failure('recipe', problem))];
}

/** `told` is what the extensions of skein.yaml lack, which their own lines say. */
async function checkRecipe(config: Config, recipe: Recipe, told: string[]): Promise<Result[]> {
  const subject = `recipe ${recipe.name}`;
  const refused = refusedExtensions(config, recipe);
  if (refused.length > 0) return (isReliedOn(config, recipe) ? failure : warning)(subject, refused.join(' '));
  const noKey = needsSecretKey(recipe, Object.values(config.extensions)) && secretKeyProblem(config.env);
  const missing = (await missingForRecipe(config, recipe)).map((need) =>
    told.some((one) => need.endsWith(one)) ? need.replace(/(extension ".*?"): .*/s, '$1 fails its own check.') : need,
  );
  const needs = [...new Set(missing), ...(noKey ? [noKey] : [])];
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
