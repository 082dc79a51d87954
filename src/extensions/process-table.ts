// Finds the processes that a command has started, wherever they have gone since.
import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from 'node:fs';
import { yieldIfBusy } from '../common/event-loop.ts';

/** Each process of a command inherits this variable, so one that has lost its parent and its session is still found. */
export const MARK_VARIABLE = 'SKEIN_PROCESS_MARK';

const SIGINT_BIT = 0b10;

export interface Member {
  /** What `kill` takes. Where Skein cannot list processes, one member stands for the whole group. */
  pid: number;
  group: number;
  name: string;
  threads: number;
  /** A shell script starts its background jobs so. */
  ignoresInterrupt: boolean;
}

interface Entry extends Member {
  parent: number;
  session: number;
  /** With the pid, it names a process for good. */
  started: number;
}

/** Empty for a process that has ended, or is another user's. */
export function readOfProcess(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return '';
  }
}

/** One line of 52 fields always fits. */
const statLine = Buffer.alloc(4096);

/** Each command has this read twice for every process of the machine, and `readFileSync` takes new memory and more calls for each. */
function readStat(pid: number): string {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(`/proc/${pid}/stat`, 'r');
    return statLine.toString('latin1', 0, readSync(descriptor, statLine));
  } catch {
    return '';
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** By the fields of `stat` in proc(5). A zombie has ended, and has no entry. */
function entryOf(pid: number): Entry | undefined {
  const [, name = '', rest] = /\((.*)\) ([^ZX].*)/s.exec(readStat(pid)) ?? [];
  if (!rest) return undefined;
  const fields = rest.split(' ');
  const field = (position: number) => Number(fields[position - 3]);
  return {
    ...{ pid, name, parent: field(4), group: field(5), session: field(6), threads: field(20), started: field(22) },
    ignoresInterrupt: (field(33) & SIGINT_BIT) !== 0,
  };
}

/** What a descriptor is open on, such as `pipe:[4711]`. */
export function openedBy(pid: number, descriptor: number | string): string | undefined {
  try {
    return readlinkSync(`/proc/${pid}/fd/${descriptor}`);
  } catch {
    return undefined;
  }
}

function pipesOf({ pid }: Entry): string[] {
  try {
    const opened = readdirSync(`/proc/${pid}/fd`).map((descriptor) => openedBy(pid, descriptor) ?? '');
    return opened.filter((name) => name.startsWith('pipe:'));
  } catch {
    return [];
  }
}

export interface Members {
  /** Those that still run, parents first. */
  list(): Promise<Member[]>;
  /** Gives the daemons among them, which are members no longer, and neither is what they start. */
  dismissDaemons(): Promise<Member[]>;
}

/** Follows the session that `leader` has just begun, and all that came from it. `output` is what its standard output is open on. */
export function trackMembers(leader: number, mark: string, output?: string): Members {
  if (process.platform !== 'linux') return { list: async () => wholeGroup(leader), dismissDaemons: async () => [] };
  const since = entryOf(leader)?.started ?? 0;
  const known = new Map<number, number>();
  const dismissed = new Map<number, number>();
  const daemonSessions = new Set<number>();
  const isMember = ({ pid, session, started }: Entry) =>
    session === leader ||
    known.get(pid) === started ||
    readOfProcess(pid, 'environ').includes(`${MARK_VARIABLE}=${mark}`);

  async function list(): Promise<Entry[]> {
    const entries: Entry[] = [];
    for (const pid of readdirSync('/proc').map(Number).filter(Boolean)) {
      await yieldIfBusy();
      const entry = entryOf(pid);
      if (entry && entry.started >= since) entries.push(entry);
    }
    const members = new Map<number, Entry>();
    for (const entry of entries.sort((a, b) => a.started - b.started)) {
      const { pid, parent, session, started } = entry;
      if (dismissed.get(pid) === started || dismissed.has(parent) || daemonSessions.has(session))
        dismissed.set(pid, started);
      else if (members.has(parent) || isMember(entry)) members.set(pid, entry);
    }
    known.clear();
    for (const { pid, started } of members.values()) known.set(pid, started);
    return [...members.values()];
  }

  /** A daemon has left the command's session, its parent and its output. A helper, such as ssh's ProxyJump, has its input or output piped to one. */
  async function dismissDaemons(): Promise<Entry[]> {
    const members = await list();
    const loose = members.filter(
      ({ pid, parent }) => pid !== leader && !known.has(parent) && (!output || openedBy(pid, 1) !== output),
    );
    const daemons = loose.filter(({ session }) => session !== leader);
    const pipes = new Set(daemons.flatMap(pipesOf));
    const helpers = loose.filter(
      (one) => one.session === leader && [0, 1].some((end) => pipes.has(openedBy(one.pid, end) ?? '')),
    );
    for (const { session } of daemons) daemonSessions.add(session);
    for (const { pid, started } of helpers) dismissed.set(pid, started);
    return daemons;
  }

  return { list, dismissDaemons };
}

function wholeGroup(group: number): Member[] {
  try {
    process.kill(-group, 0);
    return [{ pid: -group, group, name: 'a process', threads: 1, ignoresInterrupt: false }];
  } catch {
    return [];
  }
}
