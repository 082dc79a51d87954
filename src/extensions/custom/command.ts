import { randomUUID } from 'node:crypto';
import { untilAborted } from '../../common/abort.ts';
import type { CommandInvocation } from '../../config/custom-tools.ts';
import { messageOf } from '../../config/errors.ts';
import type { CallTimer } from '../call-timer.ts';
import { collect, overLimit, type ProcessCommand, startGroup } from '../processes.ts';
import { failure, parseJson, unknownOutcome } from '../results.ts';
import type { ToolResult } from '../types.ts';
import { CALL_VARIABLE, killStrays } from './strays.ts';

const DRAIN_MS = 1000;
const MAX_LINE_CHARS = 20_000;

interface CommandOptions extends Pick<ProcessCommand, 'cwd' | 'env'> {
  okExit: number[];
  timer: CallTimer;
  onLine(line: string): void;
}

/** Runs one command, with no shell. Whatever it leaves running is ended with it. */
export async function runCommand(
  { argv: [cmd = '', ...args], stdin }: CommandInvocation,
  { cwd, env, okExit, timer, onLine }: CommandOptions,
): Promise<ToolResult> {
  const id = randomUUID();
  // Node's pipes are sockets, which bash takes for a remote login, and would run ~/.bashrc for, unless it has a parent shell.
  const { child, ended, stop } = await startGroup(
    { cmd, args, cwd, env: { SHLVL: '1', ...env, [CALL_VARIABLE]: id } },
    DRAIN_MS,
  );
  child.stdin.end(stdin);
  const [readOut, readErr] = [child.stdout, child.stderr].map((stream) => {
    const report = latestLines(onLine);
    return collect(stream, (chunk) => {
      timer.renew();
      report(chunk);
    });
  });
  const interruption = await untilAborted(ended, timer.signal).catch(messageOf);
  await stop();
  await killStrays(id);
  const [stdout = '', stderr = ''] = [readOut?.(), readErr?.()];
  const output = [stdout.trimEnd(), stderr.trimEnd()].filter(Boolean).join('\n');
  if (interruption || child.exitCode === null)
    return { ...unknownOutcome(interruption || `Ended by ${child.signalCode}.`), output };
  const kept = { data: parseJson(stdout), ...overLimit(stdout, stderr) };
  if (okExit.includes(child.exitCode)) return { outcome: 'ok', text: output, streams: { stdout, stderr }, ...kept };
  return { ...failure(`${output}${output && '\n'}Exit code ${child.exitCode}.`), ...kept };
}

/** Reports the last whole line of each chunk. A part of a line could end in half of a secret. */
function latestLines(onLine: (line: string) => void): (chunk: string) => void {
  let unfinished = '';
  return (chunk) => {
    const lines = (unfinished + chunk).split(/[\r\n]+/);
    unfinished = (lines.pop() ?? '').slice(0, MAX_LINE_CHARS);
    const line = lines.findLast((one) => one.trim());
    if (line) onLine(line.slice(0, MAX_LINE_CHARS));
  };
}
