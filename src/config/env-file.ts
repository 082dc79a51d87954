// Node 20's own parser loses the variable after a line of spaces or an indented comment.
import { parse } from 'dotenv';
import { InputError } from './errors.ts';
import { readText } from './files.ts';

type Variables = Record<string, string | undefined>;

const ASSIGNMENT = /^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*(?:=|: )[ \t]*(.*)$/gm;

/**
 * The variables of a `.env` file. As in a shell and in Docker Compose, `${NAME}` outside single quotes is filled in, from
 * `outer` or an earlier line. Throws for a line that would be misread, unless `outer` wins over it anyway.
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
    const fill = (_all: string, other: string, fallback?: string) =>
      known.get(other) ||
      saved.get(other) ||
      (fallback ??
        refuse('it reads a variable that is not set. Set that above it, or put the value in single quotes.'));
    saved.set(name, /^['`]/.test(written) ? value : value.replace(/\$\{(\w+)(?::-([^{}]*))?\}/g, fill));
  }
  return Object.fromEntries(saved);
}
