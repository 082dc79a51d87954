// Two handles on one database stand for two processes.

import { existsSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { pruneOldData } from '../../src/runtime/housekeeping.ts';
import { getBlob, putBlob } from '../../src/store/blobs.ts';
import { applyEffects } from '../../src/store/effects.ts';
import { dueRows, enqueue, findThread } from '../../src/store/inbox.ts';
import { keyValue } from '../../src/store/key-value.ts';
import { addSpend, overRate, readSpend } from '../../src/store/meters.ts';
import { openDatabase } from '../../src/store/open.ts';
import * as threads from '../../src/store/threads.ts';
import { deliver, passSlot, putTrigger, readTriggers } from '../../src/store/triggers.ts';
import { onBothDatabases } from '../support/postgres.ts';
import { folderWith } from '../support/process.ts';

const asStored = (input) => input;

const DAY = 86_400_000;
const place = (thread?) => ({ platform: 'slack', channel: 'C1', thread, private: false });
const notice = (seq, text = 'hello') => ({ v: 2, seq, at: Date.now(), actor: 'skein', type: 'notice', text });

onBothDatabases((newDatabase) => {
  async function open() {
    const folder = folderWith();
    const config = { env: await newDatabase(), dataDir: folder.dir };
    // Two SQLite handles in one thread would block each other, so there one handle plays both.
    const opened = await Promise.all((config.env.DATABASE_URL ? [1, 2] : [1]).map(() => openDatabase(config)));
    onTestFinished(async () => void (await Promise.all(opened.map(({ close }) => close()))));
    const [one, two = one] = opened;
    const race = (act) => Promise.all(Array.from({ length: 8 }, (_, index) => act(index % 2 ? one : two, index)));
    const rows = (table) => one.db.selectFrom(table).selectAll().execute();
    const claimed = async (thread, key = thread) => threads.claim(one, await enqueue(one, place(thread), key, {}));
    return { ...folder, config, one, two, race, rows, claimed };
  }

  test('first inputs to one place make one thread, and all are kept', async () => {
    const { one, race, rows } = await open();
    const ids = await race((database, index) => enqueue(database, place('t'), `key ${index}`, index));
    expect(new Set(ids).size).toBe(1);
    expect(await rows('threads')).toHaveLength(1);
    expect(await dueRows(one, ids[0], asStored)).toHaveLength(8);
  });

  test.each(['t', undefined])('one key is stored once and leaves no spare thread, in the place %s', async (thread) => {
    const { race, rows } = await open();
    expect((await race((database) => enqueue(database, place(thread), 'key', {}))).filter(Boolean)).toHaveLength(1);
    expect(await rows('threads')).toHaveLength(1);
  });

  test('a worker that lost its thread can write nothing', async () => {
    const { one, two, claimed, rows } = await open();
    const old = await claimed('t');
    await threads.claim(two, old.id);
    const appended = { events: [notice(1)], audit: [], requester: null };
    await expect(threads.append(one, old, appended)).rejects.toThrow(threads.Fenced);
    await expect(threads.takeLock(one, old, { key: 'key', note: 'note', expires: false })).rejects.toThrow(
      threads.Fenced,
    );
    await expect(threads.assertHeld(one.db, old)).rejects.toThrow(threads.Fenced);
    expect(await rows('events')).toEqual([]);
  });

  test('inputs that race a thread to its place all end up in it', async () => {
    const { one, race, claimed } = await open();
    const lease = await claimed(undefined, 'command');
    await race((database, index) =>
      index === 4
        ? threads.bind(database, lease, { id: lease.id, ...place('t') })
        : enqueue(database, place('t'), `key ${index}`, index),
    );
    expect(await findThread(one.db, place('t'))).toBe(lease.id);
    expect(await dueRows(one, lease.id, asStored)).toHaveLength(8);
  });

  test('a lock has one holder', async () => {
    const { race, claimed } = await open();
    const leases = await race((_, index) => claimed(`t${index}`));
    const notes = await race((database, index) =>
      threads.takeLock(database, leases[index], { key: 'key', note: `${index}`, expires: false }),
    );
    expect(notes.filter((note) => note !== `${notes.indexOf(undefined)}`)).toEqual([undefined]);
  });

  test('posts of one group start one thread, and a repeated delivery counts once', async () => {
    const { race, rows } = await open();
    const rate = { subject: 'a', perMinute: 1 };
    const post = { to: place(), group: 'hook a', idleMs: DAY, closes: false, body: '', first: 1, later: 2, rate };
    const receipts = await race((database, index) => deliver(database, { ...post, id: `id ${index >> 1}` }));
    expect(receipts.map(({ status }) => status[0]).sort()).toEqual([...'rrrrsuuu']);
    expect(await rows('threads')).toHaveLength(1);
  });

  test('posts that come at once open no more threads than the rate allows', async () => {
    const { race, rows } = await open();
    const post = { to: place(), idleMs: DAY, body: '', first: 1, rate: { subject: 'a', perMinute: 3 } };
    await race((database, index) => deliver(database, { ...post, group: `hook ${index}` }));
    expect([(await rows('threads')).length, (await rows('claims')).length]).toEqual([3, 3]);
  });

  test.each([2000, 1000])('a slot, or a run by hand, starts once (next slot: %i)', async (next_at) => {
    const { one, race, rows } = await open();
    await putTrigger(one, { id: 'schedule:a', definition: '{}', next_at: 1000 });
    const [row] = await readTriggers(one.db);
    await race((database, index) => passSlot(database, row, { next_at }, { to: place(), key: `${index}`, input: 1 }));
    expect(await rows('inbox')).toHaveLength(1);
  });

  test('counts made at once all count, and big ones come back as numbers', async () => {
    const { one, race } = await open();
    await putTrigger(one, { id: 'webhook:a', definition: '{}', next_at: null });
    const failure = { type: 'trigger_failed', trigger: { id: 'webhook:a' }, at: 2 ** 42 };
    await race(({ write }) => write((db) => applyEffects(db, 't', failure)));
    expect(await readTriggers(one.db)).toMatchObject([{ failures: 8, last_at: 2 ** 42, paused: 0 }]);
    const spend = {
      day: new Date().toISOString().slice(0, 10),
      model: 'm',
      input: 2 ** 32,
      output: 1,
      cached: 0,
    };
    await race(({ write }) => write((db) => addSpend(db, ['chat'], spend)));
    expect(await readSpend(one, 'chat')).toEqual({ m: { input: 2 ** 35, output: 8, cached: 0 } });
    expect((await race((database) => overRate(database, 'a', 5))).filter(Boolean)).toHaveLength(3);
  });

  test("a run's timers end with it, and its thread's inputs stay", async () => {
    const { one } = await open();
    const [ended, other] = await Promise.all(['a', 'b'].map((key) => enqueue(one, place(key), key, key)));
    const apply = (thread, event) => one.write((db) => applyEffects(db, thread, event));
    for (const thread of [ended, other]) await apply(thread, { type: 'step_waiting', until: 1 });
    await apply(ended, { type: 'run_ended', ending: 'finished' });
    expect(await dueRows(one, ended, asStored)).toMatchObject([{ input: 'a' }]);
    expect(await dueRows(one, other, asStored)).toMatchObject([{ input: 'b' }, { input: undefined }]);
  });

  test('NUL survives in events and blobs, and does not merge keys', async () => {
    const { one, claimed } = await open();
    const lease = await claimed('t', 'key\0a');
    expect(await enqueue(one, lease.id, 'key\0b', {})).toBe(lease.id);
    const events = [notice(1, 'a\0b \ud800')];
    await threads.append(one, lease, { events, audit: [], requester: null });
    expect(await threads.readEvents(one.db, lease.id)).toEqual(events);
    const bytes = Buffer.from([0, 255, 0]);
    expect(await getBlob(one.db, lease.id, await putBlob(one, lease.id, bytes))).toEqual(bytes);
  });

  test('a newer format is refused', async () => {
    const { one, config } = await open();
    await one.write((db) => db.updateTable('format').set({ version: 99 }).execute());
    await expect(openDatabase(config)).rejects.toThrow(/format 99.*Upgrade Skein/);
  });

  test('retention prunes idle sessions and their folders, and keeps the audit and all that is in use', async () => {
    const { one, dir, write, rows, claimed } = await open();
    async function session(name, changes = {}) {
      const lease = await claimed(name);
      const consume = (await dueRows(one, lease.id, asStored)).slice(0, 1).map(({ id }) => id);
      const audit = [{ time: new Date(0).toISOString() }];
      await threads.append(one, lease, { events: [notice(1)], audit, consume, requester: null });
      await putBlob(one, lease.id, 'bytes');
      await threads.takeLock(one, lease, { key: name, note: '', expires: false });
      if (name === 'unread') await enqueue(one, lease.id, 'more', {});
      await threads.updateThread(one, lease, { active: 0, updated_at: 0, ...changes });
      write(`sessions/${lease.id}/file`, '');
      write(`sessions/${lease.id}.copied`, '');
      for (const path of [lease.id, `${lease.id}.copied`]) utimesSync(join(dir, 'sessions', path), 0, 0);
      return lease.id;
    }
    const old = await Promise.all(Array.from({ length: 120 }, (_, index) => session(`old ${index}`)));
    const kept = await Promise.all([
      session('recent', { updated_at: Date.now() }),
      session('waiting', { requester: 'slack:U1' }),
      session('working', { active: 1 }),
      session('unread'),
    ]);

    expect(await pruneOldData({ dataDir: dir, retention: DAY }, one, Date.now())).toBe(120);
    for (const table of ['threads', 'events', 'blobs', 'inbox', 'claims'])
      expect(new Set((await rows(table)).map((row) => row.thread_id ?? row.id))).toEqual(new Set(kept));
    expect(await rows('audit')).toHaveLength(124);
    const paths = (ids) => ids.flatMap((id) => [id, `${id}.copied`]);
    expect(paths([...old, ...kept]).filter((path) => existsSync(join(dir, 'sessions', path)))).toEqual(paths(kept));

    expect(await threads.claim(one, old[0])).toBeUndefined();
    expect(await enqueue(one, old[0], 'late click', {})).toBeUndefined();
    expect(old).not.toContain(await enqueue(one, place('old 0'), 'late message', {}));
  });

  test('expired rows go, with no retention set', async () => {
    const { one, dir, rows, claimed } = await open();
    const store = keyValue(one, 'test');
    await Promise.all([store.set('brief', 1, 1000), store.set('lasting', 2), overRate(one, 'a', 1)]);
    await threads.takeLock(one, await claimed('t'), { key: 'key', note: '', expires: true });
    await pruneOldData({ dataDir: dir }, one, Date.now() + DAY);
    expect([...(await rows('rates')), ...(await rows('claims')), ...(await rows('kv'))]).toMatchObject([
      { key: 'test:lasting' },
    ]);
  });
});
