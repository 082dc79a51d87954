import { resolve } from 'node:path';
import { stringify } from 'yaml';
import { loadConfig } from '../app/config.ts';
import { missingForRecipe } from '../app/prerequisites.ts';
import { refusedExtensions } from '../app/refused-extensions.ts';
import { customToolFinder, hasOwnTools, stepProblems } from '../app/step-checks.ts';
import { withPlainLabels } from '../common/secret-references.ts';
import { InputError } from '../config/errors.ts';
import type { Config } from '../config/load.ts';
import { problemsWithTools } from '../recipes/foresee/problems.ts';
import {
  effectiveRecipe,
  findRecipeFiles,
  isSecretParameter,
  loadRecipe,
  openLibrary,
  type Recipe,
  recipesWithin,
  resolveRecipe,
  secretStandIn,
} from '../recipes/index.ts';
import { EXIT } from './exit.ts';
import { findRecipe, operator, readParams } from './recipe-arguments.ts';

const NEXT_LINE = '\n      ';

export async function check(paths: string[]): Promise<number> {
  const files = paths.flatMap((path) => findRecipeFiles(path));
  if (files.length === 0) throw new InputError(`${paths.join(', ')}: there is no recipe here.`);
  const config = configIfSound();
  const ofLibrary = config ? openLibrary(config.recipes).problems() : [];
  let loaded = 0;
  for (const file of files) {
    try {
      const recipe = loadRecipe(file, [...(config?.recipes ?? []), ...paths]);
      const problemsIn = (one: Recipe) =>
        stepProblems(one, customToolFinder([...(one.extensions ?? []), ...Object.values(config?.extensions ?? {})]));
      const apart = recipesWithin(recipe).filter(hasOwnTools);
      const inner = apart.flatMap((one) => problemsIn(one).map((text) => `in ${one.name}, ${text}`));
      const wrong = [
        ...[...problemsIn(recipe), ...new Set(inner)].map((text) => `${file}: ${text}`),
        ...(config ? refusedExtensions(config, recipe) : []),
        ...nameProblems(recipe, ofLibrary),
      ];
      if (wrong.length > 0) throw new InputError(wrong.join('\n'));
      const needs = config ? await missingForRecipe(config, recipe) : [];
      const warnings = [...recipe.warnings, ...problemsWithTools(recipe, Object.values(config?.extensions ?? {}))];
      const notes = [...warnings.map((text) => `warning: ${text}`), ...needs.map((text) => `needs: ${text}`)];
      console.log([`ok    ${file}`, ...notes].join(NEXT_LINE));
      loaded++;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      console.log(`error ${error.message.replaceAll('\n', NEXT_LINE)}`);
    }
  }
  if (files.length > 1) console.log(`${loaded} of ${files.length} recipes load.`);
  return loaded < files.length ? EXIT.failed : EXIT.done;
}

/** It loads, so what the library holds against it is its name. Of two restricted namesakes, the first does not run either. */
function nameProblems({ file, isRestricted }: Recipe, ofLibrary: string[]): string[] {
  const path = resolve(file);
  return ofLibrary.filter((text) => text.startsWith(`${path}: `) || (isRestricted && text.includes(`by ${path}. `)));
}

/** A mistake in skein.yaml is none in a recipe. */
function configIfSound(): Config | undefined {
  try {
    return loadConfig();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    console.error(
      `${error.message}\nUntil that is fixed, what the recipes need is not checked, and nor are the limits of define_tools: false.`,
    );
    return undefined;
  }
}

export function render(file: string, { param, json }: { param?: string[]; json?: boolean }): number {
  const recipe = findRecipe(file, configIfSound()?.recipes ?? []);
  const secrets = recipe.parameters.filter(isSecretParameter).map(({ key }) => [key, secretStandIn(key)]);
  const values = { ...Object.fromEntries(secrets), ...readParams(recipe, param) };
  const effective = withPlainLabels(effectiveRecipe(resolveRecipe(recipe, values, operator())));
  process.stdout.write(json ? `${JSON.stringify(effective, null, 2)}\n` : stringify(effective, { lineWidth: 0 }));
  return EXIT.done;
}
