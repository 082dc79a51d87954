// Finds a list of extensions that no run of its recipe would be given, with nothing connected.
import { recipeExtensions } from '../agent/tools/recipe-extensions.ts';
import { InputError } from '../config/errors.ts';
import type { Config } from '../config/load.ts';
import { type Recipe, type ResolvedRecipe, recipesWithin, resolveRecipe } from '../recipes/index.ts';
import { hasOwnTools } from './step-checks.ts';

/** Of the recipe and those within it, each with its file. */
export function refusedExtensions(config: Config, root: Recipe): string[] {
  const refusals = [root, ...recipesWithin(root)].filter(hasOwnTools).flatMap((recipe) => {
    const resolved = withoutValues(recipe);
    try {
      if (resolved) recipeExtensions(config, resolved);
      return [];
    } catch (error) {
      if (error instanceof InputError) return `${recipe.file}: ${error.message}`;
      throw error;
    }
  });
  return [...new Set(refusals)];
}

/** Nothing if its servers cannot be started until it has its values. */
export function withoutValues(recipe: Recipe): ResolvedRecipe | undefined {
  const servers = JSON.stringify(recipe.extensions?.filter(({ type }) => type !== 'custom') ?? []);
  const open = recipe.parameters.filter((one) => one.default === undefined);
  if (open.some(({ key }) => servers.match(/\{[{%].*?[%}]\}/g)?.some((template) => template.includes(key))))
    return undefined;
  try {
    const parameters = recipe.parameters.map((one) => ({ ...one, requirement: 'optional' as const }));
    return resolveRecipe({ ...recipe, parameters }, {}, { trusted: true });
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
