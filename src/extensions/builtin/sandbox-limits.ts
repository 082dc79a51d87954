// A sandboxed command runs unasked, so it must not be able to use up the machine. Skein cannot count on having cgroups.
// The kernel limits what one file or one burst of forks can do, and Skein watches the totals.
import { execFile } from 'node:child_process';
import { setTimeout as pause } from 'node:timers/promises';
import { parseSize, type SandboxLimits } from '../../config/sandbox.ts';
import type { CommandOptions } from '../commands/run.ts';
import { readOfProcess } from '../process-table.ts';
import type { ProcessGroup } from '../processes.ts';

const DEFAULTS = { memory: '2GB', processes: 1024, tmp: '1GB', folder: '10GB' };
const MIN_PAUSE_MS = 50;
/** A pause is this many times as long as the look before it, so that watching takes a small share of a core. */
const PAUSE_FACTOR = 10;

const bytesOf = (size: string) => parseSize(size) as number;

export const tmpBytes = ({ tmp = DEFAULTS.tmp }: SandboxLimits = {}): number => bytesOf(tmp);

/** `launcher` goes before the command, inside the sandbox. */
export async function limitSandbox(
  given: SandboxLimits | undefined,
  folder: string,
): Promise<{ launcher: string[]; guard: CommandOptions['guard'] }> {
  const limits = { ...DEFAULTS, ...given };
  const [before, maxFolder] = [await sizeOf(folder), bytesOf(limits.folder)];
  const isFull = before > maxFolder;
  const over = (key: keyof SandboxLimits, what: string) =>
    `${what} went over the sandbox's limit of ${limits[key]} (limits.${key}).`;

  async function checkFolder(): Promise<string | undefined> {
    const size = await sizeOf(folder);
    return size > Math.max(maxFolder, before)
      ? `${over('folder', 'The working folder')} Delete some files.`
      : undefined;
  }

  async function checkProcesses({ members }: Pick<ProcessGroup, 'members'>): Promise<string | undefined> {
    const running = await members();
    if (sum(running.map(({ threads }) => threads)) > limits.processes)
      return over('processes', 'Its processes and threads');
    return sum(running.map(({ pid }) => memoryOf(pid))) > bytesOf(limits.memory)
      ? over('memory', 'Its memory')
      : undefined;
  }

  // In a folder that is full, a command can read and delete, and cannot make a file grow.
  const maxFile = isFull ? 0 : Math.max(2 * maxFolder, tmpBytes(limits));
  return {
    launcher: ['prlimit', '--core=0', `--fsize=${maxFile}`, `--nproc=${2 * limits.processes}`, '--'],
    guard: async (group, ended) =>
      (await Promise.race([watch(() => checkProcesses(group), ended), watch(checkFolder, ended)])) ??
      (isFull && group.child.exitCode !== 0
        ? `The working folder is over the sandbox's limit of ${limits.folder} (limits.folder), so nothing can be written. Delete some files.`
        : checkFolder()),
  };
}

/** Looks again and again, until it finds a problem or the command has ended. */
async function watch(look: () => Promise<string | undefined>, ended: AbortSignal): Promise<string | undefined> {
  for (let ms = MIN_PAUSE_MS; await pause(ms, true, { signal: ended }).catch(() => false); ) {
    const began = performance.now();
    const problem = await look();
    if (problem) return problem;
    ms = Math.max(MIN_PAUSE_MS, PAUSE_FACTOR * (performance.now() - began));
  }
  return undefined;
}

const sum = (numbers: number[]) => numbers.reduce((total, one) => total + one, 0);

/** Without the programs' own files, which processes share and the kernel can drop. */
function memoryOf(pid: number): number {
  const fields = readOfProcess(pid, 'status').matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s*(\d+) kB/gm);
  return 1024 * sum([...fields].map(([, kilobytes]) => Number(kilobytes)));
}

/** `du` fails when a file vanishes under it, and prints its total all the same. */
const sizeOf = (folder: string): Promise<number> =>
  new Promise((resolve) =>
    execFile('du', ['-sk', folder], { env: { PATH: '/usr/bin:/bin' } }, (_error, stdout) =>
      resolve(1024 * (Number.parseInt(stdout, 10) || 0)),
    ),
  );
