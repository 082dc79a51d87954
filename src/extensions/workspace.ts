import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cp, mkdir, readdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { basename, join, resolve, sep } from 'node:path';
import { promisify } from 'node:util';
import { InputError, messageOf } from '../config/errors.ts';
import { secretFiles } from '../config/file-variables.ts';
import { inherited } from './inherited.ts';
import { shortHash } from './short-hash.ts';
import type { Environment, SessionScope } from './types.ts';

const CLONE_MS = 600_000;
const GIT_URL = /^(\w+:\/\/|[\w.-]+@[\w.-]+:)/;
const URL_CREDENTIALS = /(?<=https?:\/\/)[^/@\s]+@/g;

type FolderSpec = Pick<SessionScope, 'folder' | 'workspace'>;

/** Parallel calls and subagents share a folder, and must share its one copying too. */
const copying = new Map<string, Promise<void>>();

/** Creates a session's folder, with its copy of the workspace if it has one, and returns its real path. */
export async function prepareFolder(session: FolderSpec, env: Environment): Promise<string> {
  const folder = resolve(session.folder);
  await mkdir(folder, { recursive: true });
  if (session.workspace) {
    const copy = copying.get(folder) ?? copyOnce(session.workspace, folder, env).finally(() => copying.delete(folder));
    copying.set(folder, copy);
    await copy;
  }
  return realpath(folder);
}

/** Beside the folder, where the session's own commands can neither see nor remove it. */
const markerOf = (folder: string) => `${resolve(folder)}.copied`;

const readMarker = (folder: string) => readFile(markerOf(folder), 'utf8').catch(() => undefined);

/** The real path of a session's folder, if that holds a copy of this very workspace. */
export async function copiedFolder({ folder, workspace = '' }: FolderSpec): Promise<string | undefined> {
  return (await readMarker(folder)) === shortHash(workspace) ? realpath(folder).catch(() => undefined) : undefined;
}

async function copyOnce(workspace: string, folder: string, env: Environment): Promise<void> {
  // A hash, since a git address may hold a password.
  const source = shortHash(workspace);
  const copied = await readMarker(folder);
  if (copied === source) return;
  if (copied) throw new InputError("This thread's folder holds another workspace already. Start a new thread.");
  const staging = `${folder}.staging`;
  try {
    await rm(staging, { recursive: true, force: true });
    if (isRepository(workspace)) await clone(workspace, staging, env);
    else await copyFolder(await realpath(workspace), staging, secretFiles(env));
    // Uploads may be there already, and they stay.
    await cp(staging, folder, { recursive: true, force: false, verbatimSymlinks: true });
    await writeFile(markerOf(folder), source);
  } catch (error) {
    throw new InputError(`The workspace could not be copied: ${messageOf(error).replace(URL_CREDENTIALS, '')}`);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

export function isEnvFile(path: string): boolean {
  return /^\.env($|\.(?!example$))/.test(basename(path));
}

function isRepository(workspace: string): boolean {
  return GIT_URL.test(workspace) || workspace.endsWith('.git') || existsSync(join(workspace, '.git'));
}

/** Entry by entry, so that the one that holds Skein's own data, and with it `to`, can be left out. */
async function copyFolder(from: string, to: string, secrets: string[]): Promise<void> {
  await mkdir(to);
  const target = await realpath(to);
  const filter = (path: string) => !isEnvFile(path) && basename(path) !== '.skein' && !secrets.includes(path);
  for (const entry of await readdir(from)) {
    const path = join(from, entry);
    if (!target.startsWith(path + sep))
      await cp(path, join(to, entry), { recursive: true, verbatimSymlinks: true, filter });
  }
}

async function clone(repository: string, to: string, env: Environment): Promise<void> {
  const options = {
    env: { ...inherited(env), SSH_AUTH_SOCK: env.SSH_AUTH_SOCK, GIT_TERMINAL_PROMPT: '0' },
    timeout: CLONE_MS,
  };
  const git = (...args: string[]) => promisify(execFile)('git', args, options);
  // Through a hard link, a session could write to the original's objects.
  await git('clone', '--quiet', '--no-hardlinks', '--', repository, to);
  await git('-C', to, 'remote', 'set-url', 'origin', '--', repository.replace(URL_CREDENTIALS, ''));
}
