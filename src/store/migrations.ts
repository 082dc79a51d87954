import { type Kysely, sql } from 'kysely';
import { InputError } from '../config/errors.ts';
import type { Tables } from './tables.ts';

/** What databases spell differently: two column types, and a query for the `name` of each table. */
export interface Dialect {
  serial: string;
  bytes: string;
  tables: string;
}

/** Entry n takes a database from format n to n + 1. A released entry never changes. */
const MIGRATIONS: ((dialect: Dialect) => string[])[] = [
  ({ serial, bytes }) => [
    `create table threads (
      id text primary key, platform text not null, channel text not null, thread text, private integer not null,
      epoch integer not null default 0, active integer not null default 0, crashes integer not null default 0,
      requester text, updated_at bigint not null, checkpoint text, drawing text,
      unique (platform, channel, thread))`,
    'create index threads_active on threads (platform) where active = 1',
    'create index threads_running on threads (platform, channel) where requester is not null',
    'create table events (thread_id text not null, seq integer not null, body text not null, primary key (thread_id, seq))',
    `create table inbox (id ${serial}, key text not null unique, thread_id text not null, body text, due_at bigint)`,
    'create index inbox_due on inbox (due_at) where due_at is not null',
    'create index inbox_thread on inbox (thread_id, due_at)',
    `create table blobs (thread_id text not null, id text not null, bytes ${bytes} not null, primary key (thread_id, id))`,
    `create table audit (id ${serial}, at bigint not null, body text not null)`,
    'create index audit_time on audit (at)',
    `create table triggers (
      id text primary key, definition text not null, next_at bigint, running text, failures integer not null default 0,
      paused integer not null default 0, last_outcome text, last_at bigint, succeeded_at bigint)`,
    'create table claims (key text primary key, thread_id text not null, note text not null, expires_at bigint)',
    'create index claims_thread on claims (thread_id)',
    `create table spend (
      subject text not null, day text not null, model text not null,
      input bigint not null, output bigint not null, cached bigint not null, primary key (subject, day, model))`,
    'create table rates (subject text primary key, count integer not null, resets_at bigint not null)',
    'create table kv (key text primary key, value text not null, expires_at bigint)',
    'create table approvals (thread_id text not null, call text not null, primary key (thread_id, call))',
  ],
  () => ['create table attention (thread_id text not null, run text not null, primary key (thread_id, run))'],
  () => ['alter table spend add column cache_write bigint not null default 0'],
  () => [
    `create table sealed (
      thread_id text not null, id text not null, body text not null, expires_at bigint, primary key (thread_id, id))`,
  ],
  () => [
    `create table runs (
      id text primary key, thread_id text not null, run text, recipe text, tool text,
      requester text not null, requester_name text not null, on_behalf_of text, state text not null, waiting_for text,
      lock text, ending text, reason text, started bigint not null, ended bigint, link text, retried_as text,
      owner text, fingerprint text, is_unknown integer not null default 0, request_key text unique, request text)`,
    'create index runs_started on runs (started)',
    'create index runs_open on runs (owner) where ended is null',
    'create index runs_thread on runs (thread_id, run)',
    'create index runs_repeated on runs (owner, fingerprint, started) where fingerprint is not null',
    `insert into kv (key, value) select 'runs listed up to', '' where exists (select 1 from threads)`,
    `create table tokens (
      id text primary key, hash text not null unique, person text not null, person_name text not null, name text not null,
      created bigint not null, expires bigint not null, unique (person, name))`,
  ],
  ({ serial }) => [
    `create table incidents (
      id ${serial}, thread_id text not null unique, alert text not null, platform text not null, channel text not null,
      at bigint not null)`,
    'create index incidents_alert on incidents (alert, platform, channel, at, id)',
    // A thread that was never closed still holds its alert's claim. The others are found by `listEarlierIncidents`.
    `insert into incidents (thread_id, alert, platform, channel, at)
      select threads.id, min(claims.key), platform, channel, updated_at from claims join threads on threads.id = thread_id
      where claims.key like 'hook % %' group by threads.id, platform, channel, updated_at`,
    `insert into kv (key, value) select 'incidents listed up to', '' where exists (select 1 from threads)`,
  ],
];

/** Brings the database up to date. Call it in a transaction that no other process can run beside. */
export async function migrate(db: Kysely<Tables>, dialect: Dialect): Promise<void> {
  // A database that takes no writes refuses even `create table if not exists`, and must still be readable.
  const { rows: tables } = await sql.raw<{ name: string }>(dialect.tables).execute(db);
  if (!tables.some(({ name }) => name === 'format'))
    await sql`create table format (version integer not null)`.execute(db);
  const version = (await db.selectFrom('format').select('version').executeTakeFirst())?.version ?? 0;
  if (version === MIGRATIONS.length) return;
  if (version > MIGRATIONS.length) {
    throw new InputError(
      `The database has format ${version}, and this version of Skein knows up to ${MIGRATIONS.length}. Upgrade Skein.`,
    );
  }
  for (const statement of MIGRATIONS.slice(version).flatMap((step) => step(dialect)))
    await sql.raw(statement).execute(db);
  await db.deleteFrom('format').execute();
  await db.insertInto('format').values({ version: MIGRATIONS.length }).execute();
}
