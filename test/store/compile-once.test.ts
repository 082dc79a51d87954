import { expect, onTestFinished, test, vi } from 'vitest';
import { compileOnce } from '../../src/store/compile-once.ts';
import { openDatabase } from '../../src/store/open.ts';
import { onBothDatabases } from '../support/postgres.ts';
import { folderWith } from '../support/process.ts';

onBothDatabases((newDatabase) => {
  async function open() {
    const { db, close } = await openDatabase({ env: await newDatabase(), dataDir: folderWith().dir });
    onTestFinished(close);
    return db;
  }

  test('a query is built once for each shape, and each run has its own values', async () => {
    const db = await open();
    const build = vi.fn((db, rows) => db.insertInto('kv').values(rows));
    const insert = compileOnce(build);
    const rows = [
      { key: 'a', value: "'); drop table kv; --", expires_at: 1 },
      { key: 'b', value: '$1 ? $2', expires_at: null },
      { value: 'its keys in another order', key: 'c', expires_at: 0 },
      { key: 'd', value: '', expires_at: 4 },
      { key: 'e', value: 'e', expires_at: 5 },
    ];
    for (const some of [[0], [1], [2], [3, 4]].map((indexes) => indexes.map((index) => rows[index])))
      await insert(db, some);
    expect(await db.selectFrom('kv').selectAll().orderBy('key').execute()).toEqual(rows);
    expect(build).toHaveBeenCalledTimes(3);
  });

  test('undefined leaves a column alone, and null clears it', async () => {
    const db = await open();
    await db.insertInto('kv').values({ key: 'a', value: 'old', expires_at: 1 }).execute();
    const update = compileOnce((db, changes) => db.updateTable('kv').set(changes).returning(['value', 'expires_at']));
    expect((await update(db, { value: 'x', expires_at: 2 })).rows).toEqual([{ value: 'x', expires_at: 2 }]);
    expect((await update(db, { value: 'y', expires_at: undefined })).rows).toEqual([{ value: 'y', expires_at: 2 }]);
    expect((await update(db, { value: undefined, expires_at: null })).rows).toEqual([{ value: 'y', expires_at: null }]);
  });

  test('values may be bytes, used twice, out of order or not at all, beside constants', async () => {
    const db = await open();
    const insert = compileOnce((db, bytes, _unused, id) => db.insertInto('blobs').values({ thread_id: id, id, bytes }));
    await insert(db, Buffer.from([0, 255]), 'unused', 'a');
    await insert(db, Buffer.from([1]), 'unused', 'b');
    const select = compileOnce((db, id) =>
      db.selectFrom('blobs').select('bytes').where('thread_id', '=', 'b').where('id', '=', id),
    );
    const found = async (id) => (await select(db, id)).rows.map(({ bytes }) => [...Buffer.from(bytes)]);
    expect([await found('a'), await found('b')]).toEqual([[], [[1]]]);
  });
});
