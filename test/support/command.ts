// One `skein` command, from source and in this process, which lends it its folder, variables and output meanwhile.
import { format } from 'node:util';
import { vi } from 'vitest';
import { runCommand } from '../../src/cli/program.ts';
import { createQueue } from '../../src/common/queue.ts';

const SIGNALS = ['SIGTERM', 'SIGINT'];
const queue = createQueue();

/** Commands take turns, since there is one working folder. */
export const runHere = (args, dir, env) => queue.run('', () => lendProcess(dir, env, () => runCommand(args)));

async function lendProcess(dir, env, run) {
  const before = { dir: process.cwd(), env: process.env, listeners: SIGNALS.flatMap((one) => process.listeners(one)) };
  const output = { stdout: '', stderr: '' };
  const spies = Object.entries({ stdout: 'log', stderr: 'error' }).flatMap(([stream, method]) => [
    vi.spyOn(console, method).mockImplementation((...values) => process[stream].write(`${format(...values)}\n`)),
    vi.spyOn(process[stream], 'write').mockImplementation((text, done) => {
      output[stream] += text;
      if (typeof done === 'function') done();
      return true;
    }),
  ]);
  process.chdir(dir);
  process.env = env;
  try {
    return { code: await run(), ...output };
  } finally {
    process.chdir(before.dir);
    process.env = before.env;
    for (const spy of spies) spy.mockRestore();
    for (const signal of SIGNALS)
      for (const listener of process.listeners(signal))
        if (!before.listeners.includes(listener)) process.off(signal, listener);
  }
}
