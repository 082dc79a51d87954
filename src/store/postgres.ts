import { Kysely, PostgresDialect, type PostgresPoolClient, sql } from 'kysely';
import pg from 'pg';
import { untilAborted, withDeadline } from '../common/abort.ts';
import type { Clock } from '../common/clock.ts';
import type { Env } from '../config/environment.ts';
import { InputError, messageOf } from '../config/errors.ts';
import { latestValue } from '../config/file-variables.ts';
import { type Database, type Db, storable } from './database.ts';
import { migrate } from './migrations.ts';
import type { Tables } from './tables.ts';

const CONNECT_MS = 5000;

/** Set on each connection once it is open, since PgBouncer refuses them among its start-up parameters. */
const SESSION_SETTINGS = {
  // The server takes its locks back from a replica that froze in a transaction.
  idle_in_transaction_session_timeout: '3s',
  // Shorter, so that the frozen replica's other transactions give up before each can inherit the lock in turn.
  lock_timeout: '2s',
};

/** By what the driver or the server says. Checking is never loosened for the operator. */
const FIXES: [RegExp, string][] = [
  [
    /altnames|does not match certificate/i,
    'Connect by a name that the certificate has, or check only its authority: uselibpqcompat=true&sslmode=verify-ca&sslrootcert=FILE',
  ],
  [
    /self.signed|unable to (verify|get (local )?issuer)/i,
    "Skein checks the certificate, also under sslmode=require. Add sslrootcert=FILE to the URL, with the certificate of the server's authority",
  ],
  [/ENOENT|EACCES|EISDIR/, 'Check the paths in sslrootcert, sslcert and sslkey'],
  [/no encryption|SSL (is )?required|SSL off/i, 'The server demands TLS. Add sslmode=verify-full to the URL'],
  [/does not support SSL/, 'Turn TLS on at the server, or set sslmode=disable'],
  [/unsupported startup parameter/, "Take it out of the URL, or list it in PgBouncer's ignore_startup_parameters"],
];

/** A connection that is kept for this long has lost its server without being told. */
const MAX_BORROW_MS = 15_000;

/** A deadlock, a lock timeout, or a unique key that another writer took first. The next try sees that writer's rows. */
const LOST_RACE = ['40P01', '55P03', '23505'];
const MAX_TRIES = 5;

const READ_ONLY = '25006';

const MIGRATION_LOCK = 0x736b65696e;

const DIALECT = {
  serial: 'bigint generated always as identity primary key',
  bytes: 'bytea',
  tables: 'select tablename as name from pg_tables where schemaname = current_schema()',
};

export async function openPostgres(url: string, clock: Clock, env: Env = {}): Promise<Database> {
  const server = describe(url);
  const types = new pg.TypeOverrides();
  // Times, counts and their sums all fit in a double.
  for (const type of [pg.types.builtins.INT8, pg.types.builtins.NUMERIC]) types.setTypeParser(type, Number);
  const pool = createPool(url, env, { types });
  const db = new Kysely<Tables>({
    dialect: new PostgresDialect({ pool: { connect: () => borrow(pool), end: () => pool.end() } }),
  });

  /** Even one statement gets a transaction. Otherwise one that was given up on would take effect if it arrived late. */
  async function write<T>(work: (db: Db) => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await db.transaction().execute(work);
      } catch (error) {
        const lostRace = error instanceof pg.DatabaseError && LOST_RACE.includes(error.code ?? '');
        if (!lostRace || tries === MAX_TRIES) throw error;
      }
    }
  }

  try {
    await write(async (tx) => {
      const { rows } = await sql<{ server_encoding: string }>`show server_encoding`.execute(tx);
      const encoding = rows[0]?.server_encoding;
      // SQL_ASCII stores any bytes as they come.
      if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII')
        throw new Error(`its encoding is ${encoding}, and must be UTF8`);
      await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(tx);
      await migrate(tx, DIALECT);
    });
  } catch (error) {
    await db.destroy();
    throw error instanceof InputError ? error : connectionError(server, error);
  }
  return { shared: true, clock, db, write, close: () => db.destroy() };
}

