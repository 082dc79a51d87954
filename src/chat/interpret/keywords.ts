import { createMoveContext } from '../../agent/context.ts';
import { skillsOf } from '../../agent/session-tools/skills.ts';
import { activeExtensions } from '../../agent/tools/active-extensions.ts';
import { openTools } from '../../agent/tools/open.ts';
import { clip } from '../../common/text.ts';
import { oauthMode } from '../../config/extension.ts';
import { usage } from '../../recipes/index.ts';
import type { OpenSession } from '../../runtime/bridge.ts';
import type { Draft, Person } from '../../session/events.ts';
import type { Change } from '../../session/session.ts';
import { mainAgent } from '../../session/state.ts';
import { oneLine } from '../cards/text.ts';
import type { ChatContext } from '../context.ts';
import type { Notice } from '../draw/card-writer.ts';
import { KEYWORDS, type Keyword, TOKEN_WORDS } from '../keywords.ts';
import { describeStages } from '../stages.ts';
import { timeline } from '../timeline.ts';
import { traceLines } from '../trace.ts';
import { describeUsage } from '../usage.ts';
import { isEngaged } from './earlier-posts.ts';
import { freezeCommand, listFreezes, unfreezeCommand } from './freezes.ts';
import { recipesFor, withRefusalNotice } from './recipes.ts';
import { runsFor } from './runs.ts';
import { schedulesCommand } from './schedules.ts';
import { type EarlierInputs, stopEvents } from './stop.ts';
import { waitingFor } from './waiting.ts';

const MAX_TRACE_LINES = 60;
const MAX_SKILL_CHARS = 7500;
const MAX_PROBLEMS = 20;
const MAX_NAMED_RECIPES = 15;
const MAX_DESCRIBED_RECIPES = 30;
const HOW_TO_SEARCH = 'To find one, type "/skein recipes" and a word of its name or description.';
const NO_RUN = 'You have no run in this channel. In a thread, mention me with "stop".';

interface KeywordOptions {
  earlier: EarlierInputs;
  /** Only the person who asked sees what it says. */
  privately?: boolean;
  /** A Stop covers only that person's requests. */
  own?: boolean;
  /** What follows the word. */
  text?: string;
}

/** Carries out one of Skein's own commands. */
export async function runKeyword(
  chat: ChatContext,
  session: OpenSession,
  by: Person,
  word: Keyword,
  { earlier, privately, own, text: rest = '' }: KeywordOptions,
): Promise<Change> {
  const tell = (notice: Notice): Draft[] => [{ type: 'notice', ...notice, ...(privately && { to: by.id }) }];
  const refusalTo = privately ? by.id : undefined;
  if (!session.thread.thread && ['trace', 'timeline', 'new', 'mute', 'unmute'].includes(word)) {
    return tell({ text: `That is about one thread. Mention me there, with "${word}".` });
  }
  switch (word) {
    case 'stop':
      return (state) => {
        const events = stopEvents(state, by, earlier, own);
        return events.length > 0 ? events : tell({ text: session.thread.thread ? 'Nothing is running here.' : NO_RUN });
      };
    case 'new':
      return ({ run, queue }) =>
        run || queue.length > 0
          ? tell({ text: 'A run is going here. Wait for it, or say "stop" first.' })
          : [{ type: 'session_renewed', by }];
    case 'mute':
    case 'unmute':
      return [{ type: 'muted', on: word === 'mute', actor: by.id }];
    case 'help':
      return tell(await help(chat, session, by));
    case 'recipes':
      return tell(await recipes(chat, session, by, rest));
    case 'skills':
      return withRefusalNotice(refusalTo, async () => tell(await skills(chat, session)));
    case 'tools':
      return withRefusalNotice(refusalTo, async () => tell(await tools(chat, session, by)));
    case 'usage':
      return tell({ text: await describeUsage(chat, session, by.id) });
    case 'schedules':
      return withRefusalNotice(refusalTo, () => schedulesCommand(chat, session, by, rest, tell));
    case 'freeze':
      return withRefusalNotice(refusalTo, async () =>
        rest && (!/^(list|status)$/i.test(rest) || rest in chat.settings.current.freezes)
          ? freezeCommand(chat, session, by, rest)
          : tell(await listFreezes(chat)),
      );
    case 'unfreeze':
      return withRefusalNotice(refusalTo, () => unfreezeCommand(chat, session, by, rest));
    case 'timeline': {
      const blob = await session.putBlob(timeline(chat.secrets.maskData(await session.events()), session.state.link));
      return [{ type: 'notice', text: '', file: { name: 'timeline.md', mediaType: 'text/markdown', blob } }];
    }
    case 'approvals':
    case 'runs':
      // Always in private, since it may name calls of other channels. A thread with no replies shows nothing private.
      return [
        {
          type: 'notice',
          ...(await (word === 'runs' ? runsFor(chat, session, by, rest) : waitingFor(chat, session, by))),
          to: by.id,
          where: isEngaged(session.state) ? undefined : { channel: session.thread.channel },
        },
      ];
    case 'disconnect':
      return withRefusalNotice(refusalTo, async () => tell({ text: await disconnect(chat, session, by) }));
    case 'trace': {
      const lines = traceLines(chat.secrets.maskData(await session.events()));
      const cut = lines.length > MAX_TRACE_LINES ? `The last ${MAX_TRACE_LINES} of ${lines.length} lines. ` : '';
      const text = `${cut}Times are in UTC. On the host, "skein trace ${session.thread.id} --json" has all of it, with schemas.`;
      return tell({
        title: 'Trace',
        text,
        block: lines.slice(-MAX_TRACE_LINES).join('\n') || 'Nothing has run here yet.',
      });
    }
  }
}

