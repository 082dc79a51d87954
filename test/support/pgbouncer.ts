// A real PgBouncer in session mode, in front of the tests' Postgres.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { folderWith, until } from './process.ts';
import { listen } from './servers/index.ts';

const env = { PATH: `${process.env.PATH}:/usr/sbin` };

export const hasPgBouncer = spawnSync('pgbouncer', ['--version'], { env }).status === 0;

/** With `tls` it takes nothing else, and has a certificate for `localhost` that it signed itself. */
export async function startPgBouncer(url, { tls = false } = {}) {
  const { hostname, port: serverPort, username } = new URL(url);
  const vacated = await listen(() => {});
  await vacated.stop();
  const { port } = new URL(vacated.url);
  const { dir, write } = folderWith({ users: `"${username}" ""` });
  const [certificate, key] = [join(dir, 'cert.pem'), join(dir, 'key.pem')];
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost'];
  execFileSync(
    'openssl',
    ['req', '-x509', '-nodes', '-newkey', 'rsa:2048', ...subject, '-keyout', key, '-out', certificate],
    {
      stdio: 'ignore',
    },
  );
  write(
    'pgbouncer.ini',
    `[databases]
* = host=${hostname} port=${serverPort}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
pool_mode = session
auth_type = trust
auth_file = ${join(dir, 'users')}
client_tls_sslmode = ${tls ? 'require' : 'disable'}
client_tls_cert_file = ${certificate}
client_tls_key_file = ${key}
`,
  );
  // It refuses to run as root.
  for (const path of [dir, key]) chmodSync(path, 0o755);
  const child = spawn('pgbouncer', [join(dir, 'pgbouncer.ini')], { env, uid: process.getuid() || 65_534 });
  let log = '';
  child.stderr.on('data', (text) => {
    log += text;
  });
  onTestFinished(async () => void (child.kill('SIGKILL') && (await once(child, 'exit'))));
  await until(() => log.includes('listening on'));
  return { url: Object.assign(new URL(url), { port }).href, certificate };
}
