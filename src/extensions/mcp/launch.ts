import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { FetchLike } from '@modelcontextprotocol/client';
import { type Extension, type ExtensionOf, extensionKey } from '../../config/extension.ts';
import { isBuiltin, startBuiltin } from '../builtin/index.ts';
import { digest } from '../digest.ts';
import { inherited, variablesOf } from '../environment.ts';
import { findProgram } from '../processes.ts';
import type { ManagerOptions } from '../types.ts';
import { endpointOf } from './endpoint.ts';
import { httpTransport, sseTransport } from './http.ts';
import { type Link, stdioTransport } from './stdio.ts';

export type ServerExtension = Exclude<Extension, { type: 'frontend' }>;

/** A transport to the extension's server, not yet started. Throws if something that it needs is missing. */
export async function transportFor(extension: ServerExtension, host: ManagerOptions, fetch?: FetchLike): Promise<Link> {
  if (isBuiltin(extension)) return startBuiltin({ extension, host });
  if (extension.type === 'streamable_http') return httpTransport(endpointOf(extension, host.env), fetch);
  if (extension.type === 'sse') return sseTransport(endpointOf(extension, host.env), fetch);
  const variables = variablesOf(extension, host.env);
  const env = { ...inherited(host.env), SKEIN_DATA_DIR: resolve(host.dataDir), ...variables };
  const command =
    extension.type === 'stdio'
      ? { cmd: extension.cmd, args: extension.args, cwd: resolve(host.cwd, extension.cwd ?? '.'), env }
      : pythonCommand(extension, env, host);
  return stdioTransport(command, (text) => host.log.debug({ extension: extensionKey(extension.name) }, text));
}

function pythonCommand(
  { code, dependencies }: ExtensionOf<'inline_python'>,
  env: Record<string, string>,
  host: ManagerOptions,
) {
  const uv = findProgram('uv', env);
  if (!uv) throw new Error('inline_python needs uv, which is not on PATH. Install it: https://docs.astral.sh/uv/');
  const folder = resolve(host.dataDir, 'python');
  const script = join(folder, `server_${digest(code)}.py`);
  mkdirSync(folder, { recursive: true });
  // Another connection may be reading the same script, so it is replaced in one step.
  writeFileSync(`${script}.${process.pid}`, code, { mode: 0o600 });
  renameSync(`${script}.${process.pid}`, script);
  // Version 2 of the package no longer has this module.
  const sdk = code.includes('mcp.server.fastmcp') ? 'mcp<2' : 'mcp';
  const packages = [sdk, ...dependencies].map((name) => `--with=${name}`);
  const settings = Object.entries(host.env).filter(([key]) => key.startsWith('UV_'));
  return {
    cmd: uv,
    args: ['run', '--no-project', ...packages, 'python', script],
    cwd: host.cwd,
    env: { ...Object.fromEntries(settings), ...env },
  };
}
