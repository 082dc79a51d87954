// A shell that outlives Skein just long enough to kill what Skein had started, however Skein dies.
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { MARK_VARIABLE } from './process-table.ts';

/**
 * Each line names every live group by its leader and its mark. When the pipe closes, the last line is acted on. A group that was
 * just starting has no leader yet, and is found by the sessions of the processes that bear its mark.
 */
const SCRIPT = `
  having() { grep -l "$1" /proc/[0-9]*/"$2" | cut -d / -f 3; }
  sessions() { for pid; do sed -n 's/^NSsid:.\\([0-9]*\\).*/\\1/p' "/proc/$pid/status"; done | sort -u; }
  end() { kill -s STOP "$1" && for child in $(having "^PPid:.$1$" status); do end "$child"; done; kill -s KILL "$1"; }
  while read -r line; do groups=$line; done
  for group in $groups; do kill -s STOP -- "-\${group%:*}"; done
  for group in $groups; do
    mark="${MARK_VARIABLE}=\${group#*:}" leader=\${group%:*}
    for id in \${leader:-$(sessions $(having "$mark" environ))}; do
      for pid in $(having "^NSsid:.$id\\b" status) $(having "$mark" environ); do end "$pid"; done
      kill -s KILL -- "-$id"
    done
  done`;

/** Starting the shell takes as long as starting a command, so the commands of a loop share one. */
const IDLE_MS = 500;

const leaders = new Map<string, number | undefined>();
let reaper: Socket | undefined;
let idle: NodeJS.Timeout | undefined;

/** Has the processes that bear `mark` killed if Skein dies before `release`. Call it before the first of them starts. */
export function reapOnDeath(mark: string): { setLeader(leader: number): void; release(): void } {
  function setLeader(leader?: number) {
    leaders.set(mark, leader);
    tellReaper();
  }
  setLeader();
  return {
    setLeader,
    release() {
      leaders.delete(mark);
      tellReaper();
    },
  };
}

function tellReaper(): void {
  clearTimeout(idle);
  reaper ??= startReaper();
  reaper.write(`${[...leaders].map(([mark, leader = '']) => `${leader}:${mark}`).join(' ')}\n`);
  if (leaders.size === 0) idle = setTimeout(stopReaper, IDLE_MS).unref();
}

function startReaper(): Socket {
  const shell = spawn('/bin/sh', ['-c', SCRIPT], { detached: true, env: {}, stdio: ['pipe', 'ignore', 'ignore'] });
  // Without a shell there is no reaper, and groups still end on every orderly path.
  shell.on('error', () => {}).unref();
  return (shell.stdin as Socket).on('error', () => {}).unref();
}

function stopReaper(): void {
  reaper?.end();
  reaper = undefined;
}
