// The contents of the files that a command names, for a vote to bind to.
//
// A file that the command itself writes is left out, or each call would void the votes on the next. Nothing declares
// those, so they are found by looking at the files before and after each call. A program is never left out.
import { createHash } from 'node:crypto';
import { type BigIntStats, createReadStream } from 'node:fs';
import { type FileDigests, OWN_OUTPUT } from '../session/events.ts';
import { type NamedFile, namedFiles, stampOf, statOfFile } from './named-files.ts';
import type { ToolProvider } from './provider.ts';
import { shortHash } from './short-hash.ts';
import type { Arguments, Tool } from './types.ts';

/** A smaller file is read each time, which also catches two writes within one tick of the file system's clock. */
const CACHED_FROM_BYTES = 1024 * 1024;
/** A larger file goes by its size and its time of change, so that no call waits for gigabytes to be read. */
const MAX_READ_BYTES = 256 * 1024 * 1024;

type Caller = Pick<Tool, 'name' | 'readOnly'>;

/** A call, and one of its files as it was when the call began. */
interface Use {
  caller: Caller;
  file: NamedFile;
}

export function createFileWatch() {
  const digests = new Map<string, { stamp: string; digest: string }>();
  const running = new Set<Use>();
  /** By path, the tools whose latest call changed it. */
  const writers = new Map<string, Caller[]>();

  /** What another write does to a file is a change like any other. What a preview leaves behind is not. */
  function isOwnOutput(tool: Caller, { path, stats, isProgram }: NamedFile): boolean {
    const writingNow = [...running].filter(({ file }) => file.path === path && stampOf(file.stats) !== stampOf(stats));
    const callers = [...(writers.get(path) ?? []), ...writingNow.map(({ caller }) => caller)];
    return !isProgram && callers.some(({ name, readOnly }) => name === tool.name || readOnly);
  }

  function noteWrite({ caller, file: { path, stats } }: Use): void {
    const wrote = stampOf(statOfFile(path)) !== stampOf(stats);
    const callers = (writers.get(path) ?? []).filter(({ name }) => name !== caller.name).concat(wrote ? caller : []);
    if (callers.length > 0) writers.set(path, callers);
    else writers.delete(path);
  }

  async function digestOf(path: string, stats: BigIntStats): Promise<string> {
    const cached = digests.get(path);
    if (cached?.stamp === stampOf(stats)) return cached.digest;
    const digest = stats.size > MAX_READ_BYTES ? undefined : await hashFile(path);
    if (digest && stats.size >= CACHED_FROM_BYTES) digests.set(path, { stamp: stampOf(stats), digest });
    return digest ?? shortHash(`${stats.size} ${stats.mtimeNs}`);
  }

  async function digestsOf(tool: Caller, files: NamedFile[]): Promise<FileDigests> {
    const found: FileDigests = {};
    for (const file of files) {
      if (isOwnOutput(tool, file)) found[shortHash(file.path)] = OWN_OUTPUT;
      else if (file.stats) found[shortHash(file.path)] = await digestOf(file.path, file.stats);
    }
    return found;
  }

  /** Makes a call, and learns which of its files it writes. */
  async function watchCall<T>(caller: Caller, files: NamedFile[], call: () => Promise<T>): Promise<T> {
    const uses = files.map((file) => ({ caller, file }));
    for (const use of uses) running.add(use);
    try {
      return await call();
    } finally {
      for (const use of uses) {
        noteWrite(use);
        running.delete(use);
      }
    }
  }

  /** Gives a provider that runs commands its `fileDigests`. `folders` hold the set-up's own files. */
  return function watchFiles(provider: ToolProvider, folders: string[]): ToolProvider {
    const { commandOf } = provider;
    if (!commandOf) return provider;
    const filesOf = (tool: Tool, args: Arguments) => {
      const command = commandOf(tool, args);
      return command ? namedFiles(command, folders) : [];
    };
    return {
      ...provider,
      fileDigests: async (tool, args) => digestsOf(tool, filesOf(tool, args)),
      call: async (tool, args, context) =>
        watchCall(tool, filesOf(tool, args), () => provider.call(tool, args, context)),
    };
  };
}

/** Nothing for a file that cannot be read, such as a program that may only be run. */
async function hashFile(path: string): Promise<string | undefined> {
  const hash = createHash('sha256');
  try {
    for await (const chunk of createReadStream(path)) hash.update(chunk);
    return hash.digest('hex').slice(0, 32);
  } catch {
    return undefined;
  }
}
