import { type CallToolResult, InMemoryTransport, McpServer, type Transport } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { messageOf } from '../../config/errors.ts';
import { extensionKey } from '../../config/extension.ts';
import { VERSION } from '../../config/files.ts';
import { failure } from '../results.ts';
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
    server.registerTool(name, about, async (args, { mcpReq: { _meta, signal, notify } }) => {
      let progress = 0;
      function onOutput(message: string) {
        const params = { progressToken: _meta?.progressToken, progress: ++progress, message };
        // It fails only once the host has stopped listening.
        notify({ method: 'notifications/progress', params }).catch(() => {});
      }
      const call = { ...setup, session: _meta?.[META] as CallMeta };
      return toMcp(await run(args, call, { signal, onOutput }).catch((error) => failure(messageOf(error))));
    });
  }
  const [clientEnd, serverEnd] = InMemoryTransport.createLinkedPair();
  await server.connect(serverEnd);
  return clientEnd;
}

function toMcp({ outcome, text, data, sources, files = [], overLimit }: ToolResult): CallToolResult {
  const resources = files.map(({ name, mediaType, bytes }) => ({
    type: 'resource' as const,
    resource: {
      uri: `file:///${encodeURIComponent(name)}`,
      mimeType: mediaType,
      blob: Buffer.from(bytes).toString('base64'),
    },
  }));
  const meta: ResultMeta = {
    outcome,
    data,
    sources,
    overLimit,
    files: files.map(({ bytes: _bytes, ...about }) => about),
  };
  return {
    content: [{ type: 'text', text }, ...resources],
    isError: outcome !== 'ok',
    _meta: { [META]: meta },
  };
}
