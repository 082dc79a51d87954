import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import type { Environment } from './types.ts';

const GRACE_MS = 2000;
const MAX_OUTPUT_CHARACTERS = 10_000_000;

/** Each line names every live group. The pipe closes however we die, even by SIGKILL, and the last line is acted on. */
const REAPER =
  'while read -r line; do groups=$line; done; for id in $groups; do kill -s KILL -- "-$id"; pkill -KILL -s "$id"; done';

const groups = new Set<number>();
let reaper: Writable | undefined;

export interface ProcessCommand {
  cmd: string;
  args: string[];
  cwd: string;
  env: Environment;
}

export interface ProcessGroup {
  child: ChildProcessWithoutNullStreams;
  /** Resolves when the command and all that it started are gone, and its output has been read. */
  ended: Promise<void>;
  stop(): Promise<void>;
}

/** Starts a command in a process group of its own, so that a server behind `sh -c` or `npx` ends with it. What it leaves running has `drainMs` to finish its output. */
export async function startGroup({ cmd, args, cwd, env }: ProcessCommand, drainMs = 0): Promise<ProcessGroup> {
  if (!existsSync(cwd)) throw new Error(`the folder ${cwd} does not exist.`);
  const child = spawn(cmd, args, { cwd, env, detached: true });
  const id = child.pid;
  if (id === undefined) {
    const [error] = await once(child, 'error');
    if (error.code === 'EACCES') throw new Error(`the command "${cmd}" may not be run. Try chmod +x.`);
    if (error.code !== 'ENOENT') throw error;
    const isThere = cmd.includes('/') && existsSync(resolve(cwd, cmd));
    throw new Error(
      isThere
        ? `the interpreter on the first line of "${cmd}" was not found. Check it, and the file's line endings.`
        : `the command "${cmd}" was not found. Install it, or fix PATH.`,
    );
  }
  groups.add(id);
  tellReaper();
  // A write to a child that has gone fails with EPIPE, and its exit says more.
  child.stdin.on('error', () => {});

  let deadline: NodeJS.Timeout | undefined;
  const ended = new Promise<void>((resolve) => child.once('close', resolve)).then(() => {
    clearTimeout(deadline);
    signal(id, 'SIGKILL');
    groups.delete(id);
    tellReaper();
  });

  const stop = () => {
    if (deadline) return ended;
    child.stdin.end();
    signal(id, 'SIGTERM');
    deadline = setTimeout(() => {
      signal(id, 'SIGKILL');
      // A process that left the group may still hold the pipes.
      child.stdout.destroy();
      child.stderr.destroy();
    }, GRACE_MS);
    return ended;
  };
  child.once('exit', () => {
    const drained = setTimeout(stop, drainMs);
    void ended.then(() => clearTimeout(drained));
  });
  return { child, ended, stop };
}

function signal(group: number, name: NodeJS.Signals): void {
  try {
    process.kill(-group, name);
  } catch {
    // The group is empty.
  }
}

function tellReaper(): void {
  if (!reaper) {
    const shell = spawn('/bin/sh', ['-c', REAPER], { detached: true, env: {}, stdio: ['pipe', 'ignore', 'ignore'] });
    // Without a shell there is no reaper, and groups still end on every orderly path.
    shell.on('error', () => {}).unref();
    reaper = shell.stdin.on('error', () => {});
  }
  reaper.write(`${[...groups].join(' ')}\n`);
  if (groups.size > 0) return;
  reaper.end();
  reaper = undefined;
}

export function findProgram(name: string, { PATH = '' }: Environment): string | undefined {
  const folders = PATH.split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, name)).find((file) => existsSync(file));
}

const DROPPED = /^\[The first \d+ characters were dropped\.\]\n/;

/** For a result, from the texts that `collect` gave. */
export const overLimit = (...outputs: string[]): { overLimit?: string } =>
  outputs.some((output) => DROPPED.test(output))
    ? { overLimit: `it is over the limit of ${MAX_OUTPUT_CHARACTERS} characters for a command's output` }
    : {};

/** Reports the output as it comes, and keeps its end, where errors are. */
export function collect(stream: Readable, onOutput: (text: string) => void): () => string {
  const chunks: string[] = [];
  let kept = 0;
  let dropped = 0;
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    chunks.push(chunk);
    kept += chunk.length;
    while (kept > MAX_OUTPUT_CHARACTERS) {
      const { length } = chunks.shift() ?? '';
      kept -= length;
      dropped += length;
    }
    onOutput(chunk);
  });
  return () => (dropped > 0 ? `[The first ${dropped} characters were dropped.]\n` : '') + chunks.join('');
}
