import type { ButtonTarget } from '../../approval/press.ts';
import type { Parameter, Recipe } from '../../recipes/index.ts';
import { sha256 } from '../../session/session.ts';
import { encodeTarget } from '../buttons.ts';
import type { Answers, Field, Form } from '../port.ts';

const KINDS: Record<Parameter['input_type'], Field['kind']> = {
  string: 'multiline',
  number: 'number',
  boolean: 'boolean',
  date: 'date',
  file: 'file',
  select: 'select',
};

/** A name can be longer than a form's id. */
export const recipeTag = (name: string): string => sha256(name).slice(0, 16);

export function recipeFields({ parameters }: Recipe, given: Answers = {}): Field[] {
  return parameters.map(({ key, input_type, description, default: preset, options, pattern }) => {
    const value = typeof given[key] === 'string' ? given[key] : preset;
    const kind = input_type === 'string' && pattern ? 'text' : KINDS[input_type];
    return {
      key,
      label: key,
      hint: description || undefined,
      kind: kind === 'select' && !options?.length ? 'text' : kind,
      required: preset === undefined && !isOptional(parameters, key),
      options,
      value: kind === 'file' ? undefined : value,
    };
  });
}

const isOptional = (parameters: Parameter[], key: string) =>
  parameters.some((one) => one.key === key && one.requirement === 'optional');

/** `given` holds only values that are right, since a typed field cannot start with a wrong one. `opener` is a `Fill in…`. */
export function recipeForm(recipe: Recipe, given: Answers, opener?: ButtonTarget): Form {
  const id = encodeTarget({ ...opener, verb: 'run', tag: recipeTag(recipe.name) });
  return { id, title: recipe.title, intro: recipe.description, fields: recipeFields(recipe, given), submit: 'Run' };
}
