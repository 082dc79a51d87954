import { clip } from '../common/text.ts';
import { didYouMean, InputError } from '../config/errors.ts';
import { isRequired, parameterNamed, toBoolean } from './parameter.ts';
import { isSecretParameter } from './secrets.ts';
import type { Parameter, Recipe, Values } from './types.ts';
import { normaliseTyping, type ShellWord, splitWords, withoutCodeMarks } from './words.ts';

const MAX_LENGTH = 100_000;

const OPENS_QUOTE = /^["'`«「＂]/;
const NAMED = /^(?:--)?([\p{L}_][\p{L}\p{N}_-]*)=|^--([\p{L}_][\p{L}\p{N}_-]*)$/u;

/** Such as `release <version> [note=…]`. */
export function usage({ name, parameters: all }: Recipe): string {
  const parameters = all.filter((one) => !isSecretParameter(one));
  const required = parameters.filter(isRequired).map(({ key }) => `<${key}>`);
  const optional = parameters.filter((one) => !isRequired(one)).map(({ key }) => `[${key}=…]`);
  return [name, ...required, ...optional].join(' ');
}

/** Reads what follows a recipe's name in a command. The values are not checked yet. */
export function parseArguments(recipe: Recipe, text: string): Values {
  const { parameters } = recipe;
  const fail = (message: string) => new InputError(`${message}\nUsage: ${usage(recipe)}`);
  if (text.length > MAX_LENGTH)
    throw fail(`The arguments are over the limit of ${MAX_LENGTH} characters. Shorten them.`);
  const required = parameters.filter(isRequired);
  let soleRequired =
    required.length === 1 ? required.find((one) => /string|select|file/.test(one.input_type)) : undefined;
  const values = new Map<string, string>();
  const positional: ShellWord[] = [];

  function unquoted(word: ShellWord): string {
    if (word.unclosed) throw fail(`A quote in ${clip(word.source, 80)} is not closed. Close it, or put \\ before it.`);
    return word.text;
  }

  // Around the one value that takes free text, backticks quote it.
  const split = splitWords(normaliseTyping(soleRequired ? text : withoutCodeMarks(text)));
  const words = parameters.some((one) => one.input_type === 'datetime') ? withWholeMoments(split) : split;
  if (/^(--help|-h)$/i.test(words[0]?.source ?? '')) throw fail(describe(recipe));
  // Taken from the end, since `shift` copies a long list each time.
  words.reverse();
  for (let word = words.pop(); word; word = words.pop()) {
    const [head = '', assigned, flag] = NAMED.exec(word.source) ?? [];
    const typed = assigned ?? flag;
    const parameter = typed === undefined ? undefined : parameterNamed(parameters, typed);
    if (!parameter) {
      const hint =
        typed === undefined
          ? ''
          : hintFor(
              typed,
              parameters.map(({ key }) => key),
            );
      // Amid free text, `x=1` is part of the sentence unless it is nearly a key.
      if (hint || (typed !== undefined && !soleRequired))
        throw fail(`${recipe.name} has no parameter "${typed}".${hint}`);
      positional.push(word);
      continue;
    }
    const { key, input_type } = parameter;
    if (values.has(key)) throw fail(`"${key}" is given twice. Give it once.`);
    const next = words.at(-1);
    if (assigned) values.set(key, unquoted(word).slice(head.length));
    else if (input_type === 'boolean' && toBoolean(next?.text ?? '') === undefined) values.set(key, 'true');
    else if (next && !next.source.startsWith('--')) values.set(key, unquoted(words.pop() as ShellWord));
    else throw fail(`--${key} needs a value. Put one after it.`);
  }

  const optional = parameters.filter((one) => !isRequired(one) && !values.has(one.key));
  const [first, ...extra] = positional;
  if (soleRequired && !values.has(soleRequired.key) && first && extra.length > 0) {
    // "api production" is two values or one. Quotes, the types or the count must say which.
    const fits = extra.map((word, index) => couldBe(optional[index], word.text));
    const isOneWord =
      soleRequired.options_from || (soleRequired.input_type === 'select' && soleRequired.options?.includes(first.text));
    if (isOneWord || fits.every((fit) => fit === 'surely') || (OPENS_QUOTE.test(first.source) && !fits.includes('no')))
      soleRequired = undefined;
    else if (!fits.includes('no')) {
      throw fail(
        `Is all of that the ${soleRequired.key}? If so, put it in quotes. If not, write ${optional[0]?.key}=${extra[0]?.source}.`,
      );
    }
  }
  if (soleRequired && !values.has(soleRequired.key) && positional.length > 0)
    values.set(soleRequired.key, joinFreeText(positional.splice(0)));
  const open = soleRequired ? [] : [...required, ...optional];
  // Last, so that a secret that is typed after the other values is refused as one, and not quoted in an error.
  open.sort((a, b) => Number(isSecretParameter(a)) - Number(isSecretParameter(b)));
  for (const word of positional) {
    const parameter = open.find(({ key }) => !values.has(key));
    if (!parameter)
      throw fail(`"${clip(word.text, 80)}" is one argument too many. Put quotes around a value with spaces.`);
    values.set(parameter.key, unquoted(word));
  }
  return Object.fromEntries(values);
}

const ENDS_IN_DAY = /(^|=)\d{4}-\d\d-\d\d$/;
const ENDS_IN_TIME = /(^|=)\d{4}-\d\d-\d\d[T ]\d\d?:[\d:.]+( ?[ap]m)?$/i;
const AFTER_TIME =
  /^([ap]\.?m\.?|z|[+-]\d[\d:]*|(utc|gmt)([+-][\d:]+)?|(africa|america|asia|atlantic|australia|etc|europe|indian|pacific|us)\/.+)$/i;

/** `2027-03-01 02:00 UTC` is one value. If its last word went to another parameter, the time would be read in the wrong zone. */
function withWholeMoments(words: ShellWord[]): ShellWord[] {
  const joined: ShellWord[] = [];
  for (const word of words) {
    const last = joined.at(-1);
    const goesOn = ENDS_IN_DAY.test(last?.source ?? '')
      ? /^\d\d?:\d\d/.test(word.source)
      : ENDS_IN_TIME.test(last?.source ?? '') && isZoneOrHalfOfDay(word.source);
    if (!last || !goesOn) joined.push(word);
    else
      Object.assign(last, {
        text: `${last.text} ${word.text}`,
        source: last.source + word.gap + word.source,
        unclosed: word.unclosed,
      });
  }
  return joined;
}

/** Abbreviations are among them, so that they are refused and not passed over. */
const isZoneOrHalfOfDay = (word: string) =>
  AFTER_TIME.test(word) || /^([A-Z]{1,3}T|[cemp][sd]t|ces?t|[bij]st)$/.test(word);

/** What a recipe does, and each of its parameters. */
function describe({ title, description, parameters }: Recipe): string {
  return [`${title}: ${description}`, ...parameters.map((one) => `${one.key}: ${one.description}`)].join('\n');
}

function hintFor(typed: string, keys: string[]): string {
  const longer = typed.length >= 3 && keys.find((key) => key.toLowerCase().startsWith(typed.toLowerCase()));
  return didYouMean(typed, keys) || (longer ? ` Did you mean "${longer}"?` : '');
}

function couldBe(parameter: Parameter | undefined, word: string): 'surely' | 'perhaps' | 'no' {
  switch (parameter?.input_type) {
    case 'string':
      return 'perhaps';
    case 'select':
      if (parameter.options_from) return 'perhaps';
      return didYouMean(word, parameter.options ?? []) ? 'surely' : 'no';
    case 'boolean':
      return toBoolean(word) === undefined ? 'no' : 'surely';
    case 'number':
    case 'date':
      return /^-?\d[\d.-]*$/.test(word) ? 'surely' : 'no';
    case 'datetime':
      return /^\d{4}-\d\d-\d\d/.test(word) ? 'surely' : 'no';
    default:
      return 'no';
  }
}

/** One word loses its quotes. Several are free text, and stay as typed. */
function joinFreeText(words: ShellWord[]): string {
  const [only] = words;
  if (only && words.length === 1 && (OPENS_QUOTE.test(only.source) || only.source.includes('\\ '))) return only.text;
  return words.map(({ gap, source }, index) => (index > 0 ? gap : '') + source).join('');
}
