// Up to when Skein has heard each platform, so that the next start can read what it missed.
import type { Database, Db } from './database.ts';

const PREFIX = 'heard until ';
const MAX_CONVERSATIONS = 50;

export async function readHeardUntil(db: Db, platform: string): Promise<number | undefined> {
  const row = await db
    .selectFrom('kv')
    .select('value')
    .where('key', '=', PREFIX + platform)
    .executeTakeFirst();
  return row && Number(row.value);
}

/** It never moves back, whichever replica writes last. Times in ms have one length, so they compare as text. */
export async function writeHeardUntil({ write }: Database, platform: string, time: number): Promise<void> {
  const value = String(Math.floor(time));
  await write((db) =>
    db
      .insertInto('kv')
      .values({ key: PREFIX + platform, value, expires_at: null })
      .onConflict((conflict) => conflict.column('key').doUpdateSet({ value }).where('kv.value', '<', value))
      .execute(),
  );
}

export async function forgetHeardUntil(db: Db): Promise<void> {
  await db.deleteFrom('kv').where('key', 'like', `${PREFIX}%`).execute();
}

/** The latest private channels that are their own one thread. */
export async function readConversations(db: Db, platform: string): Promise<string[]> {
  const rows = await db
    .selectFrom('threads')
    .select('channel')
    .where('platform', '=', platform)
    .where('private', '=', 1)
    .whereRef('channel', '=', 'thread')
    .orderBy('updated_at', 'desc')
    .limit(MAX_CONVERSATIONS)
    .execute();
  return rows.map(({ channel }) => channel);
}
