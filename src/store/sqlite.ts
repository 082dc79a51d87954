import { accessSync, constants, existsSync, mkdirSync } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Kysely, type KyselyPlugin, type SqliteDatabase, SqliteDialect, type SqliteStatement, sql } from 'kysely';
import Libsql from 'libsql';
import type { Clock } from '../common/clock.ts';
import { yieldIfBusy } from '../common/event-loop.ts';
import { InputError, messageOf } from '../config/errors.ts';
import { type Database, type Db, storable, type WriteOptions } from './database.ts';
import { migrate } from './migrations.ts';
import type { Tables } from './tables.ts';

interface PendingWrite extends WriteOptions {
  work(db: Db): Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

const DIALECT = { serial: 'integer primary key', bytes: 'blob', tables: 'select name from sqlite_master' };

/** SQLite answers at once, so a loop over many queries would never let anything else run. */
const GIVE_WAY: KyselyPlugin = {
  transformQuery: ({ node }) => node,
  async transformResult({ result }) {
    await yieldIfBusy();
    return result;
  },
};

export const databaseFile = (dataDir: string): string => join(dataDir, 'skein.db');

export async function openSqlite(dataDir: string, clock: Clock): Promise<Database> {
  const file = connect(dataDir);
  const db = new Kysely<Tables>({ dialect: new SqliteDialect({ database: file }), plugins: [GIVE_WAY] });
  const pending: PendingWrite[] = [];
  let committing = false;

  /** `immediate` waits for another process's write, where a deferred transaction would fail halfway. */
  const transaction = <T>(work: (db: Db) => Promise<T>, syncs = true) =>
    db.connection().execute(async (connection) => {
      file.setSyncing(syncs);
      await sql`begin immediate`.execute(connection);
      try {
        const result = await work(connection);
        await sql`commit`.execute(connection);
        return result;
      } catch (error) {
        // After some errors, a full disk among them, SQLite has rolled back already.
        await sql`rollback`.execute(connection).catch(() => {});
        throw error;
      }
    });

  /** The writes of a batch share one sync. If one fails, each is tried alone. */
  async function commit(batch: PendingWrite[]) {
    try {
      const syncs = !batch.every(({ canBeRedone }) => canBeRedone);
      const results = await transaction(async (connection) => {
        const values = [];
        for (const { work } of batch) values.push(await work(connection));
        return values;
      }, syncs);
      for (const [index, { resolve }] of batch.entries()) resolve(results[index]);
    } catch (error) {
      if (batch.length === 1) batch[0]?.reject(error);
      else for (const write of batch) await commit([write]);
    }
  }

  /** A batch is all that arrived in one turn of the event loop, or while the batch before it was written. */
  async function commitPending() {
    committing = true;
    do {
      await nextTurn();
      await commit(pending.splice(0));
    } while (pending.length > 0);
    committing = false;
  }

  function write<T>(work: (db: Db) => Promise<T>, options?: WriteOptions): Promise<T> {
    if (!committing) void commitPending();
    return new Promise<T>((resolve, reject) => pending.push({ ...options, work, resolve, reject } as PendingWrite));
  }

  await transaction((connection) => migrate(connection, DIALECT));
  async function freeBytes() {
    const { bavail, bsize } = await statfs(dataDir);
    return bavail * bsize;
  }

  return { shared: false, clock, db, write, freeBytes, close: () => write(async () => {}).finally(() => db.destroy()) };
}

function connect(dataDir: string): SqliteDatabase & { setSyncing(syncs: boolean): void } {
  let connection: Libsql.Database;
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    connection = new Libsql(databaseFile(dataDir));
    connection.exec('pragma busy_timeout = 5000; pragma journal_mode = wal; pragma synchronous = full');
  } catch (error) {
    throw new InputError(`${dataDir}: cannot open the database: ${messageOf(error)}. Check SKEIN_DATA_DIR.`);
  }
  // libsql never frees a prepared statement, so each text is prepared once.
  const statements = new Map<string, SqliteStatement>();
  const level = connection.prepare('select synchronous from pragma_synchronous');
  /** The level to go back to, while commits are not synced. */
  let usual: number | undefined;
  return {
    close: () => connection.close(),
    // All commits go to one log in order, so one that is synced brings each earlier one to the disk with it.
    setSyncing(syncs) {
      if (syncs === (usual === undefined)) return;
      const before = syncs ? undefined : (level.all([])[0] as { synchronous: number }).synchronous;
      connection.exec(`pragma synchronous = ${usual ?? 'normal'}`);
      usual = before;
    },
    prepare(text) {
      let statement = statements.get(text);
      if (!statement) {
        const prepared = connection.prepare(text);
        statement = {
          reader: /^select | returning /.test(text),
          all: (values) => prepared.all(values.map(storable)),
          run: (values) => prepared.run(values.map(storable)),
          iterate: (values) => prepared.iterate(values) as IterableIterator<unknown>,
        };
        statements.set(text, statement);
      }
      return statement;
    },
  };
}

/** Keeps a second `skein start` out of the folder. The system frees the lock when this process ends, however it does. */
export function lockFolder(dataDir: string): () => void {
  const file = join(dataDir, 'start.lock');
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    // SQLite opens what it cannot write as read-only, without a word.
    const database = ['', '-wal', '-shm'].map((end) => databaseFile(dataDir) + end);
    for (const path of [dataDir, file, ...database].filter(existsSync)) accessSync(path, constants.W_OK);
  } catch (error) {
    throw new InputError(`${dataDir}: cannot write the database: ${messageOf(error)}. Check SKEIN_DATA_DIR.`);
  }
  const lock = new Libsql(file);
  try {
    lock.exec('begin exclusive');
  } catch {
    throw new InputError(
      `Another "skein start" is using ${dataDir}. Stop it, or give this one its own SKEIN_DATA_DIR.`,
    );
  }
  return () => lock.close();
}
