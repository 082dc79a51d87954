import { messageOf } from '../config/errors.ts';
import { type Extension, extensionKey, shellToolsOf } from '../config/extension.ts';
import type { Destination } from '../session/events.ts';
import { modelNameOf, resolveName } from './names.ts';
import type { ProvidedTool, ToolProvider } from './provider.ts';
import { listResources, readResource } from './resources.ts';
import { failure } from './results.ts';
import { shortHash } from './short-hash.ts';
import type { ExtensionStatus, Tool, ToolTable } from './types.ts';

/** An extension with its source, or with the reason that it has none. */
export interface LoadedExtension {
  extension: Extension;
  /** See `Destination`. */
  serverHash: string;
  provider?: ToolProvider;
  error?: string;
  signIn?: true;
  connectMs: number;
}

export function buildTable(loaded: LoadedExtension[]): ToolTable {
  const visible = new Map<string, Tool>();
  const providers = new Map<string, ToolProvider>();

  const extensions = loaded.map(({ extension, serverHash, provider, connectMs, ...problem }): ExtensionStatus => {
    const key = extensionKey(extension.name);
    const destination = { server: serverHash, account: provider?.account };
    const status = { key, type: extension.type, configHash: shortHash(extension), serverHash, connectMs };
    if (!provider) return { ...status, ...problem, filtered: [] };
    providers.set(key, provider);
    const filtered = [];
    for (const own of provider.tools) {
      const name = `${key}__${own.name}`;
      const reason = visible.has(name) ? 'another tool has the same name' : whyFiltered(own, extension);
      if (reason) filtered.push({ name, reason });
      else visible.set(name, describe(own, extension, destination));
    }
    const { server, protocol, instructions } = provider;
    return { ...status, server, protocol, instructions, filtered };
  });

  // Not by locale: the order must be the same on every machine, for providers' caches to hit.
  const tools = [...visible.values()].sort((a, b) => (a.name < b.name ? -1 : 1));

  return {
    extensions,
    tools,
    resolve: (name) => resolveName(name, tools, extensions),
    async call(tool, args, context) {
      const provider = visible.has(tool.name) ? providers.get(tool.extension) : undefined;
      if (!provider) return failure(`${tool.name} is not available.`);
      if (context.signal.aborted) return failure('Cancelled before the call was sent.');
      return provider.call(tool, args, context).catch((error) => failure(messageOf(error)));
    },
    listResources: (key) => listResources(providers, key),
    readResource: (key, uri) => readResource(providers, key, uri),
  };
}

function whyFiltered(tool: ProvidedTool, { available_tools, read_only }: Extension): string | undefined {
  if (available_tools.length > 0 && !available_tools.includes(tool.name)) return 'it is not in available_tools';
  if (read_only && !tool.readOnly) return 'the extension is read_only, and this tool is not marked read-only';
  return tool.hidden;
}

function describe(own: ProvidedTool, extension: Extension, destination: Destination): Tool {
  const { inputSchema, outputSchema, readOnly, harmless = readOnly, description = '' } = own;
  const { harmlessWhen, alwaysAsks, threadOnly, actsAsRequester, startsSubagent, changesTools } = own;
  const key = extensionKey(extension.name);
  const name = `${key}__${own.name}`;
  return {
    ...{ name, modelName: modelNameOf(name), extension: key, ownName: own.name, description, destination },
    ...{ inputSchema, outputSchema, schemaHash: shortHash(inputSchema) },
    ...{ readOnly, harmless, harmlessWhen, alwaysAsks, threadOnly, actsAsRequester, startsSubagent, changesTools },
    shellArgument: own.shellArgument ?? (shellToolsOf(extension).includes(own.name) ? 'command' : undefined),
    complete: own.complete,
    title: own.title,
    openWorld: own.openWorld,
    answeredBy: extension.answered_by,
    where: extension.description,
    frontend: extension.type === 'frontend',
  };
}
