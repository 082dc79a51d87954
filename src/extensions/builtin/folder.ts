import { constants, type Dirent } from 'node:fs';
import { type FileHandle, mkdir, open, readdir, realpath } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { isWithin } from '../../common/paths.ts';

/** Where the sandbox shows a session's folder. File tools take paths under it too. */
export const MOUNT_POINT = '/workspace';
const MAX_FILE_MB = 32;

const { O_CREAT, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_TRUNC, O_WRONLY } = constants;

const PROBLEMS: Record<string, string> = {
  ENOENT: 'does not exist',
  EISDIR: 'is a folder',
  ENOTDIR: 'is not a folder, or is not under one',
  ELOOP: 'is a link that leads nowhere in the working folder',
  EACCES: 'may not be opened',
  ENXIO: 'is not a regular file',
  ENAMETOOLONG: 'is too long a name',
};

export function readInside(folder: string, path: string): Promise<Buffer> {
  return withOpen(folder, path, O_RDONLY, async (file) => {
    const stats = await file.stat();
    if (!stats.isFile()) throw new Error(`${path} is ${stats.isDirectory() ? 'a folder' : 'not a regular file'}.`);
    if (stats.size > MAX_FILE_MB * 2 ** 20) throw new Error(`${path} is over the limit of ${MAX_FILE_MB} MB.`);
    return file.readFile();
  });
}

/** Creates the folders on the way. */
export function writeInside(folder: string, path: string, content: string | Uint8Array): Promise<void> {
  return withOpen(folder, path, O_WRONLY | O_CREAT | O_TRUNC, (file) => file.writeFile(content));
}

export function listInside(folder: string, path: string): Promise<Dirent[]> {
  return withOpen(folder, path, O_DIRECTORY, (_handle, pinned) => readdir(pinned, { withFileTypes: true }));
}

/**
 * Opens `path` if it lies in `folder`, which must be a real path. A running command could swap a link in after the
 * check, so the path is then walked one name at a time, following no link, each step from the handle of the last.
 */
async function withOpen<T>(
  folder: string,
  path: string,
  flags: number,
  work: (handle: FileHandle, pinned: string) => Promise<T>,
): Promise<T> {
  let handle = await open(folder, O_DIRECTORY);
  let pinned = pin(handle, folder);
  try {
    const names = (await locate(folder, path)).split(sep);
    for (const [index, name] of names.entries()) {
      const next = `${pinned}/${name}`;
      const last = index === names.length - 1;
      // If this fails for any reason but that the folder exists, opening it says so.
      if (!last && flags & O_CREAT) await mkdir(next).catch(() => {});
      const parent = handle;
      // Without O_NONBLOCK, opening a named pipe would wait for ever.
      handle = await open(next, (last ? flags : O_DIRECTORY) | O_NOFOLLOW | O_NONBLOCK);
      pinned = pin(handle, next);
      await parent.close();
    }
    return await work(handle, pinned);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw code ? new Error(`${path} ${PROBLEMS[code] ?? `could not be used (${code})`}.`) : error;
  } finally {
    await handle.close();
  }
}

/** Node has no `openat`, and this stands in for it. Other systems have no sandbox, so no command to guard against. */
function pin(handle: FileHandle, path: string): string {
  return process.platform === 'linux' ? `/proc/self/fd/${handle.fd}` : path;
}

/** The path from `folder` to what `path` names, with links resolved. */
async function locate(folder: string, path: string): Promise<string> {
  const written = resolve(folder, path);
  const mounted = !isWithin(folder, written) && isWithin(MOUNT_POINT, written);
  const real = await resolveLinks(mounted ? join(folder, relative(MOUNT_POINT, written)) : written);
  if (!isWithin(folder, real)) throw new Error(`${path} is outside the working folder.`);
  return relative(folder, real) || '.';
}

/** As `realpath`, for a path whose end need not exist yet. */
function resolveLinks(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await resolveLinks(dirname(path)), basename(path)));
}
