import { pathToFileURL } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { Client, type FetchLike, type ListRootsResult, type Tool as McpTool } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { untilAborted, withDeadline } from '../../common/abort.ts';
import { clip, clipAtWord } from '../../common/text.ts';
import { messageOf } from '../../config/errors.ts';
import { extensionKey } from '../../config/extension.ts';
import { VERSION } from '../../config/files.ts';
import { isBuiltin } from '../builtin/index.ts';
import { describeBuiltin } from '../builtin/meta.ts';
import type { ProvidedTool } from '../provider.ts';
import type { ManagerOptions } from '../types.ts';
import { type Callers, createCallers } from './callers.ts';
import { endpointOf } from './endpoint.ts';
import { endSession, httpTransport, noticeBrokenStreams, statusOf } from './http.ts';
import { outputSchemaOf, whyUnusable } from './incoming.ts';
import { type ServerExtension, transportFor } from './launch.ts';
import { StartupTimeout } from './pool.ts';
import type { ServerTransport } from './stdio.ts';
import { withoutValidatorDump } from './validator-text.ts';

/** A remote server can go away or be replaced without a word, so its list is trusted only this long. */
const REMOTE_LIST_MS = 5000;
const MAX_LIST_PAGES = 1000;
const MAX_LOG_CHARS = 20_000;

export type ListedTool = ProvidedTool & { definition: McpTool };

export interface Connection {
  client: Client;
  /** The client's way to the tasks of a 2026 server. */
  tasks: TasksClientExtension;
  transport: ServerTransport;
  callers: Callers;
  connectMs: number;
  /** Once set, the pool hands this connection out no more, and closes it after its last user. */
  broken: boolean;
  /** A task is under way that the next process may want, so the server is not told when the connection closes. */
  keepsSession?: boolean;
  tools(fresh?: boolean): Promise<ListedTool[]>;
  close(): Promise<void>;
}

export interface ConnectParams {
  extension: ServerExtension;
  options: ManagerOptions;
  /** Sends a remote server's requests, where they need a token. */
  fetch?: FetchLike;
  /** The folder to name when the server asks for roots outside a call. */
  root(): Promise<string | undefined>;
  /** The session's folder, for a server that works in it. */
  folder?: string;
  /** An HTTP session to go on in. Such a connection serves only to follow that session's task. */
  mcpSession?: string;
  signal: AbortSignal;
}

/** Connects in the newest protocol that the server speaks. Throws in plain words, and then leaves nothing running. */
export function connect(params: ConnectParams): Promise<Connection> {
  const started = performance.now();
  const seconds = startupSeconds(params.extension);
  // Some 2025 servers crash on the request that tells the protocols apart, so they get a second start without it.
  const modes =
    params.extension.type === 'sse' || isBuiltin(params.extension)
      ? (['legacy'] as const)
      : (['auto', 'legacy'] as const);

  return withDeadline(seconds * 1000, [params.signal], async (signal) => {
    let problem = '';
    for (const mode of modes) {
      const connection = await prepare(params, mode);
      try {
        await untilAborted(handshake(connection, seconds * 1000), signal);
        connection.connectMs = Math.round(performance.now() - started);
        return connection;
      } catch (error) {
        await connection.close();
        if (params.signal.aborted) throw new Error('cancelled while connecting.');
        if (signal.aborted)
          throw new StartupTimeout(`the server did not answer within ${seconds} s (startup_timeout).`);
        problem = describeConnectionError(error, connection.transport);
      }
    }
    throw new Error(problem);
  });
}

export function describeConnectionError(error: unknown, transport: ServerTransport): string {
  const status = statusOf(error);
  if (status === 401) {
    return 'the server refused access (HTTP 401). Check its headers, or set `oauth: per_person` or `oauth: shared`.';
  }
  if (status === 403) return 'the server refused access (HTTP 403). Check its headers, or the rights of the account.';
  const cause = transport.whyClosed ?? clipAtWord(inPlainWords(error), 500);
  return status ? `the server answered HTTP ${status}. ${cause}` : cause;
}

