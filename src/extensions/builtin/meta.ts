// What the host and its own servers tell each other that MCP has no field for. No other server is told or believed.
import type { Tool as McpTool } from '@modelcontextprotocol/client';
import type { CallContext, ResultFile, SessionScope, ToolResult } from '../types.ts';

/** The key in `_meta` of a tool, a call and a result. */
export const META = 'skein/builtin';

export interface ToolMeta {
  /** Defaults to whether the tool is read-only. */
  harmless?: boolean;
  shellArgument?: string;
  /** Why the tool cannot be offered. */
  hidden?: string;
}

export type BuiltinSession = Omit<SessionScope, 'localExtensions'>;

export interface CallMeta {
  session: BuiltinSession;
  variables: CallContext['variables'];
  /** A call that is cancelled over MCP gets no answer, and the host must know when a command has really ended. */
  signal: AbortSignal;
}

/** `data` is for a recipe's steps. As `structuredContent`, the model would read a command's output twice. */
export interface ResultMeta extends Omit<ToolResult, 'text' | 'files'> {
  /** One for each resource in the content. */
  files: Omit<ResultFile, 'bytes'>[];
}

export function describeBuiltin({ _meta, inputSchema: { $schema: _dialect, ...inputSchema } }: McpTool) {
  return { inputSchema, ...(_meta?.[META] as ToolMeta) };
}
