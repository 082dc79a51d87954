import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { serve, startBot } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { newPostgres, onPostgres, startProxy } from '../support/postgres.ts';
import { folderWith, launch, skein, until } from '../support/process.ts';
import { call } from '../support/scenario.ts';

test('a backup of a live database restores a pending approval, and overwrites nothing', async () => {
  const t = await startBot(SLACK);
  t.model.script(call('ops__job'), 'it ran');
  const thread = await t.mention('run the job');
  await thread.card('Approve');
  expect(await t.cli('backup', "it's a copy.db")).toMatchObject({ code: 0 });
  const copy = join(t.dir, "it's a copy.db");
  const bytes = readFileSync(copy);
  expect(statSync(copy).mode & 0o777).toBe(0o600);
  expect(await t.cli('backup', copy)).toMatchObject({ code: 2, stderr: expect.stringContaining('exists already') });
  expect(readFileSync(copy).equals(bytes)).toBe(true);
  symlinkSync('unmounted/copy.db', join(t.dir, 'link.db'));
  expect(await t.cli('backup', 'link.db')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('exists already'),
  });
  expect((await t.cli('backup')).stdout).toMatch(/skein-\d{8}T\d{6}Z\.db/);

  await t.bot.kill();
  mkdirSync(join(t.dir, 'restored'));
  copyFileSync(copy, join(t.dir, 'restored/skein.db'));
  t.bot = await serve({ ...t.options, env: { ...t.options.env, SKEIN_DATA_DIR: 'restored' } }, [t.chat]);
  await thread.click('Approve');
  await thread.shown('Approved by dev');
  expect((await thread.card('Go on')).shown).toContain('Restored from a backup of');
  expect(t.ops.callsTo('job')).toEqual([]);
  await thread.click('Go on');
  await thread.shown('it ran');
});

test('a backup that is cut short leaves nothing under its name', async () => {
  const { dir } = folderWith();
  mkdirSync(join(dir, '.skein'));
  // The lock keeps the copy from ending before the kill.
  const source = new Database(join(dir, '.skein/skein.db'));
  source.exec('create table notes (text); begin exclusive');
  const backup = launch(['backup', 'copy.db'], { dir });
  await until(() => readdirSync(dir).some((name) => name.startsWith('copy.db')));
  await backup.kill();
  source.exec('rollback');
  source.close();
  expect(existsSync(join(dir, 'copy.db'))).toBe(false);
  expect(await skein(['backup', 'copy.db'], { dir })).toMatchObject({ code: 0 });
});

test('a backup that fails names its file, and leaves nothing', async () => {
  const { dir } = folderWith({
    '.skein/skein.db': 'This is no database, though it is long enough to be taken for one.',
  });
  expect(await skein(['backup', 'copy.db'], { dir })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/Cannot copy.*copy\.db/),
  });
  expect(readdirSync(dir)).toEqual(['.skein']);
});

test.each([
  [['backup'], {}, 'holds no database'],
  [['backup', 'copies/'], {}, 'names a folder'],
  [['backup'], { DATABASE_URL: 'postgres://skein:hunter2@127.0.0.1/skein' }, 'pg_dump'],
  [['trace'], { DATABASE_URL: 'mysql://skein:hunter2@127.0.0.1/skein' }, 'must look like postgres://'],
  [['trace'], { DATABASE_URL: 'postgres://skein:hunter2/x@127.0.0.1/skein' }, 'percent-encoded'],
])('%s with %o says "%s"', async (args, env, message) => {
  const { code, stderr } = await skein(args, { dir: folderWith().dir, env, ownProcess: true });
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(stderr).not.toContain('hunter2');
});

onPostgres(() => {
  test('a database that cannot hold all text is refused', async () => {
    const { DATABASE_URL } = await newPostgres("encoding 'LATIN1' locale 'C' template template0");
    expect(await skein(['trace'], { dir: folderWith().dir, env: { DATABASE_URL } })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('its encoding is LATIN1, and must be UTF8'),
    });
  });

  test('the audit can be read while the database takes no writes', async () => {
    const t = await startBot(SLACK, { env: await newPostgres() });
    t.model.script(call('ops__status'), 'fine');
    await (await t.mention('how is it?')).shown('fine');
    const DATABASE_URL = `${t.options.env.DATABASE_URL}?options=-c%20default_transaction_read_only%3Don`;
    const options = { ...t.options, env: { ...t.options.env, DATABASE_URL } };
    expect(await skein(['audit'], options)).toMatchObject({ code: 0, stdout: expect.stringContaining('ops__status') });
    expect(await skein(['start'], options)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/DATABASE_URL.*read-only/),
    });
  });

  test('a server out of reach is a plain error, with no password', async () => {
    const proxy = await startProxy((await newPostgres()).DATABASE_URL);
    proxy.away();
    const DATABASE_URL = Object.assign(new URL(proxy.url), { password: 'hunter2' }).href;
    const { code, stderr } = await skein(['trace'], { dir: folderWith().dir, env: { DATABASE_URL } });
    expect([code, stderr]).toEqual([2, expect.stringMatching(/^DATABASE_URL: cannot use the database at .*\n$/)]);
    expect(stderr).not.toContain('hunter2');
  });
});
