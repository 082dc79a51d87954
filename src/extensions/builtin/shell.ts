import { existsSync } from 'node:fs';
import { z } from 'zod';
import { withDeadline } from '../../common/abort.ts';
import { type CommandOptions, graceOf, runCommand } from '../commands/run.ts';
import { variablesOf } from '../environment.ts';
import { inherited, networkVariables } from '../inherited.ts';
import type { ProcessCommand } from '../processes.ts';
import { timeoutsOf } from '../timeouts.ts';
import { findBubblewrap, isConfined, SANDBOX_ENV, sandboxArguments } from './sandbox.ts';
import { limitSandbox } from './sandbox-limits.ts';
import { type BuiltinCall, defineTool, folderOf } from './tool.ts';

const SHELL = existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh';

export const shell = defineTool({
  name: 'shell',
  description:
    'Run a shell command in the working folder. Each command starts afresh and has no input, ' +
    'and whatever it leaves running is ended with it.',
  input: { command: z.string().min(1), timeout_secs: z.number().positive().optional() },
  readOnly: false,
  shellArgument: 'command',
  async run({ command, timeout_secs }, call, { signal: cancelled, onLine }) {
    const { timeout, max_timeout } = timeoutsOf(call.extension);
    const { guard, ...prepared } = await commandFor(command, call);
    cancelled.throwIfAborted();
    const graceMs = graceOf(call.extension.stop_grace, !isConfined(call.extension));
    const ms = Math.min(timeout_secs ?? timeout, max_timeout) * 1000;
    const { exitCode, ...result } = await withDeadline(ms, [], (deadline) =>
      runCommand(prepared, { graceMs, signal: AbortSignal.any([cancelled, deadline]), onLine, guard }),
    );
    const { stdout = '', stderr = '' } = result.streams ?? {};
    return { ...result, data: { stdout, stderr, exit_code: exitCode } };
  },
});

async function commandFor(command: string, call: BuiltinCall): Promise<ProcessCommand & Pick<CommandOptions, 'guard'>> {
  const { extension, options } = call;
  const cwd = await folderOf(call);
  const variables = { ...variablesOf(extension, options.env), ...call.variables };
  if (extension.sandbox === 'none') {
    return { cmd: SHELL, args: ['-c', command], cwd, env: { ...inherited(options.env), ...variables } };
  }
  const bubblewrap = await findBubblewrap(options.env);
  if (bubblewrap.problem !== undefined) throw new Error(bubblewrap.problem);
  const { launcher, guard } = await limitSandbox(extension.limits, cwd);
  const args = [...(await sandboxArguments(call, cwd)), '--', ...launcher, SHELL, '-c', command];
  const env = { ...SANDBOX_ENV, ...(extension.network && networkVariables(options.env)), ...variables };
  return { cmd: bubblewrap.program, args, cwd, env, isWrapper: true, guard };
}
