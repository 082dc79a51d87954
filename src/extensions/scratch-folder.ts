import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/**
 * Makes a private folder for a few small files. A container may have a read-only root, and a command may be wanted
 * because the disk is full, so shared memory stands in for the temporary folder.
 */
export function makeScratchFolder(prefix: string): string {
  try {
    return mkdtempSync(join(tmpdir(), prefix));
  } catch (error) {
    if (process.platform !== 'linux') throw error;
    return mkdtempSync(join('/dev/shm', prefix));
  }
}
