import { resolve } from 'node:path';
import type { Client } from '@modelcontextprotocol/client';
import { untilAborted } from '../../common/abort.ts';
import { messageOf } from '../../config/errors.ts';
import { type ExtensionOf, oauthMode, worksInSessionFolder } from '../../config/extension.ts';
import { withLastValues } from '../../config/file-variables.ts';
import type { Task } from '../../session/events.ts';
import { sendToBuiltin } from '../builtin/client.ts';
import { isBuiltin } from '../builtin/index.ts';
import { fileVariablesOf } from '../environment.ts';
import type { Command } from '../named-files.ts';
import { accountOf } from '../oauth/account.ts';
import { type Credential, credentialOf } from '../oauth/credentials.ts';
import { createGrants } from '../oauth/grants.ts';
import { createSignIn } from '../oauth/sign-in.ts';
import type { ToolProvider } from '../provider.ts';
import { failure, unknownOutcome, unreachable } from '../results.ts';
import { shortHash } from '../short-hash.ts';
import { timeoutsOf } from '../timeouts.ts';
import type {
  Arguments,
  CallContext,
  ConnectionLimits,
  ManagerOptions,
  SessionScope,
  TaskKeeper,
  Tool,
  ToolResult,
} from '../types.ts';
import { prepareFolder } from '../workspace.ts';
import { send } from './call.ts';
import { type Connection, connect, describeConnectionError, type ListedTool } from './connection.ts';
import { resourceResult, toResult } from './content.ts';
import type { RemoteExtension } from './endpoint.ts';
import { isExpiredSession } from './http.ts';
import { type ServerExtension, stdioCommand } from './launch.ts';
import { type ConnectionRequest, createPool } from './pool.ts';
import { requiresTask } from './tasks.ts';

export type Servers = ReturnType<typeof createServers>;

/** One session's use of one server. */
interface ServerUse {
  extension: ServerExtension;
  session: SessionScope;
  credential?: Credential;
}

