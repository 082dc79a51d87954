// A caller's own runs: reading one, waiting for its end, and stopping it.

import { randomUUID } from 'node:crypto';
import { type RunView, viewOf } from '../chat/runs.ts';
import type { Args } from '../session/events.ts';
import { type ListedRun, readRun } from '../store/runs.ts';
import { type Caller, refuseIfRevoked, type WebhookToken } from './callers.ts';
import { type ApiContext, Refusal } from './context.ts';
import { resultOf } from './results.ts';

/** In one process. Past this, a caller is answered at once with the run as it is. */
const MAX_WAITING = 5000;

export type OwnRun = RunView & { text: string | null; outputs: Args | null };

/** Another's run is not told apart from one that does not exist. */
export async function ownRun({ database }: ApiContext, caller: Caller | WebhookToken, id: string): Promise<ListedRun> {
  const run = await readRun(database.db, id);
  const owners = caller.kind === 'webhook' ? caller.owners : [caller.token];
  if (!run?.owner || !owners.includes(run.owner)) throw new Refusal(404, 'This token has no run with that id.');
  return run;
}

/** The run once it has ended, or as it is after `ms`. */
export async function awaitRun(
  api: ApiContext,
  caller: Caller | WebhookToken,
  id: string,
  ms: number,
  signal: AbortSignal,
): Promise<OwnRun> {
  const { runEndings, clock } = api;
  const deadline = clock.now() + (runEndings.count() < MAX_WAITING ? ms : 0);
  for (;;) {
    const done = new AbortController();
    const abort = () => done.abort();
    const left = signal.aborted || runEndings.isClosed() ? 0 : deadline - clock.now();
    signal.addEventListener('abort', abort, { once: true });
    // Before the row is read, so that an end in between is not missed.
    const next = left > 0 && runEndings.next({ id, thread: id.split('-')[0] ?? '' }, left, done.signal);
    try {
      const run = await ownRun(api, caller, id);
      if (run.ended || !next) return await describe(api, run);
      await next;
      await refuseIfRevoked(api, caller);
    } finally {
      signal.removeEventListener('abort', abort);
      abort();
    }
  }
}

async function describe(api: ApiContext, run: ListedRun): Promise<OwnRun> {
  const { text = null, outputs = null } = run.ended ? await resultOf(api, run) : {};
  return { ...viewOf(run, api.settings.current.ids), text, outputs };
}

export async function stopRun(api: ApiContext, caller: Caller, id: string): Promise<void> {
  const { ended, thread_id } = await ownRun(api, caller, id);
  if (!ended)
    await api.runtime.submit(thread_id, `stop ${randomUUID()}`, { kind: 'token_stop', by: caller.from, run: id });
}
