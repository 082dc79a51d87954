// Prints the chart's `files` value for the files and folders that it is given, by their paths from the current folder.
import { isUtf8 } from 'node:buffer';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';

/** In a folder, what is hidden is passed over, since .env and .skein hold secrets. */
function filesAt(path) {
  if (!statSync(path).isDirectory()) return [path];
  const names = readdirSync(path).filter((name) => !name.startsWith('.') && name !== 'node_modules');
  return names.flatMap((name) => filesAt(join(path, name)));
}

function textOf(path) {
  const bytes = readFileSync(path);
  if (!isUtf8(bytes)) throw new Error(`${path} is not UTF-8 text. Put it in the image.`);
  return bytes.toString();
}

/** Helm reads JSON as YAML, which refuses these characters or takes them for the end of a line. */
const UNSAFE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

try {
  if (process.argv.length < 3) throw new Error('Name the files and folders, as in: files.mjs skein.yaml recipes');
  const paths = process.argv.slice(2).flatMap(filesAt);
  const files = Object.fromEntries(paths.map((path) => [relative('.', path), textOf(path)]));
  console.log(JSON.stringify({ files }, null, 2).replace(UNSAFE, escaped));
} catch (error) {
  console.error(error.message);
  process.exitCode = 2;
}
