import type { Kysely } from 'kysely';
import type { Clock } from '../common/clock.ts';
import type { Tables } from './tables.ts';

export type Db = Kysely<Tables>;

export interface WriteOptions {
  /** It need not be on the disk before the next write is. It outlasts the process, but a power cut may lose it. */
  canBeRedone?: boolean;
}

export interface Database {
  /** Whether several replicas may work on it, so that a worker can lose its thread while it lives. */
  shared: boolean;
  /** For the times that rows are written with and fall due at. */
  clock: Clock;
  /** For reads, which see only what is committed. */
  db: Db;
  /** Runs `work` atomically, and resolves once it is durable. `work` may be run more than once. */
  write<T>(work: (db: Db) => Promise<T>, options?: WriteOptions): Promise<T>;
  /** The room on its disk, where that can be known. */
  freeBytes?(): Promise<number>;
  close(): Promise<void>;
}

/** SQLite cuts text at a NUL and Postgres refuses it. JSON has none, so only keys and notes are ever changed. */
export const storable = (value: unknown): unknown =>
  typeof value === 'string' ? value.replaceAll('\0', '\uFFFD') : value;

/** The database works, and will not take this one thing. Trying again does not help. */
export class UnstorableError extends Error {
  override name = 'UnstorableError';
}

/** Gives `work` a database whose reads and writes are all part of one transaction. */
export const inTransaction = <T>(database: Database, work: (tx: Database) => Promise<T>): Promise<T> =>
  database.write((db) => work({ ...database, db, write: (inner) => inner(db) }));
