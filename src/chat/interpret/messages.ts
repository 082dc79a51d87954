import { NO_ACCESS, type UserAccess } from '../../approval/context.ts';
import { didYouMean } from '../../config/errors.ts';
import type { Config } from '../../config/load.ts';
import type { OpenSession } from '../../runtime/bridge.ts';
import type { Draft } from '../../session/events.ts';
import { takesAsides } from '../../session/pauses.ts';
import type { Change } from '../../session/session.ts';
import type { State } from '../../session/state.ts';
import type { ChatContext } from '../context.ts';
import { firstWord, type Keyword, keywordOf, withoutAddress } from '../keywords.ts';
import type { Message } from '../port.ts';
import { stoppedSince } from '../stop-times.ts';
import { limitRate } from '../usage.ts';
import { readAttachments } from './attachments.ts';
import { contextOf, isEngaged, overhear } from './earlier-posts.ts';
import { runKeyword } from './keywords.ts';
import {
  isOvertaken,
  isTooOld,
  overtakenNotice,
  predatesThread,
  requestTimes,
  stoppedNotice,
  TOO_OLD,
} from './late.ts';
import { withNames } from './mentions.ts';
import { recipeFromMessage, withRefusalNotice } from './recipes.ts';
import { scheduleActionOf } from './schedules.ts';
import { type EarlierInputs, follows, openQuestion, openRequesters } from './stop.ts';

const MAX_MESSAGE_CHARS = 100_000;

/** Decides whether a message is for Skein, and whether its author may instruct it. The rest is only overheard. */
export async function interpretMessage(
  chat: ChatContext,
  session: OpenSession,
  message: Message,
  earlier: EarlierInputs,
): Promise<Change> {
  const { settings, directory } = chat;
  const { state } = session;
  const quoted = async () => (isEngaged(state) ? [await overhear(chat, session, message)] : []);
  const said = message.bot ? undefined : keywordOf(message.text);
  // With nothing to stop, "cancel" may be an answer to the model. So may "new".
  const isBusy = said === 'stop' && openRequesters(state, earlier.list()).length > 0;
  const isAnswer =
    said === 'stop'
      ? !isBusy && !/stop/i.test(message.text)
      : said === 'new' && (!message.addressed || offersNew(state));
  const word = isAnswer ? undefined : said;

  const requests = message.late ? requestTimes(await session.events(), earlier.list()) : [];
  // It was read with the rest of the thread.
  if (!message.addressed && predatesThread(message, requests)) return [];
  const isStale = isTooOld(message, chat.clock.now());
  const typed = withoutAddress(message.typed ?? message.text);

  if (message.bot) {
    if (!message.addressed || !settings.current.access.bots.includes(message.user)) return quoted();
    if (settings.current.access.channels?.includes(`${chat.adapter.platform}:${message.place.channel}`) === false)
      return quoted();
    if (state.botRequests >= settings.current.limits.max_bot_turns) return quoted();
    if (isStale) return [TOO_OLD];
    const stopper = await stoppedSince(chat, message);
    if (stopper) return [stoppedNotice(stopper, message)];
    return request(chat, session, message, typed, { person: { id: message.user, name: message.name ?? message.user } });
  }
  const unmutes = word === 'unmute' && state.muted;
  if (!message.addressed && !isBusy && !unmutes && !follows(state, message)) return quoted();

  const access = await directory.accessOf(message.user, message.place);
  if (!access.admitted) {
    // Slack does not show a private message in a thread that has no replies yet.
    const where = message.reply ? undefined : { channel: message.place.channel };
    const refusal: Draft = { type: 'notice', text: NO_ACCESS, to: message.user, where };
    return [...(await quoted()), ...(message.addressed || isBusy ? [refusal] : [])];
  }
  if ((word === 'stop' || word === 'new') && isOvertaken(message, requests)) return [overtakenNotice(word)];
  // A Stop holds for what came before it, however late it is.
  if (isStale && word !== 'stop') return [TOO_OLD];
  if (word) return runKeyword(chat, session, access.person, word, { earlier });
  const stopper = await stoppedSince(chat, message);
  if (stopper) return [stoppedNotice(stopper, message)];
  const command = commandWithArguments(settings.current, typed);
  if (command) return runKeyword(chat, session, access.person, command.word, { earlier, text: command.text });
  return request(chat, session, message, typed, access);
}

type Asker = Pick<UserAccess, 'person' | 'timeZone'>;

/** Runs the recipe that the message names, or else passes it to the model. */
function request(chat: ChatContext, session: OpenSession, message: Message, typed: string, asker: Asker) {
  const [verb, rest] = firstWord(typed.replace(/^\/skein\s+(?=run\s)/i, ''));
  return /^(run|\/skein)$/i.test(verb) && namesRecipe(chat, ...firstWord(rest))
    ? recipeFromMessage(chat, session, message, rest)
    : withRefusalNotice(undefined, () => messageEvents(chat, session, message, asker));
}

/** "freeze incident 4h …" is a command, and "freeze the deploys" or a question is for the model. */
function commandWithArguments({ freezes }: Config, said: string): { word: Keyword; text: string } | undefined {
  const [first, text] = firstWord(said.replace(/^\s*\/skein\s/i, ''));
  const [word, [second, rest]] = [keywordOf(first), firstWord(text)];
  if (text.trimEnd().endsWith('?')) return undefined;
  const known = Object.keys(freezes);
  const namesFreeze = known.includes(second) || didYouMean(second, known) !== '';
  if ((word === 'freeze' || word === 'unfreeze') && namesFreeze) return { word, text };
  return word === 'schedules' && scheduleActionOf(second) && !/\s/.test(rest) ? { word, text } : undefined;
}

/** Whether the model has just asked something like "A new namespace, or the old one?". */
const offersNew = (state: State): boolean => /\bnew\b/i.test(openQuestion(state) ?? '');

/** "run release" is a recipe and "run relase" a slip, while "run the tests" is for the model, if there is one. */
function namesRecipe({ library, settings }: ChatContext, name: string, rest: string): boolean {
  const known = library.names();
  const isTypo = didYouMean(name, known) !== '' && (rest.split(/\s+/).length <= 2 || rest.includes('='));
  return name !== '' && (!settings.current.model || known.includes(name.toLowerCase()) || isTypo);
}

async function messageEvents(
  chat: ChatContext,
  session: OpenSession,
  message: Message,
  { person: from, timeZone }: Asker,
): Promise<Draft[]> {
  if (message.text.length > MAX_MESSAGE_CHARS) {
    return [
      { type: 'notice', text: `That is over the limit of ${MAX_MESSAGE_CHARS} characters. Attach it as a file.` },
    ];
  }
  await limitRate(chat, from.id);
  const earlier = await contextOf(chat, session, message);
  const { text, files, problems } = await readAttachments(chat, session, message.files);
  const hasModel = !chat.models.missingSetup(chat.settings.current.model);
  const isAside = hasModel && !message.bot && takesAsides(session.state);
  const said = ((await withNames(chat, message)) + text).trim() || '(They mentioned you, and said nothing more.)';
  return [
    ...earlier,
    ...problems.map((problem): Draft => ({ type: 'notice', text: problem })),
    {
      type: 'message',
      from,
      text: said,
      link: message.link,
      ...(isAside && { aside: true }),
      ...(files.length > 0 && { files }),
      ...(message.bot ? { bot: true } : { timeZone: timeZone ?? null }),
      sentAt: message.sentAt,
    },
  ];
}
