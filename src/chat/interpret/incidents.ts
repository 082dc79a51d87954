// What was done the last times that an alert fired.

import { groupBy } from '../../common/group.ts';
import { clip } from '../../common/text.ts';
import { formatTime } from '../../config/duration.ts';
import type { ResolvedRecipe } from '../../recipes/index.ts';
import type { Draft } from '../../session/events.ts';
import type { Thread } from '../../session/session.ts';
import { createWriteList, type Write } from '../../session/writes.ts';
import { earlierIncidents } from '../../store/incidents.ts';
import { readState, type StoredThread } from '../../store/threads.ts';
import { argumentSummary } from '../cards/arguments.ts';
import { flattened, plural } from '../cards/text.ts';
import type { ChatContext } from '../context.ts';

const MAX_THREADS = 3;
const MAX_WRITES = 6;
const MAX_TOOL_CHARS = 100;
const MAX_ARGUMENT_CHARS = 150;

const TITLE = 'This alert was seen before';
const SPEAKER = { id: 'incidents', name: "the record of this alert's earlier threads" };

const OUTCOMES = {
  ok: 'succeeded',
  error: 'failed',
  unknown: 'outcome unknown',
  denied: 'did not run',
  not_run: 'did not run',
};
const RESOLUTIONS = { took_effect: 'a person said that it took effect', run_again: 'a person had it run again' };
const UNDOS = { ok: 'then undone', error: 'its undo failed', unknown: "its undo's outcome is unknown" };

/** Lists the alert's earlier threads for people, and quotes that list to the model, which makes it `outside` text. */
export async function recallIncidents(chat: ChatContext, thread: Thread): Promise<Draft[]> {
  const items = [];
  for (const row of await earlierIncidents(chat.database.db, thread.id, MAX_THREADS))
    items.push(await describeThread(chat, row));
  if (items.length === 0) return [];
  const lines = items.flatMap(({ at, text, link, details }) => [
    `${formatTime(at)}, ${text}${link ? `: ${link}` : ''}`,
    ...details.map((line) => `- ${line}`),
  ]);
  return [
    { type: 'notice', title: TITLE, text: '', items },
    { type: 'overheard', from: SPEAKER, bot: true, text: [`${TITLE}. Newest first:`, ...lines].join('\n') },
  ];
}

async function describeThread(chat: ChatContext, row: StoredThread) {
  const { adapter, database, secrets, settings, log } = chat;
  const list = createWriteList();
  let began: number | undefined;
  let link: string | undefined;
  const isRead = await readState(database.db, { ...row, checkpoint: null }, (event, state) => {
    began ??= event.at;
    list.observe(event, state);
    if (event.type !== 'recipe_requested') return;
    // Its secrets are masked only once they are known, and this process may never have run it.
    secrets.learn((event.recipe as ResolvedRecipe).extensions);
    if (event.announced) link ??= event.link;
  }).then(
    () => true,
    // The new alert must get its run, whatever is wrong with an old thread.
    (error) => void log.warn({ session: row.id, err: error }, 'could not read an earlier thread of an alert'),
  );
  const place = { channel: row.channel, thread: row.thread as string };
  link ??=
    settings.current.ids.threadLink(row.platform, place.channel, place.thread) ??
    (await adapter.permalink?.(place).catch(() => undefined));
  const at = began ?? row.updated_at;
  if (!isRead) return { at, link, text: 'its writes could not be read', details: [] };
  const writes = list.writes();
  const text = writes.length > 0 ? plural(writes.length, 'write') : 'no writes';
  const shown = writes.slice(-MAX_WRITES).map((write) => describeWrite(secrets.maskData(write), fateOf(write)));
  return { at, link, text, details: [...countLeftOut(writes.slice(0, -MAX_WRITES)), ...shown] };
}

const fateOf = ({ outcome, resolution, undo }: Write): string =>
  [outcome ? OUTCOMES[outcome] : 'no result yet', resolution && RESOLUTIONS[resolution], undo && UNDOS[undo]]
    .filter(Boolean)
    .join(', ');

/** The outcome comes before the arguments, so that those cannot pass for it. */
function describeWrite({ tool, args, isUndo }: Write, fate: string): string {
  const summary = clip(argumentSummary(args, []), MAX_ARGUMENT_CHARS);
  return `${flattened(tool, MAX_TOOL_CHARS)}${isUndo ? ', as an undo' : ''} (${fate})${summary && ` ${summary}`}`;
}

/** Counted by outcome, so that an unknown one is never lost with them. */
function countLeftOut(writes: Write[]): string[] {
  if (writes.length === 0) return [];
  const counts = [...groupBy(writes, fateOf)].map(([fate, same]) => `${same.length} ${fate}`);
  return [`${plural(writes.length, 'earlier write')} (${counts.join('; ')})`];
}
