// A database of its own for each test, on the server that TEST_DATABASE_URL names. Without one, those tests skip.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import pg from 'pg';
import { describe, onTestFinished } from 'vitest';

const SERVER = process.env.TEST_DATABASE_URL;

export async function query(url, text, values = []) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** The variables that point Skein at a new, empty database. */
export async function newPostgres(settings = '') {
  const name = `skein_${randomUUID().replaceAll('-', '')}`;
  await query(SERVER, `create database ${name} ${settings}`);
  onTestFinished(async () => void (await query(SERVER, `drop database ${name} with (force)`)));
  return { DATABASE_URL: Object.assign(new URL(SERVER), { pathname: name }).href };
}

export function onPostgres(suite) {
  describe.skipIf(!SERVER)(SERVER ? 'Postgres' : 'Postgres (set TEST_DATABASE_URL to run)', suite);
}

/** `suite` is given a function that makes a database and returns its variables. */
export function onBothDatabases(suite) {
  describe('SQLite', () => suite(async () => ({})));
  onPostgres(() => suite(newPostgres));
}

/** Stands between Skein and one of the test's own servers, and can go away or fall silent. */
export async function startProxy(url) {
  const { hostname, port } = new URL(url);
  const sockets = new Set();
  let state = 'up';
  let delay;

  const server = createServer((near) => {
    if (state === 'away') return near.resetAndDestroy();
    const far = connect(Number(port), hostname);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.setNoDelay());
      from
        .on('error', () => {})
        .on('data', (bytes) => {
          if (from !== near || !delay?.pattern.test(bytes.toString())) return to.write(bytes);
          sockets.delete(near);
          near.resetAndDestroy();
          delay.resolve(() => once(far.end(bytes), 'close'));
          delay = undefined;
        });
      from.on('close', () => sockets.delete(from) && to.end());
      if (state === 'silent') from.pause();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  function become(next, act) {
    state = next;
    for (const socket of sockets) socket[act]();
  }

  onTestFinished(() => {
    become('away', 'destroy');
    server.close();
  });
  return {
    url: Object.assign(new URL(url), { port: server.address().port }).href,
    /** Cuts Skein off as it sends a statement that matches. Resolves with a function that delivers it after all. */
    holdBack: (pattern) => new Promise((resolve) => (delay = { pattern, resolve })),
    away: () => become('away', 'destroy'),
    silent: () => become('silent', 'pause'),
    back: () => become('up', 'resume'),
  };
}
