// SKILL.md, read leniently: only its name and its description matter, and `allowed-tools` grants nothing.
import { parse } from 'yaml';
import { isMapping } from '../../common/json.ts';

const MAX_FRONT_MATTER_CHARS = 20_000;

export interface SkillFile {
  name?: string;
  description: string;
  body: string;
  warning?: string;
}

const toLine = (value: unknown) =>
  [value ?? []]
    .flat()
    .filter((one) => typeof one === 'string')
    .join(' ')
    .replace(/\s+/g, ' ')
    .trim();

/** Throws, in words for its author, when it has no description. */
export function parseSkill(text: string): SkillFile {
  const lines = text.trimStart().split(/\r?\n/);
  const end = lines.findIndex((line, index) => index > 0 && line.trimEnd() === '---');
  if (lines[0]?.trimEnd() !== '---' || end < 0)
    throw new Error('it needs front matter between two lines of ---, with a description.');
  const head = lines.slice(1, end).join('\n');
  if (head.length > MAX_FRONT_MATTER_CHARS)
    throw new Error(`its front matter is over the limit of ${MAX_FRONT_MATTER_CHARS} characters.`);
  const fields = asYaml(head);
  const [name, description] = ['name', 'description'].map((key) =>
    toLine(fields ? fields[key] : valueOnLines(head, key)),
  );
  if (!description) throw new Error('its front matter has no description. Say there what it is for.');
  const warning = fields ? undefined : 'its front matter is not valid YAML, so it was read line by line.';
  return {
    name: name || undefined,
    description,
    body: lines
      .slice(end + 1)
      .join('\n')
      .trim(),
    warning,
  };
}

function asYaml(text: string): Record<string, unknown> | undefined {
  try {
    const fields = parse(text, { schema: 'failsafe', logLevel: 'error', uniqueKeys: false });
    return isMapping(fields) ? fields : undefined;
  } catch {
    return undefined;
  }
}

/** Many authors write `description: Use when: …`, which is no YAML. */
function valueOnLines(text: string, key: string): string | undefined {
  const [, value] = new RegExp(`^${key}:(.*(?:\\n[ \\t].*)*)`, 'm').exec(text) ?? [];
  return value
    ?.trim()
    .replace(/^[|>][+-]?\s/, '')
    .replace(/^(["'])(.*)\1$/s, '$2');
}
