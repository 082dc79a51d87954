// People's tokens. Only the hash of a token's value is stored.

import type { Db } from './database.ts';
import type { TokenRow } from './tables.ts';

const valid = (db: Db, now: number) => db.selectFrom('tokens').selectAll().where('expires', '>', now);

export const readToken = (db: Db, by: 'id' | 'hash', value: string, now: number): Promise<TokenRow | undefined> =>
  valid(db, now).where(by, '=', value).executeTakeFirst();

/** One person's, or everyone's. */
export const listTokens = (db: Db, now: number, person?: string): Promise<TokenRow[]> =>
  (person ? valid(db, now).where('person', '=', person) : valid(db, now))
    .orderBy('person_name')
    .orderBy('name')
    .execute();

/** False if that person has one of this name. */
export async function insertToken(db: Db, token: TokenRow): Promise<boolean> {
  await db.deleteFrom('tokens').where('person', '=', token.person).where('expires', '<=', token.created).execute();
  const { numInsertedOrUpdatedRows } = await db
    .insertInto('tokens')
    .values(token)
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  return Boolean(numInsertedOrUpdatedRows);
}

export const deleteToken = async (db: Db, id: string): Promise<boolean> =>
  (await db.deleteFrom('tokens').where('id', '=', id).executeTakeFirstOrThrow()).numDeletedRows > 0;
