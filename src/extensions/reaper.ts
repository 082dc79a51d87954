// A shell that outlives Skein just long enough to kill what Skein had started, however Skein dies.
import { spawn } from 'node:child_process';
import type { Writable } from 'node:stream';
import { MARK_VARIABLE } from './process-table.ts';

/** Each line names every live group, with its mark. When the pipe closes, the last line is acted on. */
const SCRIPT = `
  having() { grep -l "$1" /proc/[0-9]*/"$2" | cut -d / -f 3; }
  end() { kill -s STOP "$1" && for child in $(having "^PPid:.$1$" status); do end "$child"; done; kill -s KILL "$1"; }
  while read -r line; do groups=$line; done
  for group in $groups; do kill -s STOP -- "-\${group%:*}"; done
  for group in $groups; do
    id=\${group%:*}
    for pid in $(having "^NSsid:.$id\\b" status) $(having "${MARK_VARIABLE}=\${group#*:}" environ); do end "$pid"; done
    kill -s KILL -- "-$id"
  done`;

const groups = new Set<string>();
let reaper: Writable | undefined;

/** Has a process group killed if Skein dies before the returned function is called. */
export function reapOnDeath(leader: number, mark = 'none'): () => void {
  const group = `${leader}:${mark}`;
  groups.add(group);
  tellReaper();
  return () => {
    groups.delete(group);
    tellReaper();
  };
}

function tellReaper(): void {
  if (!reaper) {
    const shell = spawn('/bin/sh', ['-c', SCRIPT], { detached: true, env: {}, stdio: ['pipe', 'ignore', 'ignore'] });
    // Without a shell there is no reaper, and groups still end on every orderly path.
    shell.on('error', () => {}).unref();
    reaper = shell.stdin.on('error', () => {});
  }
  reaper.write(`${[...groups].join(' ')}\n`);
  if (groups.size > 0) return;
  reaper.end();
  reaper = undefined;
}
