// A company's network on loopback: a real proxy, and servers whose certificate comes from an authority of its own.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { freePort } from './ports.ts';
import { folderWith, until } from './process.ts';
import { startProgram } from './programs.ts';

export const PROXY_PASSWORD = 'Pr0xy-pass.4711';

/** It asks for a password, and serves only this machine's names. `settings` are more lines of its configuration. */
export async function startTinyproxy(...settings) {
  const port = await freePort();
  const { dir, write } = folderWith({ hosts: '^localhost$\n^127\\.0\\.0\\.1$\n' });
  const own = [`Port ${port}`, 'Listen 127.0.0.1', `BasicAuth skein ${PROXY_PASSWORD}`, `LogFile "${dir}/log"`];
  write('conf', [...own, `Filter "${dir}/hosts"`, 'FilterDefaultDeny Yes', ...settings, ''].join('\n'));
  const program = startProgram('tinyproxy', ['-d', '-c', join(dir, 'conf')]);
  onTestFinished(async () => void (await program.stop()));
  const log = () => readFileSync(join(dir, 'log'), 'utf8');
  await until(
    () => log().includes('Accepting connections'),
    () => `tinyproxy: ${program.log}`,
  );
  const url = `http://skein:${PROXY_PASSWORD}@127.0.0.1:${port}`;
  return {
    url,
    origin: `http://127.0.0.1:${port}`,
    stop: program.stop,
    /** Such as `CONNECT localhost:443` or `GET http://localhost/`. */
    requests: () => [...log().matchAll(/Request \(file descriptor \d+\): (\S+ \S+)/g)].map(([, line]) => line),
    /** Variables under which Skein can connect to nothing but this proxy. */
    firewall: { NODE_OPTIONS: `--import ${new URL(`../network/firewall.mjs?${port}`, import.meta.url)}` },
  };
}

/** Serves as `https://localhost`. `authority` is the certificate to trust. */
export async function listenSecurely(listener) {
  const { dir } = folderWith();
  const options = '-x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -keyout key -out cert';
  const name = '-subj /CN=localhost -addext subjectAltName=DNS:localhost';
  execFileSync('openssl', `req ${options} ${name}`.split(' '), { cwd: dir, stdio: 'ignore' });
  const [key, cert] = ['key', 'cert'].map((file) => readFileSync(join(dir, file), 'utf8'));
  const server = createServer({ key, cert }, listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const host = `localhost:${server.address().port}`;
  return { server, host, url: `https://${host}`, authority: cert };
}