function inPlainWords(error: unknown): string {
  const message = messageOf(error);
  const [found, method = 'a request'] = /Invalid result for ([\w/]+)|^\[\s*\{/.exec(message) ?? [];
  return found ? `the server's answer to ${method} is not valid MCP.` : withoutValidatorDump(message);
}

export function rootsOf(folder: string | undefined): ListRootsResult {
  return { roots: folder ? [{ uri: pathToFileURL(folder).href, name: 'working folder' }] : [] };
}

function startupSeconds(extension: ServerExtension): number {
  const { type, timeout = Infinity } = extension;
  const given = 'startup_timeout' in extension ? extension.startup_timeout : undefined;
  // uv may have packages to fetch first.
  return given ?? Math.min(type === 'inline_python' ? 120 : 30, Math.max(timeout, 10));
}

async function handshake({ client, transport, tools }: Connection, timeout: number): Promise<void> {
  const isNewSession = !transport.sessionId;
  await client.connect(transport, { timeout });
  noticeBrokenStreams(transport);
  if (isNewSession) await tools();
}

async function prepare(
  { extension, options, fetch, root, folder, mcpSession }: ConnectParams,
  mode: 'auto' | 'legacy',
): Promise<Connection> {
  const fields = { extension: extensionKey(extension.name) };
  const remote = 'uri' in extension;
  const timeout = startupSeconds(extension) * 1000;
  const transport: ServerTransport =
    remote && mcpSession
      ? httpTransport(endpointOf(extension, options.env), fetch, mcpSession)
      : await transportFor(extension, options, fetch, folder);
  const callers = createCallers();
  let listing: Promise<void> | undefined;
  let nextListing: Promise<ListedTool[]> | undefined;
  let last: { definitions: McpTool[]; tools: ListedTool[] } | undefined;
  let list: { tools: Promise<ListedTool[]>; expires: number } | undefined;

  const tasks = new TasksClientExtension();
  const client = new Client(
    { name: 'skein', version: VERSION },
    {
      capabilities: { elicitation: { form: {}, url: {} }, roots: {} },
      extensions: [tasks],
      // Other 2025 servers never answer that request, and need the time that is left for their handshake.
      versionNegotiation: { mode, probe: { timeoutMs: remote ? timeout : timeout / 4 } },
      listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: forgetTools } },
      listMaxPages: MAX_LIST_PAGES,
      logger: { warn: (message) => options.log.warn(fields, String(message)) },
    },
  );
  client.onerror = (error) => log('debug', messageOf(error));
  client.onclose = () => {
    connection.broken = true;
  };
  client.setRequestHandler('roots/list', async () => rootsOf(await root()));
  client.setRequestHandler('elicitation/create', ({ params }, { mcpReq }) => callers.elicit(params, mcpReq.signal));
  // Some servers send this without having said that they would.
  client.setNotificationHandler('notifications/tools/list_changed', forgetTools);
  client.setNotificationHandler('notifications/message', ({ params: { level, data } }) => {
    const line = clip(typeof data === 'string' ? data : JSON.stringify(data ?? null), MAX_LOG_CHARS);
    if (level === 'debug') log('debug', line);
    else if (!callers.log(line)) log('info', line);
  });

  function log(level: 'debug' | 'info', said: string): void {
    if (!transport.mayPrintSecret) options.log[level](fields, said);
  }

  function forgetTools(): void {
    list = undefined;
  }

  async function listTools(): Promise<ListedTool[]> {
    try {
      const ask = async () => (await client.listTools(undefined, { timeout, cacheMode: 'bypass' })).tools;
      const tools = await (transport.listings?.list(ask) ?? ask());
      // The same list stays the same array, by which all that is worked out from it is remembered.
      if (!last || !isDeepStrictEqual(last.definitions, tools))
        last = {
          definitions: tools,
          tools: tools.map((tool) => ({ ...describe(tool), ...(isBuiltin(extension) && describeBuiltin(tool)) })),
        };
      return last.tools;
    } catch (error) {
      connection.broken = true;
      throw error;
    }
  }

  function startListing(): Promise<ListedTool[]> {
    const tools = listTools();
    const done = () => {
      if (listing === ended) listing = undefined;
    };
    const ended: Promise<void> = tools.then(done, done);
    listing = ended;
    list = { tools, expires: remote ? performance.now() + REMOTE_LIST_MS : Infinity };
    return tools;
  }

  const connection: Connection = {
    client,
    tasks,
    transport,
    callers,
    connectMs: 0,
    broken: false,
    tools(fresh = false) {
      if (list && !fresh && list.expires >= performance.now()) return list.tools;
      if (!listing) return startListing();
      // The listing under way may be older than the question. All who ask meanwhile share the one after it.
      nextListing ??= listing.then(() => {
        nextListing = undefined;
        return connection.broken && list ? list.tools : startListing();
      });
      return nextListing;
    },
    async close() {
      if (!connection.keepsSession) await endSession(transport);
      await transport.close();
    },
  };
  return connection;
}

function describe(definition: McpTool): ListedTool {
  const { name, title, description, inputSchema, annotations, _meta } = definition;
  const visibility = (_meta?.ui as { visibility?: unknown } | undefined)?.visibility;
  const forModel = !Array.isArray(visibility) || visibility.includes('model');
  const hidden = forModel ? whyUnusable(definition) : 'the server offers it to its app only';
  return {
    name,
    title,
    description,
    inputSchema,
    outputSchema: outputSchemaOf(definition),
    readOnly: annotations?.readOnlyHint === true,
    openWorld: annotations?.openWorldHint || undefined,
    hidden,
    definition,
  };
}
