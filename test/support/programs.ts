// Real programs that tests run on loopback. Where one is not installed, its tests are skipped.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { findProgram } from '../../src/extensions/processes.ts';

export const lacks = (...programs) => programs.some((name) => !findProgram(name, process.env));

/** `log` is the end of what it has printed. */
export function startProgram(name, args) {
  const child = spawn(name, args, { stdio: ['ignore', 'ignore', 'pipe'] });
  const closed = once(child, 'close');
  const program = { log: '', stop: () => child.kill('SIGKILL') && closed };
  child.stderr.on('data', (text) => {
    program.log = (program.log + text).slice(-3000);
  });
  return program;
}
