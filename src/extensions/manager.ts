import { messageOf } from '../config/errors.ts';
import { type Extension, extensionKey, oauthMode } from '../config/extension.ts';
import { namesFromFiles, rereadFiles } from '../config/file-variables.ts';
import { findBuiltin, isBuiltin } from './builtin/index.ts';
import { customProvider } from './custom/provider.ts';
import { serverHash } from './destination.ts';
import { createFileWatch } from './file-digests.ts';
import type { Servers } from './mcp/servers.ts';
import { SignInNeeded } from './oauth/errors.ts';
import { CALLBACK_PATH, START_PATH } from './oauth/paths.ts';
import { hasUsableKey } from './oauth/vault.ts';
import { frontendProvider, localProvider, type ToolProvider } from './provider.ts';
import { failure } from './results.ts';
import { shortHash } from './short-hash.ts';
import { buildTable, type LoadedExtension } from './table.ts';
import type { ConnectionLimits, ExtensionManager, ManagerOptions, SessionScope } from './types.ts';

const LIMITS: ConnectionLimits = { connections: 64, idleMs: 600_000, retryMs: 1000, elicitMs: 300_000 };

export function createExtensionManager(options: ManagerOptions): ExtensionManager {
  const limits = { ...LIMITS, ...options.limits };
  const watchFiles = createFileWatch();
  let servers: Promise<Servers> | undefined;
  let closed = false;

  /** The MCP client is slow to load, and many sessions never need it. */
  function loadServers(): Promise<Servers> {
    servers ??= import('./mcp/servers.ts').then(({ createServers }) => createServers(options, limits));
    return servers;
  }

  async function providerOf(extension: Extension, session: SessionScope, fresh: boolean): Promise<ToolProvider> {
    if (closed) throw new Error('Skein is shutting down.');
    if (extension.type === 'frontend') return frontendProvider(extension);
    const local = new Map(Object.entries(session.localExtensions ?? {}));
    const own = (isBuiltin(extension) && local.get(extensionKey(extension.name))) || options.standIn?.(extension);
    if (own) return localProvider(own);
    if (extension.type === 'custom') return customProvider(extension, options);
    // A wrong name is refused here, where the agent's own can be suggested too.
    if (isBuiltin(extension)) findBuiltin(extension.name, [...local.keys()]);
    return (await loadServers()).open(extension, session, fresh);
  }

  /** A variable's file may change between the gate's decision and the call, or during the call. */
  function followingFiles(provider: ToolProvider, extension: Extension, judged: string): ToolProvider {
    if (namesFromFiles(options.env).length === 0) return provider;
    return {
      ...provider,
      async call(tool, args, context) {
        if (!context.tasks?.begun && serverHash(extension, options) !== judged)
          return failure(`A variable's file has changed where ${tool.name} goes, so the call was not sent.`);
        // The result may quote a value that is newer than any that Skein knows to mask.
        return provider.call(tool, args, context).finally(() => rereadFiles(options.env));
      },
    };
  }

  return {
    async open(extensions, session, { fresh = false } = {}) {
      const keys = extensions.map(({ name }) => extensionKey(name));
      const load = async (extension: Extension, index: number): Promise<LoadedExtension> => {
        const started = performance.now();
        const about = { extension, serverHash: serverHash(extension, options) };
        try {
          if (keys.indexOf(extensionKey(extension.name)) < index) throw new Error('another extension has this name.');
          const folders = [options.cwd, extension.dir ?? [], session.recipeDir ?? []].flat();
          const provider = watchFiles(await providerOf(extension, session, fresh), folders);
          return {
            ...about,
            provider: followingFiles(provider, extension, about.serverHash),
            connectMs: provider.connectMs,
          };
        } catch (error) {
          const failed = { ...about, error: messageOf(error), connectMs: Math.round(performance.now() - started) };
          return error instanceof SignInNeeded ? { ...failed, signIn: true } : failed;
        }
      };
      return buildTable(await Promise.all(extensions.map(load)));
    },

    signInLink: async (extension, user, resume) => (await loadServers()).signIn.link(extension, user, resume),

    // Any message may look like a code, also where nothing is set up for signing in.
    confirmSignIn: async (user, typed, inChat) =>
      hasUsableKey(options.env) ? (await loadServers()).signIn.confirm(user, typed, inChat) : 'none',

    async disconnect(extension, user) {
      if (!('uri' in extension) || !oauthMode(extension)) return false;
      return (await loadServers()).disconnect(extension, user);
    },

    retire: async (extensions) => (await servers)?.retire(extensions.map(shortHash)),

    routes: {
      [START_PATH]: async (request, response) => (await loadServers()).signIn.start(request, response),
      [CALLBACK_PATH]: async (request, response) => (await loadServers()).signIn.finish(request, response),
    },

    async close() {
      closed = true;
      await (await servers)?.close();
    },
  };
}
