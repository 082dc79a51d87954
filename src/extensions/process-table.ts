// Finds the processes that a command has started, wherever they have gone since.
import { readdirSync, readFileSync } from 'node:fs';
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

/** By the fields of `stat` in proc(5). A zombie has ended, and has no entry. */
function entryOf(pid: number): Entry | undefined {
  const [, name = '', rest] = /\((.*)\) ([^ZX].*)/s.exec(readOfProcess(pid, 'stat')) ?? [];
  if (!rest) return undefined;
  const fields = rest.split(' ');
  const field = (position: number) => Number(fields[position - 3]);
  return {
    ...{ pid, name, parent: field(4), group: field(5), session: field(6), threads: field(20), started: field(22) },
    ignoresInterrupt: (field(33) & SIGINT_BIT) !== 0,
  };
}

/** Returns a function that lists the live processes of the session that `leader` has just begun, and all that came from them. */
export function trackMembers(leader: number, mark?: string): () => Promise<Member[]> {
  if (process.platform !== 'linux') return async () => wholeGroup(leader);
  const since = entryOf(leader)?.started ?? 0;
  const known = new Map<number, number>();
  const isMember = ({ pid, session, started }: Entry) =>
    session === leader ||
    known.get(pid) === started ||
    (mark !== undefined && readOfProcess(pid, 'environ').includes(`${MARK_VARIABLE}=${mark}`));

  return async () => {
    const entries: Entry[] = [];
    for (const pid of readdirSync('/proc').map(Number).filter(Boolean)) {
      await yieldIfBusy();
      const entry = entryOf(pid);
      if (entry && entry.started >= since) entries.push(entry);
    }
    const members = new Map<number, Entry>();
    // Parents first.
    for (const entry of entries.sort((a, b) => a.started - b.started))
      if (members.has(entry.parent) || isMember(entry)) members.set(entry.pid, entry);
    known.clear();
    for (const { pid, started } of members.values()) known.set(pid, started);
    return [...members.values()];
  };
}

function wholeGroup(group: number): Member[] {
  try {
    process.kill(-group, 0);
    return [{ pid: -group, group, name: 'a process', threads: 1, ignoresInterrupt: false }];
  } catch {
    return [];
  }
}
