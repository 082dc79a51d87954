// The built `skein`, as a child process in a folder of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { inject, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { runHere } from './command.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Resolves with the first truthy value of `find`. On a timeout, `describe` says what there was instead. */
export async function until(find, describe = () => `${find}`) {
  const [timeout, interval] = inject('built') ? [60_000, 15] : [20_000, 2];
  const deadline = performance.now() + timeout;
  for (let failure; ; await pause(interval)) {
    try {
      const found = await find();
      if (found) return found;
    } catch (error) {
      failure = error;
    }
    if (performance.now() > deadline) throw new Error(`Still waiting for ${describe()}`, { cause: failure });
  }
}

/** A scratch folder. Files given as objects are written as YAML. */
export function folderWith(files = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'skein-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  const write = (name, content) => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content?.constructor === Object ? stringify(content) : content);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  return { dir, write };
}

/** All that Skein gets of this process's environment. */
export const variablesWith = (env) => ({ PATH: process.env.PATH, HOME: process.env.HOME, ...env });

export const logsIn = (stderr) =>
  stderr
    .split('\n')
    .slice(0, -1)
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line));

/** `checkout` is the folder whose build runs. */
export function launch(args, { dir, env = {}, checkout = ROOT }) {
  if (!inject('built')) throw new Error('This project does not build Skein. Move the test, or use `startCore`.');
  const guard = join(ROOT, 'test/support/loopback-only.mjs');
  const child = spawn(process.execPath, ['--import', guard, join(checkout, 'dist/bin/skein.js'), ...args], {
    cwd: dir,
    env: variablesWith(env),
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  child.stdin.on('error', () => {});
  const exited = once(child, 'close').then(([code]) => ({ code, ...output }));
  const kill = (signal = 'SIGKILL') => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(() => kill().then(() => {}));
  return { child, output, exited, kill, logs: () => logsIn(output.stderr) };
}

/** These read the terminal, or serve until they are stopped. */
const NEED_A_PROCESS = ['start', 'chat', 'playground'];

/** Runs a command to its end. Only with `ownProcess` is it sure to be the built one, and its log part of `stderr`. */
export function skein(args, { input = '', ...options }) {
  if (!options.ownProcess && !NEED_A_PROCESS.includes(args[0]))
    return runHere(args, options.dir, variablesWith(options.env));
  const { child, exited } = launch(args, options);
  child.stdin.end(input);
  return exited;
}

export const jsonLines = (text) =>
  text
    .trim()
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
