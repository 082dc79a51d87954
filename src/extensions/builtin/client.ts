// The host's side of a connection to one of its own servers.

import type { CallToolResult } from '@modelcontextprotocol/client';
import { startCallTimer } from '../call-timer.ts';
import { type McpCall, send } from '../mcp/call.ts';
import type { Connection } from '../mcp/connection.ts';
import { toResult } from '../mcp/content.ts';
import type { SessionScope, ToolResult } from '../types.ts';
import { type CallMeta, META, type ResultMeta } from './meta.ts';

/** The longest that a timer can be set for. */
const NEVER_SECONDS = 2_000_000;

export function sendToBuiltin(connection: Connection, call: McpCall, scope: SessionScope): Promise<ToolResult> {
  const { context, timeouts } = call;
  const { localExtensions: _functions, ...session } = scope;
  // Each tool keeps its own time, and a command may be silent for all of it. Once told to stop, it is waited for.
  const timer = startCallTimer({ ...timeouts, timeout: NEVER_SECONDS }, context.signal);
  return send(connection, {
    ...call,
    meta: { [META]: { session, variables: context.variables, signal: timer.signal } satisfies CallMeta },
    timeouts: { timeout: NEVER_SECONDS, max_timeout: NEVER_SECONDS },
    context: {
      ...context,
      signal: new AbortController().signal,
      onProgress: ({ message = '' }) => context.onLog(message),
    },
    read,
  }).finally(timer.end);
}

function read(answer: CallToolResult): ToolResult {
  const { files: about, ...own } = (answer._meta?.[META] ?? {}) as Partial<ResultMeta>;
  const files = toResult(answer).files?.map((file, index) => ({ ...file, ...about?.[index] }));
  const content = answer.content.filter(({ type }) => type === 'text');
  return { ...toResult({ ...answer, content }), ...own, files };
}