const table = (rows: string[][]) => {
  const width = Math.max(...rows.map(([first = '']) => first.length));
  return rows.map(([first = '', second]) => `${first.padEnd(width)}  ${second}`).join('\n');
};

async function help(chat: ChatContext, session: OpenSession, by: Person): Promise<Notice> {
  const names = (await recipesFor(chat, by.id, session.thread)).map(({ name }) => name);
  const missing = chat.models.missingSetup(chat.settings.current.model);
  const named = oneLine(names.slice(0, MAX_NAMED_RECIPES).join(', '), 600);
  const more = names.length - MAX_NAMED_RECIPES;
  const text = [
    missing
      ? `I run recipes, and cannot chat yet. ${missing}`
      : 'Mention me to start. I follow a thread while you alone talk there, and then answer when mentioned.',
    names.length > 0
      ? `Recipes that you can run here: ${named}${more > 0 ? `, and ${more} more. ${HOW_TO_SEARCH}` : '.'}`
      : 'No recipe is open to you here.',
    'In a thread, mention me with any word below, or with "run <recipe> [arguments]".',
  ];
  const commands = Object.entries(chat.settings.current.commands).map(([name, target]) => [
    `/${name}`,
    `Run ${target}`,
  ]);
  const all = { ...KEYWORDS, ...(chat.settings.current.api?.people && TOKEN_WORDS) };
  const words = Object.entries(all).map(([word, description]) => [`/skein ${word}`, description]);
  return {
    title: 'Skein',
    text: text.join('\n'),
    block: table([['/skein <recipe> [arguments]', 'Run a recipe'], ...commands, ...words]),
  };
}

async function recipes(chat: ChatContext, session: OpenSession, by: Person, search: string): Promise<Notice> {
  const open = await recipesFor(chat, by.id, session.thread);
  const words = search.toLowerCase().split(/\s+/);
  const found = open.filter(({ name, title, description }) =>
    words.every((word) => `${name} ${title} ${description}`.toLowerCase().includes(word)),
  );
  const isLong = found.length > MAX_DESCRIBED_RECIPES;
  const notes = [
    open.length === 0 && 'No recipe is open to you here.',
    open.length > 0 && found.length === 0 && 'None of the recipes that you can run here has those words.',
    isLong && `These are the names of ${found.length} recipes. ${HOW_TO_SEARCH}`,
    ...chat.library.problems().map((problem) => `Not loaded: ${problem}`),
  ];
  return {
    title: 'Recipes',
    text: notes.filter(Boolean).join('\n'),
    block: found
      .map((recipe) => (isLong ? recipe.name : `/skein ${usage(recipe)}\n    ${oneLine(recipe.description)}`))
      .join('\n'),
  };
}

async function skills({ settings, secrets }: ChatContext, session: OpenSession): Promise<Notice> {
  const found = secrets.maskData(await skillsOf({ config: settings.current, session }));
  const described = found.skills.map(({ name, description }) => `${name}\n    ${oneLine(description)}`).join('\n');
  const names = found.skills.map(({ name }) => name).join(', ');
  const block =
    described.length <= MAX_SKILL_CHARS ? described : `${found.skills.length} skills: ${clip(names, MAX_SKILL_CHARS)}`;
  const note = found.awaitsCopy
    ? ['For those of this channel\'s workspace, mention me with "skills" in a thread where I have answered.']
    : [];
  const problems = found.problems.slice(0, MAX_PROBLEMS).map((problem) => `Not loaded: ${problem}`);
  return {
    title: 'Skills',
    text: [
      ...(block || found.awaitsCopy ? [] : ['There are none. "skills" in skein.yaml names their folders.']),
      ...problems,
      ...note,
    ].join('\n'),
    block,
  };
}

async function disconnect(
  { settings: { current: config }, extensions }: ChatContext,
  { state }: OpenSession,
  by: Person,
): Promise<string> {
  const all = [...Object.values(config.extensions), ...activeExtensions(config, state, mainAgent(state))];
  const forgotten: string[] = [];
  // A shared account is not one person's to take away.
  for (const extension of all.filter((one) => 'uri' in one && oauthMode(one) === 'per_person')) {
    if (await extensions.disconnect(extension, by.id)) forgotten.push(extension.name);
  }
  return forgotten.length > 0
    ? `Your sign-in to ${forgotten.join(', ')} is forgotten.`
    : 'You are not signed in to anything.';
}

async function tools(chat: ChatContext, session: OpenSession, by: Person): Promise<Notice> {
  if (chat.settings.current.mode === 'chat') return { text: 'The mode is chat, so there are no tools.' };
  const context = createMoveContext(chat, session);
  const table = await openTools(context, mainAgent(session.state), { viewer: by.id });
  const block = await describeStages(context, table, chat.secrets.maskData(await session.events()), by.id);
  return { title: 'Tools', text: 'Stages: configured, connected, visible, permitted, executed.', block };
}
