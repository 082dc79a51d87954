// The ways that companies put something between Skein and Postgres.
import { describe, expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/common/clock.ts';
import { enqueue } from '../../src/store/inbox.ts';
import { openPostgres } from '../../src/store/postgres.ts';
import { claim, readThread, updateThread } from '../../src/store/threads.ts';
import { startBot } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { hasPgBouncer, startPgBouncer } from '../support/pgbouncer.ts';
import { newPostgres, onPostgres, query, startProxy } from '../support/postgres.ts';
import { call } from '../support/scenario.ts';

const opens = (url) =>
  openPostgres(url, systemClock).then(
    (database) => database.close().then(() => 'It opens.'),
    ({ message }) => message,
  );

async function approveOneCall(DATABASE_URL) {
  const t = await startBot(SLACK, { env: { DATABASE_URL } });
  t.model.script(call('ops__job'), 'It ran.');
  const thread = await t.mention('go');
  await thread.click('Approve');
  await thread.shown('It ran.');
  expect(t.bot.logs().filter(({ level }) => level !== 'info')).toEqual([]);
}

onPostgres(() => {
  test.each([
    ['claim', (database, { id }) => claim(database, id)],
    ['save', (database, lease) => updateThread(database, lease, { drawing: '{}' })],
  ])('a %s that was given up on has no effect when it arrives late', async (_, write) => {
    const proxy = await startProxy((await newPostgres()).DATABASE_URL);
    const database = await openPostgres(proxy.url, systemClock);
    onTestFinished(database.close);
    const id = await enqueue(database, { platform: 'slack', channel: 'C1', private: false }, 'key', {});
    const before = await claim(database, id);
    const held = proxy.holdBack(/update "threads"/);
    await expect(write(database, before)).rejects.toThrow();
    await (await held)();
    expect(await readThread(database.db, id)).toEqual(before);
  });

  describe.skipIf(!hasPgBouncer)('behind PgBouncer', () => {
    test('a call is approved and run', async () => {
      await approveOneCall((await startPgBouncer((await newPostgres()).DATABASE_URL)).url);
    });

    test('each way that TLS fails names its fix, and the fix works', async () => {
      const { DATABASE_URL } = await newPostgres();
      const { url, certificate } = await startPgBouncer(DATABASE_URL, { tls: true });
      const byName = url.replace('127.0.0.1', 'localhost');
      const trusted = `sslrootcert=${certificate}`;
      expect(await opens(byName)).toContain('Add sslmode=verify-full');
      expect(await opens(`${byName}?sslmode=require`)).toContain('Add sslrootcert=FILE');
      expect(await opens(`${byName}?sslmode=require&sslrootcert=gone.pem`)).toContain('Check the paths');
      expect(await opens(`${byName}?sslmode=require&${trusted}`)).toBe('It opens.');
      expect(await opens(`${url}?uselibpqcompat=true&sslmode=verify-ca&${trusted}`)).toBe('It opens.');
      expect(await opens(`${(await startPgBouncer(DATABASE_URL)).url}?sslmode=require`)).toContain('sslmode=disable');
    });
  });

  // The server's own certificate, for `localhost`.
  const certificate = process.env.TEST_DATABASE_CERTIFICATE;

  test.skipIf(!certificate)('over TLS to Postgres itself, a call is approved and run', async () => {
    const { DATABASE_URL } = await newPostgres();
    const url = `${DATABASE_URL.replace('127.0.0.1', 'localhost')}?sslmode=require`;
    expect(await opens(url)).toContain('Add sslrootcert=FILE');
    await approveOneCall(`${url}&sslrootcert=${certificate}`);
    const skeins =
      "select distinct ssl from pg_stat_ssl join pg_stat_activity using (pid) where datname = current_database() and application_name = 'skein'";
    expect(await query(DATABASE_URL, skeins)).toEqual([{ ssl: true }]);
  });
});
