import { formatTime } from '../../config/duration.ts';
import type { Person } from '../../session/events.ts';
import type { Session } from '../../session/session.ts';
import { type ListedRun, listRuns } from '../../store/runs.ts';
import type { ChatContext } from '../context.ts';
import type { Notice } from '../draw/card-writer.ts';
import { withoutFormatting } from '../keywords.ts';
import { standingOf, viewOf } from '../runs.ts';

const MAX_LISTED = 20;

/** `/skein runs`, with `open` or a recipe's name in `text`. */
export async function runsFor(
  { database, adapter, directory, settings }: ChatContext,
  { thread }: Session,
  by: Person,
  text: string,
): Promise<Notice> {
  const word = withoutFormatting(text).toLowerCase();
  const open = word === 'open';
  const seenFrom = { platform: adapter.platform, channel: thread.channel, user: by.id };
  const listed = await listRuns(database.db, {
    open,
    recipe: open ? undefined : word,
    seenFrom,
    limit: MAX_LISTED + 1,
  });
  const isSeen = async (run: ListedRun) => {
    const isOpenToThem = !run.private || !run.thread || run.requester === by.id || run.thread === thread.thread;
    return isOpenToThem || !(await adapter.isPrivateThread?.(run.thread as string).catch(() => true));
  };
  const seen = await Promise.all(listed.map(isSeen));
  const found = listed.filter((_run, index) => seen[index]);
  if (found.length === 0)
    return { text: open ? 'No run is open.' : `There are no runs${word && ` of ${word}`} to show.` };
  const items = found.slice(0, MAX_LISTED).map(async (run) => {
    const view = viewOf(run, settings.current.ids);
    const link =
      view.link ?? (run.thread && (await adapter.permalink?.({ ...run, thread: run.thread }).catch(() => undefined)));
    const whose = view.onBehalfOf ? ` for ${(await directory.accessOf(view.onBehalfOf, thread)).person.name}` : '';
    const text = `${view.recipe ?? view.tool} · ${standingOf(run)} · ${run.requester_name}${whose}, ${formatTime(run.started)}`;
    return { text, link: link || undefined };
  });
  return {
    title: open ? 'Open runs' : 'Runs',
    text: found.length > MAX_LISTED ? `The newest ${MAX_LISTED}:` : '',
    items: await Promise.all(items),
  };
}
