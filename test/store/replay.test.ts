// What must hold for every log that a release has stored.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/common/clock.ts';
import { fold } from '../../src/session/fold.ts';
import { newState } from '../../src/session/state.ts';
import { databaseFile, openSqlite } from '../../src/store/sqlite.ts';
import { readEvents, readState, toCheckpoint } from '../../src/store/threads.ts';
import { folderWith } from '../support/process.ts';
import { restoreDatabase, STORED_RUNS } from './stored-runs.ts';

const DATABASES = ['format-1.db', 'format-1-recipes.db'];

/** Every kind of event of release 0.1.0. The list is written out, since later releases have other kinds. */
const KINDS = `
  message recipe_requested retry_requested overheard uploads_placed source_read muted session_renewed notice
  parameters_wanted trigger_failed trigger_updated update_joined schedule_changed freeze_started freeze_lifted
  rules_changed schedule_resumed aside_started aside aside_ended run_started messages_joined lock_wanted lock_taken
  lock_queued lock_freed account_connected sign_in_requested sign_in_ended stop_requested requests_withdrawn
  outcome_resolved run_ended extension_configured extension_connected extension_failed tools_visible
  extension_switched tools_left_out model_replied reply_stopped fallback_used workspace_skills_failed
  history_summarised images_refused reasoning_refused prompted step_called step_waiting block_started step_ended
  closing_started undo_started closing_cancelled nudged output_given check_called attempt_repeated agent_started
  approval_requested vote_cast vote_refused reason_given approval_pending call_postponed call_resumed
  approval_reminded call_edited question_asked question_withdrawn question_answered call_permitted call_started
  call_finished`
  .trim()
  .split(/\s+/);

/** Fields that change what an event of that release means. */
const VARIANTS = [
  { type: 'step_called', undo: true },
  { type: 'step_called', polls: true },
  { type: 'step_called', own: 'ask' },
  { type: 'step_called', own: 'plan' },
  { type: 'step_called', own: 'offer' },
  { type: 'step_called', within: expect.any(Array) },
  { type: 'step_ended', skipped: true },
  { type: 'step_ended', checked: true },
  { type: 'step_ended', goesOn: true },
  { type: 'closing_started', asks: true },
  { type: 'closing_started', stopped: true },
  { type: 'agent_started', task: expect.any(String) },
  { type: 'agent_started', recipe: expect.any(Object) },
  { type: 'approval_requested', plan: expect.any(Array) },
  { type: 'approval_requested', preview: expect.any(Object) },
  { type: 'call_permitted', planned: expect.any(Object) },
  { type: 'call_finished', outcome: 'unknown' },
  { type: 'call_finished', blob: expect.any(String) },
  { type: 'call_finished', data: { replicas: 3 } },
];

async function open(name) {
  const { dir } = folderWith();
  if (DATABASES.includes(name)) copyFileSync(join(import.meta.dirname, 'fixtures', name), databaseFile(dir));
  else restoreDatabase(name, dir);
  const { db, close } = await openSqlite(dir, systemClock);
  onTestFinished(close);
  return db;
}

const throughJson = (value) => JSON.parse(JSON.stringify(value));

test('the stored runs have every kind of event of their release', async () => {
  const events = [];
  for (const name of STORED_RUNS) {
    // As they were written, and not as this version reads them.
    const rows = await (await open(name)).selectFrom('events').select('body').execute();
    events.push(...rows.map(({ body }) => JSON.parse(body)));
  }
  expect(new Set(events.map(({ type }) => type))).toEqual(new Set(KINDS));
  for (const variant of VARIANTS) expect(events).toContainEqual(expect.objectContaining(variant));
});

test.each([...DATABASES, ...STORED_RUNS])(
  'a checkpoint anywhere, plus the rest, is a full replay: %s',
  async (name) => {
    const db = await open(name);
    const threads = await db.selectFrom('threads').selectAll().execute();
    expect(threads).not.toEqual([]);
    for (const thread of threads) {
      const state = newState();
      const checkpoints = [toCheckpoint(state)];
      for (const event of await readEvents(db, thread.id)) {
        fold(state, event);
        checkpoints.push(toCheckpoint(state));
      }
      for (const checkpoint of checkpoints) {
        const { state: resumed, checkpointSeq } = await readState(db, { ...thread, checkpoint });
        expect(throughJson(resumed), `${thread.id}, cut after event ${checkpointSeq}`).toEqual(throughJson(state));
      }
    }
  },
);
