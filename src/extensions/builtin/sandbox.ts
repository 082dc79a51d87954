import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { yieldIfBusy } from '../../common/event-loop.ts';
import { isWithin } from '../../common/paths.ts';
import { messageOf } from '../../config/errors.ts';
import { secretFiles } from '../../config/file-variables.ts';
import { authorityBundle } from '../authorities.ts';
import { findProgram } from '../processes.ts';
import type { Environment } from '../types.ts';
import { walk } from '../walk.ts';
import { isEnvFile } from '../workspace.ts';
import { MOUNT_POINT } from './folder.ts';
import { tmpBytes } from './sandbox-limits.ts';
import type { BuiltinCall } from './tool.ts';

/** Programs, and what they need from /etc. The rest of /etc holds keys and passwords. */
const SYSTEM = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64'],
  ...['alternatives', 'ld.so.cache', 'localtime', 'passwd', 'group', 'fonts'].map((name) => `/etc/${name}`),
  ...['hosts', 'resolv.conf', 'nsswitch.conf', 'ssl/certs', 'ssl/cert.pem'].map((name) => `/etc/${name}`),
  ...['ca-certificates', 'pki/tls/certs', 'pki/ca-trust'].map((name) => `/etc/${name}`),
].filter((path) => existsSync(path));

/** Besides the working folder, only `/` with its `/tmp`, and `/dev/shm`, can be written to. Both are in memory. */
function isolation(tmpBytes: number): string[] {
  const inMemory = (path: string) => ['--size', `${tmpBytes}`, '--tmpfs', path];
  return [
    ...['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'],
    ...[...inMemory('/'), '--dir', '/tmp', '--proc', '/proc'],
    ...['--dev', '/dev', ...inMemory('/dev/shm'), '--remount-ro', '/dev'],
  ];
}

export const SANDBOX_ENV = { PATH: '/usr/local/bin:/usr/bin:/bin', HOME: '/tmp', LANG: 'C.UTF-8' };

/** Whether its commands can reach nothing but their folder. */
export const isConfined = ({ sandbox, network, env_keys = [] }: BuiltinCall['extension']): boolean =>
  sandbox !== 'none' && !network && env_keys.length === 0;

type Bubblewrap = { program: string; problem?: undefined } | { problem: string };

const probes = new Map<string | undefined, Promise<Bubblewrap>>();

/** Installed is not enough: many containers forbid the namespaces that it needs. It is tried once. */
export function findBubblewrap(env: Environment): Promise<Bubblewrap> {
  const probe = probes.get(env.PATH) ?? tryBubblewrap(findProgram('bwrap', env));
  probes.set(env.PATH, probe);
  return probe;
}

async function tryBubblewrap(program: string | undefined): Promise<Bubblewrap> {
  const otherwise = 'or set `sandbox: none` on the extension to run commands unconfined';
  if (!program) return { problem: `it needs bubblewrap. Install that, ${otherwise}` };
  try {
    const args = [...isolation(tmpBytes()), ...SYSTEM.flatMap((path) => expose(path, [], [])), 'prlimit', 'true'];
    await promisify(execFile)(program, args, { env: SANDBOX_ENV, timeout: 10_000 });
    return { program };
  } catch (error) {
    const cause = (error as { stderr?: string }).stderr?.trim() || messageOf(error);
    return {
      problem: `bubblewrap does not work here (${cause}). It needs version 0.7 or later, user namespaces and prlimit. Provide those, ${otherwise}`,
    };
  }
}

/** The arguments that confine a command to `folder`. */
export async function sandboxArguments(call: BuiltinCall, folder: string): Promise<string[]> {
  const { recipeDir, skillDirs = [] } = call.session;
  const own = [recipeDir ?? [], skillDirs].flat().filter((path) => existsSync(path));
  const authorities = (call.extension.network && authorityBundle(call.options.env)) || [];
  const visible = [...SYSTEM, ...own.map((path) => resolve(path))].concat(authorities);
  const rotating = secretFiles(call.options.env, call.extension.env_keys);
  const secrets = (await secretsOf(call)).filter((path) => !rotating.includes(path));
  return [
    ...isolation(tmpBytes(call.extension.limits)),
    ...(call.extension.network ? ['--share-net'] : []),
    ...visible.flatMap((path) => expose(path, secrets, rotating)),
    ...['--bind', folder, MOUNT_POINT, '--chdir', MOUNT_POINT],
  ];
}

/** Shows `path` read-only, with any secret under it covered. Recipes often lie beside the configuration. */
function expose(path: string, secrets: string[], rotating: string[]): string[] {
  const real = realpathSync(path);
  const covers = secrets
    .filter((secret) => isWithin(real, secret))
    .flatMap((secret) => {
      const seenAt = join(path, relative(real, secret));
      return statSync(secret).isDirectory()
        ? ['--tmpfs', seenAt, '--remount-ro', seenAt]
        : ['--ro-bind', '/dev/null', seenAt];
    });
  return [...showWithout(rotating, real, path), ...covers];
}

/**
 * A cover falls off when its file is replaced, and a new version may get another name. So each folder on the way to one
 * of `files` is made anew, from the other entries that it has now.
 */
function showWithout(files: string[], real: string, seenAt: string): string[] {
  if (files.includes(real)) return [];
  if (!files.some((file) => isWithin(real, file))) return ['--ro-bind-try', real, seenAt];
  const entries = readdirSync(real, { withFileTypes: true }).flatMap((entry) => {
    const [from, to] = [join(real, entry.name), join(seenAt, entry.name)];
    return entry.isSymbolicLink() ? ['--symlink', readlinkSync(from), to] : showWithout(files, from, to);
  });
  return ['--tmpfs', seenAt, ...entries, '--remount-ro', seenAt];
}

async function secretsOf({ options, session }: BuiltinCall): Promise<string[]> {
  const folders = [options.cwd, process.cwd(), session.recipeDir ?? options.cwd].filter((folder) => existsSync(folder));
  const envFiles = folders.flatMap((folder) =>
    readdirSync(folder)
      .filter(isEnvFile)
      .map((name) => join(folder, name)),
  );
  const inSkills = await secretsUnder(session.skillDirs ?? []);
  const configs = [join(options.cwd, 'skein.yaml'), ...(options.configFiles?.() ?? [])];
  // The data folder is covered last, in case one of the others lies in it.
  const present = [...envFiles, ...inSkills, ...configs, options.dataDir].filter((path) => existsSync(path));
  return [...new Set(present.map((path) => realpathSync(path)))];
}

/** A folder that cannot be listed counts too, since a file in it may still be opened by name. */
async function secretsUnder(roots: string[]): Promise<string[]> {
  const isSecret = (path: string) => isEnvFile(path) || basename(path) === '.git';
  const found: string[] = [];
  for (const root of roots) {
    for (const { path, kind } of walk(root, (folder) => !isSecret(folder))) {
      if (kind === 'closed' || isSecret(path)) found.push(join(root, path));
      if (kind === 'folder') await yieldIfBusy();
    }
  }
  return found;
}
