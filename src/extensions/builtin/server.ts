import { type CallToolResult, InMemoryTransport, McpServer, type Transport } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { messageOf } from '../../config/errors.ts';
import { extensionKey } from '../../config/extension.ts';
import { VERSION } from '../../config/files.ts';
import { failure, unknownOutcome } from '../results.ts';
import type { ToolResult } from '../types.ts';
import { type CallMeta, META, type ResultMeta, type ToolMeta } from './meta.ts';
import type { Builtin, BuiltinSetup } from './tool.ts';

/** Starts an MCP server in this process, and returns the client's end of its transport. Closing that ends its calls. */
export async function serve({ instructions, tools }: Builtin, setup: BuiltinSetup): Promise<Transport> {
  const server = new McpServer({ name: extensionKey(setup.extension.name), version: VERSION }, { instructions });
  for (const { name, description, input, readOnly, openWorld, harmless, shellArgument, hidden, run } of tools) {
    const about = {
      description,
      inputSchema: z.object(input),
      annotations: { readOnlyHint: readOnly, openWorldHint: openWorld },
      _meta: { [META]: { harmless, shellArgument, hidden } satisfies ToolMeta },
    };
    server.registerTool(name, about, async (args, { mcpReq: { _meta, signal: closed, notify } }) => {
      let progress = 0;
      // As progress, since a log does not say whose call it belongs to.
      function onLine(message: string) {
        const params = { progressToken: _meta?.progressToken, progress: ++progress, message };
        // It fails only once the host has stopped listening.
        notify({ method: 'notifications/progress', params }).catch(() => {});
      }
      const meta = _meta?.[META] as CallMeta;
      const signal = AbortSignal.any([meta.signal, closed]);
      const failed = (error: unknown) =>
        signal.aborted ? unknownOutcome(messageOf(signal.reason)) : failure(messageOf(error));
      return toMcp(
        await run(args, { ...setup, session: meta.session, variables: meta.variables }, { signal, onLine }).catch(
          failed,
        ),
      );
    });
  }
  const [clientEnd, serverEnd] = InMemoryTransport.createLinkedPair();
  await server.connect(serverEnd);
  return clientEnd;
}

function toMcp({ text, files = [], ...rest }: ToolResult): CallToolResult {
  const resources = files.map(({ name, mediaType, bytes }) => ({
    type: 'resource' as const,
    resource: {
      uri: `file:///${encodeURIComponent(name)}`,
      mimeType: mediaType,
      blob: Buffer.from(bytes).toString('base64'),
    },
  }));
  const meta: ResultMeta = { ...rest, files: files.map(({ bytes: _bytes, ...about }) => about) };
  return {
    content: [{ type: 'text', text }, ...resources],
    isError: rest.outcome !== 'ok',
    _meta: { [META]: meta },
  };
}
