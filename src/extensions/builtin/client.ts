// The host's side of a connection to one of its own servers.

import type { CallToolResult } from '@modelcontextprotocol/client';
import { inWholeLines } from '../../common/text.ts';
import { type McpCall, send } from '../mcp/call.ts';
import type { Connection } from '../mcp/connection.ts';
import { toResult } from '../mcp/content.ts';
import type { Progress, SessionScope, ToolResult } from '../types.ts';
import { type CallMeta, META, type ResultMeta } from './meta.ts';

const OUTPUT_KEPT = 100_000;

export async function sendToBuiltin(
  connection: Connection,
  call: McpCall,
  sessionScope: SessionScope,
): Promise<ToolResult> {
  const { context, timeouts } = call;
  const { localExtensions: _functions, ...session } = sessionScope;
  // A call that is given up has no result, and a person must still see how far it got.
  let output = '';

  const showLastLine = inWholeLines((lines) => {
    const text = lines.trimEnd();
    if (text) context.onLog(text.slice(text.lastIndexOf('\n') + 1));
  });
  // Output comes as progress, since a log does not say whose call it belongs to.
  function onProgress({ message = '' }: Progress) {
    output += message;
    // In whole lines, so that no half of a secret is left.
    if (output.length > OUTPUT_KEPT) output = output.slice(-OUTPUT_KEPT).replace(/^.*\n?/, '');
    showLastLine(message);
  }

  const result = await send(connection, {
    ...call,
    meta: { [META]: session satisfies CallMeta },
    // Each tool keeps its own time, and a command may be silent for all of it.
    timeouts: { ...timeouts, timeout: timeouts.max_timeout },
    context: { ...context, onProgress },
    read,
  });
  return result.outcome === 'unknown' ? { ...result, output: output.trimEnd() } : result;
}

function read(answer: CallToolResult): ToolResult {
  const { files: about, ...own } = (answer._meta?.[META] ?? {}) as Partial<ResultMeta>;
  const files = toResult(answer).files?.map((file, index) => ({ ...file, ...about?.[index] }));
  const content = answer.content.filter(({ type }) => type === 'text');
  return { ...toResult({ ...answer, content }), ...own, files };
}