/** The extensions that are MCP servers, over one pool of connections. */
export function createServers(options: ManagerOptions, limits: ConnectionLimits) {
  const pool = createPool<Connection>(limits, options.clock);
  const grants = createGrants();

  /** A server gets its variables as it starts, and its headers as it connects. A built-in one reads them for each call. */
  const versionOf = (extension: ServerExtension) => () =>
    isBuiltin(extension) ? '' : JSON.stringify(fileVariablesOf(extension, options.env));

  /** A shared server remembers its roots, so it learns of no session's folder: only of a `cwd` that it was given. */
  function sharedConnection({ extension, credential }: ServerUse): ConnectionRequest<Connection> {
    const root = async () =>
      'cwd' in extension && extension.cwd ? resolve(extension.dir ?? options.cwd, extension.cwd) : undefined;
    return {
      // A connection holds its tool list and a key its pause after a failure, so both belong to one sign-in too.
      key: `${credential?.id ?? ''}:${shortHash(extension)}`,
      version: versionOf(extension),
      uncounted: isBuiltin(extension),
      connect: (signal) => connect({ extension, options, fetch: credential?.fetch, root, signal }),
    };
  }

  function connectionFor(serverUse: ServerUse): ConnectionRequest<Connection> {
    const { extension, session, credential } = serverUse;
    const inFolder = worksInSessionFolder(extension);
    if (isBuiltin(extension) || !(extension.isolate || inFolder)) return sharedConnection(serverUse);
    const root = () => prepareFolder(session, options.env);
    return {
      key: extension.isolate ? undefined : `:${shortHash(extension)}:${session.folder}`,
      version: versionOf(extension),
      connect: async (signal) =>
        connect({
          extension,
          options,
          fetch: credential?.fetch,
          root,
          folder: inFolder ? await root() : undefined,
          signal,
        }),
    };
  }

  /** Tries once more on a new connection if the first proves stale. `work` may throw only when that is safe. */
  async function use<T>(
    request: ConnectionRequest<Connection>,
    work: (connection: Connection) => Promise<T>,
  ): Promise<T> {
    for (let retried = false; ; retried = true) {
      let used: Connection | undefined;
      try {
        return await pool.use(request, (connection) => {
          used = connection;
          return work(connection).catch((error) => {
            if (isExpiredSession(error, connection.transport)) connection.broken = true;
            throw error;
          });
        });
      } catch (error) {
        if (!used) throw error;
        if (retried || !used.broken) throw new Error(describeConnectionError(error, used.transport));
      }
    }
  }

  /**
   * A task gets an HTTP session to itself, so that the next process can take that over without meeting another call in
   * it. Where that session is gone, the second try makes a new one, in which a server may show the task all the same.
   */
  function taskConnection({ extension, session, credential }: ServerUse, begun?: Task): ConnectionRequest<Connection> {
    const sessions = [begun?.mcpSession];
    const root = async () =>
      !isBuiltin(extension) && extension.isolate ? prepareFolder(session, options.env) : undefined;
    return {
      connect: (signal) =>
        connect({ extension, options, fetch: credential?.fetch, root, mcpSession: sessions.pop(), signal }),
    };
  }

  /** `seen` is the tool as the gate judged it, and `listed` as its server described it then. */
  async function call(
    serverUse: ServerUse,
    seen: Tool,
    listed: ListedTool,
    args: Arguments,
    context: CallContext,
  ): Promise<ToolResult> {
    const { extension, session } = serverUse;
    const { signal } = context;
    const tasks: TaskKeeper = {
      begun: context.tasks?.begun,
      isHandedOver: () => context.tasks?.isHandedOver() ?? false,
      async keep(task) {
        tasks.begun = task;
        await context.tasks?.keep(task);
      },
    };
    const request = {
      args,
      context: { ...context, tasks },
      session: session.id,
      timeouts: timeoutsOf(extension),
      elicitMs: limits.elicitMs,
      folder: () => prepareFolder(session, options.env),
      read: toResult,
    };
    const isRemoteTask = extension.type === 'streamable_http' && (tasks.begun || requiresTask(listed));
    const wanted = isRemoteTask ? taskConnection(serverUse, tasks.begun) : connectionFor(serverUse);
    try {
      return await use({ ...wanted, signal }, async (connection) => {
        if (seen.givesSecret) connection.transport.mayPrintSecret = true;
        if (tasks.begun) return send(connection, { ...request, tool: listed });
        const tool = (await untilAborted(connection.tools(), signal)).find(({ name }) => name === seen.ownName);
        signal.throwIfAborted();
        if (!tool || tool.hidden) return failure(`The server no longer offers ${seen.name}, so the call was not sent.`);
        if (hasChanged(seen, tool)) return failure(`The schema of ${seen.name} has changed, so the call was not sent.`);
        return isBuiltin(extension)
          ? sendToBuiltin(connection, { ...request, tool }, session)
          : send(connection, { ...request, tool });
      });
    } catch (error) {
      if (tasks.begun) return unknownOutcome(`The result of its task could not be fetched: ${messageOf(error)}`);
      if (signal.aborted) return failure('Cancelled before the call was sent.');
      return unreachable(`The call was not sent, because ${seen.extension} is not connected: ${messageOf(error)}`);
    }
  }

  function resourcesOf(serverUse: ServerUse): ToolProvider['resources'] {
    const { extension, session } = serverUse;
    const requestOptions = { timeout: (extension.timeout ?? 60) * 1000, cacheMode: 'bypass' } as const;
    const request = <T>(work: (client: Client) => Promise<T>) =>
      use(connectionFor(serverUse), ({ callers, client }) =>
        callers.during({ session: session.id }, () => work(client)),
      );
    return {
      list: () => request(async (client) => (await client.listResources(undefined, requestOptions)).resources),
      read: (uri) => request(async (client) => resourceResult(await client.readResource({ uri }, requestOptions))),
    };
  }

  function serverCommand(extension: ExtensionOf<'stdio'>): Command {
    const { cmd, args, cwd, env } = stdioCommand(extension, { ...options, env: withLastValues(options.env) });
    return { argv: [cmd, ...args], written: args, cwd, env, isServer: true };
  }

  function providerOf(serverUse: ServerUse, fresh: boolean): Promise<ToolProvider> {
    return use(sharedConnection(serverUse), async ({ client, connectMs, tools }) => {
      const server = client.getServerVersion();
      const { extension, credential } = serverUse;
      const listed = await tools(fresh);
      const listingOf = ({ ownName }: Tool) => listed.find(({ name }) => name === ownName) as ListedTool;
      return {
        server: server && `${server.name} ${server.version}`,
        protocol: client.getNegotiatedProtocolVersion(),
        instructions: client.getInstructions(),
        resources: client.getServerCapabilities()?.resources && resourcesOf(serverUse),
        connectMs,
        account: credential && { id: shortHash(credential.id), owner: credential.owner },
        tools: listed,
        call: (tool, args, context) => call(serverUse, tool, listingOf(tool), args, context),
        commandOf: extension.type === 'stdio' ? () => serverCommand(extension) : undefined,
      };
    });
  }

  async function open(extension: ServerExtension, session: SessionScope, fresh: boolean): Promise<ToolProvider> {
    if (!('uri' in extension) || !oauthMode(extension)) return providerOf({ extension, session }, fresh);
    const findCredential = () => credentialOf(options, grants, extension, session.user);
    const credential = await findCredential();
    try {
      return await providerOf({ extension, session, credential }, fresh);
    } catch (error) {
      // If the attempt ended the sign-in, this throws the error that says so.
      await findCredential();
      throw error;
    }
  }

  async function disconnect(extension: RemoteExtension, user: string): Promise<boolean> {
    const account = accountOf(options, extension, user);
    const grant = await grants.read(account);
    if (!grant) return false;
    // First, while there is still a token to end the MCP session with.
    await pool.retire((key) => key.startsWith(`${grant.id}:`));
    await grants.revoke(account);
    return true;
  }

  const retire = (hashes: string[]) => pool.retire((key) => hashes.some((hash) => key.includes(`:${hash}`)));

  return { open, disconnect, retire, signIn: createSignIn(options, grants), close: pool.close };
}

/** The arguments were checked, and the call permitted, for the tool as it was seen. */
function hasChanged(seen: Tool, now: ListedTool): boolean {
  return shortHash(now.inputSchema) !== seen.schemaHash || (seen.readOnly && !now.readOnly);
}
