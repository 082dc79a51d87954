import { findInexactNumber, inexactProblem, isInexactNumber, isMapping } from '../../common/json.ts';
import { definitionOf, type JsonSchema } from '../../common/json-schema.ts';
import { messageOf } from '../../config/errors.ts';
import type { Secrets } from '../../config/secrets/index.ts';
import { normaliseMoment, toBoolean } from '../../recipes/index.ts';
import { showJson } from '../cards/text.ts';
import type { Field } from '../port.ts';

// The field for one property of a JSON Schema.

export interface Control extends Pick<Field, 'kind' | 'value' | 'options' | 'titles'> {
  isJson?: boolean;
  /** Throws with what to tell the person. `timeZone` is theirs. */
  parse(text: string, timeZone?: string): unknown;
}

/** A property of a repaired schema, as the one kind of value that it takes besides null, if it is of one kind. */
export function simplified(root: JsonSchema, property: JsonSchema = {}, depth = 0): JsonSchema {
  const { $ref, anyOf, oneOf, allOf, type, ...rest } = property;
  const branches = ((anyOf ?? oneOf ?? allOf ?? []) as JsonSchema[]).filter((branch) => branch.type !== 'null');
  const only = $ref
    ? definitionOf(root, $ref)
    : branches.length === 1 && !('const' in (branches[0] ?? {})) && branches[0];
  if (only && depth < 4) return { ...simplified(root, only, depth + 1), ...rest };
  const types = [type ?? []].flat().filter((one) => one !== 'null');
  return { ...rest, type: types.length === 1 ? types[0] : undefined, ...(branches.length > 0 && { anyOf: branches }) };
}

interface Choice {
  value: unknown;
  title: string;
}

function choicesOf({ enum: listed, enumNames, anyOf }: JsonSchema): Choice[] | undefined {
  const choices = Array.isArray(listed)
    ? listed.map((value, index) => ({ value, title: (enumNames as unknown[] | undefined)?.[index] }))
    : ((anyOf ?? []) as JsonSchema[]).map((branch) => ({ value: branch.const, title: branch.title }));
  const usable = choices.filter(({ value }) => value !== null);
  const texts = usable.map(({ value }) => (typeof value === 'object' || value === undefined ? '' : String(value)));
  const fit =
    texts.length > 0 &&
    new Set(texts).size === texts.length &&
    texts.every((text) => text.trim() && !text.includes('\n'));
  return fit ? usable.map(({ value, title }) => ({ value, title: String(title || value) })) : undefined;
}

/** `real` is what the field starts with. */
export function controlFor(root: JsonSchema, property: JsonSchema, real: unknown, secrets: Secrets): Control {
  const value = secrets.maskData(real ?? undefined);
  const text = value === undefined ? undefined : String(value);
  const { type = property.anyOf || property.enum ? undefined : typeof value } = property;
  const isList = type === 'array' && Array.isArray(real ?? []);
  const choices = choicesOf(isList ? simplified(root, property.items as JsonSchema) : property);

  if (choices && (isList || typeof value !== 'object')) {
    const optionOf = (one: unknown) => secrets.maskKnown(String(one));
    const pick = (typed: string) =>
      (
        choices.find(({ value }) => optionOf(value) === typed) ??
        choices.find(({ title }) => title.toLowerCase() === typed.trim().toLowerCase())
      )?.value ?? typed;
    const menu = {
      options: choices.map(({ value }) => optionOf(value)),
      titles: choices.map(({ title }) => secrets.maskKnown(title)),
    };
    if (!isList) return { kind: 'select', ...menu, value: text && optionOf(real), parse: pick };
    const parse = (typed: string) =>
      typed.split(menu.options.some((one) => one.includes(',')) ? '\n' : /\s*[\n,]\s*/).map(pick);
    return { kind: 'multiselect', ...menu, value: (real as unknown[] | undefined)?.map(optionOf).join('\n'), parse };
  }
  if (!isMapping(value) && !Array.isArray(value)) {
    if (type === 'boolean') return { kind: 'boolean', value: text, parse: (typed) => toBoolean(typed.trim()) ?? typed };
    if (type === 'number' || type === 'integer') return { kind: 'number', value: text, parse: parseNumber };
    // A time that is being edited keeps its offset, which may mean something to its server.
    if (type === 'string' && property.format === 'date-time' && (text === undefined || text.endsWith('Z')))
      return { kind: 'datetime', value: text, parse: parseMoment };
    const kind = property.format === 'date' ? 'date' : /\n|.{100}/.test(text ?? '') ? 'multiline' : 'text';
    // Spaces around one line could be neither seen nor removed in a plain field.
    const hasOuterSpaces = text !== undefined && text !== text.trim() && !text.includes('\n');
    if (type === 'string' && !hasOuterSpaces) return { kind, value: text, parse: (typed) => withEdgesOf(text, typed) };
  }
  return {
    kind: 'multiline',
    isJson: true,
    value: value === undefined ? undefined : showJson(value),
    parse: parseJson,
  };
}

/** One line is trimmed. Platforms trim more than that, and a file's last line break was not what the person meant to change. */
function withEdgesOf(before: string | undefined, typed: string): string {
  if (!before?.includes('\n')) return typed.trim().includes('\n') ? typed : typed.trim();
  if (typed !== typed.trim()) return typed;
  const keepsStart = typed.startsWith(before.trimStart().split(/[\s:]/, 1)[0] ?? '');
  return (keepsStart ? before.slice(0, before.search(/\S|$/)) : '') + typed + before.slice(before.trimEnd().length);
}

function parseNumber(text: string): number {
  const isHugeHex = /^\s*0[box]/i.test(text) && Number(text) > Number.MAX_SAFE_INTEGER;
  if (isHugeHex || isInexactNumber(text.trim())) throw new Error(inexactProblem(text.trim()));
  if (!Number.isFinite(Number(text))) throw new Error('This must be a number.');
  return Number(text);
}

function parseMoment(text: string, timeZone?: string): string {
  const read = normaliseMoment(text, timeZone);
  if ('error' in read) throw new Error(`This ${read.error}`);
  return read.value;
}

function parseJson(text: string): unknown {
  const inexact = findInexactNumber(text);
  if (inexact) throw new Error(inexactProblem(inexact));
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`This is not JSON${/[“”]/.test(text) ? ': it has curly quotes' : ''}. ${messageOf(error)}`);
  }
}
