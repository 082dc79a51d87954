// The tools that skein.yaml has Skein call by itself: the source of a group, and the page of an escalation.

import { extensionKey } from '../config/extension.ts';
import type { Config } from '../config/load.ts';
import type { ExtensionManager, Tool, ToolResult } from '../extensions/index.ts';
import type { Args } from '../session/events.ts';
import { readArguments } from './calls/arguments.ts';
import { sessionFolder } from './tools/folder.ts';

const SCOPE = 'operator';

export class NotConnected extends Error {}

export interface OperatorCall {
  tool: Tool;
  args: Args;
  send(id: string, signal: AbortSignal, variables?: Record<string, string>): Promise<ToolResult>;
}

/**
 * Finds the tool and checks its arguments, or throws why it cannot be called. It is always that of skein.yaml, with no
 * person's account and no thread's folder, so that no recipe and no requester can change what it does.
 */
export async function prepareOperatorCall(
  extensions: ExtensionManager,
  config: Config,
  name: string,
  given: Args,
): Promise<OperatorCall> {
  const extension = Object.values(config.extensions).find((one) =>
    name.toLowerCase().startsWith(`${extensionKey(one.name)}__`),
  );
  if (!extension) throw new Error(`No extension in skein.yaml has the tool ${name}.`);
  const scope = { id: SCOPE, channel: SCOPE, private: true, folder: sessionFolder(config, SCOPE) };
  const table = await extensions.open([{ ...extension, available_tools: [] }], scope);
  const [{ key, error } = {}] = table.extensions;
  if (error) throw new NotConnected(`${key} is not connected: ${error}`);
  const tool = table.resolve(name);
  if ('error' in tool) throw new Error(tool.error);
  if (tool.givesSecret) throw new Error(`The result of ${tool.name} is a secret.`);
  const checked = await readArguments(JSON.stringify(given), tool, false);
  if ('problem' in checked) throw new Error(`The arguments do not fit ${tool.name}: ${checked.problem}`);
  const { args } = checked;
  const unattended = { onProgress() {}, onLog() {}, elicit: async () => ({ action: 'decline' }) as const };
  return {
    tool,
    args,
    send: (id, signal, variables) => table.call(tool, args, { id, signal, variables, ...unattended }),
  };
}
