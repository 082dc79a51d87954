import { resolve } from 'node:path';
import { holdsSecret } from '../../common/secret-references.ts';
import type { CommandInvocation, CustomTool } from '../../config/custom-tools.ts';
import type { ExtensionOf } from '../../config/extension.ts';
import { withLastValues } from '../../config/file-variables.ts';
import { type CallTimer, startCallTimer } from '../call-timer.ts';
import { graceOf, runCommand } from '../commands/run.ts';
import { expand, programEnvironment, variablesOf } from '../environment.ts';
import type { ToolProvider } from '../provider.ts';
import { failure, parseJson } from '../results.ts';
import { timeoutsOf } from '../timeouts.ts';
import type { Arguments, CallContext, ManagerOptions, ToolResult } from '../types.ts';
import { sendRequest } from './request.ts';

/** Scripts and HTTP requests as tools. Throws when a variable that the extension needs is not set. */
export function customProvider(extension: ExtensionOf<'custom'>, options: ManagerOptions): ToolProvider {
  const { templates } = options;
  // Each call reads them again, since one may come from a file.
  variablesOf(extension, options.env);
  const dir = resolve(extension.dir ?? options.cwd);
  const invocationOf = (tool: CustomTool, args: Arguments) =>
    templates.invocationOf(tool, args, { dir, expand: (text) => expand(text, variablesOf(extension, options.env)) });

  async function run(
    { ok_exit: okExit, read_only, stop_grace = read_only ? undefined : extension.stop_grace }: CustomTool,
    { argv: [cmd = '', ...args], stdin }: CommandInvocation,
    { signal, renew }: CallTimer,
    { onLog: onLine, variables: ofCall }: CallContext,
  ): Promise<ToolResult> {
    const { exitCode: _exitCode, ...result } = await runCommand(
      { cmd, args, cwd: dir, env: { ...programEnvironment(extension, options), ...ofCall } },
      { stdin, okExit, graceMs: graceOf(stop_grace, !read_only), signal, onData: renew, onLine },
    );
    return { ...result, data: result.streams && parseJson(result.streams.stdout) };
  }

  return {
    connectMs: 0,
    tools: Object.entries(extension.tools).map(([name, tool]) => ({
      ...{ name, title: tool.title, description: tool.description, readOnly: tool.read_only },
      givesSecret: tool.secret,
      inputSchema: templates.schemaOf(tool.parameters),
      complete(given) {
        const args = templates.withDefaults(tool.parameters, given);
        // So that nobody is asked to approve a call that cannot be made. One with a secret comes here again with its value.
        if (!holdsSecret(args)) invocationOf(tool, args);
        return args;
      },
    })),
    commandOf({ ownName }, args) {
      const tool = extension.tools[ownName] as CustomTool;
      if (!tool.run) return undefined;
      const invocation = invocationOf(...withoutSecretParts(tool, args));
      if (!('argv' in invocation)) return undefined;
      const env = programEnvironment(extension, { ...options, env: withLastValues(options.env) });
      return { argv: invocation.argv, written: tool.run ?? [], cwd: dir, env, isServer: false };
    },
    async call({ ownName }, args, context) {
      const { signal } = context;
      const tool = extension.tools[ownName] as CustomTool;
      const invocation = invocationOf(tool, args);
      const { timeout = extension.timeout, max_timeout = extension.max_timeout } = tool;
      const timer = startCallTimer(timeoutsOf({ timeout, max_timeout }), signal);
      const running = 'argv' in invocation ? run(tool, invocation, timer, context) : sendRequest(invocation, timer);
      const result = await running.finally(timer.end);
      // A read that got no answer has simply failed. One that a shutdown cut short is sent again, as any tool's is.
      const isFailedRead = result.outcome === 'unknown' && tool.read_only && !signal.aborted;
      return isFailedRead
        ? { ...failure([result.text, result.output].filter(Boolean).join('\n')), http: result.http }
        : result;
    },
  };
}

/** A template that reads a secret cannot be filled before the call is sent, so the files are found from the others. */
function withoutSecretParts(tool: CustomTool, args: Arguments): [CustomTool, Arguments] {
  const keys = Object.keys(args).filter((key) => holdsSecret(args[key]));
  const readsOne = (word: string) =>
    word.match(/\{[{%].*?[}%]\}/gs)?.some((tag) => tag.split(/\W+/).some((name) => keys.includes(name)));
  return [
    { ...tool, run: tool.run?.filter((word) => !readsOne(word)), stdin: undefined },
    Object.fromEntries(Object.entries(args).filter(([key]) => !keys.includes(key))),
  ];
}
