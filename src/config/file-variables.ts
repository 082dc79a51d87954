// `NAME_FILE` gives NAME the text of a file. The environment has a getter for it that is not enumerable, so a file is
// read each time that its variable is asked for by name, and those of other programs, such as LOG_FILE, never are.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { InputError, messageOf } from './errors.ts';
import { expandHome, readText } from './files.ts';
import { hasCredentialName } from './secrets/names.ts';
import type { Env } from './variables.ts';

/** What was sealed, stored or connected under one value of these would be lost under another. */
const READ_ONCE = /^(SKEIN_(ENCRYPTION_KEY|CONFIG|DATA_DIR|PUBLIC_URL)|(HTTPS?|NO)_PROXY)$/i;

/** A variable as its file was last read. */
export interface Reading {
  name: string;
  /** The last that the file held, also while there is a problem. */
  value?: string;
  problem?: string;
}

interface Files {
  paths: Map<string, string>;
  readings: Map<string, Reading>;
  listeners: ((reading: Reading) => void)[];
  changes: number;
}

const FILES = Symbol('files');

const filesOf = (env: Env) => (env as { [FILES]?: Files })[FILES];

/** Later layers win, and within a layer NAME wins over NAME_FILE. A relative path starts at `folder`. */
export function layeredEnv(layers: Env[], folder: string): Env {
  // With no prototype, a variable called `constructor` is unset like any other.
  const env: Env = Object.create(null);
  const files: Files = { paths: new Map(), readings: new Map(), listeners: [], changes: 0 };
  for (const layer of layers) {
    const set = Object.entries(layer).filter((entry): entry is [string, string] => Boolean(entry[1]));
    for (const [variable, path] of set.filter(([variable]) => /._FILE$/.test(variable))) {
      const name = variable.slice(0, -'_FILE'.length);
      files.paths.set(name, resolve(folder, expandHome(path)));
      Object.defineProperty(env, name, { get: () => read(files, name), enumerable: false, configurable: true });
    }
    Object.defineProperties(env, Object.getOwnPropertyDescriptors(Object.fromEntries(set)));
  }
  return Object.defineProperty(env, FILES, { value: files });
}

function read(files: Files, name: string): string | undefined {
  const before = files.readings.get(name);
  if (before?.value && READ_ONCE.test(name)) return before.value;
  const now: Reading = { name, value: before?.value };
  try {
    now.value = readValue(files.paths.get(name) as string);
  } catch (error) {
    now.problem = `${name}_FILE: ${messageOf(error)}`;
  }
  if (now.value !== before?.value || now.problem !== before?.problem) {
    files.readings.set(name, now);
    files.changes++;
    for (const listener of files.listeners) listener(now);
  }
  if (now.problem) throw new InputError(now.problem);
  return now.value;
}

function readValue(path: string): string {
  // Opening a pipe would stop the whole process until something writes to it.
  if (existsSync(path) && !statSync(path).isFile()) throw new Error(`${path}: this is not a regular file.`);
  const value = readText(path).replace(/(?<![\r\n])[\r\n]+$/, '');
  // Taken for unset, an empty DATABASE_URL would start Skein on another database.
  if (!value.trim()) throw new Error(`${path}: the file is empty. Write the value to it.`);
  if (value.includes('\0')) throw new Error(`${path}: the file holds a NUL byte, which no variable can.`);
  return value;
}

/** Use this in place of `{ ...env }`, which loses the variables that come from files. */
export const withVariables = (env: Env, changed: Env): Env =>
  Object.create(null, { ...Object.getOwnPropertyDescriptors(env), ...Object.getOwnPropertyDescriptors(changed) });

export const isFromFile = (env: Env, name: string): boolean => Boolean(Object.getOwnPropertyDescriptor(env, name)?.get);

/** The names of the variables that come from files. This opens none. */
export const namesFromFiles = (env: Env): string[] =>
  [...(filesOf(env)?.paths.keys() ?? [])].filter((name) => isFromFile(env, name));

/** The names of the variables that have a file, and take their value from elsewhere. */
export const overriddenFiles = (env: Env): string[] =>
  [...(filesOf(env)?.paths.keys() ?? [])].filter((name) => !isFromFile(env, name));

/** A variable's value, or nothing if its file cannot be read. */
export function valueIfReadable(env: Env, name: string): string | undefined {
  try {
    return env[name];
  } catch {
    return undefined;
  }
}

/** For Skein's own connections, which go on with the last value while the file cannot be read. */
export const latestValue = (env: Env, name: string): string | undefined =>
  valueIfReadable(env, name) ?? filesOf(env)?.readings.get(name)?.value;

/** One for each variable that has been asked for. */
export const readingsOf = (env: Env): Reading[] => [...(filesOf(env)?.readings.values() ?? [])];

/** The variables as they were last read. Reading these opens no file that was read before, and so cannot fail. */
export const withLastValues = (env: Env): Env =>
  withVariables(env, Object.fromEntries(readingsOf(env).map(({ name, value }) => [name, value])));

/** Reads the files of the variables that have been asked for again. The number changes whenever one of them has. */
export function rereadFiles(env: Env): number {
  for (const { name } of readingsOf(env)) valueIfReadable(env, name);
  return filesOf(env)?.changes ?? 0;
}

/** `listener` hears of each new value before whoever asked for it gets it. */
export function onReading(env: Env, listener: (reading: Reading) => void): void {
  filesOf(env)?.listeners.push(listener);
}

/** The real paths of the files that hold secrets, or will, and of the links that stand for them. `given` are variables whose paths may be used. */
export function secretFiles(env: Env, given: string[] = []): string[] {
  const { paths = [], readings } = filesOf(env) ?? {};
  return [...paths]
    .filter(([name]) => (readings?.has(name) || hasCredentialName(name)) && !given.includes(`${name}_FILE`))
    .flatMap(([, path]) => [realPlace(path), realOrSame(path)]);
}

const realPlace = (path: string): string =>
  path === dirname(path) ? path : join(realOrSame(dirname(path)), basename(path));

function realOrSame(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return realPlace(path);
  }
}
