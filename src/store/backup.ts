import { chmodSync, existsSync, lstatSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Libsql from 'libsql';
import { InputError, messageOf } from '../config/errors.ts';
import { COPIED_AT } from './restore.ts';
import { databaseFile } from './sqlite.ts';

/** Copies the SQLite database as of one moment. It is not migrated first, so the copy can undo an upgrade. */
export function backUp(dataDir: string, target: string, now: number): void {
  const source = databaseFile(dataDir);
  if (!existsSync(source)) throw new InputError(`${dataDir} holds no database. Check SKEIN_DATA_DIR.`);
  // Only a whole copy gets the name. Until then it is in a folder that nobody else can read.
  const folder = tempFolderBeside(target);
  const copy = join(folder, 'copy');
  let connection: Libsql.Database | undefined;
  try {
    refuseTaken(target);
    connection = new Libsql(source);
    connection.exec('pragma busy_timeout = 5000; pragma synchronous = full');
    connection.prepare('vacuum into ?').run([copy]);
    markAsCopy(copy, now);
    chmodSync(copy, 0o600);
    refuseTaken(target);
    renameSync(copy, target);
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`Cannot copy the database to ${target}: ${messageOf(error)}.`);
  } finally {
    connection?.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

function markAsCopy(file: string, now: number): void {
  const copy = new Libsql(file);
  try {
    // A database that was never started has no runs, and no tables either.
    if (!copy.prepare("select 1 from sqlite_master where name = 'kv'").get()) return;
    copy.prepare('insert or replace into kv (key, value) values (?, ?)').run([COPIED_AT, `${now}`]);
  } finally {
    copy.close();
  }
}

function refuseTaken(target: string): void {
  // To `existsSync`, a link that leads nowhere is a free name.
  if (lstatSync(target, { throwIfNoEntry: false }))
    throw new InputError(`${target} exists already. Name another file.`);
}

function tempFolderBeside(target: string): string {
  try {
    return mkdtempSync(`${target}.partial-`);
  } catch (error) {
    throw new InputError(`Cannot write the copy: ${messageOf(error)}`);
  }
}
