import { isUtf8 } from 'node:buffer';
import type { ChildProcess } from 'node:child_process';
import { untilAborted } from '../../common/abort.ts';
import { formatDuration, parseDuration } from '../../config/duration.ts';
import { messageOf } from '../../config/errors.ts';
import type { Member } from '../process-table.ts';
import { type ProcessCommand, type ProcessGroup, SHORT_GRACE_MS, startGroup } from '../processes.ts';
import { failure, unknownOutcome } from '../results.ts';
import type { ToolResult } from '../types.ts';
import { collect, MAX_OUTPUT_BYTES } from './output.ts';
import { openStreams } from './streams.ts';

const WRITE_GRACE_MS = 120_000;
/** What a command leaves running has this long to end by itself, as a `tee` does. */
const DRAIN_MS = 1000;
const MAX_NAMES = 5;

/** A service often has no locale. Python holds back what it prints to a pipe, and would be taken for silent. */
const AS_ON_A_TERMINAL = { LANG: 'C.UTF-8', PYTHONUNBUFFERED: '1' };

export interface CommandOptions {
  stdin?: string;
  okExit?: number[];
  /** How long it has to end, once it is interrupted. */
  graceMs: number;
  /** Interrupts it, for a reason in plain words. */
  signal: AbortSignal;
  onData?(): void;
  onLine(line: string): void;
  /** Runs beside the command until `ended` aborts. If it resolves with a reason, the command is killed. */
  guard?(group: ProcessGroup<ChildProcess>, ended: AbortSignal): Promise<string | undefined>;
}

export interface CommandResult extends ToolResult {
  exitCode: number | null;
}

/** A write may hold a lock or be halfway through a file, so by default it gets time to put that right. */
export const graceOf = (written: string | undefined, isWrite: boolean): number =>
  (written && parseDuration(written)) || (isWrite ? WRITE_GRACE_MS : SHORT_GRACE_MS);

/** Runs one command, with no shell and no terminal. Whatever it leaves running is ended with it, unless that is a daemon. */
export async function runCommand(command: ProcessCommand, options: CommandOptions): Promise<CommandResult> {
  const { stdin, okExit = [0], graceMs, signal, onData = () => {}, onLine, guard } = options;
  const { descriptors, stdout, stderr, closeDescriptors } = await openStreams(stdin);
  const env = { ...AS_ON_A_TERMINAL, ...command.env };
  const stopping = `Stopping, for up to ${formatDuration(graceMs)}`;
  const listener = { onData, onLine: (line: string) => onLine(signal.aborted ? `${stopping} · ${line}` : line) };
  const [readOut, readErr] = [collect(stdout, listener), collect(stderr, listener)];
  if (signal.aborted) {
    closeDescriptors();
    return { ...failure('Cancelled before the command was started.'), exitCode: null };
  }
  const group = await startGroup({ ...command, env }, descriptors).finally(closeDescriptors);
  const { child } = group;

  const ended = new AbortController();
  const guarding = guard?.(group, ended.signal).then((reason) => {
    if (reason) child.kill('SIGKILL');
    return reason;
  });
  const interruption = await untilAborted(group.exited, signal).catch(messageOf);
  if (interruption) onLine(stopping);
  const lingers = !interruption && (await group.remainingAfter(DRAIN_MS)).length > 0;
  const warning = lingers && describeLeft(await group.dismissDaemons(), await group.members());
  const wasKilled = await (interruption ? group.stop('SIGINT', graceMs) : group.stop());
  ended.abort();

  const [out, err, breach] = await Promise.all([readOut(), readErr(), guarding]);
  const output = [out.text.trimEnd(), err.text.trimEnd()].filter(Boolean).join('\n');
  const { exitCode, signalCode } = child;
  const failed = (ending: string) => failure(`${output}${output && '\n'}${ending}`);
  const killed = wasKilled ? ` It had not ended ${formatDuration(graceMs)} later, and was killed.` : '';
  if (interruption) return { ...unknownOutcome(interruption + killed), output, exitCode };
  if (breach) return { ...failed(breach), exitCode };
  if (exitCode === null) return { ...unknownOutcome(`Ended by ${signalCode}.`), output, exitCode };

  const printed = isUtf8(out.bytes) ? out.bytes.toString() : undefined;
  const kept = {
    exitCode,
    streams: { stdout: out.text, stderr: err.text, printed, wholeStdout: out.whole, wholeStderr: err.whole },
    ...((out.isCut || err.isCut) && {
      overLimit: `it is over the limit of ${MAX_OUTPUT_BYTES} bytes for a command's output`,
    }),
  };
  if (!okExit.includes(exitCode)) return { ...failed(`Exit code ${exitCode}.`), ...kept };
  return { outcome: 'ok', text: output, ...kept, ...(warning && { warning }) };
}

function describeLeft(daemons: Member[], others: Member[]): string {
  const advice = 'To keep a service running, have a service manager start it.';
  return [
    ...(others.length > 0 ? [`Skein ended what the command left running: ${namesOf(others)}.`, advice] : []),
    ...(daemons.length > 0 ? [`The command left a daemon running: ${namesOf(daemons)}.`] : []),
  ].join(' ');
}

/** By name alone, since arguments may hold a secret that Skein does not know. */
function namesOf(members: Member[]): string {
  const names = [...new Set(members.map(({ name }) => name))];
  return [...names.slice(0, MAX_NAMES), ...(names.length > MAX_NAMES ? ['more'] : [])].join(', ');
}
