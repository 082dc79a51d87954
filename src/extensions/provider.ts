import { messageOf } from '../config/errors.ts';
import type { ExtensionOf } from '../config/extension.ts';
import type { Destination, FileDigests } from '../session/events.ts';
import type { Command } from './named-files.ts';
import { failure, unknownOutcome } from './results.ts';
import type { Arguments, CallContext, DeclaredTraits, JsonSchema, LocalExtension, Tool, ToolResult } from './types.ts';

/** An extension once it is connected, whatever its type. */
export interface ToolProvider {
  server?: string;
  protocol?: string;
  connectMs: number;
  account?: Destination['account'];
  instructions?: string;
  tools: ProvidedTool[];
  call(tool: Tool, args: Arguments, context: CallContext): Promise<ToolResult>;
  /** The command on this machine that serves a call, if one does. */
  commandOf?(tool: Tool, args: Arguments): Command | undefined;
  /** Added by `createFileWatch`, to a provider that has `commandOf`. */
  fileDigests?(tool: Tool, args: Arguments): Promise<FileDigests>;
  resources?: {
    list(): Promise<Resource[]>;
    read(uri: string): Promise<ToolResult>;
  };
}

export interface ProvidedTool extends DeclaredTraits {
  name: string;
  title?: string;
  description?: string;
  inputSchema: JsonSchema;
  outputSchema?: JsonSchema;
  /** Why the extension itself keeps this tool from the model. */
  hidden?: string;
}

export interface Resource {
  uri: string;
  name: string;
  description?: string;
}

export function localProvider({ instructions, tools }: LocalExtension): ToolProvider {
  return {
    connectMs: 0,
    instructions,
    tools,
    async call({ ownName }, args, context) {
      try {
        const tool = tools.find(({ name }) => name === ownName);
        return tool ? await tool.run(args, context) : failure(`There is no tool named "${ownName}".`);
      } catch (error) {
        return context.signal.aborted ? unknownOutcome('Cancelled.') : failure(messageOf(error));
      }
    },
  };
}

export function frontendProvider({ instructions, tools }: ExtensionOf<'frontend'>): ToolProvider {
  return {
    connectMs: 0,
    instructions,
    // All that such a tool does is to ask a person, so nobody need be asked first.
    tools: tools.map((tool) => ({ ...tool, readOnly: false, harmless: true, threadOnly: true })),
    call: async ({ name }) => failure(`${name} is answered by people in the thread. It cannot be called.`),
  };
}
