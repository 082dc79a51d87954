import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { FetchLike } from '@modelcontextprotocol/client';
import { type Extension, type ExtensionOf, extensionKey } from '../../config/extension.ts';
import { namesFromFiles } from '../../config/file-variables.ts';
import { isBuiltin, startBuiltin } from '../builtin/index.ts';
import { programEnvironment } from '../environment.ts';
import { findProgram } from '../processes.ts';
import { shortHash } from '../short-hash.ts';
import type { ManagerOptions } from '../types.ts';
import { endpointOf } from './endpoint.ts';
import { httpTransport, sseTransport } from './http.ts';
import { type ServerTransport, stdioTransport } from './stdio.ts';

export type ServerExtension = Exclude<Extension, { type: 'frontend' | 'custom' }>;

// The agent can write to the folder, so uv must read no settings from it, and Python no modules.
const IN_FOLDER =
  "import sys; del sys.path[0]; import os, runpy; os.chdir(sys.argv[1]); runpy.run_path(sys.argv[2], run_name='__main__')";

/** A transport to the extension's server, not yet started. Throws if something that it needs is missing. */
export async function transportFor(
  extension: ServerExtension,
  options: ManagerOptions,
  fetch?: FetchLike,
  folder?: string,
): Promise<ServerTransport> {
  if (isBuiltin(extension)) return startBuiltin({ extension, options });
  if (extension.type === 'streamable_http') return httpTransport(endpointOf(extension, options.env), fetch);
  if (extension.type === 'sse') return sseTransport(endpointOf(extension, options.env), fetch);
  const command =
    extension.type === 'stdio'
      ? stdioCommand(extension, options)
      : pythonCommand(extension, programEnvironment(extension, options), options, folder);
  return stdioTransport(command, (text) => options.log.debug({ extension: extensionKey(extension.name) }, text));
}

export function stdioCommand(extension: ExtensionOf<'stdio'>, options: ManagerOptions) {
  const { cmd, args, cwd = '.' } = extension;
  return { cmd, args, cwd: resolve(extension.dir ?? options.cwd, cwd), env: programEnvironment(extension, options) };
}

function pythonCommand(
  { code, dependencies, dir }: ExtensionOf<'inline_python'>,
  env: Record<string, string>,
  options: ManagerOptions,
  sessionFolder: string | undefined,
) {
  const uv = findProgram('uv', env);
  if (!uv) throw new Error('inline_python needs uv, which is not on PATH. Install it: https://docs.astral.sh/uv/');
  const folder = resolve(options.dataDir, 'python');
  const script = join(folder, `server_${shortHash(code)}.py`);
  mkdirSync(folder, { recursive: true });
  // Another connection may be reading the same script, so it is replaced in one step.
  writeFileSync(`${script}.${process.pid}`, code, { mode: 0o600 });
  renameSync(`${script}.${process.pid}`, script);
  // Version 2 of the package no longer has this module.
  const sdk = code.includes('mcp.server.fastmcp') ? 'mcp<2' : 'mcp';
  const packages = [sdk, ...dependencies].map((name) => `--with=${name}`);
  // The other names that end in _FILE, such as UV_CONFIG_FILE, are uv's own.
  const indexes = namesFromFiles(options.env).filter((key) => /^UV_\w*INDEX/.test(key));
  const settings = [...Object.keys(options.env), ...indexes]
    .filter((key) => key.startsWith('UV_'))
    .map((key) => [key, options.env[key]]);
  return {
    cmd: uv,
    args: [
      'run',
      '--no-project',
      ...packages,
      'python',
      ...(sessionFolder ? ['-c', IN_FOLDER, sessionFolder] : []),
      script,
    ],
    cwd: dir ?? options.cwd,
    env: { ...Object.fromEntries(settings), ...env },
  };
}
