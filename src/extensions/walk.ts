import { type Dirent, readdirSync } from 'node:fs';
import { join } from 'node:path';

export interface WalkEntry {
  /** From the root. */
  path: string;
  /** A `closed` folder was not to be entered, or could not be read. A link is a `file`. */
  kind: 'file' | 'folder' | 'closed';
}

/** All that lies under `root`, nearest first. Node's own `recursive` has no end, and in some versions follows links. */
export function* walk(root: string, enters: (path: string) => boolean): Generator<WalkEntry> {
  const folders = [''];
  for (const folder of folders) {
    const entries = folder && !enters(folder) ? undefined : entriesOf(join(root, folder));
    yield { path: folder, kind: entries ? 'folder' : 'closed' };
    for (const entry of entries ?? []) {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) folders.push(path);
      else yield { path, kind: 'file' };
    }
  }
}

function entriesOf(folder: string): Dirent[] | undefined {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return undefined;
  }
}
