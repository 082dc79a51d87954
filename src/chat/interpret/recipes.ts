import { groupsIn, NO_ACCESS } from '../../approval/context.ts';
import { InputError, messageOf } from '../../config/errors.ts';
import { isWithinLimit } from '../../policy/decide.ts';
import {
  checkValues,
  isSecretParameter,
  parseArguments,
  type Recipe,
  type ResolvedRecipe,
  resolveRecipe,
  usage,
  type Values,
  withEmail,
} from '../../recipes/index.ts';
import type { OpenSession } from '../../runtime/bridge.ts';
import type { Draft, DraftOf, Person } from '../../session/events.ts';
import { recipeCard } from '../cards/recipe.ts';
import { fitCard } from '../cards/text.ts';
import type { ChatContext, ChatServices } from '../context.ts';
import { vetAnswers } from '../forms/vet.ts';
import { firstWord } from '../keywords.ts';
import { type Answers, type Card, ChatError, type Message, type Principal, type Where } from '../port.ts';
import { recipeNamed } from '../tool-commands.ts';
import { limitRate } from '../usage.ts';
import { readAttachment, readAttachments } from './attachments.ts';
import { contextOf, earlierPosts, quote } from './earlier-posts.ts';
import type { Input } from './input.ts';
import { namesIn } from './mentions.ts';

/**
 * The recipe, if this person may run it here. Otherwise throws an InputError that says why not. `isListedBot` is for a bot
 * that `access.bots` has admitted already.
 */
export async function permittedRecipe(
  chat: ChatServices,
  user: Principal,
  where: Where,
  name: string,
  isListedBot = false,
) {
  const limits = chat.settings.current.access.recipes;
  const access = await chat.directory.accessOf(user, where, groupsIn([limits[name.toLowerCase()]]));
  if (!access.admitted && !isListedBot) throw new InputError(NO_ACCESS);
  const recipe = await recipeNamed(chat, name, user);
  if (!isWithinLimit(limits[recipe.name], access)) {
    throw new InputError(`The recipe ${recipe.name} is not open to you in this channel.`);
  }
  return { recipe, person: access.person, timeZone: access.timeZone, email: access.email };
}

export async function recipesFor(
  { settings: { current: config }, directory, library }: ChatContext,
  user: Principal,
  where: Where,
): Promise<Recipe[]> {
  const limits = config.access.recipes;
  // A group whose tool fails costs the list only the recipes that need it.
  const access = await directory.accessOf(user, where, groupsIn(Object.values(limits)), {
    fresh: false,
    lenient: true,
  });
  return access.admitted ? library.list().filter(({ name }) => isWithinLimit(limits[name], access)) : [];
}

const isFile = (recipe: Recipe, key: string) =>
  recipe.parameters.some((one) => one.key === key && one.input_type === 'file');

/** What is missing or wrong, by parameter. In chat a file is an upload, so a path typed for one is wrong. */
export function problemsWith(
  recipe: Recipe,
  answers: Answers,
  timeZone: string | undefined,
): { missing: string[]; errors: Record<string, string> } {
  const entries = Object.entries(answers);
  const typedFiles = entries.filter(([key, value]) => isFile(recipe, key) && typeof value === 'string');
  const given = Object.fromEntries(
    entries.map(([key, value]) => [key, typeof value === 'string' ? value : value.name]),
  );
  const { missing, errors } = checkValues(recipe, given, { trusted: false, timeZone });
  for (const [key] of typedFiles) errors[key] = 'is a file. Upload it: a path on the host is never read.';
  return { missing: missing.map(({ key }) => key), errors };
}

const LIST_PATIENCE_MS = 10_000;

const OF_A_BOT = { timeZone: undefined, email: { missing: 'a bot has asked for this run.' } };

