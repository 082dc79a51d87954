import { expect, onTestFinished, test } from 'vitest';
import { atomicKeyValue } from '../../src/store/key-value.ts';
import { openDatabase } from '../../src/store/open.ts';
import { newPostgres, onBothDatabases, onPostgres } from '../support/postgres.ts';
import { folderWith } from '../support/process.ts';
import { startHost } from './harness.ts';

const memory = { type: 'builtin', name: 'memory' };
const recall = async (table, args = {}) =>
  (await table.run('retrieve_memories', { category: '*', ...args })).data.map(({ data }) => data);

async function hostOn(env) {
  const database = await openDatabase({ env, dataDir: folderWith().dir });
  onTestFinished(database.close);
  const store = atomicKeyValue(database, 'memory');
  return { ...startHost({ memory: store }), store };
}

onBothDatabases((newDatabase) => {
  test('a memory stays in its channel unless it is saved as global', async () => {
    const { open } = await hostOn(await newDatabase());
    const direct = await open([memory], { channel: 'global', private: true });
    await direct.run('remember_memory', { category: 'people', data: 'private', is_global: false });
    await direct.run('remember_memory', { category: 'style', data: 'shared', is_global: true });

    const elsewhere = await open([memory], { id: 'two' });
    expect(await recall(elsewhere)).toEqual([]);
    expect(await recall(elsewhere, { is_global: true })).toEqual(['shared']);
    expect(await recall(await open([memory], { id: 'three', channel: 'global' }))).toEqual(['private']);
  });

  test('parallel saves all land, once each, and can be removed', async () => {
    const table = await (await hostOn(await newDatabase())).open([memory]);
    const saves = ['a1', 'a2', 'a2', 'b1'].map((data) => table.run('remember_memory', { category: data[0], data }));
    await Promise.all(saves);
    expect((await recall(table, { category: 'a' })).sort()).toEqual(['a1', 'a2']);
    await table.run('remove_specific_memory', { category: 'a', memory_content: '1' });
    expect((await recall(table)).sort()).toEqual(['a2', 'b1']);
    await table.run('remove_memory_category', { category: 'a' });
    expect(await recall(table)).toEqual(['b1']);
    expect(await table.run('remove_memory_category', { category: 'a' })).toEqual({
      outcome: 'error',
      text: 'No memory matches.',
    });
  });

  test('a save past the limit is refused, and loses nothing', async () => {
    const { open, store } = await hostOn(await newDatabase());
    const full = Array.from({ length: 1000 }, (_, index) => ({ category: 'a', data: String(index), tags: [] }));
    await store.change('memory:channel:general', () => full);
    const table = await open([memory]);
    expect(await table.run('remember_memory', { category: 'a', data: 'more' })).toEqual({
      outcome: 'error',
      text: 'There are 1000 memories already. Remove some first.',
    });
    expect(await recall(table)).toEqual(full.map(({ data }) => data));
  });
});

onPostgres(() => {
  test('two replicas that save at the same moment lose no memory', async () => {
    const env = await newPostgres();
    const tables = await Promise.all([1, 2].map(async () => (await hostOn(env)).open([memory])));
    const facts = [...'abcdefghijklmnopqrst'];
    await Promise.all(facts.map((data, index) => tables[index % 2].run('remember_memory', { category: 'a', data })));
    expect((await recall(tables[0])).sort()).toEqual(facts);
  });
});
