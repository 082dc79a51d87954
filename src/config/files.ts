import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { decodeText } from '../common/decode.ts';
import { InputError, messageOf } from './errors.ts';

const MAX_FILE_BYTES = 1024 * 1024;

/** The folder of package.json, whether this module runs from `src/`, `dist/src/` or `dist/bin/`. */
export const PACKAGE_ROOT = fileURLToPath(
  new URL(import.meta.url.endsWith('/dist/src/config/files.js') ? '../../..' : '../..', import.meta.url),
);

export const SHIPPED_RECIPES = `${PACKAGE_ROOT}recipes`;

export const VERSION: string = JSON.parse(readFileSync(`${PACKAGE_ROOT}package.json`, 'utf8')).version;

const FIXES: Record<string, string> = {
  ENOENT: 'no such file. Check the path.',
  EISDIR: 'this is a folder. Give the path of a file.',
  EACCES: 'permission denied. Let this user read the file.',
};

/** Reads a file that an operator wrote. */
export function readText(file: string): string {
  try {
    if (statSync(file).size > MAX_FILE_BYTES) throw new Error('the file is over the limit of 1 MiB. Make it smaller.');
    const bytes = readFileSync(file);
    const text = decodeText(bytes);
    if (text.includes('\uFFFD') && !isUtf8(bytes)) throw new Error('this is not UTF-8 text. Save the file as UTF-8.');
    return text;
  } catch (error) {
    throw new InputError(`${file}: ${FIXES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error)}`);
  }
}

export const expandHome = (path: string): string => path.replace(/^~(?=\/|$)/, () => homedir());
