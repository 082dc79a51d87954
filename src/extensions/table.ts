import { messageOf } from '../config/errors.ts';
import { type Extension, extensionKey, shellToolsOf } from '../config/extension.ts';
import type { Destination } from '../session/events.ts';
import { modelNameOf, resolveName } from './names.ts';
import { localProvider, type ProvidedTool, type ToolProvider } from './provider.ts';
import { listResources, readResource } from './resources.ts';
import { failure } from './results.ts';
import { shortHash } from './short-hash.ts';
import type { ExtensionStatus, LocalExtension, Tool, ToolTable } from './types.ts';

const SAME_NAME = 'another tool has the same name';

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

/** One extension's share of a table. */
interface Part {
  tools: Tool[];
  filtered: ExtensionStatus['filtered'];
  version: string;
}

// A server's list stays the same array until it changes, so a turn costs little more with a thousand tools than with ten.
const parts = new WeakMap<ProvidedTool[], Map<string, Part>>();

/** Not by locale: the order must be the same on every machine, for providers' caches to hit. */
const byName = (a: Tool, b: Tool) => (a.name < b.name ? -1 : 1);

function partOf(provided: ProvidedTool[], extension: Extension, destination: Destination): Part {
  const known = parts.get(provided) ?? new Map<string, Part>();
  parts.set(provided, known);
  const id = JSON.stringify([shortHash(extension), destination]);
  const part = known.get(id) ?? buildPart(provided, extension, destination);
  known.set(id, part);
  return part;
}

function buildPart(provided: ProvidedTool[], extension: Extension, destination: Destination): Part {
  const visible = new Map<string, Tool>();
  const filtered = [];
  for (const own of provided) {
    const name = `${extensionKey(extension.name)}__${own.name}`;
    const reason = visible.has(name) ? SAME_NAME : whyFiltered(own, extension);
    if (reason) filtered.push({ name, reason });
    else visible.set(name, describe(own, extension, destination));
  }
  const tools = [...visible.values()].sort(byName);
  const version = shortHash(
    JSON.stringify(
      tools.map(({ name, title, description, where, schemaHash }) => [name, title, description, where, schemaHash]),
    ),
  );
  return { tools, filtered, version };
}

export function buildTable(loaded: LoadedExtension[]): ToolTable {
  const providers = new Map<string, ToolProvider>();
  const versions: string[] = [];
  let tools: Tool[] = [];

  const extensions = loaded.map(({ extension, serverHash, provider, connectMs, ...problem }): ExtensionStatus => {
    const key = extensionKey(extension.name);
    const status = { key, type: extension.type, configHash: shortHash(extension), serverHash, connectMs };
    if (!provider) return { ...status, ...problem, filtered: [] };
    const part = partOf(provider.tools, extension, { server: serverHash, account: provider.account });
    // `a` with a tool `b__c` meets `a__b` with a tool `c`.
    const mayClash = [...providers.keys()].some((other) => other.startsWith(`${key}_`) || key.startsWith(`${other}_`));
    const taken = new Set(mayClash ? tools.map(({ name }) => name) : []);
    const clashing = mayClash ? part.tools.filter(({ name }) => taken.has(name)) : [];
    providers.set(key, provider);
    versions.push(part.version);
    tools = tools.concat(clashing.length > 0 ? part.tools.filter(({ name }) => !taken.has(name)) : part.tools);
    const { server, protocol, instructions } = provider;
    const filtered = [...part.filtered, ...clashing.map(({ name }) => ({ name, reason: SAME_NAME }))];
    return { ...status, server, protocol, instructions, filtered };
  });
  tools.sort(byName);

  return {
    extensions,
    tools,
    version: shortHash(versions.join()),
    resolve: (name) => resolveName(name, tools, extensions),
    async call(tool, args, context) {
      const provider = tools.some(({ name }) => name === tool.name) ? providers.get(tool.extension) : undefined;
      if (!provider) return failure(`${tool.name} is not available.`);
      if (context.signal.aborted) return failure('Cancelled before the call was sent.');
      return provider.call(tool, args, context).catch((error) => failure(messageOf(error)));
    },
    fileDigests: async (tool, args) => providers.get(tool.extension)?.fileDigests?.(tool, args),
    listResources: (key) => listResources(providers, key),
    readResource: (key, uri) => readResource(providers, key, uri),
  };
}

/** `table`, and one of the agent's own extensions that can be chosen only once the others are known. */
export function withExtension(table: ToolTable, name: string, own: LocalExtension): ToolTable {
  const extension: Extension = { type: 'platform', name, available_tools: [] };
  const added = buildTable([{ extension, serverHash: '', provider: localProvider(own), connectMs: 0 }]);
  const tools = table.tools.concat(added.tools).sort(byName);
  const extensions = [...table.extensions, ...added.extensions];
  return {
    ...table,
    ...{ tools, extensions },
    resolve: (given) => added.tools.find((tool) => tool.name === given) ?? table.resolve(given),
    call: (tool, args, context) => (tool.extension === name ? added : table).call(tool, args, context),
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
    givesSecret: own.givesSecret,
    complete: own.complete,
    title: own.title,
    openWorld: own.openWorld,
    answeredBy: extension.answered_by,
    where: extension.description,
    frontend: extension.type === 'frontend',
  };
}
