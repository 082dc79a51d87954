// Stores a token's request, unless it repeats one. One request makes one run, on whichever replica its copies arrive.

import { sha256 } from '../session/session.ts';
import { type Database, inTransaction } from '../store/database.ts';
import { insertInput, newThreadId } from '../store/inbox.ts';
import { keyValue } from '../store/key-value.ts';
import { overRate } from '../store/meters.ts';
import {
  hasUnsettledRepeat,
  insertQueuedRun,
  latestRepeat,
  openRunsOf,
  runWithKey,
  type StoredRun,
} from '../store/runs.ts';
import { newThreadIn } from '../triggers/firing.ts';
import type { Caller } from './callers.ts';
import { type ApiContext, Refusal } from './context.ts';
import { type Asked, fingerprintOf, type Prepared } from './requests.ts';
import { unlistedIn } from './unlisted.ts';

const MAX_OPEN_RUNS = 100;
const RECENT_MS = 3_600_000;

/** How the same request is recognised. */
export interface Repeats {
  /** A request with a key that this token has used is that run. */
  key?: string;
  /** As it came, by which a copy with that key is known before it is checked. */
  sent?: Asked;
  /** `open`: it joins an open run of the same request. `recent`: nor is it run within an hour of that one's end. */
  joins?: 'open' | 'recent';
}

/** `earlier`: the same request ended a short while ago, and nothing was started. */
export type Started = { id: string; how: 'started' | 'joined' | 'earlier' };

export async function startRun(
  api: ApiContext,
  caller: Caller,
  { input, asked }: Prepared,
  { key, sent, joins }: Repeats,
): Promise<Started> {
  const { token, reach } = caller;
  const { fingerprint, tool = null } = input.via;
  const request_key = key === undefined ? null : requestKey(token, key);
  const request = JSON.stringify({
    asked,
    sent: sent && fingerprintOf(api, Boolean(input.sealed), sent),
    body: sha256(JSON.stringify([fingerprint, input.reason, input.onBehalfOf])),
  });
  const [thread_id, to] = [newThreadId(), newThreadIn(reach.channel)];

  const unlisted = await unlistedIn(api, to, input, asked);
  const outcome = await inTransaction(api.database, async (tx): Promise<Started | Refusal> => {
    const now = tx.clock.now();
    // Its row stays locked until the commit, so a token's requests take turns.
    await takeTurn(tx, token);
    const keyed = request_key && (await runWithKey(tx.db, request_key));
    if (keyed)
      return bodyOf(keyed) === JSON.parse(request).body
        ? { id: keyed.id, how: keyed.ended ? 'earlier' : 'joined' }
        : new Refusal(409, 'This Idempotency-Key was used for another request. Use a new one.');
    const last = await latestRepeat(tx.db, token, fingerprint);
    if (last && joins && !last.ended) return { id: last.id, how: 'joined' };
    if (last?.ended && joins === 'recent' && now - last.ended < RECENT_MS) return { id: last.id, how: 'earlier' };
    const refusal = await overLimits(tx, caller);
    if (refusal) return refusal;
    // Only now, since the run that a request repeats may itself have taken the value off its list.
    if (unlisted) return new Refusal(422, unlisted);

    const isInDoubt = last !== undefined && (await hasUnsettledRepeat(tx.db, token, fingerprint));
    const via = { ...input.via, followsUnknown: isInDoubt || undefined };
    await insertInput(tx.db, to, `token ${thread_id}`, { ...input, via }, now, thread_id);
    const about = {
      tool,
      recipe: tool ? null : input.recipe.name,
      requester: input.from.id,
      requester_name: input.from.name,
    };
    const row = {
      ...about,
      thread_id,
      on_behalf_of: input.onBehalfOf,
      owner: token,
      fingerprint,
      request_key,
      request,
    };
    // Whatever the replicas' clocks say, it comes after the one that it repeats.
    const started = Math.max(now, (last?.started ?? 0) + 1, (last?.ended ?? 0) + 1);
    return { id: await insertQueuedRun(tx.db, { ...row, started, is_unknown: Number(isInDoubt) }), how: 'started' };
  });
  if (outcome instanceof Refusal) throw outcome;
  if (outcome.how === 'started') api.runtime.wake(thread_id, to.platform);
  return outcome;
}

/** Keys are each token's own. */
const requestKey = (token: string, key: string) => sha256(JSON.stringify([token, key]));

/** The run of an exact copy. Its tool's server may be away by now, or its recipe changed, and it has still been run. */
export async function runOfCopy(api: ApiContext, { token }: Caller, key: string, sent: Asked) {
  const run = await runWithKey(api.database.db, requestKey(token, key));
  const stored = JSON.parse(run?.request ?? '{}');
  return stored.sent && stored.sent === fingerprintOf(api, !stored.asked, sent) ? run?.id : undefined;
}

const bodyOf = ({ request }: StoredRun): string => JSON.parse(request ?? '{}').body;

async function overLimits(tx: Database, { token, reach }: Caller): Promise<Refusal | undefined> {
  if ((await openRunsOf(tx.db, token)).length >= MAX_OPEN_RUNS)
    return new Refusal(429, `Nothing was run. This token has ${MAX_OPEN_RUNS} runs open, which is the limit.`, {
      'retry-after': '60',
    });
  const resetsAt = await overRate(tx, token, reach.per_minute);
  if (!resetsAt) return undefined;
  const seconds = `${Math.ceil((resetsAt - tx.clock.now()) / 1000)}`;
  const message = `Nothing was run. This token is over its limit of ${reach.per_minute} runs a minute. Try again in ${seconds} s.`;
  return new Refusal(429, message, { 'retry-after': seconds });
}

const takeTurn = (tx: Database, token: string) => keyValue(tx, 'requests').set(token, true, RECENT_MS);
