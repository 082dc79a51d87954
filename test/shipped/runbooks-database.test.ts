import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { HOUR, MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { SLACK } from '../support/drivers.ts';
import { filesIn, placesWith } from '../support/leaks.ts';
import { query } from '../support/postgres.ts';
import { NO_POSTGRES_SERVER, startPostgresServer } from '../support/postgres-server.ts';
import { until } from '../support/process.ts';
import { lacks } from '../support/programs.ts';
import { createShop, exampleWith, shopVariables } from '../support/runbooks-example.ts';

describe.skipIf(NO_POSTGRES_SERVER || lacks('openssl'))('against real Postgres (needs its server and openssl)', () => {
  let server;
  beforeAll(async () => {
    server = await startPostgresServer();
    await createShop(server);
  });
  beforeEach(() => server.start().then(() => {}));
  afterAll(() => server?.remove());

  const asAdmin = (text, database = 'shop') => query(server.url(database), text);
  const roles = () => asAdmin("select rolname, rolvaliduntil from pg_roles where rolname like 'tmp%'");

  describe('db-access', () => {
    async function grantAccess(address = 'dev@example.com') {
      const t = await startCore(exampleWith(shopVariables(server)));
      t.fake.addresses.set('dev', address);
      const thread = await t.run('db-access');
      await thread.click('Approve', 'sre1');
      await thread.click('Show');
      await t.idle();
      const [, user, password] = t.fake.secrets[0].text.match(/^User: (.+)\nPassword: (.+)$/);
      const urlOf = (database) => server.url(database, user, password);
      expect(await query(urlOf('shop'), 'select * from orders')).toEqual([{ id: 1 }]);
      async function expectGone(ending = 'finished') {
        expect([(await t.ending()).ending, await roles()]).toEqual([ending, []]);
        expect(thread.texts().filter((text) => text.includes('Approved'))).toHaveLength(1);
      }
      return { t, thread, user, password, urlOf, expectGone };
    }

    async function openSession(url, text) {
      const session = new pg.Client(url).on('error', () => {});
      onTestFinished(() => session.end());
      await session.connect();
      await session.query(text);
      return session;
    }

    test('the role can only read, and after two hours is gone with its sessions, objects and grants', async () => {
      const { t, user, password, urlOf, expectGone } = await grantAccess();
      expect(user).toMatch(/^tmp_\d+_dev@example\.com$/);
      expect(((await roles())[0].rolvaliduntil - Date.now()) / HOUR).toBeCloseTo(2, 1);
      await expect(query(urlOf('shop'), 'delete from orders')).rejects.toThrow('permission denied');
      await query(urlOf('postgres'), 'select lo_create(0); alter default privileges grant select on tables to public');
      const sessions = [
        await openSession(urlOf('shop'), 'create temp table mine (id int); begin; select * from mine, orders'),
        await openSession(urlOf('postgres'), "begin; alter role current_user password 'mine'"),
      ];
      await t.skip(2 * HOUR - MINUTE);
      expect(await roles()).toHaveLength(1);
      await t.skip(MINUTE);
      await expectGone();
      for (const session of sessions) await expect(session.query('select 1')).rejects.toThrow();
      expect(await asAdmin('select from pg_largeobject_metadata', 'postgres')).toEqual([]);
      expect(placesWith(password, { log: server.log() })).toEqual([]);
    });

    test.each([
      `O'Brien";drop/**/table/**/orders;--\\\`id\`$(id):role@example.com`,
      `${'long.'.repeat(20)}@example.com`,
    ])('the address %s is only a name', async (address) => {
      const { t, user, expectGone } = await grantAccess(address);
      expect([user.endsWith(address), (await roles())[0].rolname]).toEqual([true, user.slice(0, 63)]);
      await t.skip(2 * HOUR);
      await expectGone();
      expect(await asAdmin('select * from orders')).toHaveLength(1);
    });

    test('it is gone when the requester has left', async () => {
      const { t, expectGone } = await grantAccess();
      t.fake.deactivated.add('dev');
      await t.skip(2 * HOUR);
      await expectGone();
    });

    test('it is gone when Skein was killed during the wait, and came back after the expiry', async () => {
      const { t, expectGone } = await grantAccess();
      await t.skip(HOUR);
      await t.kill();
      t.clock.advance(3 * HOUR);
      await t.restart();
      await expectGone();
    });

    test('it is gone at once after a Stop', async () => {
      const { thread, expectGone } = await grantAccess();
      await thread.click('Stop');
      await expectGone('stopped');
    });

    test('it is gone when the database was away for a while at the expiry', async () => {
      const { t, expectGone } = await grantAccess();
      await server.stop();
      await t.skip(2 * HOUR);
      await t.skip(3 * MINUTE);
      await server.start();
      expect(await roles()).toHaveLength(1);
      await t.skip(3 * MINUTE);
      await expectGone();
    });

    test('the run needs attention when the database stays away, until its clean-up is tried again', async () => {
      const { t, thread } = await grantAccess();
      await server.stop();
      await t.skip(2 * HOUR);
      for (let tries = 1; tries < 10; tries++) await t.skip(3 * MINUTE);
      expect((await t.ending()).ending).toBe('needs_attention');
      expect((await thread.card('Try clean-up again')).shown).toContain('Connection refused');
      await server.start();
      expect(await roles()).toHaveLength(1);
      await thread.click('Try clean-up again', 'sre1');
      await thread.click('Approve', 'sre2');
      expect([(await t.ending()).ending, await roles()]).toEqual(['finished', []]);
    });
  });

  test.each(['SQLite', 'Postgres'])(
    'a rotated password reaches its requester alone, with Skein on %s',
    async (store) => {
      const isShared = store === 'Postgres';
      if (isShared) await asAdmin('create database store');
      const own = isShared && { DATABASE_URL: server.url('store'), SKEIN_ENCRYPTION_KEY: 'ab'.repeat(32) };
      const t = await startBot(SLACK, exampleWith({ ...shopVariables(server), LOG_LEVEL: 'debug', ...own }));
      const thread = await t.run('rotate-password reporting');
      await thread.card('Approve');
      // The password is made before the card, so this copy is from while Skein holds it.
      async function backUp(name) {
        if (isShared) return execFileSync('pg_dump', [server.url('store')]);
        await t.cli('backup', name);
        return readFileSync(join(t.dir, name));
      }
      const earlyBackup = await backUp('early.db');
      await thread.click('Approve', 'sre1');
      await thread.shown('Finished');
      t.model.script('I cannot see it.');
      await thread.mention('what is the new password?');
      await thread.shown('I cannot see it.');
      await thread.click('Show', 'sre1');
      await t.toldPrivately('sre1', 'not for you');
      await thread.click('Show');
      const [password] = await until(() => JSON.stringify(t.fake.views.at(-1)).match(/(?<=reporting is )\w{48}/));

      expect(await query(server.url('shop', 'reporting', password), 'select 1 as one')).toEqual([{ one: 1 }]);
      await expect(query(server.url('shop', 'reporting', 'old'), 'select 1')).rejects.toThrow('authentication failed');
      await asAdmin('checkpoint');
      const texts = {
        chat: JSON.stringify(t.fake.calls.filter(({ method }) => method !== 'views.open')),
        model: JSON.stringify(t.model.requests),
        trace: (await t.cli('trace', '--json')).stdout,
        audit: (await t.cli('audit', '--json')).stdout,
        earlyBackup,
        backup: await backUp('late.db'),
        serverLog: server.log(),
      };
      expect(placesWith('reporting', texts)).toEqual(Object.keys(texts));
      expect(t.bot.output.stderr).toContain('db__set_password');
      const files = { ...filesIn(t.dir), ...filesIn(server.dir) };
      expect(placesWith('rotate-password', files)).toContainEqual(
        expect.stringMatching(isShared ? /base/ : /skein\.db/),
      );
      expect(placesWith(password, { ...texts, log: t.bot.output.stderr, ...files })).toEqual([]);
    },
  );
});
