import type { AuditRecord } from '../session/audit.ts';
import type { Db } from './database.ts';

const PAGE_SIZE = 500;

/** The records from `since` on, in the order they were written. In pages, because the audit only grows. */
export async function* auditPages(db: Db, since: number): AsyncGenerator<AuditRecord[]> {
  for (let after = 0; ; ) {
    const rows = await db
      .selectFrom('audit')
      .select(['id', 'body'])
      .where('id', '>', after)
      .where('at', '>=', since)
      .orderBy('id')
      .limit(PAGE_SIZE)
      .execute();
    const last = rows.at(-1);
    if (!last) return;
    yield rows.map(({ body }) => JSON.parse(body));
    after = last.id;
  }
}

export async function insertAudit(db: Db, ...records: AuditRecord[]): Promise<void> {
  await db
    .insertInto('audit')
    .values(records.map((record) => ({ at: Date.parse(record.time), body: JSON.stringify(record) })))
    .execute();
}
