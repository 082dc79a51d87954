import { InputError } from '../../config/errors.ts';
import { isSecretParameter, parseArguments, usage } from '../../recipes/index.ts';
import type { Database } from '../../store/database.ts';
import { dueRows, isSeen } from '../../store/inbox.ts';
import { busyThreads, readEvents, readState, type StoredThread } from '../../store/threads.ts';
import { say } from '../cards/text.ts';
import { fitsForm } from '../forms/fit.ts';
import { recipeForm } from '../forms/recipe.ts';
import { vetAnswers } from '../forms/vet.ts';
import { isOvertaken, requestTimes } from '../interpret/late.ts';
import { permittedRecipe, problemsWith } from '../interpret/recipes.ts';
import { openRequesters } from '../interpret/stop.ts';
import { firstWord, keywordOf, TOKEN_WORDS, withoutFormatting } from '../keywords.ts';
import type { Command, Message, Reply } from '../port.ts';
import { noteStop } from '../stop-times.ts';
import { upgradeInput } from '../upgrade.ts';
import { type IngressContext, type Interaction, keyOf, store } from './context.ts';
import { tokenCommand } from './tokens.ts';

export async function receiveCommand(ingress: IngressContext, command: Command): Promise<Reply> {
  const { settings, library } = ingress;
  const name = command.name.toLowerCase();
  if (Object.hasOwn(settings.current.commands, name))
    return runRecipe(ingress, command, settings.current.commands[name] as string, command.text);

  const text = withoutFormatting(command.text).replace(/^(\/skein\s+)?(run\s+)?/i, '') || 'help';
  const [first, rest] = firstWord(text);
  const { people } = settings.current.api ?? {};
  if (people && Object.hasOwn(TOKEN_WORDS, first.toLowerCase()))
    return tokenCommand(ingress, command, people, first.toLowerCase(), rest);
  const keyword = keywordOf(text) ?? keywordOf(first);
  // An operator's recipe can take one of Skein's own words.
  const isTaken = (name: string) => library.names().includes(name) && !library.restricted().includes(name);
  const word = keyword && !isTaken(first.toLowerCase()) ? keyword : undefined;
  if (!word) return runRecipe(ingress, command, first, rest);
  const [topic] = firstWord(rest);
  if (word === 'help' && topic && !keywordOf(topic)) return runRecipe(ingress, command, topic, '--help');
  if (word === 'stop') await noteStop(ingress, command.user, command.where, ingress.clock.now());
  const count = word === 'stop' && !command.where.thread ? await stopAll(ingress, command, keyOf(ingress, command)) : 0;
  if (count === 0) return store(ingress, command, { kind: 'word', user: command.user, word, text: rest });
  return { card: say(`Stopping your ${count === 1 ? 'run' : 'runs'} in this channel.`) };
}

async function runRecipe(ingress: IngressContext, command: Command, name: string, text: string): Promise<Reply> {
  const { user, where } = command;
  const permitted = await permittedRecipe(ingress, user, where, name);
  const { recipe, timeZone } = permitted;
  // A mistake is explained in the words of the command that was typed.
  const isShortcut = Object.hasOwn(ingress.settings.current.commands, command.name.toLowerCase());
  const asTyped = isShortcut ? { ...recipe, name: `/${command.name.toLowerCase()}` } : recipe;
  const values = { ...parseArguments(asTyped, text.trim()), ...command.values };
  const { missing, errors } = problemsWith(recipe, values, timeZone);
  function refuse(errors: Record<string, string>) {
    const wrong = Object.entries(errors).map(([key, error]) => `${key}: ${error}`);
    if (wrong.length > 0)
      throw new InputError([...wrong, `Usage: ${isShortcut ? '' : '/skein '}${usage(asTyped)}`].join('\n'));
  }
  refuse(errors);
  const tooLong = Object.keys(values).find((key) => !fitsForm(`${values[key]}`, ingress.adapter.limits.field));
  if (missing.length > 0 && tooLong)
    throw new InputError(`${tooLong} is too long for a form. Give ${missing.join(', ')} in the command too.`);
  // Only the form can take a secret, also one that is optional.
  if (missing.length > 0 || recipe.parameters.some(isSecretParameter))
    return { form: recipeForm(recipe, values, timeZone) };
  const vetted = await vetAnswers(ingress, permitted, where, values);
  refuse(vetted.errors);
  return store(ingress, command, {
    kind: 'recipe',
    user,
    name: recipe.name,
    values: vetted.values,
    loose: !where.thread,
  });
}

/**
 * Outside a thread, "stop" means this person's requests in the channel. Returns how many there are. `key` is the one that
 * the event has in the inbox when it stops nothing, so that a late repeat of it cannot stop a newer run.
 */
export async function stopAll(
  { adapter, database, runtime }: IngressContext,
  { user, where }: Interaction,
  key: string,
  message?: Message,
) {
  const theirs: string[] = [];
  for (const row of await busyThreads(database.db, adapter.platform, where.channel)) {
    if (message?.late && isOvertaken(message, requestTimes(await readEvents(database.db, row.id)))) continue;
    if (row.requester === user || (await requestersIn(database, row)).includes(user)) theirs.push(row.id);
  }
  if (await isSeen(database.db, key)) return theirs.length;
  const stop = { kind: 'word', user, word: 'stop', own: true } as const;
  const [first, ...others] = theirs;
  for (const id of others) await runtime.submit(id, `${key} ${id}`, stop);
  // Last, so that a repeat finishes what a crash cut short.
  if (first) await runtime.submit(first, key, stop);
  return theirs.length;
}

/** The inbox is read first, so that a request that moves from there to the log meanwhile is not missed. */
async function requestersIn(database: Database, row: StoredThread): Promise<string[]> {
  const unread = (await dueRows(database, row.id, upgradeInput)).flatMap(({ input }) => input ?? []);
  return openRequesters((await readState(database.db, row)).state, unread);
}
