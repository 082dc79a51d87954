import { halt } from '../agent/halt.ts';
import { learnSecrets } from '../agent/index.ts';
import { auditRecord } from '../session/audit.ts';
import { fold } from '../session/fold.ts';
import { append, claim, readState, staleRuns, toThread, updateThread } from '../store/threads.ts';
import { logEvent } from './log-event.ts';
import { type RuntimeDeps, stampEvents } from './open-session.ts';
import { createRunList } from './run-list.ts';
import { eraseUnwantedSecrets } from './vault.ts';

const STALE_MS = 60_000;

/**
 * Nothing takes up a terminal's thread, so a run whose process has died is ended here. A write that it had started
 * then reaches the audit and the metrics as "outcome unknown".
 */
export async function endOrphanedRuns(
  { database, secrets, log, onStored }: Pick<RuntimeDeps<never>, 'database' | 'secrets' | 'log' | 'onStored'>,
  now: number,
) {
  for (const { id } of await staleRuns(database.db, 'terminal', now - STALE_MS)) {
    const row = await claim(database, id);
    if (!row) continue;
    const { state } = await readState(database.db, row);
    learnSecrets(secrets, state);
    const origin = { thread: toThread(row), run: state.run };
    const events = state.run ? stampEvents(halt(state, 'The terminal that ran this has gone.'), state, now) : [];
    const records = events.map((event) => secrets.maskData(auditRecord(event, state, origin.thread)));
    await append(database, row, {
      events,
      audit: records.flatMap((record) => record ?? []),
      run: state.run,
      requester: null,
    });
    const runs = createRunList({ database, secrets }, row, (attempt) => attempt(false));
    for (const [index, event] of events.entries()) {
      fold(state, event);
      runs.observe(event, state);
      logEvent(log, event, origin);
      onStored(event, state, records[index], origin);
    }
    await runs.flush(state);
    if (state.hasSecrets) await eraseUnwantedSecrets(database, row, state);
    await updateThread(database, row, { active: 0, crashes: 0 });
  }
}
