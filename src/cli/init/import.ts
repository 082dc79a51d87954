// Reads the extensions of other MCP hosts.
import { homedir } from 'node:os';
import { basename, dirname, resolve, sep } from 'node:path';
import { stripComments } from 'jsonc-parser';
import { z } from 'zod';
import { BUILT_IN } from '../../app/prerequisites.ts';
import { isMapping, mapValues } from '../../common/json.ts';
import { InputError } from '../../config/errors.ts';
import { type Extension, extensionKey, recipeExtension } from '../../config/extension.ts';
import { readText } from '../../config/files.ts';
import { type Path, parseYaml, type YamlFile } from '../../config/yaml.ts';
import type { Variables } from './env-file.ts';
import { withoutSecrets } from './secrets.ts';

/** Entries for skein.yaml, by tool prefix. */
export type Entries = Record<string, Record<string, unknown>>;

const SECTIONS = ['extensions', 'mcpServers', 'servers'];

const textMap = z.record(z.string(), z.string()).default({});
const switches = z.object({ enabled: z.boolean().default(true), disabled: z.boolean().default(false) });

const mcpServer = z.object({
  type: z.string().optional(),
  command: z.string().min(1).optional(),
  args: z.array(z.string()).default([]),
  env: textMap,
  cwd: z.string().optional(),
  url: z.string().optional(),
  serverUrl: z.string().optional(),
  httpUrl: z.string().optional(),
  headers: textMap,
});

/** An entry that Skein cannot use is left out with a note. A file with no entries is an error. */
export function importExtensions(files: string[], variables: Variables): { extensions: Entries; notes: string[] } {
  const extensions = new Map<string, Entries[string]>();
  const notes: string[] = [];
  for (const file of files) {
    const yaml = parseYaml(withoutJsonComments(readText(file), file), file);
    for (const path of entryPaths(yaml, file)) {
      try {
        const extension = path[0] === 'extensions' ? fromGoose(yaml, path) : fromMcpServers(yaml, path, file);
        const key = extensionKey(extension.name);
        const { enabled, disabled } = yaml.check(switches, path);
        if (extensions.has(key)) throw new InputError('an earlier extension has the same name.');
        const entry = toEntry(withoutSecrets(extension, variables, path[0] !== 'extensions'));
        extensions.set(key, enabled && !disabled ? entry : { ...entry, enabled: false });
        const { envFile } = yaml.check(z.object({ envFile: z.unknown().optional() }), path);
        notes.push(
          `Imported ${key}.${envFile ? ' Its envFile is not read: put those variables in .env, and name them in env_keys.' : ''}`,
        );
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        notes.push(`Left out ${path[1]}: ${error.message}`);
      }
    }
  }
  return { extensions: Object.fromEntries(extensions), notes };
}

/** Editors allow comments in JSON, which YAML would read as part of the next key. Blanks keep the line numbers. */
const withoutJsonComments = (text: string, file: string) =>
  /^\s*(\{|\/[/*])/.test(text) && !/\.ya?ml$/.test(file) ? stripComments(text, ' ') : text;

/** Fills in what the editor that reads `file` would. Its workspace is the folder that holds `.vscode` or its like. */
function withEditorVariables(text: string, file: string): string {
  const folder = dirname(resolve(file));
  const workspace = /^\.(vscode|cursor|roo|gemini)$/.test(basename(folder)) ? dirname(folder) : folder;
  const values = new Map([
    ...['workspaceFolder', 'workspaceRoot'].map((name) => [name, workspace] as const),
    ...['pathSeparator', '/'].map((name) => [name, sep] as const),
    ['workspaceFolderBasename', basename(workspace)],
    ['userHome', homedir()],
  ]);
  return text.replace(/\$\{(\w+|\/)\}/g, (written, name) => values.get(name) ?? written);
}

function entryPaths({ data }: YamlFile, file: string): [section: string, key: string][] {
  const paths = SECTIONS.flatMap((section) => {
    const entries = isMapping(data) && data[section];
    return isMapping(entries) ? Object.keys(entries).map((key): [string, string] => [section, key]) : [];
  });
  if (paths.length > 0) return paths;
  throw new InputError(`${file}: it lists nothing under "extensions" or "mcpServers". Check the path.`);
}

function fromGoose(yaml: YamlFile, path: Path): Extension {
  const named = (entry: unknown) => (isMapping(entry) ? { name: path[1], ...entry } : entry);
  const extension = yaml.check(z.preprocess(named, recipeExtension), path);
  const isBuiltin = extension.type === 'builtin' || extension.type === 'platform';
  if (isBuiltin && !BUILT_IN.includes(extensionKey(extension.name))) {
    throw new InputError('it is built into goose, and not into Skein.');
  }
  return extension;
}

function fromMcpServers(yaml: YamlFile, path: Path, file: string): Extension {
  const { type, command, args, env, cwd, url, serverUrl, httpUrl, headers } = yaml.check(mcpServer, path);
  const name = String(path[1]) || 'server';
  const fill = (text: string) => withEditorVariables(text, file);
  const folder = cwd && fill(cwd).replace(/^(~(?=\/|$)|\$\{(env:)?HOME\})/, homedir);
  if (folder?.includes('${')) throw new InputError('its cwd holds a variable. Add it by hand.');
  if (command) {
    const launch = { cmd: fill(command.trim()), args: args.map(fill), envs: mapValues(env, fill), cwd: folder };
    return recipeExtension.parse({ type: 'stdio', name, ...launch });
  }
  const uri = url || serverUrl || httpUrl;
  if (!uri) throw new InputError('it has neither a command nor a URL.');
  const isSse = type ? type === 'sse' : /\/sse\/?(\?|$)/.test(uri);
  return recipeExtension.parse({ type: isSse ? 'sse' : 'streamable_http', name, uri, headers });
}

/** Without what says nothing: the name, which its key gives, and empty fields. */
function toEntry({ type, name, bundled, display_name, ...fields }: Extension): Entries[string] {
  const isEmpty = (value: unknown) =>
    value === undefined || value === '' || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);
  const isRequired = (key: string) => key === 'tools' || key === 'code';
  return {
    type,
    ...Object.fromEntries(Object.entries(fields).filter(([key, one]) => isRequired(key) || !isEmpty(one))),
  };
}
