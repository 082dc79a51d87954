// SKILL.md, read leniently: few keys matter, and `allowed-tools` grants nothing.
import { parse } from 'yaml';

const MAX_ENTRY_CHARS = 10_000;
const MAX_TEXT_CHARS = 2000;
const NEXT_ENTRY = /^(#|["']?[\w.-]+["']? *:(\s|$))/;

export interface SkillFile {
  name?: string;
  description: string;
  /** Its author wants it loaded only when a person asks for it. */
  onlyWhenAsked: boolean;
  body: string;
  warning?: string;
}

/** Throws, in words for its author, when it has no description. */
export function parseSkill(text: string): SkillFile {
  // A licence is often put first, in a comment.
  const lines = text
    .trimStart()
    .replace(/^(<!--.*?-->\s*)+/s, '')
    .split(/\r\n?|\n/);
  const end = lines.findIndex((line, index) => index > 0 && ['---', '...'].includes(line.trimEnd()));
  if (lines[0]?.trimEnd() !== '---' || end < 0)
    throw new Error('it needs front matter between two lines of ---, with a description.');
  const entries = withoutIndent(lines.slice(1, end));
  const [name, description] = [readEntry(entries, 'name'), readEntry(entries, 'description')];
  if (!description.text) throw new Error('its front matter has no description. Say there what it is for.');
  return {
    name: (name.isYaml && name.text) || undefined,
    description: description.text,
    onlyWhenAsked: /^(true|yes)$/i.test(readEntry(entries, 'disable-model-invocation').text),
    body: lines
      .slice(end + 1)
      .join('\n')
      .trim(),
    warning: warningFor(text, name.isYaml && description.isYaml),
  };
}

function warningFor(text: string, isYaml: boolean): string | undefined {
  if (text.includes('\uFFFD')) return 'some of its characters cannot be read. Save it as UTF-8.';
  return isYaml ? undefined : 'its name or description is not YAML text. Put it in quotes.';
}

function withoutIndent(lines: string[]): string[] {
  const indent = lines.find((line) => line.trim())?.search(/\S/) ?? 0;
  return lines.map((line) => line.slice(Math.min(indent, line.length - line.trimStart().length)));
}

/** Each entry by itself, so that no other key can spoil it. Many authors write `description: Use when: …`, which is no YAML. */
function readEntry(lines: string[], key: string): { text: string; isYaml: boolean } {
  const start = new RegExp(`^["']?${key}["']? *:`, 'i');
  const first = lines.findIndex((line) => start.test(line));
  if (first < 0) return { text: '', isYaml: true };
  const next = lines.findIndex((line, index) => index > first && NEXT_ENTRY.test(line));
  const written = lines
    .slice(first, next < 0 ? undefined : next)
    // Authors also wrap a line without indenting the rest.
    .join('\n ')
    .replace(start, '')
    .slice(0, MAX_ENTRY_CHARS);
  // In plain text, `a #channel` and `issue # 12` are meant as they are written, and so is a mark at the start.
  const value = /^\s*([!&#]\S|[^\s"'|>].* #(\S| \d))/.test(written) ? written : asYaml(`value: ${written}`);
  const text = typeof value === 'string' ? value : written.replace(/^\s*[|>][+-]?\s/, '');
  return { text: text.replace(/\s+/g, ' ').trim().slice(0, MAX_TEXT_CHARS), isYaml: typeof value === 'string' };
}

function asYaml(text: string): unknown {
  try {
    return parse(text, { schema: 'failsafe', logLevel: 'error', prettyErrors: false }).value;
  } catch {
    return undefined;
  }
}
