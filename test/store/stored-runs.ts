// The threads that a release left half-way, in `fixtures/format-1-runs`. That release wrote them, and they never change.
// NAME.sql has the rows of its database. NAME.json has the time, the settings and recipes, and the messages in chat.
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import Libsql from 'libsql';
import { expect, onTestFinished, vi } from 'vitest';
import { databaseFile } from '../../src/store/sqlite.ts';
import { runCore } from '../support/core.ts';
import { createMemoryChat } from '../support/memory-chat.ts';
import { prepare } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

const FOLDER = join(import.meta.dirname, 'fixtures/format-1-runs');

const read = (file) => readFileSync(join(FOLDER, file), 'utf8');

export const STORED_RUNS = readdirSync(FOLDER)
  .filter((file) => file.endsWith('.json'))
  .map((file) => basename(file, '.json'));

/** Puts the database into `dataDir`, with the tables that it had then. */
export function restoreDatabase(name, dataDir) {
  mkdirSync(dataDir, { recursive: true });
  const database = new Libsql(databaseFile(dataDir));
  database.exec(`pragma synchronous = off; ${read('tables.sql')} ${read(`${name}.sql`)}`);
  database.close();
}

/** A vote binds to its server's address, so the stored settings have a fixed one, which here leads to the test's server. */
function redirect(from, to) {
  const realFetch = fetch;
  const spy = vi.spyOn(globalThis, 'fetch').mockImplementation((url, init) => {
    return realFetch(`${url}` === from ? to : url, init);
  });
  onTestFinished(() => spy.mockRestore());
}

/** Starts this version on what was stored, and resolves once it has done all that it does unasked. */
export async function resume(name) {
  const { now, setup, messages } = JSON.parse(read(`${name}.json`));
  const chat = createMemoryChat();
  chat.fake.messages.push(...structuredClone(messages));
  const parts = await prepare(setup, chat);
  parts.ops.tools.job.run = () => say('done');
  redirect(setup.config.extensions.ops.uri, parts.ops.extension.uri);
  restoreDatabase(name, join(parts.dir, '.skein'));
  const t = await runCore(parts, chat, now);
  onTestFinished(async () => {
    await t.kill();
    expect(t.model.violations).toEqual([]);
  });
  await t.idle();

  const channels = new Map(messages.map(({ thread, channel }) => [thread, channel]));
  const threads = [...channels].map(([id, channel]) => t.threadAt(id, channel));

  /** Presses a button as the release drew it, whatever this version has drawn since. `on` is a text of its message. */
  async function press(label, { user = 'dev', on = '' } = {}) {
    const message = messages.find(({ buttons, shown }) => buttons.includes(label) && shown.includes(on));
    await t.fake.click(message, label, { user: chat.ids[user] });
    await t.idle();
  }

  return {
    t,
    threads,
    thread: threads[0],
    press,
    /** The values that `ops__job` was called to set, since the upgrade. */
    sets: () => t.ops.callsTo('job').map(({ set }) => set),
    ending: async () => (await t.ending())?.ending,
  };
}
