// Recipes that run as a step of another.
import { didYouMean, InputError } from '../config/errors.ts';
import type { Path } from '../config/yaml.ts';
import { allSteps } from '../session/step-tree.ts';
import { placeSteps } from './lint-steps.ts';
import { parameterNamed } from './parameter.ts';
import type { Recipe, Step } from './types.ts';

type Holder = Pick<Recipe, 'steps' | 'finally'> & { sub_recipes: { recipe: Recipe }[] };

export const calledBy = (recipe: Pick<Recipe, 'steps' | 'finally'>): Recipe[] =>
  allSteps(recipe).flatMap(({ called }) => called ?? []);

/** Its sub-recipes and the recipes that its steps call, at any depth. */
export const recipesWithin = (recipe: Holder): Recipe[] =>
  [...recipe.sub_recipes.map((sub) => sub.recipe), ...calledBy(recipe)].flatMap((one) => [one, ...recipesWithin(one)]);

/** Gives each `recipe` step its recipe: one of `sub_recipes`, or else the one that `load` finds on offer. */
export function attachCalled(
  parent: Recipe,
  load: (name: string) => Recipe,
  at: (path: Path, message: string) => string,
): void {
  for (const { step, path } of placeSteps(parent)) {
    if (step.recipe === undefined) continue;
    const sub = parent.sub_recipes.find(({ name }) => name === step.recipe);
    try {
      const called = sub?.recipe ?? load(step.recipe);
      refuseUnfit(called, step);
      // A sub-recipe's presets win, as they do for a subagent.
      const presets = Object.entries(sub?.values ?? {}).filter(([key]) => parameterNamed(called.parameters, key));
      const given = Object.entries(step.values ?? {});
      const values = [...given, ...presets].map(([key, value]) => [parameterNamed(called.parameters, key)?.key, value]);
      Object.assign(step, { called, values: Object.fromEntries(values) });
    } catch (error) {
      throw error instanceof InputError ? new InputError(at([...path, 'recipe'], error.message)) : error;
    }
  }
}

function refuseUnfit(
  { name, steps, prompt, instructions, retry, response, parameters }: Recipe,
  { values = {} }: Step,
) {
  if (steps.length === 0 || prompt || instructions || retry || response)
    throw new InputError(
      `${name} is not a recipe of steps alone. To run it with a model, list it under sub_recipes and call summon__delegate.`,
    );
  const keys = parameters.map(({ key }) => key);
  const unknown = Object.keys(values).find((key) => !parameterNamed(parameters, key));
  if (unknown)
    throw new InputError(
      `${name} has no parameter "${unknown}".${didYouMean(unknown, keys) || ` It has ${keys.join(', ') || 'none'}.`}`,
    );
}
