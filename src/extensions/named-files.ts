// Finds the set-up's own files that a command names. It goes by the command's words, and cannot see what a script opens.
import { type BigIntStats, statSync } from 'node:fs';
import { basename, isAbsolute, resolve, sep } from 'node:path';
import { findProgram } from './processes.ts';

export interface Command {
  /** The program and its arguments, as they are run. */
  argv: string[];
  /** The same as the operator wrote them. Only these may be scripts for a shell, with more files named inside. */
  written: string[];
  cwd: string;
  env: Record<string, string>;
  /** It keeps running between calls, and so may write to its files at any time. */
  isServer: boolean;
}

export interface NamedFile {
  path: string;
  /** Absent when there is no regular file at the path. */
  stats?: BigIntStats;
  isProgram: boolean;
}

const MAX_PATH_LENGTH = 4096;

const SCRIPT = /\.((ba|z|k)?sh|py|[cm]?[jt]s|rb|pl|php|lua|ps1|awk|jq|jar|go)$/i;
const SETTINGS = /\.(ya?ml|toml|ini|conf|cfg)$|config|settings/i;
/** Other programs write to these too, so a vote on their contents might never hold. */
const LOG_OR_DATABASE = /\.(log|pid|lock|db|sqlite3?)$/i;

/** A relative path is the set-up's own wherever it leads. An absolute one is when it lies in one of `folders`. */
export function namedFiles(command: Command, folders: string[]): NamedFile[] {
  const { argv, cwd, env, isServer } = command;
  const [first = ''] = argv;
  const program = first.includes('/') ? first : findProgram(first, env);
  const isOwn = (word: string) => !isAbsolute(word) || folders.some((folder) => resolve(word).startsWith(folder + sep));
  const words = [program ?? '', ...wordsOf(command)].filter((word) => word && word.length < MAX_PATH_LENGTH);
  const paths = new Set(words.filter(isOwn).map((word) => resolve(cwd, word)));
  const files = [...paths].map((path): NamedFile => {
    const stats = statOfFile(path);
    const isExecutable = Boolean(stats && stats.mode & 0o111n);
    return { path, stats, isProgram: isExecutable || SCRIPT.test(path) };
  });
  return files.filter(
    ({ path, isProgram }) => isProgram || (!LOG_OR_DATABASE.test(path) && (!isServer || SETTINGS.test(basename(path)))),
  );
}

/** Each argument, the value in `--file=x` or `@x`, and each word of a script such as `./a.sh && ./b.sh`. */
function wordsOf({ argv, written }: Command): string[] {
  const args = argv.slice(1);
  const values = args.map((arg) => arg.replace(/^([\w.-]*=)?@?/, ''));
  const scripts = args.filter((arg) => written.includes(arg));
  return [...args, ...values, ...scripts.flatMap((script) => script.split(/[\s;&|<>()'"`=@]+/))];
}

/** Each call looks at its files several times, and a trip to the thread pool would cost more than the look. */
export function statOfFile(path: string): BigIntStats | undefined {
  try {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    return stats?.isFile() ? stats : undefined;
  } catch {
    return undefined;
  }
}

/** Differs whenever the file has been written or replaced. */
export const stampOf = (stats: BigIntStats | undefined): string =>
  stats ? `${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}` : '';
