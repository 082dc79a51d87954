import { readdir, readFile } from 'node:fs/promises';

/** Each process of a call inherits this variable, also one that leaves its process group, as `timeout` and `setsid` do. */
export const CALL_VARIABLE = 'SKEIN_CALL';

/** Kills whatever still runs with this value of it. Only Linux can say. */
export async function killStrays(value: string): Promise<void> {
  const names = await readdir('/proc').catch(() => []);
  for (const pid of names.filter((name) => /^\d+$/.test(name))) {
    try {
      if ((await readFile(`/proc/${pid}/environ`)).includes(`${CALL_VARIABLE}=${value}`))
        process.kill(Number(pid), 'SIGKILL');
    } catch {
      // It has ended, or is another user's.
    }
  }
}
