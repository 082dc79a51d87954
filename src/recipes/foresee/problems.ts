// Follows the walk over a recipe's steps into the sub-recipes that they start, and refuses a run that is bound to fail.
import { z } from 'zod';
import { didYouMean, InputError } from '../../config/errors.ts';
import type { Extension } from '../../config/extension.ts';
import { valueContext } from '../context.ts';
import type { Problem } from '../lint-parts.ts';
import { parameterNamed } from '../parameter.ts';
import { render, type TemplateContext } from '../template/render.ts';
import type { Recipe, ResolvedRecipe, Step, Values } from '../types.ts';
import { checkEach } from '../values.ts';
import { delegationOf } from './delegations.ts';
import { type Scope, tryAhead } from './scope.ts';
import { foresee } from './walk.ts';

/** A loop may start a sub-recipe a thousand times. Each is checked in any case when it starts. */
const MAX_DELEGATIONS_TRIED = 10;

/** Throws an InputError that names each field and its fix. */
export function refuseWhatMustFail(resolved: ResolvedRecipe): void {
  const problems = problemsOf(resolved, valueContext(resolved));
  if (problems.length > 0) throw new InputError(problems.map((one) => `${resolved.name}: ${inWords(one)}`).join('\n'));
}

const inWords = ([path, why]: Problem) => `${z.core.toDotPath(path)}: ${why}`;

/** What comes to light only with the configured tools, since those may make a step's result a secret. */
export function problemsWithTools(recipe: Recipe, configured: Extension[]): string[] {
  const found = (extensions: Recipe['extensions']) => {
    const { errors, warnings } = foresee({ ...recipe, extensions }, {});
    return [...errors, ...warnings].map(inWords);
  };
  const known = found(recipe.extensions);
  return found([...(recipe.extensions ?? []), ...configured]).filter((problem) => !known.includes(problem));
}

/** What is bound to fail in a recipe, or in a sub-recipe that it starts, given the values that are `known`. */
export function problemsOf(
  recipe: Recipe | ResolvedRecipe,
  known: TemplateContext,
  budget = { left: MAX_DELEGATIONS_TRIED },
): Problem[] {
  const { errors, calls } = foresee(recipe, known);
  const inSubRecipes = calls.flatMap(({ step, path, scope }) =>
    problemsOfDelegation(recipe, step, scope, budget).map((why): Problem => [path, why]),
  );
  return [...errors, ...new Map(inSubRecipes.map((one) => [inWords(one), one])).values()];
}

function problemsOfDelegation(
  parent: Recipe | ResolvedRecipe,
  step: Step,
  scope: Scope,
  budget: { left: number },
): string[] {
  const delegation = budget.left > 0 && delegationOf(step, scope);
  if (!delegation) return [];
  budget.left--;
  const { name } = delegation;
  const names = parent.sub_recipes.map((one) => one.name);
  const sub = step.called ? { recipe: step.called, values: {} as Values } : parent.sub_recipes[names.indexOf(name)];
  if (!sub) return [`there is no sub-recipe "${name}".${didYouMean(name, names) || ' Add it under sub_recipes.'}`];
  const { recipe } = sub;

  // Presets win over what the step gives. Those of a resolved recipe have been rendered already.
  const given = new Map<string, string | undefined>();
  const give = (key: string, value?: string) => given.set(parameterNamed(recipe.parameters, key)?.key ?? key, value);
  for (const [key, value] of Object.entries(delegation.values)) give(key, value);
  for (const key of delegation.unknown) give(key);
  for (const [key, text] of Object.entries(sub.values)) {
    const tried = 'hash' in parent ? { value: text } : tryAhead(text, scope, render);
    if (recipe.parameters.some((one) => one.key === key))
      give(key, tried && 'value' in tried ? tried.value : undefined);
  }
  const isKnown = (key: string) => !given.has(key) || given.get(key) !== undefined;
  const texts = Object.fromEntries([...given].filter(([key]) => isKnown(key))) as Values;

  // A trusted file parameter is a path to read, which is left to the start of the sub-recipe.
  const isFile = (key: string) => parameterNamed(recipe.parameters, key)?.input_type === 'file';
  const isWritten = (key: string) =>
    Object.hasOwn(sub.values, key) || !/\{[{%]/.test(JSON.stringify(step.values?.[key]) ?? '{{');
  const { values, missing, errors } = checkEach(recipe, texts, (key) => isWritten(key) && !isFile(key));
  const isSure = (key: string) => isKnown(key) && !isFile(key);
  const wrong = [
    ...Object.entries(errors).flatMap(([key, error]) => (isSure(key) ? `${key}: ${error}` : [])),
    ...missing.flatMap(({ key }) =>
      isSure(key) ? `${key}: is missing. Give it under the step's ${step.called ? 'values' : 'parameters'}.` : [],
    ),
  ];
  const known = Object.entries(valueContext({ ...recipe, values })).filter(([key]) => isSure(key));
  const problems = wrong.length > 0 ? wrong : problemsOf(recipe, Object.fromEntries(known), budget).map(inWords);
  return problems.map((problem) => `in ${name}, ${problem}`);
}