/** `run <recipe> [arguments]`, with the message's files as the recipe's file parameters, in order. */
export async function recipeFromMessage(chat: ChatContext, session: OpenSession, message: Message, text: string) {
  const [name, rest] = firstWord(text);
  return withRefusalNotice(undefined, async () => {
    const permitted = await permittedRecipe(chat, message.user, message.place, name, message.bot);
    const { recipe } = permitted;
    const { timeZone, email } = message.bot ? OF_A_BOT : permitted;
    const person = message.bot ? { id: message.user, name: message.name ?? message.user } : permitted.person;
    const values = parseArguments(recipe, rest);
    const fileKeys = recipe.parameters.filter(({ key }) => isFile(recipe, key)).map(({ key }) => key);
    const uploads = message.files.slice(0, fileKeys.length).map((file, index) => [fileKeys[index], file]);
    const typed: Answers = { ...values, ...Object.fromEntries(uploads) };
    const own = problemsWith(recipe, typed, timeZone);
    const { missing } = own;
    const isWhole = !message.bot && missing.length + Object.keys(own.errors).length === 0;
    const { answers, errors } = isWhole
      ? await vetInThread(chat, permitted, message.place, typed)
      : { answers: typed, ...own };
    const wrong = Object.entries(errors).map(([key, error]) => `${key}: ${error}`);
    const others = await sentAlong(chat, session, person, recipe, {
      ...message,
      files: message.files.slice(fileKeys.length),
    });
    if (missing.length + wrong.length === 0) {
      const earlier = await contextOf(chat, session, message);
      return [
        ...earlier,
        ...others,
        await announce(chat, session, {
          ...(await request(chat, session, { recipe, person, timeZone, email }, answers)),
          ...(message.bot && { bot: true, timeZone: undefined }),
          sentAt: message.sentAt,
          link: message.link,
        }),
      ];
    }
    const missingLines = missing.length > 0 ? [`${recipe.name} needs ${missing.join(', ')}.`] : [];
    const problem = [...missingLines, ...wrong, `Usage: run ${usage(recipe)}`].join('\n');
    // A bot cannot fill in a form.
    if (message.bot) throw new InputError(problem);
    for (const { key } of recipe.parameters.filter(isSecretParameter)) delete values[key];
    return [...others, { type: 'parameters_wanted', from: person, recipe: recipe.name, values, problem }];
  });
}

/** Others read the thread, so it gets nothing of this person's list. A tool that fails is left to the run, which can be retried. */
async function vetInThread(
  chat: ChatContext,
  who: Awaited<ReturnType<typeof permittedRecipe>>,
  where: Where,
  typed: Answers,
) {
  const { values: answers, errors, isOfList, hasFailed } = await vetAnswers(chat, who, where, typed, LIST_PATIENCE_MS);
  const unlisted = (hasFailed ? [] : Object.keys(errors)).map((key) => [key, 'is not among the choices.']);
  return { answers, errors: isOfList ? (Object.fromEntries(unlisted) as typeof errors) : errors };
}

/** Cards, forwarded messages and the files that no parameter takes go to the run as a message's would. */
async function sentAlong(chat: ChatContext, session: OpenSession, from: Person, recipe: Recipe, message: Message) {
  const { files: given, attached, bot } = message;
  if (given.length === 0 && !attached) return [];
  const { text, files, problems } = await readAttachments(chat, session, given, recipe);
  const cards = attached ? `\n${await quote(chat, { ...message, text: attached })}` : '';
  const notices = problems.map((problem): Draft => ({ type: 'notice', text: problem }));
  return [
    ...notices,
    { type: 'overheard', from, bot, text: `Sent with "run ${recipe.name}".${cards}${text}`, files } satisfies Draft,
  ];
}

/** From a slash command or a form. */
export function recipeFromCommand(
  chat: ChatContext,
  session: OpenSession,
  input: Extract<Input, { kind: 'recipe' }>,
  signal: AbortSignal,
) {
  const { user, begunBy, name, values, loose, trial } = input;
  return withRefusalNotice(user, async () => {
    const earlier = loose ? [] : await earlierPosts(chat, session, undefined);
    const requested = await request(chat, session, await permittedRecipe(chat, user, session.thread, name), values);
    // A request that was stopped while its files were read gets no thread.
    signal.throwIfAborted();
    return [
      ...earlier,
      await announce(chat, session, {
        ...requested,
        begunBy,
        ...(trial && { headless: true, trialFor: trial.channel, sources: trial.sources }),
        announced: loose,
      }),
    ];
  });
}

