import { halt } from '../agent/endings.ts';
import { learnSecrets } from '../agent/index.ts';
import { auditRecord } from '../session/audit.ts';
import { fold } from '../session/fold.ts';
import { append, claim, readState, silentRuns, toThread, updateThread } from '../store/threads.ts';
import { logEvent } from './log-event.ts';
import { type RuntimeDeps, stamp } from './open-session.ts';

const SILENT_MS = 60_000;

/**
 * Nothing takes up a terminal's thread, so a run whose process has died is ended here. A write that it had started
 * then reaches the audit and the metrics as "outcome unknown".
 */
export async function endOrphanedRuns(
  { database, secrets, log, onStored }: Pick<RuntimeDeps<never>, 'database' | 'secrets' | 'log' | 'onStored'>,
  now: number,
) {
  for (const { id } of await silentRuns(database.db, 'terminal', now - SILENT_MS)) {
    const row = await claim(database, id);
    if (!row) continue;
    const { state } = await readState(database.db, row);
    learnSecrets(secrets, state);
    const source = { thread: toThread(row), run: state.run };
    const events = state.run ? stamp(halt(state, 'The terminal that ran this has gone.'), state, now) : [];
    const records = events.map((event) => secrets.maskData(auditRecord(event, state, source.thread)));
    await append(database, row, {
      events,
      audit: records.flatMap((record) => record ?? []),
      run: state.run,
      requester: null,
    });
    await updateThread(database, row, { active: 0, crashes: 0 });
    for (const [index, event] of events.entries()) {
      fold(state, event);
      logEvent(log, event, source);
      onStored(event, state, records[index], source);
    }
  }
}
