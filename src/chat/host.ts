import { InputError } from '../config/errors.ts';
import type { Runtime } from '../runtime/index.ts';
import { findThread } from '../store/inbox.ts';
import { fitCard, oneLine } from './cards/text.ts';
import { recipeFields } from './forms/recipe.ts';
import type { Input } from './intake/input.ts';
import { recipesFor } from './intake/recipes.ts';
import type { Platform } from './platform.ts';
import type { Host, Message, Reply } from './port.ts';
import { receiveClick, receiveSubmission } from './receive/clicks.ts';
import { receiveCommand, stopAll } from './receive/commands.ts';
import type { Desk } from './receive/desk.ts';
import { meansStop, WORDS } from './vocabulary.ts';

/**
 * Skein's side of the port. It stores what people send and leaves the deciding to the thread's worker, but for what
 * must be answered within the platform's three seconds: a form, and what is wrong with one.
 */
export function createHost(platform: Platform, runtime: Runtime<Input>, route: Host['route']): Host {
  const { adapter, config, database, library, log, secrets } = platform;
  const desk: Desk = { ...platform, runtime };

  /** Bad input is answered in private. Any other failure rejects, so that it is not acknowledged. */
  function explain(error: unknown): Reply {
    if (!(error instanceof InputError)) throw error;
    const lines = secrets.mask(error.message).split('\n');
    return { card: fitCard({ lines: lines.map((line) => [line]) }, adapter.limits.card) };
  }

  return {
    message: (message) => receiveMessage(desk, message),
    command: (command) => receiveCommand(desk, command).catch(explain),
    click: (click) => receiveClick(desk, click).catch(explain),
    submit: (submission) => receiveSubmission(desk, submission).catch(explain),
    async shortcuts() {
      const recipes = library.list();
      return Object.entries(config.commands).map(([name, target]) => {
        const recipe = recipes.find((one) => one.name === target);
        const description = oneLine(recipe?.description || target, 100);
        return { name, description, fields: recipe ? recipeFields(recipe) : [] };
      });
    },
    async completions(user, where) {
      const recipes = (await recipesFor(platform, user, where)).map(({ name, title }) => [name, title] as const);
      return [...recipes, ...Object.entries(WORDS)].map(([name, description]) => ({ name, description }));
    },
    async settled(place) {
      const id = await findThread(database.db, { platform: adapter.platform, ...place });
      if (id) await runtime.settled(id);
    },
    route,
    log,
  };
}

async function receiveMessage(desk: Desk, message: Message): Promise<void> {
  const { adapter, config, database, runtime, log } = desk;
  const { id, place, addressed, bot, user } = message;
  const key = `${adapter.platform} ${place.channel} ${id}`;
  const isLooseStop = addressed && !bot && !message.reply && meansStop(message.text);
  if (isLooseStop && (await stopAll(desk, { id, user, where: place }, key)) > 0) return;

  const at = { platform: adapter.platform, ...place };
  const mayStart = addressed && (!bot || config.access.bots.includes(user));
  const to = mayStart ? { ...at, private: message.private } : await findThread(database.db, at);
  if (!to) return log.debug({ ...at, bot }, 'ignored a message that calls for no session');
  await runtime.submit(to, key, { kind: 'message', message });
}
