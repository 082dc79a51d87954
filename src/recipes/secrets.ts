// What a recipe's text says about its secrets.

import { referenceTo, type SecretReference, writeReference } from '../common/secret-references.ts';
import { type Extension, extensionKey } from '../config/extension.ts';
import { allSteps } from '../session/step-tree.ts';
import { recipesWithin } from './called.ts';
import { stringsIn } from './strings.ts';
import { readsIn } from './template/reads.ts';
import type { Parameter, Recipe, ResolvedRecipe, Step } from './types.ts';

type Runbook = Pick<Recipe, 'steps' | 'finally' | 'outputs'>;

/** The fields of a secret step's result that are secrets. Whether it succeeded is none. */
export const SECRET_FIELDS = ['text', 'data', 'stdout', 'stderr', 'headers'] as const;

export const SECRET_IN_LOCK =
  'With a secret in its name, a lock differs for each thread and keeps no other run out. Name what it protects.';

export const isSecretField = (key: unknown): boolean => (SECRET_FIELDS as readonly unknown[]).includes(key);

/** What templates see of a secret step that has not run yet. */
export const secretToCome = (source: Pick<SecretReference, 'from' | 'step'>): Record<string, string> =>
  Object.fromEntries(SECRET_FIELDS.map((field) => [field, referenceTo({ ...source, path: [] }, field)]));

export const isSecretParameter = ({ input_type }: Pick<Parameter, 'input_type'>): boolean => input_type === 'secret';

/** Stands for a secret parameter whose value has not been stored yet. */
export const secretStandIn = (key: string): string => writeReference({ from: key, path: [] });

/** By its own word, or by that of its custom tool among `extensions`. */
export function isSecretStep({ secret, tool = '' }: Step, extensions: Extension[] = []): boolean {
  const toolsOf = (one: Extension) => (one.type === 'custom' ? Object.entries(one.tools) : []);
  const isItsTool = (one: Extension, name: string) =>
    `${extensionKey(one.name)}__${name}`.toLowerCase() === tool.toLowerCase();
  return (
    Boolean(secret) || extensions.some((one) => toolsOf(one).some(([name, own]) => own.secret && isItsTool(one, name)))
  );
}

/** Whether a run of it may have to store something encrypted. */
export const needsSecretKey = (root: Recipe | ResolvedRecipe, configured: Extension[]): boolean =>
  [root, ...recipesWithin(root)].some(
    (recipe) =>
      recipe.parameters.some(isSecretParameter) ||
      allSteps(recipe).some(
        (step) =>
          step.private ||
          step.parameters?.some(isSecretParameter) ||
          isSecretStep(step, [...(recipe.extensions ?? root.extensions ?? []), ...configured]),
      ),
  );

/** The paths into a step's result that the recipe's templates name, such as `data.password`. */
export function fieldsReadOf(recipe: Runbook, id: string): SecretReference['path'][] {
  const passedOn = allSteps(recipe).map(({ args, undo, values, notify }) => [args, undo?.args, values, notify]);
  return stringsIn([passedOn, recipe.outputs])
    .flatMap(({ text }) => (/\{[{%]/.test(text) ? readsIn(text) : []))
    .flatMap(({ name, keys }) => {
      // A loop's results stand under `items` or `by_item`, and a block's steps under their ids.
      const [step, field] = [keys.indexOf(id), keys.findIndex(isSecretField)];
      const path = keys.slice(field);
      return name === 'steps' && step >= 0 && field > step && !path.includes(undefined) ? [path] : [];
    }) as SecretReference['path'][];
}
