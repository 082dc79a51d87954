import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';

const NORMAL = 1;

test("only a step's own bookkeeping and a read's result are committed without a sync", async () => {
  const steps = [{ tool: 'ops__status' }, { tool: 'ops__job' }, { tool: 'ops__status' }];
  const t = await startCore({ config: { mode: 'auto' }, recipes: { go: { steps } } });
  const { database } = t.app;
  const { write } = database;
  const unsynced = [];
  const lastSeq = async (db) => (await sql`select max(seq) as seq from events`.execute(db)).rows[0].seq ?? 0;
  database.write = (work, options) =>
    write(async (db) => {
      const before = await lastSeq(db);
      const result = await work(db);
      const { rows } = await sql`select synchronous from pragma_synchronous`.execute(db);
      if (rows[0].synchronous === NORMAL) unsynced.push({ before, after: await lastSeq(db) });
      return result;
    }, options);
  await t.run('go');
  expect(await t.ending()).toMatchObject({ ending: 'finished' });

  const names = (await t.events())
    .filter(({ seq }) => unsynced.some(({ before, after }) => seq > before && seq <= after))
    .map(({ type, tool }) => (type === 'call_finished' ? `${type} ${tool}` : type));
  expect(new Set(names)).toEqual(new Set(['step_called', 'call_finished ops__status', 'step_ended']));
});
