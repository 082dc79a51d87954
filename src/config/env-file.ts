// Node 20's own parser loses the variable after a line of spaces or an indented comment.
import { parse } from 'dotenv';
import { InputError } from './errors.ts';
import { expandHome, readText } from './files.ts';

type Variables = Record<string, string | undefined>;

const ASSIGNMENT = /^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*(?:=|: )[ \t]*(.*)$/gm;

/** Without braces only a name in capitals counts, so that `pa$$word` and most hashes stay as they are. */
const REFERENCE = /\$\{(\w+)(?::-([^{}]*))?\}|(?<![$\\])\$([A-Z][A-Z\d_]+)\b/g;

const QUOTE_CHECK = 'SKEIN_QUOTE_CHECK';
const QUOTED = "'quoted'";

/** `docker run --env-file` and `kubectl --from-env-file` leave a file's quotes in its values. This line shows when that has happened. */
export const QUOTE_CHECK_LINE = `${QUOTE_CHECK}=${QUOTED}`;

/** Without that proof, quotes are a part of the value, as they may be of a password. */
export function withoutKeptQuotes(variables: Variables): Variables {
  if (variables[QUOTE_CHECK] !== QUOTED) return variables;
  const unquoted = (value?: string) => (value && /^['"`]/.test(value) ? parse(`VALUE=${value}`).VALUE : value);
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, unquoted(value)]));
}

/**
 * The variables of a `.env` file. As in a shell, `$NAME` and `${NAME}` outside single quotes are filled in, from
 * `outer` or an earlier line, and a `~` outside any quotes is the home folder. Throws for a line that would be misread, unless `outer` wins over it anyway.
 */
export function readEnvFile(file: string, outer: Variables): Variables {
  const text = readText(file).replace(/\r\n?/g, '\n');
  const lines = new Map([...text.matchAll(ASSIGNMENT)].map((match) => [match[1], match]));
  const known = new Map(Object.entries(outer).filter(([, value]) => value));
  const saved = new Map<string, string>();
  for (const [name, value] of Object.entries(parse(text)).filter(([name]) => !known.has(name))) {
    const { 2: written = '', index = 0 } = lines.get(name) ?? ({} as Partial<RegExpExecArray>);
    const refuse = (problem: string): never => {
      throw new InputError(`${file}:${text.slice(0, index).split('\n').length}: ${name}: ${problem}`);
    };
    if (value && written.startsWith(`${value}#`))
      refuse('the # would cut its value short. Put the value in single quotes, or a space before a comment.');
    if (/^["']/.test(written) && value === written.trim())
      refuse('its quote is never closed, so it would be a part of the value. Close it, or remove it.');
    if (/^['`]/.test(written)) {
      saved.set(name, value);
      continue;
    }
    if (/\$\([a-z][^()]*\)/.test(value))
      refuse('no command is run here. Write what it prints, or put the value in single quotes.');
    const plain = written.startsWith('"') ? value.replaceAll('\\"', '"') : expandHome(value);
    const fill = (all: string, braced = '', fallback: string | undefined, bare = '', at: number) =>
      known.get(braced || bare) ||
      saved.get(braced || bare) ||
      // In the middle of a word, it is more likely a part of a password.
      ((bare && /\w/.test(plain.charAt(at - 1)) ? all : fallback) ??
        refuse('it reads a variable that is not set. Set that above it, or put the value in single quotes.'));
    saved.set(name, plain.replace(REFERENCE, fill));
  }
  return Object.fromEntries(saved);
}
