// What an event changes outside its own log, in the transaction that appends it.

import { escalationsOf } from '../session/escalations.ts';
import type { RunEnding } from '../session/events.ts';
import {
  type Event,
  type EventOf,
  isFailure,
  isSuccess,
  MAIN,
  MAX_TRIGGER_FAILURES,
  type Trigger,
} from '../session/events.ts';
import { innerEvent } from '../session/fold-asides.ts';
import { budgetSubjects, dayOf, type Run } from '../session/state.ts';
import { dropClaims } from './claims.ts';
import type { Database, Db } from './database.ts';
import { liftFreeze, startFreeze } from './freezes.ts';
import { freeLocks, lockClaim, QUEUE_PLACES } from './locks.ts';
import { addSpend } from './meters.ts';
import { updateTrigger } from './triggers.ts';

/** `run` is the one that the event belongs to. */
export async function applyEffects(db: Db, thread: string, event: Event, run: Run | undefined): Promise<void> {
  switch (event.type) {
    case 'approval_requested':
    case 'call_postponed':
      await db
        .insertInto('approvals')
        .values({ thread_id: thread, call: event.call })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      return setTimers(db, thread, event.type === 'approval_requested' ? timesOf(event) : []);
    case 'approval_pending':
      return setTimers(db, thread, escalationTimes(event));
    case 'approval_escalated':
    case 'page_finished':
      return setTimers(db, thread, [event.againAt]);
    case 'block_started':
      return setTimers(db, thread, [event.window?.from, event.window?.until]);
    case 'call_permitted':
    case 'call_finished':
      await db.deleteFrom('approvals').where('thread_id', '=', thread).where('call', '=', event.call).execute();
      return;
    case 'question_asked':
      return setTimers(db, thread, event.question.fromServer ? [] : [event.question.expiresAt]);
    case 'sign_in_requested':
    case 'call_stalled':
      return setTimers(db, thread, [event.expiresAt]);
    case 'lock_released':
      return freeLocks(db, thread, lockClaim(event.key));
    case 'attention_settled':
      return settleAttention(db, thread, event.of);
    case 'lock_queued':
    case 'step_waiting':
      return setTimers(db, thread, [event.until]);
    case 'model_replied':
    case 'history_summarised': {
      const { input, output, cached, cacheWrite } = event.usage;
      if (run)
        await addSpend(db, budgetSubjects(run), {
          day: dayOf(event.at),
          model: event.model,
          input,
          output,
          cached,
          cacheWrite,
        });
      return;
    }
    case 'aside': {
      // It spends from the budget of whoever asked, and has no other effect.
      const own = { id: '', requester: event.from, startedAt: event.at, locks: [], usage: {} };
      return 'usage' in event.event ? applyEffects(db, thread, innerEvent(event), own) : undefined;
    }
    case 'closing_started':
      return (event.stopped || (event.agent ?? MAIN) === MAIN) && run?.locked
        ? freeLocks(db, thread, QUEUE_PLACES)
        : undefined;
    case 'run_ended':
      // Timers belong to the run, and a terminal's thread has no worker left to take them when they fall due.
      await clearTimers(db, thread);
      if (run?.locked) await freeLocks(db, thread);
      if (event.otherwise && run) await db.insertInto('attention').values({ thread_id: thread, run: run.id }).execute();
      // Its trigger has had the outcome of the run that it cleans up after.
      if (run?.cleansUp) await settleAttention(db, thread, run.cleansUp.of);
      else if (run?.trigger) await recordOutcome(db, run.trigger, event.ending, event.at);
      return;
    case 'trigger_failed':
      // So that the next post to its webhook tries afresh.
      await dropClaims(db, thread, 'hook');
      return recordOutcome(db, event.trigger, 'failed', event.at);
    case 'freeze_started': {
      const { name, at: since, until, by, reason } = event;
      return startFreeze(db, { name, since, until, by, reason });
    }
    case 'freeze_lifted':
      return liftFreeze(db, event.name);
    case 'schedule_resumed':
      await updateTrigger(db, event.trigger, { failures: 0, paused: 0 });
  }
}

/** Those that an earlier event has timed already only wake the thread for nothing. */
const escalationTimes = ({ at, needs }: EventOf<'approval_requested' | 'approval_pending'>): number[] =>
  escalationsOf(needs).map(({ afterMs }) => at + afterMs);

function timesOf(card: EventOf<'approval_requested'>): (number | undefined)[] {
  const waits = card.kind === 'plan' ? (card.waits ?? []) : [];
  return [
    card.remindAt,
    card.expiresAt,
    ...escalationTimes(card),
    ...waits.map((wait) => ('window' in wait ? wait.window.until : undefined)),
  ];
}

async function settleAttention(db: Db, thread_id: string, run: string) {
  await db
    .deleteFrom('attention')
    .where((where) => where.and({ thread_id, run }))
    .execute();
}

async function setTimers(db: Db, thread_id: string, times: (number | undefined)[]) {
  for (const due_at of times.filter((time) => time !== undefined).map(Math.ceil)) {
    await db
      .insertInto('inbox')
      .values({ key: `timer ${thread_id} ${due_at}`, thread_id, due_at })
      .onConflict((conflict) => conflict.column('key').doUpdateSet({ due_at }))
      .execute();
  }
}

const clearTimers = (db: Db, thread: string) =>
  db
    .updateTable('inbox')
    .set({ due_at: null })
    .where('thread_id', '=', thread)
    .where('due_at', '>', 0)
    .where('body', 'is', null)
    .execute();

async function recordOutcome(db: Db, { id }: Trigger, last_outcome: RunEnding, last_at: number) {
  // Written before it is read, so that two runs that end at once each count.
  const row = await db
    .updateTable('triggers')
    .set({ running: null, last_outcome, last_at })
    .where('id', '=', id)
    .returning(['failures', 'next_at'])
    .executeTakeFirst();
  if (!row) return;
  // A person's Stop or Deny is neither a success nor a fault of the trigger's.
  if (isSuccess(last_outcome)) {
    await updateTrigger(db, id, { failures: 0, succeeded_at: last_at });
  } else if (isFailure(last_outcome)) {
    const failures = row.failures + 1;
    const pauses = row.next_at !== null && failures >= MAX_TRIGGER_FAILURES;
    await updateTrigger(db, id, { failures, ...(pauses && { paused: 1 }) });
  }
}

/** Wakes each thread that has a timer over a day ahead, so that it looks at the clock again. */
export function wakeDistantTimers({ write }: Database, now: number): Promise<void> {
  return write(async (db) => {
    const rows = await db
      .selectFrom('inbox')
      .select('thread_id')
      .distinct()
      .where('due_at', '>', now + 86_400_000)
      .execute();
    for (const { thread_id } of rows) await setTimers(db, thread_id, [now]);
  });
}
