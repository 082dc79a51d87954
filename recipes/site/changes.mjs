import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { structuredPatch } from 'diff';
import { currentRelease } from './releases.mjs';
import { scanSource } from './source.mjs';

const MAX_COMPARED_BYTES = 20_000;

/**
 * A line for each file that a release would add or remove, and a diff for each that it would change.
 * @param {string} root
 * @param {string} source
 */
export async function describeChanges(root, source) {
  await mkdir(root, { recursive: true });
  const current = currentRelease(root);
  const live = join(root, 'releases', String(current));
  const entries = current ? await readdir(live, { recursive: true, withFileTypes: true }) : [];
  const old = new Set(
    entries.filter((one) => one.isFile()).map((one) => relative(live, join(one.parentPath, one.name))),
  );
  const next = new Set((await scanSource(source, root)).files);
  const lines = [];
  for (const file of [...new Set([...old, ...next])].sort()) {
    const before = old.has(file) ? await readFile(join(live, file)) : undefined;
    const after = next.has(file) ? await readFile(join(source, file)) : undefined;
    lines.push(...changesOf(file, before, after));
  }
  return lines.join('\n') || `No file differs from release ${current}.`;
}

/**
 * @param {string} file
 * @param {Buffer | undefined} before
 * @param {Buffer | undefined} after
 */
function changesOf(file, before, after) {
  if (before && after?.equals(before)) return [];
  if (before && after && [before, after].every((bytes) => isUtf8(bytes) && bytes.length <= MAX_COMPARED_BYTES)) {
    const { hunks } = structuredPatch(file, file, String(before), String(after), '', '', { context: 1 });
    return hunks.flatMap(({ newStart, lines }) => [`@@ ${file}, line ${newStart}`, ...lines]);
  }
  // With its hash, so that an approval is for just this content.
  const line = (/** @type {string} */ mark, /** @type {Buffer | undefined} */ bytes) =>
    bytes
      ? [`${mark} ${file} (${bytes.length} bytes, ${createHash('sha256').update(bytes).digest('hex').slice(0, 12)})`]
      : [];
  return [...line('-', before), ...line('+', after)];
}
