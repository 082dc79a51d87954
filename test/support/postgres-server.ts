// A Postgres server of a test file's own, which can be stopped. It asks for passwords, and logs every statement.
import { execFile } from 'node:child_process';
import { chownSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram } from '../../src/extensions/processes.ts';
import { freePort } from './ports.ts';
import { lacks } from './programs.ts';

// Debian keeps the server's programs off the PATH.
const DEBIAN = '/usr/lib/postgresql';
const folders = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : [];
const env = { PATH: [process.env.PATH, ...folders].join(':') };

export const NO_POSTGRES_SERVER = !findProgram('pg_ctl', env) || lacks('psql', 'pg_dump');

export async function startPostgresServer() {
  const dir = mkdtempSync(join(tmpdir(), 'skein-postgres-'));
  const [data, log, port] = [join(dir, 'data'), join(dir, 'log'), await freePort()];
  // It refuses to run as root.
  const uid = process.getuid() || 65_534;
  chownSync(dir, uid, -1);
  const control = (...args) => promisify(execFile)('pg_ctl', ['-D', data, ...args], { env, uid, cwd: dir });
  await control('initdb', '-o', '--username=postgres --auth=trust --encoding=UTF8 --no-locale --no-sync');
  writeFileSync(join(data, 'pg_hba.conf'), 'host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 md5\n');
  const settings = `-h 127.0.0.1 -p ${port} -k '' -c fsync=off -c log_statement=all`;
  const server = {
    port,
    /** The folder with its data and its log. */
    dir,
    log: () => readFileSync(log, 'utf8'),
    url: (database, user = 'postgres', password = '') =>
      `postgres://${encodeURIComponent(user)}:${password}@127.0.0.1:${port}/${database}`,
    start: () => control('status').catch(() => control('start', '-l', log, '-o', settings)),
    stop: () => control('stop', '-m', 'fast'),
    async remove() {
      await control('stop', '-m', 'immediate').catch(() => {});
      rmSync(dir, { recursive: true, force: true });
    },
  };
  await server.start();
  return server;
}
