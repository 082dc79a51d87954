import { InputError } from '../../config/errors.ts';
import type { Runtime } from '../../runtime/index.ts';
import { findThread } from '../../store/inbox.ts';
import { keyValue } from '../../store/key-value.ts';
import { readConversations, readHeardUntil, writeHeardUntil } from '../../store/listening.ts';
import { fitCard, oneLine } from '../cards/text.ts';
import type { ChatContext } from '../context.ts';
import { withFittedForms } from '../forms/fit.ts';
import { recipeFields } from '../forms/recipe.ts';
import type { Input } from '../interpret/input.ts';
import { LOOK_BACK_MS } from '../interpret/late.ts';
import { recipesFor } from '../interpret/recipes.ts';
import { KEYWORDS, meansStop, TOKEN_WORDS } from '../keywords.ts';
import { maskingHandler } from '../masked.ts';
import type { InboundHandler, Message, Reply } from '../port.ts';
import { noteStop } from '../stop-times.ts';
import { recipeNamed } from '../tool-commands.ts';
import { receiveChoicesQuery } from './choices.ts';
import { receiveClick, receiveSubmission } from './clicks.ts';
import { receiveCommand, stopAll } from './commands.ts';
import type { IngressContext } from './context.ts';

/**
 * Skein's side of the port. It stores what people send and leaves the deciding to the thread's worker, but for what
 * must be answered within the platform's three seconds: a form, and what is wrong with one.
 */
export function createInboundHandler(
  chat: ChatContext,
  runtime: Runtime<Input>,
  route: InboundHandler['route'],
): InboundHandler {
  const { adapter, settings, database, log, secrets } = chat;
  const ingress: IngressContext = { ...chat, runtime };

  /** Bad input is answered in private. Any other failure rejects, so that it is not acknowledged. */
  function explain(error: unknown): Reply {
    if (!(error instanceof InputError)) throw error;
    const lines = secrets.mask(error.message).split('\n');
    return { card: fitCard({ lines: lines.map((line) => [line]) }, adapter.limits.card) };
  }

  const handler: InboundHandler = {
    message: (message) => receiveMessage(ingress, message),
    command: (command) => receiveCommand(ingress, command).catch(explain),
    click: (click) => receiveClick(ingress, click).catch(explain),
    submit: (submission) => receiveSubmission(ingress, submission).catch(explain),
    choices: (query) => receiveChoicesQuery(chat, query),
    async shortcuts() {
      const shortcuts = Object.entries(settings.current.commands).map(async ([name, target]) => {
        const recipe = await recipeNamed(chat, target).catch(() => undefined);
        const description = oneLine(recipe?.description || target, 100);
        return {
          name,
          description,
          fields: recipe ? recipeFields(recipe).filter(({ kind }) => kind !== 'secret') : [],
        };
      });
      return Promise.all(shortcuts);
    },
    async completions(user, where) {
      const recipes = (await recipesFor(chat, user, where)).map(({ name, title }) => [name, title] as const);
      const words = { ...KEYWORDS, ...(settings.current.api?.people && TOKEN_WORDS) };
      return [...recipes, ...Object.entries(words)].map(([name, description]) => ({ name, description }));
    },
    async settled(place) {
      const id = await findThread(database.db, { platform: adapter.platform, ...place });
      if (id) await runtime.settled(id);
    },
    async missed() {
      const heard = await readHeardUntil(database.db, adapter.platform);
      if (heard === undefined) return undefined;
      // A session that was pruned no longer knows which messages it has had.
      const earliest = chat.clock.now() - Math.min(LOOK_BACK_MS, settings.current.retention || Infinity);
      return {
        since: Math.max(heard, earliest),
        conversations: await readConversations(database.db, adapter.platform),
      };
    },
    heardUntil: (time) => writeHeardUntil(database, adapter.platform, time),
    route,
    log,
  };
  return withFittedForms(maskingHandler(handler, secrets), adapter.limits.field);
}

async function receiveMessage(ingress: IngressContext, message: Message): Promise<void> {
  const { adapter, settings, database, runtime, log } = ingress;
  const { id, place, addressed, bot, user } = message;
  const key = `${adapter.platform} ${place.channel} ${id}`;
  const isStop = !bot && (addressed || message.reply) && meansStop(message.text);
  if (isStop && message.sentAt)
    await noteStop(ingress, user, message.reply ? place : { channel: place.channel }, message.sentAt);
  const isStopOutsideThread = isStop && !message.reply;
  if (isStopOutsideThread && (await stopAll(ingress, { id, user, where: place }, key, message)) > 0) return;

  const at = { platform: adapter.platform, ...place };
  const mayStart = addressed && (!bot || settings.current.access.bots.includes(user));
  const to = mayStart ? { ...at, private: message.private } : await findThread(database.db, at);
  // It may be read again after a restart that lists the bot, and must not run then.
  const refused = () => keyValue(database, 'refused');
  if (addressed && !to) await refused().set(key, true, LOOK_BACK_MS);
  if (!to || (bot && message.late && (await refused().get(key))))
    return log.debug({ ...at, bot }, 'ignored a message that calls for no session');
  await runtime.submit(to, key, { kind: 'message', message });
}
