import type { ButtonTarget } from '../../approval/press.ts';
import { isRequired, normalise, type Parameter, type Recipe } from '../../recipes/index.ts';
import { sha256 } from '../../session/session.ts';
import { encodeTarget } from '../buttons.ts';
import type { Answers, Field, Form } from '../port.ts';

const KINDS: Record<Parameter['input_type'], Field['kind']> = {
  string: 'multiline',
  number: 'number',
  boolean: 'boolean',
  date: 'date',
  datetime: 'datetime',
  file: 'file',
  select: 'select',
  secret: 'secret',
};

/** A name can be longer than a form's id. */
export const recipeTag = (name: string): string => sha256(name).slice(0, 16);

/** `timeZone` is that of whoever typed what is `given`. */
export function recipeFields({ parameters }: Recipe, given: Answers = {}, timeZone?: string): Field[] {
  return parameters.map((parameter) => {
    const { key, input_type, description, default: preset, options, pattern } = parameter;
    const typed = given[key];
    // As the recipe would read it, so that `yes` is the form's own "Yes".
    const read = normalise(parameter, typeof typed === 'string' ? typed : (preset ?? ''), timeZone);
    const value = 'value' in read && (typed ?? preset) !== undefined ? read.value : undefined;
    const kind = input_type === 'string' && pattern ? 'text' : KINDS[input_type];
    return {
      key,
      label: key,
      hint: description || undefined,
      kind: kind === 'select' && !options?.length ? 'text' : kind,
      // A form cannot start with a file, and one that was given must not be left out unseen.
      required: isRequired(parameter) || typeof typed === 'object',
      options,
      value: kind === 'file' || kind === 'secret' ? undefined : value,
    };
  });
}

/** `given` holds only values that are right, since a typed field cannot start with a wrong one. `opener` is a `Fill in…`. */
export function recipeForm(recipe: Recipe, given: Answers, timeZone: string | undefined, opener?: ButtonTarget): Form {
  const id = encodeTarget({ ...opener, verb: 'run', tag: recipeTag(recipe.name) });
  return {
    id,
    title: recipe.title,
    intro: recipe.description,
    fields: recipeFields(recipe, given, timeZone),
    submit: 'Run',
  };
}
