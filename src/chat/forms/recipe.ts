import type { ButtonTarget } from '../../approval/press.ts';
import { InputError } from '../../config/errors.ts';
import {
  isLive,
  isRequired,
  keysReadBy,
  namesIn,
  normalise,
  type Parameter,
  type Recipe,
} from '../../recipes/index.ts';
import { sha256 } from '../../session/session.ts';
import { encodeTarget } from '../buttons.ts';
import type { ChatServices } from '../context.ts';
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
const recipeTag = (name: string): string => sha256(name).slice(0, 16);

export function recipeTagged({ library, settings }: ChatServices, tag: string | undefined): string {
  const name = [...library.names(), ...Object.values(settings.current.commands)].find((one) => recipeTag(one) === tag);
  if (!name) throw new InputError('That recipe is no longer there.');
  return name;
}

const NAMES_ONE_THING =
  /(^|[_-])(version|tag|name|id|host|service|env|environment|namespace|cluster|region|branch|url|user|email)$/i;

/** Any other text may be a document, which a field of one line would spoil. */
function isShort(recipe: Recipe, { key, pattern }: Parameter, value = ''): boolean {
  const namesSomething =
    namesIn(recipe.lock ?? '').read.has(key) ||
    recipe.parameters.filter(isLive).some((one) => keysReadBy(one, recipe).includes(key));
  return Boolean(pattern) || NAMES_ONE_THING.test(key) || namesSomething || /^.{1,60}$/.test(value);
}

/** Enter or a space after one line is a slip, which nobody could see on a card. A default stays as it is written. */
export function withLinesTrimmed({ parameters }: Recipe, answers: Answers): Answers {
  const trim = (key: string, text: string) => {
    const preset = parameters.find((one) => one.key === key)?.default;
    return preset?.trim() === text.trim() ? preset : text.trim().includes('\n') ? text : text.trim();
  };
  return Object.fromEntries(
    Object.entries(answers).map(([key, one]) => [key, typeof one === 'string' ? trim(key, one) : one]),
  );
}

/** `timeZone` is that of whoever typed what is `given`. */
export function recipeFields(recipe: Recipe, given: Answers = {}, timeZone?: string): Field[] {
  return recipe.parameters.map((parameter) => {
    const { key, input_type, description, default: preset, options } = parameter;
    const typed = given[key];
    // As the recipe would read it, so that `yes` is the form's own "Yes".
    const read = normalise(parameter, typeof typed === 'string' ? typed : (preset ?? ''), timeZone);
    const value = 'value' in read && (typed ?? preset) !== undefined ? read.value : undefined;
    const kind = input_type === 'string' && isShort(recipe, parameter, value) ? 'text' : KINDS[input_type];
    return {
      key,
      label: key,
      hint: description || undefined,
      kind: kind === 'select' && !options?.length && !isLive(parameter) ? 'text' : kind,
      ...(isLive(parameter) && { live: { reads: keysReadBy(parameter, recipe) } }),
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
