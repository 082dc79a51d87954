import type { Compilable, QueryResult } from 'kysely';
import type { Db } from './database.ts';

/** Builds the query afresh for each call, and runs it. It keeps nothing: call Kysely directly in new code. */
export function compileOnce<Args extends unknown[], Row>(build: (db: Db, ...args: Args) => Compilable<Row>) {
  return (db: Db, ...args: Args): Promise<QueryResult<Row>> => db.executeQuery(build(db, ...args).compile());
}
