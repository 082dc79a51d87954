// SKILL.md, read leniently: only its name and its description matter, and `allowed-tools` grants nothing.
import { parse } from 'yaml';

const MAX_ENTRY_CHARS = 2000;

export interface SkillFile {
  name?: string;
  description: string;
  body: string;
  warning?: string;
}

/** Throws, in words for its author, when it has no description. */
export function parseSkill(text: string): SkillFile {
  const lines = text.trimStart().split(/\r?\n/);
  const end = lines.findIndex((line, index) => index > 0 && line.trimEnd() === '---');
  if (lines[0]?.trimEnd() !== '---' || end < 0)
    throw new Error('it needs front matter between two lines of ---, with a description.');
  const [name, description] = [readEntry(lines.slice(1, end), 'name'), readEntry(lines.slice(1, end), 'description')];
  if (!description.text) throw new Error('its front matter has no description. Say there what it is for.');
  return {
    name: (name.isYaml && name.text) || undefined,
    description: description.text,
    body: lines
      .slice(end + 1)
      .join('\n')
      .trim(),
    warning:
      name.isYaml && description.isYaml ? undefined : 'its name or description is not YAML text. Put it in quotes.',
  };
}

/** Each entry by itself, so that no other key can spoil it. Many authors write `description: Use when: …`, which is no YAML. */
function readEntry(lines: string[], key: string): { text: string; isYaml: boolean } {
  const start = new RegExp(`^["']?${key}["']? *:`);
  const first = lines.findIndex((line) => start.test(line));
  if (first < 0) return { text: '', isYaml: true };
  const next = lines.findIndex((line, index) => index > first && /^[^\s-]/.test(line));
  const written = lines
    .slice(first, next < 0 ? undefined : next)
    .join('\n')
    .replace(start, '')
    .slice(0, MAX_ENTRY_CHARS);
  // In plain text, `a #channel` is meant as it is written.
  const value = /^\s*[^\s"'|>].* #\S/.test(written) ? written : asYaml(`value: ${written}`);
  const text = typeof value === 'string' ? value : written.replace(/^\s*[|>][+-]?\s/, '');
  return { text: text.replace(/\s+/g, ' ').trim(), isYaml: typeof value === 'string' };
}

function asYaml(text: string): unknown {
  try {
    return parse(text, { schema: 'failsafe', logLevel: 'error', prettyErrors: false }).value;
  } catch {
    return undefined;
  }
}
