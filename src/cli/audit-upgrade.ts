// Adds to the audit's records of earlier releases what their session's log still knows.
import { IDS } from '../app/config.ts';
import { type AuditRecord, auditRecord } from '../session/audit.ts';
import { fold } from '../session/fold.ts';
import { newState } from '../session/state.ts';
import type { Db } from '../store/database.ts';
import { readEvents, readThread, toThread } from '../store/threads.ts';

/** How format 1 permitted a call that changes nothing outside. */
const HARMLESS = /^mode \w+: (read-only|it reaches nothing)/;

/** Gives the function that upgrades the records of one call, up to its start. Their arguments stay, as those were masked then. */
export function createAuditUpgrade(db: Db) {
  let last: { session: string; records: Map<string, AuditRecord> } | undefined;
  const keyOf = ({ event, call, time }: AuditRecord) => `${event} ${call} ${time}`;

  async function replay(session: string) {
    const row = await readThread(db, session);
    const records = new Map<string, AuditRecord>();
    const state = newState();
    state.link = row?.thread ? IDS.threadLink(row.platform, row.channel, row.thread) : undefined;
    for (const event of row ? await readEvents(db, session) : []) {
      const record = row && auditRecord(event, state, toThread(row));
      if (record) records.set(keyOf(record), record);
      fold(state, event);
    }
    return { session, records };
  }

  return async (stored: AuditRecord[]): Promise<AuditRecord[]> => {
    const { session = '', write, kind } = stored.at(-1) as AuditRecord;
    if (write === false || kind !== undefined) return stored;
    if (last?.session !== session) last = await replay(session);
    const records = stored.map((record) => ({ ...last?.records.get(keyOf(record)), ...record }));
    const { rule = '' } = records.findLast(({ event }) => event === 'call_permitted') ?? {};
    // Where it is not known whether a call wrote, it counts as a write.
    const started = records.at(-1) as AuditRecord;
    return records.with(-1, { ...started, write: started.write ?? !HARMLESS.test(rule) });
  };
}
