// A run as it is shown everywhere: in the API, `skein runs` and `/skein runs`.

import type { Ids } from '../config/ids.ts';
import type { RunEnding } from '../session/events.ts';
import type { ListedRun } from '../store/runs.ts';

export interface RunView {
  id: string;
  recipe?: string;
  tool?: string;
  requester: string;
  /** Whose work an unattended run is. */
  onBehalfOf?: string;
  state: ListedRun['state'];
  waitingFor: string | null;
  lock: string | null;
  ending: RunEnding | null;
  started: string;
  ended: string | null;
  link: string | null;
  retriedAs?: string;
}

export function viewOf(run: ListedRun, ids: Ids): RunView {
  const { id, recipe, tool, requester, state, lock, ending, started, ended, platform, channel, thread } = run;
  return {
    id,
    ...(tool ? { tool } : { recipe: recipe ?? '' }),
    requester,
    onBehalfOf: run.on_behalf_of ?? undefined,
    state,
    waitingFor: run.waiting_for,
    lock,
    ending,
    started: new Date(started).toISOString(),
    ended: ended === null ? null : new Date(ended).toISOString(),
    link: run.link ?? (thread && ids.threadLink(platform, channel, thread)) ?? null,
    retriedAs: run.retried_as ?? undefined,
  };
}

/** Such as `waiting for approval from sre (1 of 2)`, or its ending. */
export function standingOf({ state, waiting_for, ending, unsettled, lock, retried_as }: ListedRun): string {
  const ended = ending === 'needs_attention' && !unsettled ? 'no longer needs attention' : ending?.replace('_', ' ');
  const now = ended ?? (waiting_for ? `waiting for ${waiting_for}` : state);
  return [now, lock && `holds the lock ${lock}`, retried_as && `retried as ${retried_as}`].filter(Boolean).join(', ');
}
