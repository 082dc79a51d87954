import { existsSync } from 'node:fs';
import { z } from 'zod';
import { untilAborted, withDeadline } from '../../common/abort.ts';
import { messageOf } from '../../config/errors.ts';
import { variablesOf } from '../environment.ts';
import { inherited } from '../inherited.ts';
import { collect, overLimit, type ProcessCommand, startGroup } from '../processes.ts';
import { unknownOutcome } from '../results.ts';
import { timeoutsOf } from '../timeouts.ts';
import { findBubblewrap, SANDBOX_ENV, sandboxArguments } from './sandbox.ts';
import { type BuiltinCall, defineTool, folderOf } from './tool.ts';

// Node's pipes are sockets, which bash takes for a remote login, and would run ~/.bashrc for.
const [SHELL, ...FLAGS] = existsSync('/bin/bash') ? ['/bin/bash', '--norc', '-c'] : ['/bin/sh', '-c'];

export const shell = defineTool({
  name: 'shell',
  description:
    'Run a shell command in the working folder. Each command starts afresh and has no input, ' +
    'and whatever it leaves running is ended with it.',
  input: { command: z.string().min(1), timeout_secs: z.number().positive().optional() },
  readOnly: false,
  shellArgument: 'command',
  async run({ command, timeout_secs }, call, context) {
    const { timeout, max_timeout } = timeoutsOf(call.extension);
    const prepared = await commandFor(command, call);
    context.signal.throwIfAborted();
    const { child, ended, stop } = await startGroup(prepared);
    child.stdin.end();
    const readOut = collect(child.stdout, context.onOutput);
    const readErr = collect(child.stderr, context.onOutput);

    const ms = Math.min(timeout_secs ?? timeout, max_timeout) * 1000;
    const interruption = await withDeadline(ms, [context.signal], (signal) => untilAborted(ended, signal)).catch(
      messageOf,
    );
    await stop();

    const data = { stdout: readOut(), stderr: readErr(), exit_code: child.exitCode };
    const kept = { data, ...overLimit(data.stdout, data.stderr) };
    const report = (ending: string) =>
      [data.stdout, data.stderr, ending]
        .map((part) => part.trimEnd())
        .filter(Boolean)
        .join('\n');
    if (interruption) return { ...unknownOutcome(interruption), ...kept };
    if (data.exit_code === 0) return { outcome: 'ok', text: report('') || '(no output)', ...kept };
    const ending = child.signalCode ? `Ended by ${child.signalCode}.` : `Exit code ${data.exit_code}.`;
    return { outcome: 'error', text: report(ending), ...kept };
  },
});

async function commandFor(command: string, call: BuiltinCall): Promise<ProcessCommand> {
  const { extension, options } = call;
  const cwd = await folderOf(call);
  const variables = variablesOf(extension, options.env);
  if (extension.sandbox === 'none') {
    return { cmd: SHELL, args: [...FLAGS, command], cwd, env: { ...inherited(options.env), ...variables } };
  }
  const bubblewrap = await findBubblewrap(options.env);
  if (bubblewrap.problem !== undefined) throw new Error(bubblewrap.problem);
  const args = [...(await sandboxArguments(call, cwd)), '--', SHELL, ...FLAGS, command];
  return { cmd: bubblewrap.program, args, cwd, env: { ...SANDBOX_ENV, ...variables } };
}