/** A refusal is an answer. Any other error is left for the runtime to try again. */
export const isRefusal = (error: unknown): error is Error =>
  error instanceof InputError || (error instanceof ChatError && error.kind === 'refused');

export async function withRefusalNotice(to: Principal | undefined, work: () => Promise<Draft[]>): Promise<Draft[]> {
  try {
    return await work();
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return [{ type: 'notice', text: error.message, to }];
  }
}

async function request(
  chat: ChatContext,
  session: OpenSession,
  { recipe: unresolved, person: from, timeZone, email }: Awaited<ReturnType<typeof permittedRecipe>>,
  answers: Answers,
): Promise<DraftOf<'recipe_requested'>> {
  const resolved = resolveRecipe(unresolved, await readUploads(chat, answers), { trusted: false, timeZone });
  const recipe = withEmail(resolved, from.id, email);
  await limitRate(chat, from.id);
  const typed = Object.values(answers).filter((one) => typeof one === 'string');
  const names = await namesIn(chat, session.thread, typed);
  return { type: 'recipe_requested', from, recipe, warning: unresolved.brokenEdit, timeZone: timeZone ?? null, names };
}

/** Opens a thread for a run that has none. That comes first, so that nothing runs where nobody could see it. */
export async function announce(
  chat: ChatContext,
  session: OpenSession,
  request: DraftOf<'recipe_requested'>,
): Promise<Draft> {
  chat.secrets.learn((request.recipe as ResolvedRecipe).extensions);
  const card = recipeCard(chat.secrets.maskData(request));
  const { headline, recipe } = request;
  const opened = await openThread(chat, session, headline?.name ?? headline?.title ?? recipe.title, card);
  // A worker that died may have opened it, so a caller that knows that there was none says so.
  return { ...request, link: opened?.link ?? request.link, announced: Boolean(opened || request.announced) };
}

/** Gives a run that could not start a thread to say so in: the one that an earlier try opened, if there is one. */
export function openFailure(chat: ChatContext, session: OpenSession, name: string): Promise<unknown> {
  const title = `${name} could not start`;
  return openThread(chat, session, title, { lines: [[{ strong: title }]] });
}

/** Returns nothing if the session has one already. */
export async function openThread(
  { adapter, secrets, rateLimiter, clock }: ChatContext,
  session: OpenSession,
  title: string,
  card: Card,
): Promise<{ link?: string } | undefined> {
  if (session.thread.thread) return undefined;
  const idempotency = { key: session.thread.id, unsure: session.recovered || opening.has(session) };
  opening.add(session);
  rateLimiter.posted(session.thread.channel, clock.now());
  const fitted = fitCard(secrets.maskData(card), adapter.limits.card);
  const { thread, private: isPrivate, link } = await adapter.open(session.thread.channel, title, fitted, idempotency);
  await session.bind({ thread, private: isPrivate });
  return { link };
}

/** Sessions for which a try at opening a thread has been made. */
const opening = new WeakSet<OpenSession>();

async function readUploads(chat: ChatContext, answers: Answers): Promise<Values> {
  const values: Values = {};
  for (const [key, answer] of Object.entries(answers)) {
    const text =
      typeof answer === 'string'
        ? answer
        : await readAttachment(chat, answer).then(
            (file) => file.text,
            (error) => Promise.reject(new InputError(`${key}: I could not read ${answer.name}. ${messageOf(error)}`)),
          );
    if (text === undefined) throw new InputError(`${key}: needs a file of text, and that is an image.`);
    values[key] = text;
  }
  return values;
}
