// What a recipe in a folder with `define_tools: false` may not have. It holds for the recipes that it runs too.
import { isWithin } from '../common/paths.ts';
import { InputError } from '../config/errors.ts';
import { realPathOf } from '../config/recipe-folders.ts';
import type { Path } from '../config/yaml.ts';
import { placeSteps } from './lint-steps.ts';
import type { Parameter, Recipe } from './types.ts';

const WHERE = 'in a folder with define_tools: false';

/** Before the file is read, so that no message can quote it. */
export function refuseOutside(folder: string, file: string): void {
  if (!isWithin(realPathOf(folder), realPathOf(file)))
    throw new InputError(`${file}: a recipe ${WHERE} cannot use a file outside ${folder}. Copy it there.`);
}

type Fields = Pick<Recipe, 'parameters' | 'steps' | 'finally' | 'retry' | 'previews'> & { extensions?: unknown[] };

/** `defines` tells an entry of `extensions` that defines one from an entry that names one. */
export function forbiddenIn(recipe: Fields, defines: (entry: unknown) => boolean): [Path, string][] {
  const secrets = (parameters: Pick<Parameter, 'input_type'>[] = [], path: Path) =>
    parameters.flatMap(({ input_type }, index) =>
      found(input_type === 'secret', [...path, index], 'use a secret value'),
    );
  return [
    ...(recipe.extensions ?? []).flatMap((entry, index) =>
      found(defines(entry), ['extensions', index], 'define an extension', 'Name one that skein.yaml has.'),
    ),
    ...found(recipe.previews, ['previews'], 'define a preview', 'Have it added to skein.yaml.'),
    ...found(recipe.retry, ['retry'], 'run a shell check', 'Check with a step and "assert".'),
    ...secrets(recipe.parameters, ['parameters']),
    ...placeSteps(recipe).flatMap(({ step, path }) => [
      ...found(step.secret, [...path, 'secret'], 'use a secret value'),
      ...secrets(step.parameters, [...path, 'parameters']),
      ...found(step.channel, [...path, 'channel'], 'post in another channel'),
    ]),
  ];
}

const found = (isThere: unknown, path: Path, what: string, fix = 'Remove this.'): [Path, string][] =>
  isThere ? [[path, `a recipe ${WHERE}, or one that it runs, cannot ${what}. ${fix}`]] : [];
