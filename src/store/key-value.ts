import Keyv from 'keyv';
import { type Database, inTransaction } from './database.ts';

/** Keyv on the `kv` table. It has nothing atomic, so it holds no claims or locks. */
export function keyValue({ db, write, clock }: Pick<Database, 'db' | 'write' | 'clock'>, namespace: string): Keyv {
  const store = {
    get: async (key: string) =>
      (await db.selectFrom('kv').select('value').where('key', '=', key).executeTakeFirst())?.value,
    set(key: string, value: string, ttl?: number) {
      const entry = { value, expires_at: ttl ? Math.ceil(clock.now() + ttl) : null };
      return write((tx) =>
        tx
          .insertInto('kv')
          .values({ key, ...entry })
          .onConflict((conflict) => conflict.column('key').doUpdateSet(entry))
          .execute(),
      );
    },
    delete: (key: string) =>
      write(async (tx) => (await tx.deleteFrom('kv').where('key', '=', key).executeTakeFirst()).numDeletedRows > 0),
    clear: () => write((tx) => tx.deleteFrom('kv').where('key', 'like', `${namespace}:%`).execute()),
  };
  return new Keyv({ store, namespace, throwOnErrors: true });
}

/** For values that several workers change, on any replica: a change sees every one before it. */
export function atomicKeyValue(database: Database, namespace: string) {
  const committed = keyValue(database, namespace);
  return {
    get: <T>(key: string) => committed.get<T>(key),
    change: <T>(key: string, next: (before: T | undefined) => T) =>
      inTransaction(database, async (tx) => {
        const values = keyValue(tx, namespace);
        // A row that is written stays locked until the commit. The value's own row may not exist yet.
        await values.set(`turn:${key}`, true);
        const before = await values.get<T>(key);
        const after = next(before);
        await values.set(key, after);
        return { before, after };
      }),
  };
}