export function connectionError(server: string, error: unknown): InputError {
  // A name with several addresses fails once for each.
  const reason = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  const [, fix] = FIXES.find(([cause]) => cause.test(reason)) ?? [];
  return new InputError(`DATABASE_URL: cannot use the database at ${server}: ${reason}.${fix ? ` ${fix}.` : ''}`);
}

export function createPool(
  url: string,
  env: Env,
  options: pg.PoolConfig,
  settings: Record<string, string> = {},
): pg.Pool {
  const statements = Object.entries({ ...SESSION_SETTINGS, ...settings }).map(
    ([name, value]) => `set ${name} = '${value}'`,
  );
  let current = url;
  /** Each new connection signs in as DATABASE_URL says by then. It never follows that to other data. */
  class Client extends pg.Client {
    constructor(config?: pg.ClientConfig) {
      const latest = latestValue(env, 'DATABASE_URL');
      if (latest && withoutSignIn(latest) === withoutSignIn(url) && !errorIn(latest)) current = latest;
      const error = errorIn(current);
      super({ ...config, connectionString: error ? undefined : withFullVerification(current) });
      // The pool does not catch what a constructor throws, and the process would end.
      if (error) Object.assign(this, { connect: (done: (error: unknown) => void) => process.nextTick(done, error) });
    }
  }
  const pool = new pg.Pool({
    Client,
    connectionString: withFullVerification(url),
    application_name: 'skein',
    keepAlive: true,
    connectionTimeoutMillis: CONNECT_MS,
    onConnect(client) {
      client.on('error', () => {});
      return withDeadline(CONNECT_MS, [], (signal) => untilAborted(client.query(statements.join('; ')), signal));
    },
    ...options,
  });
  // A broken connection fails its queries, which is report enough. Unheard, these events would end the process.
  pool.on('error', () => {});

  // After a failover, or a spell of refusing writes, a connection may stay read-only for as long as it lives.
  const readOnly = new WeakSet<pg.PoolClient>();
  pool.on('connect', (client) =>
    client.connection.on('errorMessage', ({ code }: pg.DatabaseError) => code === READ_ONLY && readOnly.add(client)),
  );
  pool.on('release', (_error, client) => readOnly.has(client) && void client.end());
  return pool;
}

/** What the driver throws for a URL that does not parse, or that names a certificate which cannot be read. */
function errorIn(url: string): unknown {
  try {
    return void new pg.Client({ connectionString: withFullVerification(url) });
  } catch (error) {
    return error;
  }
}

const withoutSignIn = (url: string) => url.replace(/(?<=:\/\/)[^/]*@|(?<=[?&](user|password)=)[^&]*/g, '');

/** What the driver makes of these modes today. It warns at length that its next version will check less. */
const withFullVerification = (url: string) =>
  url.includes('uselibpqcompat=true')
    ? url
    : url.replace(/(?<=[?&]sslmode=)(prefer|require|verify-ca)\b/, 'verify-full');

async function borrow(pool: pg.Pool): Promise<PostgresPoolClient> {
  const client = await pool.connect();
  const deadline = setTimeout(() => void client.end(), MAX_BORROW_MS);
  const query = (text: string, values: readonly unknown[]) => client.query(text, values.map(storable));
  return {
    // Kysely's type also asks for cursors, which nothing here uses.
    query: query as unknown as PostgresPoolClient['query'],
    release() {
      clearTimeout(deadline);
      client.release();
    },
  };
}

/** The server and the database, and never the password. */
function describe(url: string): string {
  if (!/^postgres(ql)?:\/\//.test(url) || !URL.canParse(url) || new URL(url).pathname.includes('@')) {
    throw new InputError(
      'DATABASE_URL: must look like postgres://user:password@host:5432/database, with any / ? or # in the password percent-encoded.',
    );
  }
  const { host, pathname } = new URL(url);
  return host + pathname;
}
