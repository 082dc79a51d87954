// The one place that starts a program for a tool, and the one that stops it.

import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { MARK_VARIABLE, type Member, openedBy, trackMembers } from './process-table.ts';
import { reapOnDeath } from './reaper.ts';
import type { Environment } from './types.ts';

/** For what has nothing to save before it ends. */
export const SHORT_GRACE_MS = 2000;
const MAX_POLL_MS = 200;

export interface ProcessCommand {
  cmd: string;
  args: string[];
  cwd: string;
  env: Environment;
  /** `cmd` only wraps the real command, which it starts in a group of its own and would kill if it were signalled. */
  isWrapper?: boolean;
}

export interface ProcessGroup<Child extends ChildProcess = ChildProcessWithoutNullStreams> {
  child: Child;
  /** Resolves when the command itself has exited. */
  exited: Promise<void>;
  /** The command and all that it started, as far as they still run. */
  members(): Promise<Member[]>;
  /** Waits up to `ms` for those to end, and gives the ones that did not. */
  remainingAfter(ms: number): Promise<Member[]>;
  /**
   * Takes its daemons out of the members, and gives them. A terminal leaves these too. Other commands may be using one, as they do
   * ssh's ControlPersist master, and ending it would cut their writes short.
   */
  dismissDaemons(): Promise<Member[]>;
  /** Signals them all, and kills what is left after `graceMs`. Resolves once the output is read, with whether any had to be killed. */
  stop(signal?: 'SIGINT' | 'SIGTERM', graceMs?: number): Promise<boolean>;
}

/** Starts a command in a session of its own, so that a server behind `sh -c` or `npx` ends with it. */
export function startGroup(command: ProcessCommand): Promise<ProcessGroup>;
export function startGroup(command: ProcessCommand, stdio: number[]): Promise<ProcessGroup<ChildProcess>>;
export async function startGroup(command: ProcessCommand, stdio?: number[]): Promise<ProcessGroup<ChildProcess>> {
  const { cmd, args, cwd, env, isWrapper } = command;
  if (!existsSync(cwd)) throw new Error(`the folder ${cwd} does not exist.`);
  const mark = randomUUID();
  // The command runs before `spawn` returns, and Skein may die in between.
  const { setLeader, release } = reapOnDeath(mark);
  let child: ChildProcess;
  try {
    child = spawn(cmd, args, { cwd, env: { ...env, [MARK_VARIABLE]: mark }, stdio, detached: true });
    if (child.pid === undefined) await once(child, 'spawn');
  } catch (error) {
    release();
    throw whyNotStarted(command, error as NodeJS.ErrnoException);
  }
  const leader = child.pid as number;
  setLeader(leader);
  const tracked = trackMembers(leader, mark, stdio && openedBy(process.pid, stdio[1] as number));
  const members = tracked.list;
  // A write to a child that has gone fails with EPIPE, and its exit says more.
  child.stdin?.on('error', () => {});
  const exited = new Promise<void>((resolve) => child.once('exit', () => resolve()));
  const closed = new Promise<void>((resolve) => child.once('close', () => resolve()));
  let isGone = false;
  let hasDaemons = false;

  async function dismissDaemons(): Promise<Member[]> {
    // Nothing outlives a wrapper's sandbox.
    const daemons = isGone || isWrapper ? [] : await tracked.dismissDaemons();
    hasDaemons ||= daemons.length > 0;
    return daemons;
  }

  /** By whole groups, as a terminal does. Told one by one, a shell could see its child die and go on to its next line. */
  function signalAll(running: Member[], name: NodeJS.Signals): void {
    // The command's own group may hold a daemon's helper. There, parents are told first.
    const targets = new Set(running.map(({ pid, group }) => (hasDaemons && group === leader ? pid : -group)));
    if (isWrapper && targets.size > 1 && name !== 'SIGKILL') targets.delete(-leader);
    for (const target of targets) signal(target, name);
  }

  async function remainingAfter(ms: number, onEach?: (member: Member) => void): Promise<Member[]> {
    const deadline = performance.now() + ms;
    for (let wait = 5; !isGone; wait = Math.min(2 * wait, MAX_POLL_MS)) {
      const left = await members();
      // A process may fork and exit while the table is read. Its child is in the next reading.
      isGone = left.length === 0 && (await members()).length === 0;
      if (left.length > 0 && performance.now() >= deadline) return left;
      for (const member of left) onEach?.(member);
      if (!isGone) await pause(wait);
    }
    return [];
  }

  async function end(name: NodeJS.Signals, graceMs: number): Promise<boolean> {
    child.stdin?.end();
    await dismissDaemons();
    signalAll(isGone ? [] : await members(), name);

    const terminated = new Set<number>();
    const left = await remainingAfter(graceMs, ({ pid, ignoresInterrupt }) => {
      // A background job never hears Ctrl-C. While its script runs, the script decides what becomes of it.
      const hasExited = child.exitCode !== null || child.signalCode !== null;
      if (name !== 'SIGINT' || !hasExited || !ignoresInterrupt || terminated.has(pid)) return;
      terminated.add(pid);
      signal(pid, 'SIGTERM');
    });
    signalAll(left, 'SIGKILL');
    await remainingAfter(SHORT_GRACE_MS, ({ pid }) => signal(pid, 'SIGKILL'));

    // A process that could not be found or killed may still hold the pipes.
    const cutOff = setTimeout(() => [child.stdout?.destroy(), child.stderr?.destroy()], SHORT_GRACE_MS);
    await closed;
    clearTimeout(cutOff);
    release();
    return left.length > 0;
  }

  let ending: Promise<boolean> | undefined;
  return {
    ...{ child, exited, members, remainingAfter, dismissDaemons },
    stop(name = 'SIGTERM', graceMs = SHORT_GRACE_MS) {
      ending ??= end(name, graceMs);
      return ending;
    },
  };
}

function whyNotStarted({ cmd, cwd }: ProcessCommand, error: NodeJS.ErrnoException): Error {
  if (error.code === 'EACCES') return new Error(`the command "${cmd}" may not be run. Try chmod +x.`);
  if (error.code === 'E2BIG')
    return new Error(`an argument of "${cmd}" is too long for the system. Pass it as "stdin".`);
  if (error.code !== 'ENOENT') return error;
  return new Error(
    cmd.includes('/') && existsSync(resolve(cwd, cmd))
      ? `the interpreter on the first line of "${cmd}" was not found. Check it, and the file's line endings.`
      : `the command "${cmd}" was not found. ${fixForMissing(cmd, cwd)}`,
  );
}

function fixForMissing(cmd: string, cwd: string): string {
  if (statSync(resolve(cwd, cmd), { throwIfNoEntry: false })?.isFile())
    return `For the file of that name, write "./${cmd}".`;
  if (/\s/.test(cmd)) return 'No shell splits it, so write each argument as an item of its own.';
  return 'Install it, or fix PATH.';
}

function signal(target: number, name: NodeJS.Signals): void {
  try {
    process.kill(target, name);
  } catch {
    // It has ended, or is another user's.
  }
}

export function findProgram(name: string, { PATH = '' }: Environment): string | undefined {
  const folders = PATH.split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, name)).find((file) => existsSync(file));
}
