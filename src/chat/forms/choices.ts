// What a field with a live list offers, and whether an answer is on that list.

import { clip } from '../../common/text.ts';
import { didYouMean } from '../../config/errors.ts';
import { checkValues, isLive, keysReadBy, type LiveParameter, type Option, type Values } from '../../recipes/index.ts';
import { sha256 } from '../../session/session.ts';
import type { ChatServices } from '../context.ts';
import type { Answers, Choices, ChoicesQuery } from '../port.ts';
import { type Chooser, keptList, type List, listFor } from './lists.ts';

/** Slack's limit for an option's value, which is under Discord's. */
const MAX_VALUE_CHARS = 75;
const SHORTENED = /…#[0-9a-f]{16}$/;
const LOADING = 'The list is still loading. Try again in a moment.';
const EMPTY = 'There is nothing to choose from.';

const shortened = (value: string): string =>
  value.length > MAX_VALUE_CHARS ? `${value.slice(0, 50).toWellFormed()}…#${sha256(value).slice(0, 16)}` : value;

/** A label counts too, since Discord sends it when a suggestion was picked and the command then edited. */
function optionFor(options: Option[], typed: string): Option | undefined {
  const labelled = options.filter(({ label }) => label === typed);
  return (
    options.find(({ value }) => value === typed) ??
    (SHORTENED.test(typed) ? options.find(({ value }) => shortened(value) === typed) : undefined) ??
    (labelled.length === 1 ? labelled[0] : undefined)
  );
}

const textAt = (answers: Answers, key: string): string => {
  const answer = Object.hasOwn(answers, key) && answers[key];
  return typeof answer === 'string' ? answer.trim() : '';
};

/** The values that a list reads, or the key of one that is missing or wrong. */
function valuesRead(
  { recipe, timeZone, trusted = false }: Chooser,
  parameter: LiveParameter,
  answers: Answers,
): Values | string {
  const keys = keysReadBy(parameter, recipe);
  const parameters = recipe.parameters.filter((one) => keys.includes(one.key) && !/file|secret/.test(one.input_type));
  const given = parameters.flatMap(({ key }) => (textAt(answers, key) ? [[key, textAt(answers, key)]] : []));
  const { values, missing, errors } = checkValues({ ...recipe, parameters }, Object.fromEntries(given), {
    trusted,
    timeZone,
  });
  return missing[0]?.key ?? Object.keys(errors)[0] ?? values;
}

/** Those with every word that was typed, and first those that begin with them. */
function search(options: Option[], typed: string): Option[] {
  const wanted = typed.trim().toLowerCase();
  const words = wanted.split(/\s+/);
  const rank = ({ value }: Option) =>
    Number(value.toLowerCase() !== wanted) + Number(!value.toLowerCase().startsWith(wanted));
  const found = options.filter(({ value, label }) =>
    words.every((word) => `${value} ${label}`.toLowerCase().includes(word)),
  );
  return found.sort((a, b) => rank(a) - rank(b));
}

const notAmong = (typed: string, options: Option[]) =>
  `${JSON.stringify(clip(typed, 40))} is not among the choices.${didYouMean(
    typed,
    options.map(({ value }) => value),
  )}`;

export async function choicesFor(
  chat: ChatServices,
  chooser: Chooser,
  query: Pick<ChoicesQuery, 'key' | 'values' | 'search' | 'limit' | 'waitMs' | 'shortens'>,
): Promise<Choices> {
  const { key, limit, waitMs, shortens } = query;
  const deadline = waitMs === undefined ? undefined : chat.clock.now() + waitMs;
  const left = () => deadline && Math.max(0, deadline - chat.clock.now());
  const live = chooser.recipe.parameters.filter(isLive);
  const parameter = live.find((one) => one.key === key);
  const answer = (state: Choices['state'], notice?: string, more?: Partial<Choices>): Choices => ({
    ...{ state, notice, options: [], total: 0, ...more },
    hint: [notice, parameter?.description].filter(Boolean).join(' ') || undefined,
  });
  if (!parameter) return answer('failed', 'The recipe has changed. Open it again.');

  const answers = { ...query.values };
  for (const above of live
    .slice(0, live.indexOf(parameter))
    .filter((one) => SHORTENED.test(textAt(answers, one.key)))) {
    const values = valuesRead(chooser, above, answers);
    const list = typeof values === 'object' && (await listFor(chat, chooser, above, values, { waitMs: left() }));
    if (list === undefined) return answer('waiting', LOADING);
    answers[above.key] =
      (list && 'options' in list && optionFor(list.options, textAt(answers, above.key))?.value) || '';
  }
  const values = valuesRead(chooser, parameter, answers);
  if (typeof values === 'string') return answer('waiting', `Fill in ${values} first.`);
  const list = await listFor(chat, chooser, parameter, values, { fresh: query.search === undefined, waitMs: left() });
  if (!list) return answer('waiting', LOADING);
  if ('problem' in list) return answer('failed', list.problem);

  const offer = ({ value, label }: Option) => ({ value: shortens ? shortened(value) : value, label });
  const found = search(list.options, query.search ?? '');
  const typed = query.search === undefined ? textAt(answers, key) : '';
  const chosen = typed ? optionFor(list.options, typed) : undefined;
  const notice = list.options.length === 0 ? EMPTY : typed && !chosen ? notAmong(typed, list.options) : undefined;
  return answer('listed', notice, {
    options: found.slice(0, limit).map(offer),
    total: found.length,
    chosen: chosen && offer(chosen),
  });
}

/**
 * `answers`, each as its list spells it, and what is wrong with them. The errors may name options, so they are for this person
 * alone. A list that takes over `waitMs` is left to the run, which checks every value again.
 */
export async function withListedValues(
  chat: ChatServices,
  chooser: Chooser,
  given: Answers,
  waitMs: number,
): Promise<{ values: Answers; errors: Record<string, string>; hasFailed?: boolean }> {
  const deadline = chat.clock.now() + waitMs;
  const answers = { ...given };
  for (const parameter of chooser.recipe.parameters.filter(isLive)) {
    const { key } = parameter;
    const typed = textAt(answers, key) || parameter.default;
    const values = valuesRead(chooser, parameter, answers);
    if (!typed || typeof values === 'string') continue;
    const pick = (list: List | undefined) => (list && 'options' in list ? optionFor(list.options, typed) : undefined);
    const refuse = (error: string, hasFailed?: boolean) => ({ values: answers, errors: { [key]: error }, hasFailed });
    const kept = keptList(chat, chooser, parameter, values);
    const list = pick(kept)
      ? kept
      : await listFor(chat, chooser, parameter, values, {
          fresh: true,
          waitMs: Math.max(0, deadline - chat.clock.now()),
        });
    const option = pick(list);
    if (option) answers[key] = option.value;
    else if (list && 'options' in list) return refuse(list.options.length > 0 ? notAmong(typed, list.options) : EMPTY);
    else if (list && !list.needsRun) return refuse(list.problem, true);
    else if (SHORTENED.test(typed)) return refuse(LOADING, true);
  }
  return { values: answers, errors: {} };
}
